//! Logging in to Azure SQL with an access token in place of a password.

use std::{error, panic::AssertUnwindSafe, pin::Pin, sync::Arc};

use super::Config;

type Failure = Box<dyn error::Error + Send + Sync>;
type Fetch = Pin<Box<dyn Future<Output = Result<String, Failure>> + Send>>;

/// The caller's callback. We keep nothing that a panic in it could leave half changed.
#[derive(Clone)]
pub(crate) struct Source(Arc<AssertUnwindSafe<Box<dyn Fn() -> Fetch + Send + Sync>>>);

impl Source {
    pub fn fetch(&self) -> Fetch {
        (self.0.0)()
    }
}

impl Config {
    /// Logs in with a Microsoft Entra access token, in place of `User Id` and `Password`.
    ///
    /// `fetch` is called for each new connection, since a pool outlives a token. It gives the
    /// token's text, for the resource `https://database.windows.net/`, within the connect timeout.
    ///
    /// A token is sent only to a server whose certificate has been verified, so connecting fails
    /// under `Encrypt=false` or `TrustServerCertificate=true`.
    ///
    /// ```
    /// # use unpolled::tds::Config;
    /// let mut config: Config = "Server=shop.database.windows.net;Database=shop".parse()?;
    /// config.set_access_token(|| async { std::env::var("SQL_ACCESS_TOKEN") });
    /// # Ok::<(), unpolled::tds::Error>(())
    /// ```
    pub fn set_access_token<F, E>(&mut self, fetch: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: Into<Box<dyn error::Error + Send + Sync>>,
    {
        let boxed = move || -> Fetch {
            let token = fetch();
            Box::pin(async { token.await.map_err(Into::into) })
        };
        let source = Source(Arc::new(AssertUnwindSafe(Box::new(boxed))));
        Arc::make_mut(&mut self.0).access_token = Some(source);
    }
}
