//! A TCP listener.

use std::io;
use std::net::{self, SocketAddr};

use super::adapter::Async;
use super::address::{ToAddress, lookup};
use super::socket::{lend_descriptor, new_socket, no_address};
use super::stream::TcpStream;

/// Accepts TCP connections. The [module](super) has an example.
#[derive(Debug)]
pub struct TcpListener(Async<net::TcpListener>);

impl TcpListener {
    /// Listens on the first of the addresses that can be bound. Port 0 asks for any free port.
    ///
    /// # Errors
    ///
    /// The error of the last address; or if there is no current runtime.
    pub async fn bind(address: impl ToAddress) -> io::Result<Self> {
        let mut failure = no_address();
        for address in lookup(address).await? {
            match listen(address) {
                Ok(listener) => return Async::new(listener).map(Self),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Moves a listener of `std` to the current runtime.
    pub fn from_std(listener: net::TcpListener) -> io::Result<Self> {
        Async::new(listener).map(Self)
    }

    /// Waits for a connection, and gives it with its peer's address.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let (stream, peer) = self.0.read_with(net::TcpListener::accept).await?;
        Ok((TcpStream::from_std(stream)?, peer))
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get_ref().local_addr()
    }
}

lend_descriptor!(TcpListener);

fn listen(address: SocketAddr) -> io::Result<net::TcpListener> {
    let socket = new_socket(address)?;
    // On Unix this lets a restarted server bind at once. On Windows it would let others steal the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    // The system cuts this to its own limit. The 128 of `std` drops connections in a burst.
    socket.listen(i32::MAX)?;
    Ok(socket.into())
}
