//! One logged-in connection.

use std::fmt;

use super::{
    Argument, Cancel, Config, Connect, Error, Execute, Query, ToSql, Transaction,
    connection::{Connection, Turn},
    futures::Querying,
    protocol::Request,
};

/// A connection to SQL Server, which runs one request at a time. To drop it closes the connection.
///
/// ```
/// use unpolled::tds::{Client, Config, Error};
///
/// # let server = unpolled_demo_server::Server::start().unwrap();
/// # let config: Config = server.connection_string().parse()?;
/// unpolled::block_on(async {
///     let mut client = Client::connect(&config).await?;
///     let sql = "SELECT BusinessEntityID, FirstName FROM Person.Person WHERE BusinessEntityID < @P1";
///     let mut rows = client.query(sql, &[&4]).await?;
///     while let Some(row) = rows.next_row().await? {
///         let id: i32 = row.get(0)?;
///         let name: String = row.get("FirstName")?;
///         println!("{id} {name}");
///     }
///     Ok::<(), Error>(())
/// })?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Cancelling
///
/// Drop a query's future or its [`Rows`](super::Rows) at any point, as a timeout does. The server
/// is told at once, and the next query gets its own answer. A cancelled statement may have run to
/// its end already, so a cancelled write may have been committed.
pub struct Client {
    pub(crate) connection: Box<Connection>,
}

impl Client {
    /// Connects and logs in, within the connect timeout.
    pub fn connect(config: &Config) -> Connect {
        Connect::new(config)
    }

    /// Sends `sql`, with `parameters` as `@P1`, `@P2` and so on, and waits for the reply to begin.
    ///
    /// With parameters it goes through `sp_executesql`, and without any as a plain batch.
    ///
    /// # Errors
    ///
    /// If the reply is nothing but errors, this fails with them. Otherwise errors come from
    /// reading the rows: use [`execute`](Self::execute) if you want none.
    pub fn query(&mut self, sql: &str, parameters: &[&dyn ToSql]) -> Query<'_> {
        let request = Request::statement(sql, parameters, self.connection.session.collation);
        Query(Querying::new(&mut *self.connection, request))
    }

    /// Runs `sql` to its end, as [`query`](Self::query) does, and gives the number of rows that
    /// were inserted, updated or deleted.
    pub fn execute(&mut self, sql: &str, parameters: &[&dyn ToSql]) -> Execute<'_> {
        let request = Request::statement(sql, parameters, self.connection.session.collation);
        Execute::new(&mut self.connection, request)
    }

    /// Calls a stored procedure by its name.
    ///
    /// ```no_run
    /// # use unpolled::tds::{Argument, Client, Error};
    /// # async fn example(client: &mut Client) -> Result<(), Error> {
    /// let arguments = [Argument::input("@customer", &7), Argument::output("@total", &None::<i64>)];
    /// let reply = client.call("dbo.SumOrders", &arguments).await?.collect().await?;
    /// let total: Option<i64> = reply.output("@total")?;
    /// assert_eq!(reply.return_status(), Some(0));
    /// # Ok(()) }
    /// ```
    pub fn call(&mut self, procedure: &str, arguments: &[Argument<'_>]) -> Query<'_> {
        let request = Request::call(procedure, arguments, self.connection.session.collation);
        Query(Querying::new(&mut *self.connection, request))
    }

    /// Begins a transaction, which rolls back unless it is committed.
    ///
    /// # Errors
    ///
    /// If one is open already: SQL Server cannot roll back an inner transaction alone.
    pub async fn transaction(&mut self) -> Result<Transaction<'_>, Error> {
        Transaction::begin(self).await
    }

    /// Waits until the server has confirmed the cancellation of a dropped query, and rolled back a
    /// dropped transaction. The next query does this by itself.
    ///
    /// # Errors
    ///
    /// If that takes longer than [`Config::set_cancel_timeout`] allows. The connection is then
    /// closed.
    pub fn cancel(&mut self) -> Cancel<'_> {
        Cancel(Turn::new(&mut *self.connection))
    }

    /// Whether a failure has closed the connection. It does not ask the server.
    pub fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("config", &self.connection.config)
            .field("is_closed", &self.is_closed())
            .finish_non_exhaustive()
    }
}
