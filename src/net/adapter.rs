//! The adapter that makes a non-blocking socket async.

use std::fmt;
use std::future::poll_fn;
use std::io::{self, IoSlice, Read, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};

use crate::reactor::{AsSource, Direction, Registration};
use crate::runtime::context;

/// Makes any non-blocking socket async, and on Unix any pipe: whatever is `AsFd` on Unix, or
/// `AsSocket` on Windows.
///
/// Every operation takes `&self`, so one task can read while another writes.
///
/// ```
/// use std::net::UdpSocket;
/// use unpolled::net::Async;
///
/// unpolled::block_on(async {
///     let socket = UdpSocket::bind("127.0.0.1:0")?;
///     socket.set_nonblocking(true)?;
///     let itself = socket.local_addr()?;
///     let socket = Async::new(socket)?;
///
///     socket.write_with(|socket| socket.send_to(b"ping", itself)).await?;
///     let mut buffer = [0; 16];
///     let length = socket.read_with(|socket| socket.recv(&mut buffer)).await?;
///     assert_eq!(&buffer[..length], b"ping");
///     std::io::Result::Ok(())
/// })?;
/// # std::io::Result::Ok(())
/// ```
pub struct Async<T: AsSource>(pub(super) Registration<T>);

impl<T: AsSource> Async<T> {
    /// Registers `io` with the current runtime. It must be in non-blocking mode already.
    ///
    /// # Errors
    ///
    /// If there is no current runtime, or the system cannot poll `io`, as with a regular file.
    pub fn new(io: T) -> io::Result<Self> {
        let reactor = context::with(|handle| Arc::clone(handle.reactor()));
        let reactor = reactor.ok_or_else(|| io::Error::other(context::missing("a socket")))?;
        Registration::new(io, reactor).map(Self)
    }

    /// The socket, for the calls that never wait.
    pub fn get_ref(&self) -> &T {
        self.0.io()
    }

    /// Takes the socket out of its runtime. It stays non-blocking.
    pub fn into_inner(self) -> T {
        self.0.into_io()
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

    /// [`read_with`](Self::read_with), for a hand-written future.
    pub fn poll_read_with<R>(
        &self,
        cx: &mut Context<'_>,
        operation: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.0.poll_io(Direction::Read, cx, operation, |_| false)
    }

    /// [`write_with`](Self::write_with), for a hand-written future.
    pub fn poll_write_with<R>(
        &self,
        cx: &mut Context<'_>,
        operation: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.0.poll_io(Direction::Write, cx, operation, |_| false)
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
                self.poll_write_with(cx, |mut io| io.write_vectored(slices))
            }

            fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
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
