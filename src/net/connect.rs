//! Connecting without blocking.

use std::io;
use std::net::{self, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::adapter::Async;
use super::address::{Lookup, ToAddress, lookup};
use super::socket::{new_socket, no_address};
use super::stream::TcpStream;

/// The future of [`TcpStream::connect`].
#[derive(Debug)]
#[must_use = "futures do nothing until they are polled"]
pub struct Connect {
    /// `None` once the addresses are known.
    lookup: Option<Lookup>,
    untried: std::vec::IntoIter<SocketAddr>,
    attempt: Option<Async<net::TcpStream>>,
}

impl TcpStream {
    /// Connects to each of the addresses in turn, until one answers.
    ///
    /// # Errors
    ///
    /// The error of the last address; or if there is no current runtime.
    pub fn connect(address: impl ToAddress) -> Connect {
        Connect {
            lookup: Some(lookup(address)),
            untried: Default::default(),
            attempt: None,
        }
    }
}

impl Future for Connect {
    type Output = io::Result<TcpStream>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some(lookup) = &mut self.lookup {
            self.untried = ready!(Pin::new(lookup).poll(cx))?.into_iter();
            self.lookup = None;
        }
        loop {
            let socket = match self.attempt.take() {
                Some(socket) => Ok(socket),
                None => begin(self.untried.next().ok_or_else(no_address)?),
            };
            let error = match socket {
                Ok(socket) => match socket.poll_write_with(cx, check) {
                    Poll::Ready(Ok(())) => return Poll::Ready(Ok(TcpStream::new(socket))),
                    Poll::Ready(Err(error)) => error,
                    Poll::Pending => {
                        self.attempt = Some(socket);
                        return Poll::Pending;
                    }
                },
                Err(error) => error,
            };
            if self.untried.len() == 0 {
                return Poll::Ready(Err(error));
            }
        }
    }
}

/// Starts the handshake. The socket becomes writable when that has ended, well or badly.
fn begin(address: SocketAddr) -> io::Result<Async<net::TcpStream>> {
    let socket = new_socket(address)?;
    match socket.connect(&address.into()) {
        Err(error) if !is_in_progress(&error) => Err(error),
        _ => Async::new(socket.into()),
    }
}

/// How the handshake ended, or `WouldBlock` if it has not.
fn check(socket: &net::TcpStream) -> io::Result<()> {
    if let Some(error) = socket.take_error()? {
        return Err(error);
    }
    // A failure after `take_error` looked brings an event of its own, and so another try.
    if is_connected(socket) {
        Ok(())
    } else {
        Err(io::ErrorKind::WouldBlock.into())
    }
}

#[cfg(unix)]
fn is_in_progress(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EINPROGRESS)
}

#[cfg(not(unix))]
fn is_in_progress(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

#[cfg(unix)]
fn is_connected(socket: &net::TcpStream) -> bool {
    socket.peer_addr().is_ok()
}

/// Windows names the peer while the handshake is still under way, but refuses to send until it ends.
#[cfg(not(unix))]
fn is_connected(mut socket: &net::TcpStream) -> bool {
    io::Write::write(&mut socket, &[]).is_ok()
}
