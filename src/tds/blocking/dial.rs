//! From a server's name to an open socket, by waiting.

use std::{
    io,
    net::{SocketAddr, TcpStream, ToSocketAddrs},
    time::{Duration, Instant},
};

use crate::tds::{
    Error,
    transport::{Candidates, Socket, Target},
};

/// The system's lookup of a name takes no timeout, so only what follows it is limited.
pub(super) fn dial(target: &Target) -> Result<Socket, Error> {
    let found = target
        .first_contact()
        .to_socket_addrs()
        .map_err(|cause| target.unresolved(cause))?;
    let mut candidates = Candidates::new(found.collect());
    loop {
        let mut address = candidates.next(target)?;
        if let Some(instance) = &target.address().instance {
            match browse(
                address,
                instance,
                candidates.browser_share(target, Instant::now()),
            ) {
                Ok(answer) => address = answer,
                Err(cause) => {
                    candidates.browsing_failed(cause);
                    continue;
                }
            }
        }
        match TcpStream::connect_timeout(&address, candidates.share(target, Instant::now())) {
            Ok(stream) => return Ok(Socket::new_blocking(stream)),
            Err(cause) => candidates.opening_failed(cause),
        }
    }
}

fn browse(browser: SocketAddr, instance: &str, timeout: Duration) -> io::Result<SocketAddr> {
    let socket = Candidates::ask_browser(browser, instance)?;
    socket.set_read_timeout(Some(timeout))?;
    Candidates::hear_browser(&socket)
}
