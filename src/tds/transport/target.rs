//! Where to connect next, and how much time is left for it.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    time::{Duration, Instant},
    vec,
};

use super::{blocking_socket::SHORTEST_WAIT, socket::after};
use crate::tds::{
    Config, Error, ErrorKind,
    config::Address,
    protocol::{Route, browser},
};

const DEFAULT_PORT: u16 = 1433;
const MAX_REDIRECTS: u8 = 10;
const BROWSER_TIMEOUT: Duration = Duration::from_secs(2);

/// The configured server, or one that it sent us to.
pub(crate) struct Target {
    pub config: Config,
    /// For all of connecting and logging in, redirections included.
    pub deadline: Instant,
    /// The new address, and the name to log in under.
    routed: Option<Box<(Address, String)>>,
    redirects: u8,
}

impl Target {
    pub fn new(config: &Config, now: Instant) -> Result<Self, Error> {
        config.check()?;
        let deadline = after(
            now,
            config.settings().connect_timeout.unwrap_or(Duration::MAX),
        );
        Ok(Self {
            config: config.clone(),
            deadline,
            routed: None,
            redirects: 0,
        })
    }

    pub fn address(&self) -> &Address {
        self.routed
            .as_ref()
            .map_or(&self.config.settings().address, |routed| &routed.0)
    }

    /// What Azure's gateway picks a database server by.
    pub fn server_name(&self) -> &str {
        self.routed
            .as_ref()
            .map_or(self.config.host(), |routed| &routed.1)
    }

    /// The host, and the port to knock at first.
    pub fn first_contact(&self) -> (&str, u16) {
        let Address {
            host,
            port,
            instance,
        } = self.address();
        (
            host,
            port.unwrap_or(if instance.is_some() {
                browser::PORT
            } else {
                DEFAULT_PORT
            }),
        )
    }

    pub fn redirect(&self, route: Route) -> Result<Self, Error> {
        if self.redirects == MAX_REDIRECTS {
            return Err(Error::protocol("it redirects us more than 10 times"));
        }
        // The name may end in `\instance`, which the port makes needless.
        let host = route.server.split('\\').next().unwrap_or_default();
        let mut address = Address::parse(host)
            .map_err(|problem| Error::protocol(format_args!("in a redirection, {problem}")))?;
        address.set_port(route.port);
        Ok(Self {
            config: self.config.clone(),
            deadline: self.deadline,
            routed: Some(Box::new((address, route.server))),
            redirects: self.redirects + 1,
        })
    }

    /// Says of an error which server it concerns and, unless it speaks for itself, at what stage
    /// it happened.
    pub fn explain(&self, stage: &str, error: Error) -> Error {
        let address = self.address();
        match error.kind() {
            ErrorKind::Config => error,
            ErrorKind::Tls | ErrorKind::Login => {
                error.context(format_args!("cannot log in to {address}"))
            }
            _ => error.context(format_args!("cannot connect to {address}: {stage}")),
        }
    }

    pub fn unresolved(&self, cause: io::Error) -> Error {
        self.explain("looking up its name", failure(cause))
    }
}

/// The addresses of a host. Each is tried in turn, with an equal share of the time that is left, so
/// that a silent one cannot use it all.
pub(crate) struct Candidates {
    addresses: vec::IntoIter<SocketAddr>,
    /// The stage and cause of the failure most worth reporting.
    failure: Option<(&'static str, io::Error)>,
}

impl Candidates {
    const OPENING: &str = "opening the connection";
    const BROWSING: &str =
        "asking SQL Browser (UDP 1434) for the port, which host,port would avoid";

    pub fn new(addresses: Vec<SocketAddr>) -> Self {
        Self {
            addresses: addresses.into_iter(),
            failure: None,
        }
    }

    /// The next address, or the error if none is left.
    pub fn next(&mut self, target: &Target) -> Result<SocketAddr, Error> {
        self.addresses
            .next()
            .ok_or_else(|| match self.failure.take() {
                Some((stage, cause)) => target.explain(stage, failure(cause)),
                None => target.unresolved(io::Error::other("it has no address")),
            })
    }

    /// How long the current address may take to accept.
    pub fn share(&self, target: &Target, now: Instant) -> Duration {
        let shares = u32::try_from(self.addresses.len() + 1).unwrap_or(u32::MAX);
        (target.deadline.saturating_duration_since(now) / shares).max(SHORTEST_WAIT)
    }

    /// How long its SQL Browser may take to answer.
    pub fn browser_share(&self, target: &Target, now: Instant) -> Duration {
        self.share(target, now).min(BROWSER_TIMEOUT)
    }

    pub fn opening_failed(&mut self, cause: io::Error) {
        self.failed(Self::OPENING, cause);
    }

    pub fn browsing_failed(&mut self, cause: io::Error) {
        self.failed(Self::BROWSING, cause);
    }

    /// The first failure is kept, unless it only shows that this machine lacks IPv6 or IPv4.
    fn failed(&mut self, stage: &'static str, cause: io::Error) {
        use io::ErrorKind::{AddrNotAvailable, NetworkUnreachable};
        self.failure
            .take_if(|(_, cause)| matches!(cause.kind(), AddrNotAvailable | NetworkUnreachable));
        self.failure.get_or_insert((stage, cause));
    }

    /// Sends the question to SQL Browser, and returns the socket that will get the answer.
    pub fn ask_browser(browser: SocketAddr, instance: &str) -> io::Result<UdpSocket> {
        let socket = match browser {
            SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?,
            SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?,
        };
        socket.connect(browser)?;
        socket.send(&browser::question(instance))?;
        Ok(socket)
    }

    /// The instance's address, from SQL Browser's answer.
    pub fn hear_browser(socket: &UdpSocket) -> io::Result<SocketAddr> {
        let mut answer = [0; browser::MAX_ANSWER_SIZE];
        let (length, mut address) = socket.recv_from(&mut answer)?;
        address.set_port(browser::port_in(&answer[..length])?);
        Ok(address)
    }
}

fn failure(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => {
            Error::new(ErrorKind::Timeout, "timed out")
        }
        _ => Error::io("failed", cause),
    }
}
