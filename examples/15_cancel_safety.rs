//! Lesson 15: data lost by cancelling.
//!
//! A timeout or a select drops a future at one of its `.await`s, with all that it holds. If it has
//! taken bytes from a stream and not yet handed them over, they are gone, and there is no error.
//! A future is *cancel safe* if dropping it at any `.await` loses nothing.

use std::mem::take;
use std::pin::pin;
use std::time::Duration;

use async_channel::Receiver;
use unpolled::Runtime;
use unpolled::time::{sleep, timeout};

const LINE: &str = "pay 1500";

/// How long the reader waits before it sees to something else, such as a progress bar.
const PATIENCE: Duration = Duration::from_millis(550);

/// A peer that sends the line slowly, a character every 100 ms.
fn slow_peer() -> Receiver<char> {
    let (sender, receiver) = async_channel::unbounded();
    unpolled::spawn(async move {
        for character in LINE.chars().chain(['\n']) {
            sleep(Duration::from_millis(100)).await;
            _ = sender.send(character).await;
        }
    });
    receiver
}

/// Cancel safe, since its progress lies outside it. `recv` is too: it takes a character only in
/// the poll that returns it.
async fn read_line_into(peer: &Receiver<char>, line: &mut String) -> String {
    loop {
        match peer.recv().await {
            Ok('\n') | Err(_) => return take(line),
            Ok(character) => line.push(character),
        }
    }
}

/// Not cancel safe: the line so far is a field of this future.
async fn read_line(peer: &Receiver<char>) -> String {
    let mut line = String::new();
    read_line_into(peer, &mut line).await
}

async fn starting_afresh(peer: Receiver<char>) -> String {
    loop {
        if let Ok(line) = timeout(PATIENCE, read_line(&peer)).await {
            return line;
        }
    }
}

/// One cure, which lesson 9's client uses: keep the progress in something that outlives the future.
async fn keeping_the_buffer(peer: Receiver<char>) -> String {
    let mut buffer = String::new();
    loop {
        if let Ok(line) = timeout(PATIENCE, read_line_into(&peer, &mut buffer)).await {
            return line;
        }
    }
}

/// The other, for a future that is not yours to change: lend it, so that only the loan is dropped.
async fn keeping_the_future(peer: Receiver<char>) -> String {
    let mut reading = pin!(read_line(&peer));
    loop {
        if let Ok(line) = timeout(PATIENCE, reading.as_mut()).await {
            return line;
        }
    }
}

fn main() -> std::io::Result<()> {
    let runtime = Runtime::builder().paused_clock(true).build()?;
    runtime.block_on(async {
        let afresh = starting_afresh(slow_peer()).await;
        let buffer = keeping_the_buffer(slow_peer()).await;
        let future = keeping_the_future(slow_peer()).await;
        println!("the peer sent       {LINE:?}");
        println!("starting afresh     {afresh:?}");
        println!("keeping the buffer  {buffer:?}");
        println!("keeping the future  {future:?}");
        assert_eq!([afresh, buffer, future], ["500", LINE, LINE]);
    });
    Ok(())
}
