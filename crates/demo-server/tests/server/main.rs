//! The demo server, as its clients see it.

mod load;
mod peers;
mod protocol;
mod refusals;
mod sessions;
mod sql;

use unpolled::tds::blocking::Client;
use unpolled::tds::{self, Config, ErrorKind, ToSql, Value};
use unpolled_demo_server::Server;

const UNSUPPORTED: i32 = 40510;
/// It would take days, so a test that ends has not waited for it.
const ENDLESS: &str = "SELECT COUNT_BIG(*) FROM Person.Person a, Person.Person b, Person.Person c";

fn config(server: &Server) -> Config {
    server.connection_string().parse().unwrap()
}

/// A logged-in client.
struct Session(Client);

/// A new server, and a session on it.
fn start() -> (Server, Session) {
    let server = Server::start().unwrap();
    let session = Session::open(&server);
    (server, session)
}

impl Session {
    fn open(server: &Server) -> Self {
        Self(Client::connect(&config(server)).unwrap())
    }

    /// Every row, with `|` between its cells.
    fn try_rows(&mut self, sql: &str, values: &[&dyn ToSql]) -> Result<Vec<String>, tds::Error> {
        let reply = self.0.query(sql, values)?.collect()?;
        let rows = reply.rows().map(|row| {
            let cells = (0..row.len()).map(|at| row.get::<Value>(at).unwrap().to_string());
            cells.collect::<Vec<_>>().join("|")
        });
        Ok(rows.collect())
    }

    /// Every row, with `; ` between them.
    #[track_caller]
    fn ask(&mut self, sql: &str) -> String {
        match self.try_rows(sql, &[]) {
            Ok(rows) => rows.join("; "),
            Err(error) => panic!("{sql}: {error}"),
        }
    }

    #[track_caller]
    fn error(&mut self, sql: &str) -> tds::Message {
        let error = self.try_rows(sql, &[]).expect_err(sql);
        assert_eq!(error.kind(), ErrorKind::Server, "{sql}: {error}");
        error.messages()[0].clone()
    }

    /// Checks each query against its answer.
    #[track_caller]
    fn answers(&mut self, cases: &[(&str, &str)]) {
        for (sql, answer) in cases {
            assert_eq!(self.ask(sql), *answer, "{sql}");
        }
    }
}
