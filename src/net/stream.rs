//! A TCP connection.

use std::io::ErrorKind::{ConnectionReset, NotConnected};
use std::io::{self, IoSlice, Read, Write};
use std::net::{self, Shutdown, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};

use super::adapter::Async;
use super::socket::lend_descriptor;

/// A TCP connection. The [module](super) has an example.
///
/// `&TcpStream` reads and writes too, so two tasks can share one through an `Arc`.
#[derive(Debug)]
pub struct TcpStream(Async<net::TcpStream>);

impl TcpStream {
    pub(super) fn new(socket: Async<net::TcpStream>) -> Self {
        #[cfg(all(target_os = "linux", not(unpolled_loom)))]
        socket.0.report_hangup();
        Self(socket)
    }

    /// Moves a stream of `std` to the current runtime.
    pub fn from_std(stream: net::TcpStream) -> io::Result<Self> {
        Async::new(stream).map(Self::new)
    }

    /// Takes the stream out of its runtime, and makes it blocking again.
    pub fn into_std(self) -> io::Result<net::TcpStream> {
        let stream = self.0.into_inner();
        stream.set_nonblocking(false)?;
        Ok(stream)
    }

    /// Reads what has arrived, or fails with `WouldBlock`. It never waits, and needs no task.
    pub fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.get_ref().read(buffer)
    }

    /// Writes what fits, or fails with `WouldBlock`. It never waits, and needs no task.
    pub fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_ref().write(bytes)
    }

    /// Ends reading, writing or both.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.0.get_ref().shutdown(how)
    }

    /// The address of this end.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get_ref().local_addr()
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.get_ref().peer_addr()
    }

    /// Whether small writes are sent at once.
    pub fn nodelay(&self) -> io::Result<bool> {
        self.0.get_ref().nodelay()
    }

    /// Sends small writes at once instead of gathering them, which suits request and reply.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.get_ref().set_nodelay(nodelay)
    }
}

lend_descriptor!(TcpStream);

/// Implements the I/O traits for an owned and for a borrowed stream alike.
macro_rules! stream_traits {
    ($stream:ty) => {
        impl AsyncRead for $stream {
            fn poll_read(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buffer: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                self.0.0.poll_stream(cx, buffer)
            }
        }

        /// Closing ends the writing half, so that the peer reads the end of the stream.
        impl AsyncWrite for $stream {
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bytes: &[u8],
            ) -> Poll<io::Result<usize>> {
                Pin::new(&mut &self.0).poll_write(cx, bytes)
            }

            fn poll_write_vectored(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                slices: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                self.0
                    .poll_write_with(cx, |socket| send_vectored(socket, slices))
            }

            fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(match self.shutdown(Shutdown::Write) {
                    // The peer has reset the connection, which is as closed as it can be.
                    Err(e) if matches!(e.kind(), NotConnected | ConnectionReset) => Ok(()),
                    result => result,
                })
            }
        }
    };
}
stream_traits!(TcpStream);
stream_traits!(&TcpStream);

/// `std` would use `writev`, which raises SIGPIPE if the peer has gone.
fn send_vectored(socket: &net::TcpStream, slices: &[IoSlice<'_>]) -> io::Result<usize> {
    #[cfg(all(unix, not(target_vendor = "apple")))]
    const FLAGS: i32 = libc::MSG_NOSIGNAL;
    // Apple's sockets are made with `SO_NOSIGPIPE`, and Windows has no such signal.
    #[cfg(not(all(unix, not(target_vendor = "apple"))))]
    const FLAGS: i32 = 0;
    let slices = &slices[..slices.len().min(1024)]; // more is an error
    socket2::SockRef::from(socket).send_vectored_with_flags(slices, FLAGS)
}
