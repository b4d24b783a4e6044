//! Where to connect next, and how much time is left for it.

use std::{
    collections::VecDeque,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    time::{Duration, Instant},
};

use super::{
    Config, Error, ErrorKind,
    config::Address,
    host::{Host, Job, Stream, after},
    protocol::{Route, browser, handshake},
};

const DEFAULT_PORT: u16 = 1433;
const MAX_REDIRECTS: u8 = 10;
const BROWSER_TIMEOUT: Duration = Duration::from_secs(2);
/// A datagram may be lost, so the question is repeated.
const BROWSER_INTERVAL: Duration = Duration::from_millis(500);
/// "Cannot open database". It counts as transient, but mostly means that the name is mistyped.
const NO_SUCH_DATABASE: i32 = 4060;

/// The configured server, or one that it sent us to.
pub(crate) struct Target {
    pub config: Config,
    pub host: &'static dyn Host,
    /// For all of connecting and logging in, redirections and retries included.
    pub deadline: Instant,
    /// Whether the caller opened the stream, so that we cannot open another.
    pub is_given: bool,
    /// Fetched once, for all redirections and retries.
    pub access_token: Option<String>,
    /// The new address, and the name to log in under.
    routed: Option<(Address, String)>,
    redirects: u8,
    retries: u8,
    /// The server's addresses that have not been tried.
    untried: VecDeque<SocketAddr>,
    /// The stage and cause of the failure most worth reporting.
    failure: Option<(&'static str, io::Error)>,
}

/// What to wait for on the way to an address.
pub(crate) enum Approach {
    Browse(Job<io::Result<SocketAddr>>),
    Open(Job<io::Result<Box<dyn Stream>>>),
}

impl Target {
    pub fn new(config: &Config, host: &'static dyn Host) -> Result<Box<Self>, Error> {
        config.check()?;
        handshake::check(config.settings())?;
        let timeout = config.settings().connect_timeout.unwrap_or(Duration::MAX);
        Ok(Box::new(Self {
            config: config.clone(),
            host,
            deadline: after(host.now(), timeout),
            is_given: false,
            access_token: None,
            routed: None,
            redirects: 0,
            retries: 0,
            untried: VecDeque::new(),
            failure: None,
        }))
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

    /// Finds the addresses to knock at first.
    pub fn lookup(&self) -> Job<io::Result<Vec<SocketAddr>>> {
        let address = self.address();
        let usual = match address.instance {
            Some(_) => browser::PORT,
            None => DEFAULT_PORT,
        };
        let port = address.port.unwrap_or(usual);
        self.host.lookup(&address.host, port, self.deadline)
    }

    /// Takes what [`lookup`](Self::lookup) found, and starts on the first address.
    pub fn found(&mut self, found: io::Result<Vec<SocketAddr>>) -> Result<Approach, Error> {
        (self.untried, self.failure) = match found {
            Ok(addresses) => (addresses.into(), None),
            Err(cause) => return Err(self.explain("looking up its name", failure(cause))),
        };
        self.try_next()
    }

    /// Notes a failure, and starts on the next address. The first failure is the one reported,
    /// unless it only shows that this machine lacks IPv6 or IPv4.
    pub fn failed(&mut self, stage: &'static str, cause: io::Error) -> Result<Approach, Error> {
        use io::ErrorKind::{AddrNotAvailable, NetworkUnreachable};
        self.failure
            .take_if(|(_, cause)| matches!(cause.kind(), AddrNotAvailable | NetworkUnreachable));
        self.failure.get_or_insert((stage, cause));
        self.try_next()
    }

    fn try_next(&mut self) -> Result<Approach, Error> {
        let Some(address) = self.untried.pop_front() else {
            let none = || ("looking up its name", io::Error::other("it has no address"));
            let (stage, cause) = self.failure.take().unwrap_or_else(none);
            return Err(self.explain(stage, failure(cause)));
        };
        if let Some(instance) = &self.address().instance {
            let deadline = self.share().min(self.host.now() + BROWSER_TIMEOUT);
            let asking = browse(self.host, address, browser::question(instance), deadline);
            return Ok(Approach::Browse(Job::new(asking)));
        }
        let mut addresses = vec![address];
        if self.config.settings().multi_subnet_failover {
            addresses.extend(self.untried.drain(..));
        }
        Ok(self.open(addresses))
    }

    pub fn open(&self, addresses: Vec<SocketAddr>) -> Approach {
        Approach::Open(self.host.connect(addresses, self.share()))
    }

    /// The current address's deadline. Each gets an equal share of the time that is left, so that
    /// a silent one cannot use it all.
    fn share(&self) -> Instant {
        let (now, shares) = (self.host.now(), self.untried.len() as u32 + 1);
        now + self.deadline.saturating_duration_since(now) / shares
    }

    /// Azure's gateway, or a read-only routing list, wants us to start again elsewhere.
    pub fn redirect(&mut self, route: Route) -> Result<(), Error> {
        if self.redirects == MAX_REDIRECTS {
            return Err(Error::protocol("it redirects us more than 10 times"));
        }
        // The name may end in `\instance`, which the port makes needless.
        let host = route.server.split('\\').next().unwrap_or_default();
        let mut address = Address::parse(host)
            .map_err(|problem| Error::protocol(format_args!("in a redirection, {problem}")))?;
        if self.is_given {
            return Err(Error::redirected(address.host, route.port));
        }
        address.set_port(route.port);
        self.routed = Some((address, route.server));
        self.redirects += 1;
        Ok(())
    }

    /// If a login that failed so is worth another try, and there is time for one: the pause
    /// before it.
    pub fn retry(&mut self, error: &Error) -> Option<Job<()>> {
        let settings = self.config.settings();
        let again = after(self.host.now(), settings.connect_retry_interval);
        let is_hopeful = error.kind() == ErrorKind::Login
            && error.is_transient()
            && error.number() != Some(NO_SUCH_DATABASE);
        let is_allowed = self.retries < settings.connect_retry_count && again < self.deadline;
        (is_hopeful && is_allowed && !self.is_given).then(|| {
            // The gateway may have moved the database by then.
            (self.routed, self.redirects, self.retries) = (None, 0, self.retries + 1);
            self.host.sleep_until(again)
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
}

/// Asks SQL Browser for an instance's address.
async fn browse(
    host: &dyn Host,
    browser: SocketAddr,
    question: Vec<u8>,
    deadline: Instant,
) -> io::Result<SocketAddr> {
    let socket = match browser {
        SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?,
        SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?,
    };
    socket.connect(browser)?;
    let answer = loop {
        socket.send(&question)?;
        let until = deadline.min(host.now() + BROWSER_INTERVAL);
        match host.receive(socket.try_clone()?, until).await {
            Err(cause) if is_timeout(&cause) && until < deadline => {}
            answer => break answer?,
        }
    };
    let mut address = browser;
    address.set_port(browser::port_in(&answer)?);
    Ok(address)
}

fn is_timeout(cause: &io::Error) -> bool {
    use io::ErrorKind::{TimedOut, WouldBlock};
    matches!(cause.kind(), TimedOut | WouldBlock)
}

fn failure(cause: io::Error) -> Error {
    if is_timeout(&cause) {
        Error::new(ErrorKind::Timeout, "timed out")
    } else {
        Error::io("failed", cause)
    }
}
