//! Lesson 9: cancelling is dropping.
//!
//! A future has no `cancel` method. Stop polling it and drop it: the code after its current
//! `.await` never runs, and its destructors do. That is all that a timeout does.

use std::cell::Cell;
use std::error::Error;
use std::time::Duration;

use unpolled::tds::{self, Client, Config};
use unpolled::time::timeout;
use unpolled_demo_server::Server;

struct OnDrop<'a>(&'a Cell<bool>);

impl Drop for OnDrop<'_> {
    fn drop(&mut self) {
        println!("the future is dropped, in the middle of its query");
        self.0.set(true);
    }
}

/// The number by which the server knows this connection.
async fn session(client: &mut Client) -> Result<i32, tds::Error> {
    let reply = client.query("SELECT @@SPID", &[]).await?.collect().await?;
    reply.rows().next().expect("it gives one row").get(0)
}

fn main() -> Result<(), Box<dyn Error>> {
    let server = Server::start()?;
    let config: Config = server.connection_string().parse()?;
    unpolled::block_on(async {
        let mut client = Client::connect(&config).await?;
        let before = session(&mut client).await?;
        println!("session {before} starts a query that takes ten minutes");

        let (dropped, finished) = (Cell::new(false), Cell::new(false));
        let slow = async {
            let _guard = OnDrop(&dropped);
            let outcome = client.execute("WAITFOR DELAY '00:10:00'", &[]).await;
            finished.set(true);
            outcome
        };
        assert!(timeout(Duration::from_millis(50), slow).await.is_err());
        assert!(dropped.get() && !finished.get());

        // The query's own destructor has told the server to stop. How far the exchange had got is
        // kept in the client, not in the future, so the next query can skip what is left of it.
        let after = session(&mut client).await?;
        println!("session {after} answers the next query at once");
        assert_eq!(before, after);
        Ok(())
    })
}
