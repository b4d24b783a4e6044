//! TCP, and an adapter for any other socket or pipe.
//!
//! Streams implement the traits of `futures-io`, so the helpers of `futures` and `futures-lite`
//! work on them. A socket belongs to the runtime on which it was made: that runtime must be running
//! for it to be woken, and once that has shut down, every operation fails.
//!
//! ```
//! use futures_lite::{AsyncReadExt, AsyncWriteExt};
//! use unpolled::net::{TcpListener, TcpStream};
//!
//! unpolled::block_on(async {
//!     let listener = TcpListener::bind("127.0.0.1:0").await?;
//!     let mut client = TcpStream::connect(listener.local_addr()?).await?;
//!     let (mut server, _) = listener.accept().await?;
//!
//!     client.write_all(b"hello").await?;
//!     client.close().await?;
//!     let mut heard = String::new();
//!     server.read_to_string(&mut heard).await?;
//!     assert_eq!(heard, "hello");
//!     std::io::Result::Ok(())
//! })?;
//! # std::io::Result::Ok(())
//! ```

mod adapter;
mod address;
mod connect;
mod listener;
mod stream;

use std::io;
use std::net::SocketAddr;

pub use adapter::Async;
pub use address::{Lookup, ToAddress, lookup};
pub use connect::Connect;
pub use listener::TcpListener;
pub use stream::TcpStream;

/// A TCP socket that does not block. `std` can only make one that is connected or listening already.
fn new_socket(address: SocketAddr) -> io::Result<socket2::Socket> {
    let domain = socket2::Domain::for_address(address);
    let socket = socket2::Socket::new(domain, socket2::Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

fn no_address() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "there is no address to try")
}

/// Lends out the descriptor of a type that wraps an [`Async`], as for setting socket options.
macro_rules! lend_descriptor {
    ($wrapper:ty) => {
        #[cfg(unix)]
        impl std::os::fd::AsFd for $wrapper {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                self.0.get_ref().as_fd()
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsSocket for $wrapper {
            fn as_socket(&self) -> std::os::windows::io::BorrowedSocket<'_> {
                self.0.get_ref().as_socket()
            }
        }
    };
}
use lend_descriptor;
