//! A bounded set of connections that tasks borrow in turn.

mod member;

use std::{
    fmt,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::{Duration, Instant},
};

use async_lock::{Semaphore, SemaphoreGuardArc};

use self::member::Member;
use super::{
    Client, Config, Error, ErrorKind,
    host::{self, Host, Job, after, within},
};

/// Up to a fixed number of connections, opened as they are needed. Clones share them.
///
/// A connection is reset as it comes back, so an idle one holds no locks, and every borrower gets
/// a session as good as new: no transaction, temporary table, `SET` option or `USE` carries over.
/// One that has died is replaced.
///
/// ```
/// # use unpolled::tds::{Config, Error, Pool};
/// # let server = unpolled_demo_server::Server::start().unwrap();
/// # let config: Config = server.connection_string().parse()?;
/// let pool = Pool::new(&config, 8);
/// unpolled::block_on(async {
///     let mut client = pool.acquire().await?;
///     client.execute("PRINT 'borrowed'", &[]).await
/// })?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    config: Config,
    size: usize,
    /// One for each connection that is lent out, being opened, or being cleaned up.
    permits: Arc<Semaphore>,
    /// Held while waiting for a permit, so that a task which has just returned one cannot take it
    /// again and again past those who wait.
    queue: async_lock::Mutex<()>,
    idle: Mutex<Idle>,
}

struct Idle {
    /// The one that came back last is last.
    members: Vec<Member>,
    timeout: Option<Duration>,
    lifetime: Option<Duration>,
    /// When the task that closes expired connections wakes, for as long as that task lives.
    sweep: Weak<Instant>,
}

impl Idle {
    fn expiry(&self, member: &Member) -> Option<Instant> {
        let idled = self.timeout.map(|limit| after(member.returned, limit));
        let aged = self.lifetime.map(|limit| after(member.opened, limit));
        idled.into_iter().chain(aged).min()
    }
}

impl Pool {
    /// A pool of at most `size` connections. It opens none yet.
    ///
    /// # Panics
    ///
    /// If `size` is 0.
    pub fn new(config: &Config, size: usize) -> Self {
        assert!(size > 0, "a pool needs room for at least one connection");
        Self(Arc::new(Shared {
            config: config.clone(),
            size,
            permits: Arc::new(Semaphore::new(size)),
            queue: async_lock::Mutex::new(()),
            idle: Mutex::new(Idle {
                members: Vec::new(),
                timeout: None,
                lifetime: config.settings().connection_lifetime,
                sweep: Weak::new(),
            }),
        }))
    }

    /// Closes a connection that has not been borrowed for this long. The default is no limit.
    pub fn set_idle_timeout(&self, timeout: Option<Duration>) {
        self.idle().timeout = timeout;
        self.sweep(host::any());
    }

    /// Closes a connection this long after it was opened, or when it comes back if it is lent out
    /// then. The default is `Connection Lifetime`, or no limit.
    pub fn set_max_lifetime(&self, lifetime: Option<Duration>) {
        self.idle().lifetime = lifetime;
        self.sweep(host::any());
    }

    /// Borrows a connection. Dropping this future at any point takes nothing from the pool's size.
    ///
    /// # Errors
    ///
    /// If none comes free within the connect timeout, or a new one cannot be opened.
    pub async fn acquire(&self) -> Result<PooledClient, Error> {
        let host = host::runtime()?;
        let permit = self.wait_for_permit(host).await?;
        let member = match self.reuse(host).await {
            Some(member) => member,
            None => Member::new(Client::connect(&self.0.config).await?, host.now()),
        };
        Ok(PooledClient {
            loan: Some((member, permit)),
            pool: self.clone(),
        })
    }

