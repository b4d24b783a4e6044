//! Lesson 6: four queries one after another, and then together.
//!
//! `async` alone makes nothing concurrent: `.await` waits. Something must poll another future
//! meanwhile. A join does that within one task, and `spawn` has the executor do it. All of this
//! runs on one thread.

use std::error::Error;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use unpolled::future::join;
use unpolled::tds::{self, Config};
use unpolled_demo_server::Server;

const QUERIES: [&str; 4] = [
    "SELECT TOP 10 BusinessEntityID, FirstName, LastName FROM Person.Person",
    "SELECT @@VERSION",
    "SELECT COUNT(*) FROM Person.Person",
    "SELECT TOP 10 AddressID, AddressLine1, PostalCode FROM Person.Address",
];

/// Gets a `(` as a query begins, and a `)` as it ends.
static LOG: Mutex<String> = Mutex::new(String::new());

async fn query(config: Config, sql: &str) -> Result<(), tds::Error> {
    LOG.lock().unwrap().push('(');
    tds::execute_query(&config, sql).await?;
    LOG.lock().unwrap().push(')');
    Ok(())
}

fn report(how: &str, began: Instant) -> String {
    let log = std::mem::take(&mut *LOG.lock().unwrap());
    println!("{how:<26} {log}  {:.0?}", began.elapsed());
    log
}

fn main() -> Result<(), Box<dyn Error>> {
    let server = Server::builder()
        .latency(Duration::from_millis(100))
        .start()?;
    let config: Config = server.connection_string().parse()?;
    // The demo server fills its tables on first use.
    unpolled::block_on(tds::execute_query(&config, QUERIES.join(";")))?;

    let began = Instant::now();
    for sql in QUERIES {
        unpolled::block_on(query(config.clone(), sql))?;
    }
    assert_eq!(report("a block_on for each", began), "()()()()");

    // Making all four futures first changes nothing, as none starts before it is polled.
    let began = Instant::now();
    unpolled::block_on(async {
        for future in QUERIES.map(|sql| query(config.clone(), sql)) {
            future.await?;
        }
        Ok::<(), tds::Error>(())
    })?;
    assert_eq!(report("awaited in an async block", began), "()()()()");

    // A join polls all of its futures whenever it is polled. They may borrow, and they stop if it
    // is dropped. Lesson 12 writes one.
    let began = Instant::now();
    let [a, b, c, d] = QUERIES.map(|sql| query(config.clone(), sql));
    let ((a, b), (c, d)) = unpolled::block_on(join(join(a, b), join(c, d)));
    a.and(b).and(c).and(d)?;
    assert_eq!(report("joined", began), "(((())))");

    // A task is polled by the executor, whether or not anyone is awaiting its handle. So it must
    // own what it uses, and in return another worker can run it in parallel.
    let began = Instant::now();
    unpolled::block_on(async {
        for task in QUERIES.map(|sql| unpolled::spawn(query(config.clone(), sql))) {
            task.await??;
        }
        Ok::<(), Box<dyn Error>>(())
    })?;
    assert_eq!(report("spawned", began), "(((())))");
    Ok(())
}
