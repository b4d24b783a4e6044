//! The only place where the async and the blocking client differ.
//!
//! A blocking socket waits inside its calls and so never returns `Pending`. The blocking client
//! therefore runs the very same futures, and each is ready at its first poll.

use std::{
    future::Future,
    io,
    net::Shutdown,
    pin::Pin,
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use futures_io::{AsyncRead, AsyncWrite};
use socket2::{SockRef, TcpKeepalive};

use super::{Polled, blocking_socket::BlockingSocket};
use crate::{
    net::TcpStream,
    tds::{Error, ErrorKind},
    time::{self, Sleep},
};

/// A connection whose peer has vanished is noticed after this long, plus the system's probes.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// Past a deadline we still read what has arrived, but not an endless stream.
const MAX_OVERDUE_READS: u16 = 1024;

/// How long a read or write may wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Patience {
    Endless,
    Until(Instant),
    /// Counted afresh whenever bytes move.
    Silence(Duration),
}

pub(crate) struct Socket {
    stream: Stream,
    patience: Patience,
    overdue_reads: u16,
}

enum Stream {
    /// The timer exists only while a call with a limit is waiting.
    Async(TcpStream, Option<Sleep>),
    Blocking(BlockingSocket),
}

impl Socket {
    pub fn new_async(stream: TcpStream) -> Self {
        configure(&SockRef::from(&stream));
        Self::new(Stream::Async(stream, None))
    }

    pub fn new_blocking(stream: std::net::TcpStream) -> Self {
        configure(&SockRef::from(&stream));
        Self::new(Stream::Blocking(BlockingSocket::new(stream)))
    }

    fn new(stream: Stream) -> Self {
        Self {
            stream,
            patience: Patience::Endless,
            overdue_reads: 0,
        }
    }

    pub fn set_patience(&mut self, patience: Patience) {
        (self.patience, self.overdue_reads) = (patience, 0);
        if let Stream::Async(_, timer) = &mut self.stream {
            *timer = None;
        }
    }

    /// Starts a deadline, unless one is running.
    pub fn start_deadline(&mut self, timeout: Duration) {
        if !matches!(self.patience, Patience::Until(_)) {
            self.set_patience(Patience::Until(after(self.now(), timeout)));
        }
    }

    /// A runtime's clock may be paused, which must not affect a blocking call made within it.
    fn now(&self) -> Instant {
        match self.stream {
            Stream::Async(..) => time::now(),
            Stream::Blocking(_) => Instant::now(),
        }
    }

    /// Lets other tasks run now and then, when rows come from the buffer without any waiting.
    #[inline]
    pub fn poll_budget(&self, cx: &mut Context<'_>) -> Poll<()> {
        match self.stream {
            Stream::Async(..) => crate::poll_budget(cx),
            Stream::Blocking(_) => Poll::Ready(()),
        }
    }

    pub fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Polled<usize> {
        if matches!(self.patience, Patience::Until(deadline) if deadline < self.now()) {
            if self.overdue_reads == MAX_OVERDUE_READS {
                return Poll::Ready(Err(timed_out()));
            }
            self.overdue_reads += 1;
        }
        let polled = match &mut self.stream {
            Stream::Async(stream, _) => Pin::new(stream).poll_read(cx, buffer),
            Stream::Blocking(socket) => socket.read(buffer, self.patience),
        };
        self.limit(cx, polled)
    }

    pub fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Polled<usize> {
        let polled = match &mut self.stream {
            Stream::Async(stream, _) => Pin::new(stream).poll_write(cx, bytes),
            Stream::Blocking(socket) => socket.write(bytes, self.patience),
        };
        self.limit(cx, polled)
    }

    /// For `Drop`, which has no waker: `Pending` means only that nothing could be written.
    pub fn try_write(&mut self, bytes: &[u8]) -> Polled<usize> {
        let written = match &self.stream {
            Stream::Async(stream, _) => stream.try_write(bytes),
            Stream::Blocking(socket) => socket.try_write(bytes),
        };
        match written {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Poll::Pending,
            written => Poll::Ready(moved(written)),
        }
    }

    pub fn shutdown(&mut self) {
        self.set_patience(Patience::Endless);
        // This fails only if the connection is down already.
        _ = match &self.stream {
            Stream::Async(stream, _) => SockRef::from(stream).shutdown(Shutdown::Both),
            Stream::Blocking(socket) => socket.stream.shutdown(Shutdown::Both),
        };
    }

    /// Turns a `Pending` that has lasted too long into an error.
    fn limit(&mut self, cx: &mut Context<'_>, polled: Poll<io::Result<usize>>) -> Polled<usize> {
        let Stream::Async(_, timer) = &mut self.stream else {
            // A blocking socket has done its waiting.
            return Poll::Ready(if let Poll::Ready(result) = polled {
                moved(result)
            } else {
                Err(timed_out())
            });
        };
        let sleep = match (polled, self.patience) {
            (Poll::Ready(result), _) => {
                *timer = None;
                return Poll::Ready(moved(result));
            }
            (Poll::Pending, Patience::Endless) => return Poll::Pending,
            (Poll::Pending, Patience::Until(end)) => {
                timer.get_or_insert_with(|| time::sleep_until(end))
            }
            (Poll::Pending, Patience::Silence(limit)) => {
                timer.get_or_insert_with(|| time::sleep(limit))
            }
        };
        ready!(Pin::new(sleep).poll(cx));
        Poll::Ready(Err(timed_out()))
    }
}

/// Neither option is needed for correctness, and a dead socket shows at its first use.
fn configure(socket: &SockRef<'_>) {
    _ = socket.set_tcp_nodelay(true);
    _ = socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE));
}

fn moved(result: io::Result<usize>) -> Result<usize, Error> {
    let cause = match result {
        Ok(0) => io::Error::new(io::ErrorKind::UnexpectedEof, "the server closed it"),
        Ok(count) => return Ok(count),
        Err(error) => error,
    };
    Err(Error::io("the connection was lost", cause))
}

fn timed_out() -> Error {
    Error::new(ErrorKind::Timeout, "timed out")
}

/// A timeout of more than a year is as good as none, and must not overflow.
pub(super) fn after(now: Instant, timeout: Duration) -> Instant {
    now + timeout.min(Duration::from_secs(365 * 24 * 3600))
}
