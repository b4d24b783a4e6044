//! A bounded set of connections that tasks borrow in turn.

use std::{
    fmt,
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_lock::{Semaphore, SemaphoreGuardArc};

use super::{Client, Config, Error, ErrorKind};
use crate::{Handle, time};

/// A reset leaves the isolation level as the last borrower set it.
const AFTER_RESET: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED";

/// Up to a fixed number of connections, opened as they are needed. Clones share them.
///
/// Every borrower gets a session as good as new: no transaction, temporary table, `SET` option or
/// `USE` carries over. The reset costs one round trip, which also finds a dead connection.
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
    idle: Mutex<Vec<Client>>,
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
            idle: Mutex::default(),
        }))
    }

    /// Borrows a connection. Dropping this future at any point takes nothing from the pool's size.
    ///
    /// # Errors
    ///
    /// If none comes free within the connect timeout, or a new one cannot be opened.
    pub async fn acquire(&self) -> Result<PooledClient, Error> {
        let permit = self.wait_for_permit().await?;
        let client = match self.reuse().await {
            Some(client) => client,
            None => Client::connect(&self.0.config).await?,
        };
        Ok(PooledClient {
            loan: Some((client, permit)),
            pool: self.clone(),
        })
    }

    async fn wait_for_permit(&self) -> Result<SemaphoreGuardArc, Error> {
        let Shared {
            config,
            size,
            permits,
            queue,
            ..
        } = &*self.0;
        let limit = config.settings().connect_timeout.unwrap_or(Duration::MAX);
        let waiting = async {
            let _first_in_line = queue.lock().await;
            permits.acquire_arc().await
        };
        time::timeout(limit, waiting).await.map_err(|_| {
            let text = format!(
                "timed out after {limit:?}: all {size} of the pool's connections are in use"
            );
            Error::new(ErrorKind::Timeout, text)
        })
    }

    async fn reuse(&self) -> Option<Client> {
        let limit = self.0.config.settings().cancel_timeout;
        loop {
            let mut client = self.idle().pop()?;
            client.connection.session.reset_is_due = true;
            let reset = time::timeout(limit, client.execute(AFTER_RESET, &[])).await;
            match reset {
                Ok(Ok(_)) => return Some(client),
                Ok(Err(_)) => {}
                // Whatever silenced it has had the others too, which have been idle for longer.
                Err(_) => drop(std::mem::take(&mut *self.idle())),
            }
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Client>> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The permit goes last, or a waiter would open a connection too many.
    fn put_back(&self, client: Client, permit: SemaphoreGuardArc) {
        if client.is_closed() {
            drop(client);
        } else {
            self.idle().push(client);
        }
        drop(permit);
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("config", &self.0.config)
            .field("size", &self.0.size)
            .field("idle", &self.idle().len())
            .finish()
    }
}

/// A [`Client`] on loan from a [`Pool`]. To drop it cancels its query, rolls back its transaction
/// and gives it back.
#[derive(Debug)]
pub struct PooledClient {
    /// Taken only in `drop`.
    loan: Option<(Client, SemaphoreGuardArc)>,
    pool: Pool,
}

impl Drop for PooledClient {
    fn drop(&mut self) {
        let Some((mut client, permit)) = self.loan.take() else {
            return;
        };
        client.abandon_transaction();
        if client.connection.session.is_ready() {
            self.pool.put_back(client, permit);
        } else if let Some(runtime) = Handle::try_current() {
            // The server holds its locks until this is done, so it cannot wait for the next
            // borrower. Without a runtime, closing the connection releases them instead.
            let pool = self.pool.clone();
            runtime.spawn(async move {
                // A failure closes the connection, which `put_back` sees.
                _ = client.cancel().await;
                pool.put_back(client, permit);
            });
        }
    }
}

impl Deref for PooledClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.loan.as_ref().expect("the loan ends only in drop").0
    }
}

impl DerefMut for PooledClient {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.loan.as_mut().expect("the loan ends only in drop").0
    }
}
