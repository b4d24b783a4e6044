//! A connection in memory, whose bytes the schedule splits, delays and cuts off.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use futures_io::{AsyncRead, AsyncWrite};

use super::{choices::choose, schedule::Kind};
use crate::time::{Sleep, sleep};
use crate::{poll_budget, util::sync::Mutex};

/// So many bytes can be on their way in each direction. A further write waits.
const CAPACITY: usize = 64 * 1024;
/// The milliseconds by which all the reads of one end may be delayed together, and its writes too.
const TOTAL_DELAY: u32 = 50;

/// Two ends of a connection. Each reads what the other writes, whole and in order.
///
/// The schedule may have any read or write move only some of its bytes, or wait: for other tasks,
/// or for virtual time, of which a connection takes at most 200 ms in all. Each direction holds
/// 64 KiB. Outside a simulation it is a plain pipe.
///
/// ```
/// use futures_lite::{AsyncReadExt, AsyncWriteExt};
///
/// let failure = unpolled::sim::explore(100, || async {
///     let (mut near, mut far) = unpolled::sim::duplex();
///     near.write_all(b"ping").await.unwrap();
///     let mut word = [0; 4];
///     far.read(&mut word).await.unwrap(); // should be `read_exact`
///     assert_eq!(&word, b"ping");
/// });
/// assert!(failure.unwrap_err().to_string().contains("read only 1 of 4 bytes"));
/// ```
pub fn duplex() -> (Stream, Stream) {
    pair(false)
}

/// Like [`duplex`], and the schedule may cut the connection at any byte of a write.
///
/// Each end then reads what got through, followed by the end of the stream or by
/// `ConnectionReset`. Later writes fail with `BrokenPipe`.
pub fn duplex_with_cuts() -> (Stream, Stream) {
    pair(true)
}

fn pair(may_cut: bool) -> (Stream, Stream) {
    let (there, back) = (Arc::<Mutex<Pipe>>::default(), Arc::default());
    let end = |incoming, outgoing| Stream {
        incoming,
        outgoing,
        reads: Delay::default(),
        writes: Delay::default(),
        may_cut,
    };
    (end(Arc::clone(&back), Arc::clone(&there)), end(there, back))
}

/// One end of a [`duplex`]. Closing it ends what the other reads; dropping it fails the other's
/// writes as well.
pub struct Stream {
    incoming: Arc<Mutex<Pipe>>,
    outgoing: Arc<Mutex<Pipe>>,
    reads: Delay,
    writes: Delay,
    may_cut: bool,
}

/// One direction.
#[derive(Default)]
struct Pipe {
    bytes: VecDeque<u8>,
    /// Of the reader while there are no bytes, or of the writer while there is no room.
    waker: Option<Waker>,
    is_closed: bool,
    is_reset: bool,
}

/// Changes a pipe, and then wakes whoever waits on it.
fn change<R>(pipe: &Mutex<Pipe>, change: impl FnOnce(&mut Pipe) -> R) -> R {
    let mut pipe = pipe.lock();
    let (result, waker) = (change(&mut pipe), pipe.waker.take());
    drop(pipe);
    waker.into_iter().for_each(Waker::wake);
    result
}

/// Waits while the pipe is open with `blocked_at` bytes. Gives its bytes and whether it is closed.
fn poll_pipe(pipe: &Mutex<Pipe>, cx: &Context<'_>, blocked_at: usize) -> Poll<(usize, bool)> {
    let mut pipe = pipe.lock();
    if pipe.is_closed || pipe.bytes.len() != blocked_at {
        return Poll::Ready((pipe.bytes.len(), pipe.is_closed));
    }
    let _stale = pipe.waker.replace(cx.waker().clone());
    drop(pipe); // before `_stale`, whose destructor may run any code
    Poll::Pending
}

#[derive(Default)]
struct Delay {
    /// Set from when an operation is delayed until it goes ahead.
    sleep: Option<Sleep>,
    spent: u32,
}

impl Delay {
    fn poll(&mut self, cx: &mut Context<'_>, what: &str) -> Poll<()> {
        if let Some(sleep) = &mut self.sleep {
            return Pin::new(sleep).poll(cx).map(|()| self.sleep = None);
        }
        ready!(poll_budget(cx));
        let words = |amount: u32| match amount - 1 {
            0 => format!("had a {what} give `Pending` once"),
            millis => format!("had a {what} delayed by {millis} ms"),
        };
        let amount = choose(Kind::Delay, 1 + TOTAL_DELAY - self.spent, words);
        let Some(millis) = amount.checked_sub(1) else {
            return Poll::Ready(());
        };
        self.spent += millis;
        let delay = self
            .sleep
            .insert(sleep(Duration::from_millis(millis.into())));
        if Pin::new(delay).poll(cx).is_ready() {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

/// How many of `count` bytes are moved: all, or at least one.
fn split(count: usize, verb: &str) -> usize {
    let words = |some| format!("{verb} only {some} of {count} bytes");
    match (count > 1).then(|| choose(Kind::Split, count as u32 - 1, words)) {
        None | Some(0) => count,
        Some(some) => some as usize,
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if buffer.is_empty() {
            return Poll::Ready(Ok(0));
        }
        let (held, _) = ready!(poll_pipe(&self.incoming, cx, 0));
        ready!(self.reads.poll(cx, "read"));
        let count = split(held.min(buffer.len()), "read");
        Poll::Ready(change(&self.incoming, |pipe| match count {
            0 if pipe.is_reset => Err(ErrorKind::ConnectionReset.into()),
            _ => pipe.bytes.read_exact(&mut buffer[..count]).map(|()| count),
        }))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if bytes.is_empty() {
            return Poll::Ready(Ok(0));
        }
        let (held, is_closed) = ready!(poll_pipe(&self.outgoing, cx, CAPACITY));
        ready!(self.writes.poll(cx, "write"));
        if is_closed {
            return Poll::Ready(Err(ErrorKind::BrokenPipe.into()));
        }
        let count = split(bytes.len().min(CAPACITY - held), "wrote");
        // One amount says both how many bytes get through, and whether a reset follows them.
        let decode = |amount: u32| ((amount as usize - 1) / 2, amount % 2 == 0);
        let words = |amount| match decode(amount) {
            (sent, true) => format!("had its stream reset after {sent} of {count} bytes"),
            (sent, false) => format!("had its stream cut after {sent} of {count} bytes"),
        };
        let amount = (self.may_cut).then(|| choose(Kind::Cut, 2 * count as u32 + 2, words));
        let cut = amount.filter(|&amount| amount > 0).map(decode);
        let sent = &bytes[..cut.map_or(count, |(sent, _)| sent)];
        change(&self.outgoing, |pipe| pipe.bytes.extend(sent));
        if let Some((_, is_reset)) = cut {
            self.close_both(is_reset);
        }
        Poll::Ready(Ok(count))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        change(&self.outgoing, |pipe| pipe.is_closed = true);
        Poll::Ready(Ok(()))
    }
}

impl Stream {
    fn close_both(&self, is_reset: bool) {
        for pipe in [&self.incoming, &self.outgoing] {
            change(pipe, |pipe| {
                (pipe.is_closed, pipe.is_reset) = (true, pipe.is_reset || is_reset);
            });
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.close_both(false);
    }
}

impl std::fmt::Debug for Stream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stream").finish_non_exhaustive()
    }
}
