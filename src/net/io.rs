//! The rest of the adapter: writing, the `async` methods and the I/O traits.

use std::fmt;
use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};
use polling::AsSource;

use super::adapter::Async;
use crate::reactor::Direction;

/// The most that a vectored write copies.
const GATHERED_BYTES: usize = 64 * 1024;

impl<T: AsSource> Async<T> {
    /// The socket, for the calls that never wait.
    pub fn get_ref(&self) -> &T {
        self.0.io()
    }

    /// Takes the socket out of its runtime. It stays non-blocking.
    pub fn into_inner(mut self) -> T {
        self.0.deregister().expect("the socket is registered")
    }

    /// Tries `operation` each time the socket may be readable, until it does not give `WouldBlock`.
    pub async fn read_with<R>(
        &self,
        mut operation: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        poll_fn(|cx| self.poll_read_with(cx, &mut operation)).await
    }

    /// Tries `operation` each time the socket may be writable, until it does not give `WouldBlock`.
    pub async fn write_with<R>(
        &self,
        mut operation: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        poll_fn(|cx| self.poll_write_with(cx, &mut operation)).await
    }

    /// [`write_with`](Self::write_with), for a hand-written future.
    pub fn poll_write_with<R>(
        &self,
        cx: &mut Context<'_>,
        operation: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.0.poll_io(Direction::Write, cx, operation)
    }
}

impl<T: AsSource + fmt::Debug> fmt::Debug for Async<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Async").field(self.get_ref()).finish()
    }
}

/// Implements the I/O traits for an owned and for a borrowed adapter alike.
macro_rules! stream_traits {
    ($adapter:ty) => {
        impl<T: AsSource> AsyncRead for $adapter
        where
            for<'a> &'a T: Read,
        {
            fn poll_read(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buffer: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                self.poll_read_with(cx, |mut io| io.read(buffer))
            }
        }

        /// Closing only flushes: the descriptor is closed by dropping it.
        impl<T: AsSource> AsyncWrite for $adapter
        where
            for<'a> &'a T: Write,
        {
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bytes: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.poll_write_with(cx, |mut io| io.write(bytes))
            }

            fn poll_write_vectored(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                slices: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                // Through `write`, since only there does `std` keep a closed socket from raising SIGPIPE.
                self.poll_write_with(cx, |mut io| io.write(&gather(slices)))
            }

            fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                // Try before waiting: a full socket has nothing to flush, and may never drain.
                match self.get_ref().flush() {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    result => return Poll::Ready(result),
                }
                self.poll_write_with(cx, |mut io| io.flush())
            }

            fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_flush(cx)
            }
        }
    };
}
stream_traits!(Async<T>);
stream_traits!(&Async<T>);

fn gather(slices: &[IoSlice<'_>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for slice in slices {
        bytes.extend_from_slice(&slice[..slice.len().min(GATHERED_BYTES - bytes.len())]);
    }
    bytes
}
