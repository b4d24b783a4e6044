//! The queries, and how their answers are checked.

use std::hash::{BuildHasher, Hash, Hasher};
use std::time::Duration;

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};
use unpolled::tds::{self, Cell, Client, Config, Row, blocking};

use super::trouble::Trouble;
use crate::target;

/// The queries of the demo, and of the lab against the demo server.
pub const QUERIES: [&str; 4] = [
    "SELECT TOP 10 BusinessEntityID, FirstName, LastName, ModifiedDate FROM Person.Person",
    "SELECT @@VERSION",
    "SELECT COUNT(*) FROM Person.Person",
    "SELECT TOP 10 AddressID, AddressLine1, PostalCode FROM Person.Address",
];

/// The longest that the lab waits for any one answer.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A connection string. It may hold a password, so it has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address(pub String);

impl Address {
    pub fn config(&self) -> Result<Config, Trouble> {
        target::parse(&self.0).map_err(|failure| Trouble::error(failure.to_string()))
    }
}

/// What is left of an answer once it has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    rows: u64,
    /// A sum over the rows, since SQL promises no order without ORDER BY.
    checksum: u64,
}

impl Answer {
    fn add(&mut self, row: &Row<'_>) -> Result<(), tds::Error> {
        let mut hasher = FixedState::default().build_hasher();
        for column in 0..row.len() {
            row.get::<Cell<'_>>(column)?.bytes().hash(&mut hasher);
        }
        self.rows += 1;
        self.checksum = self.checksum.wrapping_add(hasher.finish());
        Ok(())
    }
}

/// A query, with the parts of its answer that should never change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    pub sql: String,
    rows: Option<u64>,
    checksum: Option<u64>,
}

impl Query {
    pub fn accepts(&self, answer: Answer) -> bool {
        self.rows.is_none_or(|rows| rows == answer.rows)
            && self.checksum.is_none_or(|sum| sum == answer.checksum)
    }

    /// Says so if the answer cannot be checked in full.
    pub fn caveat(&self) -> Option<&'static str> {
        match (self.rows, self.checksum) {
            (None, _) => Some("returns a changing number of rows, so only errors are looked for"),
            (_, None) => Some("returns changing values, so only its number of rows is checked"),
            _ => None,
        }
    }
}

/// Learns the right answers. The user's queries `may_change`, so they are asked twice.
pub fn learn(config: &Config, sql: &[String], may_change: bool) -> Result<Vec<Query>, Trouble> {
    let learned = |(sql, answer): (&String, Answer)| Query {
        sql: sql.clone(),
        rows: Some(answer.rows),
        checksum: Some(answer.checksum),
    };
    let answers = sql.iter().zip(ask_each(config, sql)?);
    let mut queries: Vec<Query> = answers.map(learned).collect();
    if may_change {
        excuse_changes(config, &mut queries)?;
    }
    Ok(queries)
}

/// Asks again, with no load on the server. What has changed by itself, as a clock or a live table
/// does, is no longer held against a contender. Tells whether anything had.
pub fn excuse_changes(config: &Config, queries: &mut [Query]) -> Result<bool, Trouble> {
    let sql: Vec<String> = queries.iter().map(|query| query.sql.clone()).collect();
    let mut changed = false;
    for (query, answer) in queries.iter_mut().zip(ask_each(config, &sql)?) {
        if !query.accepts(answer) {
            query.rows.take_if(|rows| *rows != answer.rows);
            query.checksum = None;
            changed = true;
        }
    }
    Ok(changed)
}

/// Asks each query once, on a connection of its own.
pub fn ask_each(config: &Config, sql: &[String]) -> Result<Vec<Answer>, Trouble> {
    let mut config = config.clone();
    config.set_command_timeout(Some(PATIENCE));
    let answers = blocking::Client::connect(&config).and_then(|mut client| {
        sql.iter()
            .map(|sql| ask_blocking(&mut client, sql, || ()))
            .collect()
    });
    answers.map_err(|error| Trouble::from_client(&error))
}

// The two sides of the race. They differ by `.await` and by nothing else. `work` is what a
// program computes for each row.

pub async fn ask(client: &mut Client, sql: &str, work: impl Fn()) -> Result<Answer, tds::Error> {
    let mut answer = Answer::default();
    let mut rows = client.query(sql, &[]).await?;
    while let Some(row) = rows.next_row().await? {
        answer.add(&row)?;
        work();
    }
    Ok(answer)
}

pub fn ask_blocking(
    client: &mut blocking::Client,
    sql: &str,
    work: impl Fn(),
) -> Result<Answer, tds::Error> {
    let mut answer = Answer::default();
    let mut rows = client.query(sql, &[])?;
    while let Some(row) = rows.next_row()? {
        answer.add(&row)?;
        work();
    }
    Ok(answer)
}
