//! The calling thread as the host: `std`'s sockets, which wait inside their calls.
//!
//! So the blocking client runs the very same futures, and they are ready at their first poll.

use std::{
    future::{poll_fn, ready},
    io::{self, ErrorKind, Read, Write},
    net::{SocketAddr, TcpStream, ToSocketAddrs, UdpSocket},
    sync::mpsc,
    task::{Context, Poll},
    thread,
    time::{Duration, Instant},
};

use super::interface::{Host, IoJob, Job, MAX_DATAGRAM, Stream, configure};

/// The system takes a timeout of zero to mean none.
const SHORTEST_WAIT: Duration = Duration::from_millis(1);

pub(crate) struct Thread;

impl Host for Thread {
    fn now(&self) -> Instant {
        Instant::now()
    }

    /// It wakes nobody, and so ends only if it is polled again for another reason.
    fn sleep_until(&self, deadline: Instant) -> Job<()> {
        Job::new(poll_fn(move |_| match Instant::now() < deadline {
            true => Poll::Pending,
            false => Poll::Ready(()),
        }))
    }

    /// There is nothing to run it on.
    fn spawn(&self, _: Job<()>) {}

    /// The system's lookup takes no timeout.
    fn lookup(&self, name: &str, port: u16, _: Instant) -> IoJob<Vec<SocketAddr>> {
        Job::new(ready((name, port).to_socket_addrs().map(Vec::from_iter)))
    }

    fn connect(&self, addresses: Vec<SocketAddr>, deadline: Instant) -> IoJob<Box<dyn Stream>> {
        let connected = match addresses[..] {
            [address] => TcpStream::connect_timeout(&address, time_left(deadline)),
            _ => connect_in_parallel(addresses, time_left(deadline)),
        };
        Job::new(ready(connected.map(|stream| {
            configure((&stream).into());
            let timeout = None;
            Box::new(Blocking { stream, timeout }) as Box<dyn Stream>
        })))
    }

    fn receive(&self, socket: UdpSocket, deadline: Instant) -> IoJob<Vec<u8>> {
        Job::new(async move {
            socket.set_read_timeout(Some(time_left(deadline)))?;
            let mut buffer = [0; MAX_DATAGRAM];
            let length = socket.recv(&mut buffer)?;
            Ok(buffer[..length].to_vec())
        })
    }
}

fn time_left(deadline: Instant) -> Duration {
    let left = deadline.saturating_duration_since(Instant::now());
    left.max(SHORTEST_WAIT)
}

/// Each attempt has a thread, which ends within the timeout.
fn connect_in_parallel(addresses: Vec<SocketAddr>, timeout: Duration) -> io::Result<TcpStream> {
    let (report, reports) = mpsc::channel();
    for address in addresses {
        let report = report.clone();
        let attempt = move || drop(report.send(TcpStream::connect_timeout(&address, timeout)));
        thread::Builder::new().spawn(attempt)?;
    }
    drop(report);
    let mut failure = ErrorKind::TimedOut.into();
    for outcome in reports {
        match outcome {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

struct Blocking {
    stream: TcpStream,
    /// As last set, so that an unchanged one costs no system call.
    timeout: Option<Duration>,
}

impl Blocking {
    fn wait(
        &self,
        mut call: impl FnMut(&TcpStream) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        loop {
            let result = call(&self.stream);
            match result.as_ref().map_err(io::Error::kind) {
                Err(ErrorKind::Interrupted) => {}
                Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) if self.timeout.is_some() => {
                    return Poll::Pending;
                }
                _ => return Poll::Ready(result),
            }
        }
    }
}

impl Stream for Blocking {
    fn poll_read(&mut self, _: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.wait(|mut stream| stream.read(buffer))
    }

    fn poll_write(&mut self, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.wait(|mut stream| stream.write(bytes))
    }

    fn try_write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_nonblocking(true)?;
        let written = self.stream.write(bytes);
        self.stream.set_nonblocking(false)?;
        written
    }

    fn blocks(&self) -> bool {
        true
    }

    fn set_timeout(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let timeout = timeout.map(|timeout| timeout.max(SHORTEST_WAIT));
        if timeout != self.timeout {
            self.stream.set_read_timeout(timeout)?;
            self.stream.set_write_timeout(timeout)?;
            self.timeout = timeout;
        }
        Ok(())
    }
}
