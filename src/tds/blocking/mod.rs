//! The same client over `std::net`, for threads.
//!
//! It needs no runtime and starts none, so it is safe to call within any: it only blocks the thread
//! that calls it. It shares all its protocol code with the async client.
//!
//! ```
//! use unpolled::tds::{Config, blocking::Client};
//!
//! # let server = unpolled_demo_server::Server::start().unwrap();
//! # let config: Config = server.connection_string().parse()?;
//! let mut client = Client::connect(&config)?;
//! let mut rows = client.query("SELECT TOP 3 FirstName FROM Person.Person", &[])?;
//! while let Some(row) = rows.next_row()? {
//!     println!("{}", row.get::<String>(0)?);
//! }
//! # Ok::<(), unpolled::tds::Error>(())
//! ```

mod dial;

use std::{
    future::Future,
    ops::{Deref, DerefMut},
    pin::pin,
    task::{Context, Poll, Waker},
    time::Instant,
};

use super::{
    Argument, Config, Error, FromSql, Item, Reply, Row, ToSql,
    futures::{LoggedIn, Login},
    transport::Target,
};

/// Runs a future whose socket blocks. It does its waiting inside `poll`, so one poll is enough, and
/// nothing needs waking.
#[inline]
fn wait<F: Future>(future: F) -> F::Output {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a blocking socket is never pending"),
    }
}

/// The blocking form of [`tds::Client`](super::Client).
///
/// A thread cannot drop a call that it is waiting in, so limit slow queries with
/// [`Config::set_command_timeout`].
#[derive(Debug)]
pub struct Client(super::Client);

impl Client {
    /// See [`tds::Client::connect`](super::Client::connect).
    pub fn connect(config: &Config) -> Result<Self, Error> {
        let mut target = Target::new(config, Instant::now())?;
        loop {
            match wait(Login::new(dial::dial(&target)?, target))? {
                LoggedIn::Here(connection) => return Ok(Self(super::Client { connection })),
                LoggedIn::Elsewhere(next) => target = next,
            }
        }
    }

    /// See [`tds::Client::query`](super::Client::query).
    pub fn query(&mut self, sql: &str, parameters: &[&dyn ToSql]) -> Result<Rows<'_>, Error> {
        wait(self.0.query(sql, parameters)).map(Rows)
    }

    /// See [`tds::Client::execute`](super::Client::execute).
    pub fn execute(&mut self, sql: &str, parameters: &[&dyn ToSql]) -> Result<u64, Error> {
        wait(self.0.execute(sql, parameters))
    }

    /// See [`tds::Client::call`](super::Client::call).
    pub fn call(&mut self, procedure: &str, arguments: &[Argument<'_>]) -> Result<Rows<'_>, Error> {
        wait(self.0.call(procedure, arguments)).map(Rows)
    }

    /// See [`tds::Client::transaction`](super::Client::transaction).
    pub fn transaction(&mut self) -> Result<Transaction<'_>, Error> {
        wait(self.0.refuse_nesting())?;
        let transaction = Transaction(self);
        wait(transaction.0.0.begin())?;
        Ok(transaction)
    }

    /// See [`tds::Client::cancel`](super::Client::cancel).
    pub fn cancel(&mut self) -> Result<(), Error> {
        wait(self.0.cancel())
    }

    /// See [`tds::Client::is_closed`](super::Client::is_closed).
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

/// The blocking form of [`tds::Rows`](super::Rows).
#[derive(Debug)]
#[must_use = "dropping the rows cancels the rest of the batch, and hides its errors"]
pub struct Rows<'a>(super::Rows<'a>);

impl Rows<'_> {
    /// See [`tds::Rows::next_row`](super::Rows::next_row).
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Error> {
        wait(self.0.next_row())
    }

    /// See [`tds::Rows::next_item`](super::Rows::next_item).
    #[inline]
    pub fn next_item(&mut self) -> Result<Option<Item<'_>>, Error> {
        wait(self.0.next_item())
    }

    /// See [`tds::Rows::collect`](super::Rows::collect).
    pub fn collect(self) -> Result<Reply, Error> {
        wait(self.0.collect())
    }

    /// See [`tds::Rows::rows_affected`](super::Rows::rows_affected).
    pub fn rows_affected(&self) -> u64 {
        self.0.rows_affected()
    }

    /// See [`tds::Rows::return_status`](super::Rows::return_status).
    pub fn return_status(&self) -> Option<i32> {
        self.0.return_status()
    }

    /// See [`tds::Rows::output`](super::Rows::output).
    pub fn output<'r, T: FromSql<'r>>(&'r self, name: &str) -> Result<T, Error> {
        self.0.output(name)
    }
}

/// The blocking form of [`tds::Transaction`](super::Transaction). Dropping it waits for the
/// rollback, up to the cancel timeout.
#[derive(Debug)]
#[must_use = "a transaction rolls back when it is dropped"]
pub struct Transaction<'a>(&'a mut Client);

impl Transaction<'_> {
    /// Commits.
    pub fn commit(self) -> Result<(), Error> {
        wait(self.0.0.commit())
    }

    /// Rolls back.
    pub fn rollback(self) -> Result<(), Error> {
        wait(self.0.0.rollback())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.0.0.abandon_transaction();
        // A failure closes the connection, which rolls back too, and the next call reports it.
        _ = self.0.cancel();
    }
}

impl Deref for Transaction<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        self.0
    }
}

impl DerefMut for Transaction<'_> {
    fn deref_mut(&mut self) -> &mut Client {
        self.0
    }
}
