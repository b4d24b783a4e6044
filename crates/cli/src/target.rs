//! The server that a command talks to: the user's, or else the demo server.

use std::env;
use std::time::Duration;

use unpolled::tds::Config;
use unpolled_demo_server::Server;

use crate::error::Failure;
use crate::terminal::note;

const CONNECTION_VARIABLE: &str = "UNPOLLED_CONNECTION";
const PASSWORD_VARIABLE: &str = "UNPOLLED_PASSWORD";

/// It has no `Debug` of its own, which would show the password.
#[derive(Clone, clap::Args)]
pub struct ConnectionArgs {
    /// An ADO.NET connection string; with none, the demo server is started
    ///
    /// For example "Server=localhost;Database=shop;User Id=sa;TrustServerCertificate=true".
    /// If it has no password, the variable UNPOLLED_PASSWORD gives one.
    #[arg(short, long, value_name = "STRING", env = CONNECTION_VARIABLE, hide_env_values = true)]
    connection: Option<String>,
}

impl std::fmt::Debug for ConnectionArgs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ConnectionArgs").finish_non_exhaustive()
    }
}

/// Where to connect. A demo server that was started for it stops when this is dropped.
#[derive(Debug)]
pub struct Target {
    pub config: Config,
    _server: Option<Server>,
}

impl ConnectionArgs {
    /// The connection string that the user gave, if any. An empty variable counts as none.
    pub fn given(&self) -> Option<&str> {
        let variable_is_empty =
            env::var_os(CONNECTION_VARIABLE).is_some_and(|value| value.is_empty());
        self.connection
            .as_deref()
            .filter(|text| !(text.is_empty() && variable_is_empty))
    }

    /// The user's server, or else a new demo server that answers each query after `latency`.
    pub fn open(&self, latency: Duration) -> Result<Target, Failure> {
        if let Some(text) = self.given() {
            return Ok(Target {
                config: parse(text)?,
                _server: None,
            });
        }
        let server = Server::builder().latency(latency).start()?;
        note(format_args!(
            "Started the demo server on {}. To use a server of your own, give -c.",
            server.local_addr()
        ));
        Ok(Target {
            config: parse(&server.connection_string())?,
            _server: Some(server),
        })
    }
}

/// Reads a connection string, and takes the password from its variable if the string has none.
pub fn parse(text: &str) -> Result<Config, Failure> {
    let mut config = Config::from_ado_string(text).map_err(Failure::usage)?;
    match env::var(PASSWORD_VARIABLE) {
        _ if config.has_password() => {}
        Ok(password) => config.set_password(&password),
        Err(env::VarError::NotPresent) => {}
        Err(env::VarError::NotUnicode(_)) => {
            return Err(Failure::usage(format_args!(
                "{PASSWORD_VARIABLE} is not valid Unicode"
            )));
        }
    }
    Ok(config)
}
