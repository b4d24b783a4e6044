//! One of a pool's connections, and how it is made as good as new.

use std::{
    future::poll_fn,
    time::{Duration, Instant},
};

use crate::tds::{
    Client, Error, ErrorKind, Isolation,
    protocol::{Request, Undo, quote},
};

/// The protocol's reset should end a transaction, but Babelfish's keeps one that was begun in SQL,
/// and of which it has not told us either.
const ROLL_BACK: &str = "IF @@TRANCOUNT > 0 ROLLBACK";
/// A connection that has been idle for longer is asked whether it still lives.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Member {
    pub client: Client,
    pub opened: Instant,
    pub returned: Instant,
    /// The one that the login opened.
    database: String,
    /// A reset keeps the isolation level, so we set that too, unless the server has refused.
    sets_isolation: bool,
}

impl Member {
    pub fn new(client: Client, now: Instant) -> Self {
        Self {
            database: client.connection.session.database().to_owned(),
            client,
            opened: now,
            returned: now,
            sets_isolation: true,
        }
    }

    /// Sends the reset, if that can be done without waiting, and returns whether it has left. Its
    /// answer is read when the connection is next wanted.
    pub fn send_reset(&mut self) -> bool {
        let connection = &mut self.client.connection;
        connection.undo(Undo::Transaction);
        // Taken after any cancelled reply has been read, which may yet change the database.
        let is_started = connection.session.is_ready() && self.start_reset().is_ok();
        is_started && self.client.connection.try_flush()
    }

    /// Resets, after whatever has to be waited for first, and returns whether that succeeded.
    pub async fn reset(&mut self) -> bool {
        self.client.cancel().await.is_ok() && self.start_reset().is_ok() && self.is_reset().await
    }

    pub async fn is_fit_to_lend(&mut self, now: Instant) -> bool {
        let is_recent = now.saturating_duration_since(self.returned) < TRUSTED_FOR;
        self.is_reset().await
            && self.client.connection.transport.socket.is_quiet()
            && (is_recent || self.client.execute(ROLL_BACK, &[]).await.is_ok())
    }

    fn start_reset(&mut self) -> Result<(), Error> {
        let mut sql = ROLL_BACK.to_owned();
        if self.client.connection.session.database() != self.database {
            sql = format!("{sql}; USE {}", quote(&self.database));
        }
        if self.sets_isolation {
            sql = format!("{sql}; {}", Isolation::ReadCommitted.statement());
        }
        self.client.connection.start(Request::reset(&sql))
    }

    /// Reads the reset's answer, if that has not been done.
    async fn is_reset(&mut self) -> bool {
        let answer = match self.read_answer().await {
            Err(error) if error.kind() == ErrorKind::Server && self.sets_isolation => {
                self.reset_in_two_steps().await
            }
            answer => answer,
        };
        let connection = &self.client.connection;
        answer.is_ok()
            && !connection.session.in_transaction()
            && connection.session.database() == self.database
            && !connection.misreads_loads
    }

    /// Finds out whether it is the level that the server refuses, as Synapse does.
    async fn reset_in_two_steps(&mut self) -> Result<(), Error> {
        self.sets_isolation = false;
        self.start_reset()?;
        self.read_answer().await?;
        let level = Isolation::ReadCommitted.statement();
        match self.client.execute(level, &[]).await {
            Err(error) if error.kind() != ErrorKind::Server => return Err(error),
            outcome => self.sets_isolation = outcome.is_ok(),
        }
        Ok(())
    }

    async fn read_answer(&mut self) -> Result<(), Error> {
        poll_fn(|cx| self.client.connection.poll_finish(cx)).await
    }
}
