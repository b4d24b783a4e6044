//! Lesson 3: the blocking client, and where it waits.
//!
//! This is the program that async is meant to improve on. Nearly all of its time passes inside a
//! `read` on a socket, where the thread can do nothing else. Each such place becomes an `.await`.

use std::error::Error;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use unpolled::tds::{Config, blocking::Client};
use unpolled_demo_server::Server;

/// How long the server takes over each query, as a distant or busy one would.
const LATENCY: Duration = Duration::from_millis(200);

/// Runs one call, and gives the time for which the thread was blocked in it.
fn timed<T>(what: &str, call: impl FnOnce() -> T) -> (T, Duration) {
    let (clock, cpu) = (Instant::now(), ThreadTime::now());
    let output = call();
    let (passed, worked) = (clock.elapsed(), cpu.elapsed());
    println!("{what:<8} took {passed:>8.1?}, and worked for {worked:>8.1?} of that");
    (output, passed.saturating_sub(worked))
}

fn main() -> Result<(), Box<dyn Error>> {
    let server = Server::builder().latency(LATENCY).start()?;
    let config: Config = server.connection_string().parse()?;

    // Waits for the TCP handshake, and then for two answers: to PRELOGIN and to the login.
    let (client, _) = timed("connect", || Client::connect(&config));
    let mut client = client?;

    // Waits for the reply to begin.
    let sql = "SELECT TOP 10 FirstName, LastName FROM Person.Person";
    let (rows, blocked) = timed("query", || client.query(sql, &[]));
    let rows = rows?;

    // Waits whenever it runs out of rows. These ten came in the first packet.
    let (reply, _) = timed("fetch", || rows.collect());
    assert_eq!(reply?.rows().count(), 10);

    println!("\nThe query held a whole thread for {blocked:.1?} just to wait.");
    println!("To have 1,000 such queries under way at once would take 1,000 threads.");
    assert!(blocked > LATENCY / 2);
    Ok(())
}
