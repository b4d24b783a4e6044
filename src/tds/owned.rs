//! Rows that outlive the next fetch: just one, or a `Stream` of them.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use futures_core::Stream;

use super::{Client, Error, ErrorKind, OwnedRow, Rows, ToSql};

impl Client {
    /// Runs `sql` to its end, as [`query`](Self::query) does, and gives its only row.
    ///
    /// ```
    /// # use unpolled::tds::{Client, Config, Error};
    /// # let server = unpolled_demo_server::Server::start().unwrap();
    /// # let config: Config = server.connection_string().parse()?;
    /// # unpolled::block_on(async {
    /// # let mut client = Client::connect(&config).await?;
    /// let row = client.query_one("SELECT COUNT(*) FROM Person.Person", &[]).await?;
    /// assert_eq!(row.get::<i32>(0)?, 19_972);
    /// # Ok::<(), Error>(()) })?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// With [`ErrorKind::RowCount`] unless there is exactly one row, in all result sets together.
    pub async fn query_one(
        &mut self,
        sql: &str,
        parameters: &[&dyn ToSql],
    ) -> Result<OwnedRow, Error> {
        let mut rows = self.query(sql, parameters).await?;
        let (mut first, mut count) = (None, 0u64);
        // To stop at a second row would cancel the rest of the batch.
        while let Some(row) = rows.next_row().await? {
            first.get_or_insert_with(|| row.to_owned());
            count += 1;
        }
        first.filter(|_| count == 1).ok_or_else(|| {
            let text = format!("the query gave {count} rows, not one");
            Error::new(ErrorKind::RowCount, text)
        })
    }
}

impl<'a> Rows<'a> {
    /// The rest of the rows as a [`Stream`], at the cost of copying each.
    ///
    /// ```
    /// use futures_lite::StreamExt;
    /// # use unpolled::tds::{Client, Config, Error};
    /// # let server = unpolled_demo_server::Server::start().unwrap();
    /// # let config: Config = server.connection_string().parse()?;
    /// # unpolled::block_on(async {
    /// # let mut client = Client::connect(&config).await?;
    ///
    /// let rows = client.query("SELECT TOP 3 FirstName FROM Person.Person", &[]).await?;
    /// let names: Vec<String> = rows.into_stream().map(|row| row?.get(0)).try_collect().await?;
    /// assert_eq!(names.len(), 3);
    /// # Ok::<(), Error>(()) })?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn into_stream(self) -> RowStream<'a> {
        RowStream(Some(self))
    }
}

/// The stream of [`Rows::into_stream`]. It ends after its first error, and to drop it early cancels
/// what is left of the batch.
#[derive(Debug)]
#[must_use = "dropping the rows cancels the rest of the batch, and hides its errors"]
pub struct RowStream<'a>(Option<Rows<'a>>);

impl Stream for RowStream<'_> {
    type Item = Result<OwnedRow, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(rows) = &mut self.0 else {
            return Poll::Ready(None);
        };
        let row = std::task::ready!(Pin::new(&mut rows.next_row()).poll(cx));
        let item = row.transpose().map(|row| row.map(|row| row.to_owned()));
        if !matches!(item, Some(Ok(_))) {
            self.0 = None;
        }
        Poll::Ready(item)
    }
}
