//! Lesson 10: from the operating system to `poll`.
//!
//! One byte arrives on one socket. The trace shows each link of the chain that turns it into a
//! poll, and the list in `main` says where in the source to find that link.

use std::error::Error;
use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use futures_lite::AsyncReadExt;
use unpolled::{Runtime, net, trace};

/// A phrase of the trace, and what lies behind it.
const CHAIN: [(&str, &str); 7] = [
    (
        "registers socket",
        "src/reactor/registration.rs adds the socket to epoll, kqueue or IOCP",
    ),
    (
        "Pending: waits for socket",
        "read gave WouldBlock; src/reactor/readiness.rs keeps the waker",
    ),
    (
        "sleeps in the reactor",
        "src/executor/single.rs has no work; src/reactor/sockets.rs waits on the system",
    ),
    (
        "the thread is up",
        "the byte has come, and the system names the socket",
    ),
    (
        "is readable; queued",
        "the reactor calls the waker; src/task/cell.rs queues the task",
    ),
    (
        "poll 2",
        "the executor takes it from the queue, and this time read succeeds",
    ),
    ("Ready", "the task is done"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let ours = TcpStream::connect(listener.local_addr()?)?;
    let (mut theirs, _) = listener.accept()?;

    let runtime = Runtime::builder().trace(trace::Options::new()).build()?;
    let reader = runtime.spawn(async {
        trace::name("reader");
        let mut byte = [0];
        net::TcpStream::from_std(ours)?
            .read_exact(&mut byte)
            .await?;
        io::Result::Ok(byte)
    });

    // The other end holds its byte back until our thread has gone to sleep.
    let handle = runtime.handle().clone();
    thread::spawn(move || {
        while !handle.trace().unwrap().to_string().contains("sleeps") {
            thread::sleep(Duration::from_millis(1));
        }
        println!(
            "While the thread sleeps, there are {}\n",
            handle.dump().unwrap()
        );
        theirs.write_all(b"!").unwrap();
    });
    assert_eq!(&runtime.block_on(reader)??, b"!");

    let story = runtime.trace().unwrap().to_string();
    let mut chain = (1..).zip(CHAIN).peekable();
    for line in story.lines() {
        println!("{line}");
        if let Some((number, (_, why))) = chain.next_if(|(_, (phrase, _))| line.contains(phrase)) {
            println!("{:21}^ {number}. {why}", "");
        }
    }
    assert!(chain.next().is_none(), "every link is there, in order");
    Ok(())
}
