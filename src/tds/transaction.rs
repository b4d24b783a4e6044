//! Transactions that roll back when dropped.

use std::ops::{Deref, DerefMut};

use super::{
    Client, Error, ErrorKind, Execute,
    protocol::{Request, TransactionCommand},
};

/// An open transaction. It dereferences to its [`Client`], and rolls back when dropped.
///
/// ```
/// # use unpolled::tds::{Client, Config, Error};
/// # let server = unpolled_demo_server::Server::start().unwrap();
/// # let config: Config = server.connection_string().parse()?;
/// # unpolled::block_on(async {
/// # let mut client = Client::connect(&config).await?;
/// let mut transaction = client.transaction().await?;
/// let sql = "UPDATE Person.Person SET FirstName = @P1 WHERE BusinessEntityID = @P2";
/// assert_eq!(transaction.execute(sql, &[&"Ada", &1]).await?, 1);
/// transaction.commit().await?;
/// # Ok::<(), Error>(()) })?;
/// # Ok::<(), Error>(())
/// ```
///
/// The rollback is sent in `drop`, unless a cancelled query is still to be confirmed. It then goes
/// out with the client's next use, or [`Client::cancel`], and the server holds its locks until then.
///
/// If the server ends the transaction by itself, as it does for a deadlock's victim, further
/// statements are refused, since they would be committed one by one.
#[derive(Debug)]
#[must_use = "a transaction rolls back when it is dropped"]
pub struct Transaction<'a> {
    client: &'a mut Client,
}

impl<'a> Transaction<'a> {
    pub(crate) async fn begin(client: &'a mut Client) -> Result<Self, Error> {
        client.refuse_nesting().await?;
        // Made first, so that a `begin` that is dropped half way is rolled back too.
        let transaction = Self { client };
        transaction.client.begin().await?;
        Ok(transaction)
    }

    /// Commits. If this future is dropped, the commit may or may not have happened.
    pub async fn commit(self) -> Result<(), Error> {
        self.client.commit().await
    }

    /// Rolls back, and waits until that is done.
    pub async fn rollback(self) -> Result<(), Error> {
        self.client.rollback().await
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.client.abandon_transaction();
    }
}

impl Deref for Transaction<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        self.client
    }
}

impl DerefMut for Transaction<'_> {
    fn deref_mut(&mut self) -> &mut Client {
        self.client
    }
}

/// The steps that this transaction shares with the blocking one.
impl Client {
    pub(crate) async fn refuse_nesting(&mut self) -> Result<(), Error> {
        self.cancel().await?;
        if self.connection.session.in_transaction() || self.connection.expects_transaction {
            return Err(Error::new(
                ErrorKind::Usage,
                "a transaction is open already",
            ));
        }
        Ok(())
    }

    pub(crate) async fn begin(&mut self) -> Result<(), Error> {
        self.manage(TransactionCommand::Begin).await?;
        if !self.connection.session.in_transaction() {
            return Err(self
                .connection
                .close(Error::protocol("it began no transaction")));
        }
        self.connection.expects_transaction = true;
        Ok(())
    }

    pub(crate) async fn commit(&mut self) -> Result<(), Error> {
        self.manage(TransactionCommand::Commit).await?;
        if self.connection.session.in_transaction() {
            let text = "nothing was committed, because a BEGIN TRAN within was left open";
            return Err(Error::new(ErrorKind::Usage, text));
        }
        Ok(())
    }

    pub(crate) async fn rollback(&mut self) -> Result<(), Error> {
        self.cancel().await?;
        if self.connection.session.in_transaction() {
            self.manage(TransactionCommand::Rollback).await?;
        }
        Ok(())
    }

    /// Cancels any request, and rolls back any transaction, as far as that can be done at once.
    pub(crate) fn abandon_transaction(&mut self) {
        self.connection.expects_transaction = false;
        self.connection.session.rollback_is_due = true;
        self.connection.abandon();
    }

    fn manage(&mut self, command: TransactionCommand) -> Execute<'_> {
        Execute::new(&mut self.connection, Ok(Request::transaction(command)))
    }
}