    async fn wait_for_permit(&self, host: &dyn Host) -> Result<SemaphoreGuardArc, Error> {
        let Shared { config, size, .. } = &*self.0;
        let limit = config.settings().connect_timeout.unwrap_or(Duration::MAX);
        let waiting = async {
            let _first_in_line = self.0.queue.lock().await;
            self.0.permits.acquire_arc().await
        };
        let permit = within(host, after(host.now(), limit), waiting).await;
        permit.ok_or_else(|| {
            let text = format!(
                "timed out after {limit:?}: all {size} of the pool's connections are in use"
            );
            Error::new(ErrorKind::Timeout, text)
        })
    }

    async fn reuse(&self, host: &'static dyn Host) -> Option<Member> {
        self.sweep(host);
        let limit = self.0.config.settings().cancel_timeout;
        loop {
            let mut member = self.idle().members.pop()?;
            let now = host.now();
            match within(host, after(now, limit), member.is_fit_to_lend(now)).await {
                Some(true) => return Some(member),
                Some(false) => {}
                // Whatever silenced it has had the others too, which have been idle for longer.
                None => self.idle().members.clear(),
            }
        }
    }

    /// Closes the connections that have expired, and sees to it that this is done again when the
    /// next one does.
    fn sweep(&self, host: &'static dyn Host) {
        let mut idle = self.idle();
        if idle.timeout.is_none() && idle.lifetime.is_none() {
            return;
        }
        let (now, members) = (host.now(), std::mem::take(&mut idle.members));
        let is_live = |member: &Member| idle.expiry(member).is_none_or(|expiry| now < expiry);
        idle.members = members.into_iter().filter(is_live).collect();

        let expiries = idle.members.iter().filter_map(|member| idle.expiry(member));
        let is_covered = |next: &Instant| idle.sweep.upgrade().is_some_and(|due| *due <= *next);
        let Some(next) = expiries.min().filter(|next| !is_covered(next)) else {
            return;
        };
        let (due, pool) = (Arc::new(next), Arc::downgrade(&self.0));
        idle.sweep = Arc::downgrade(&due);
        drop(idle);
        host.spawn(Job::new(async move {
            host.sleep_until(*due).await;
            drop(due);
            if let Some(shared) = pool.upgrade() {
                Self(shared).sweep(host);
            }
        }));
    }

    fn idle(&self) -> MutexGuard<'_, Idle> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The permit goes last, or a waiter would open a connection too many.
    fn put_back(&self, mut member: Member, permit: SemaphoreGuardArc) {
        let host = host::any();
        member.returned = host.now();
        self.idle().members.push(member);
        self.sweep(host);
        drop(permit);
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("config", &self.0.config)
            .field("size", &self.0.size)
            .field("idle", &self.idle().members.len())
            .finish()
    }
}

/// A [`Client`] on loan from a [`Pool`]. To drop it cancels its query, rolls back its transaction
/// and gives it back.
#[derive(Debug)]
pub struct PooledClient {
    /// Taken only in `drop`.
    loan: Option<(Member, SemaphoreGuardArc)>,
    pool: Pool,
}

impl Drop for PooledClient {
    fn drop(&mut self) {
        let Some((mut member, permit)) = self.loan.take() else {
            return;
        };
        if member.send_reset() {
            self.pool.put_back(member, permit);
        } else if !member.client.is_closed() {
            // The server holds its locks until this is done, so it cannot wait for the next
            // borrower. If the task is dropped, closing the connection releases them instead.
            let (pool, host) = (self.pool.clone(), host::any());
            host.spawn(Job::new(async move {
                // The cancellation has one such limit of its own, and the reset gets another.
                let limit = pool.0.config.settings().cancel_timeout.saturating_mul(2);
                if within(host, after(host.now(), limit), member.reset()).await == Some(true) {
                    pool.put_back(member, permit);
                }
            }));
        }
    }
}

impl Deref for PooledClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        let (member, _) = self.loan.as_ref().expect("the loan ends only in drop");
        &member.client
    }
}

impl DerefMut for PooledClient {
    fn deref_mut(&mut self) -> &mut Client {
        let (member, _) = self.loan.as_mut().expect("the loan ends only in drop");
        &mut member.client
    }
}
