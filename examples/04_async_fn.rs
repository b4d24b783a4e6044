//! Lesson 4: an `async fn` is an enum that the compiler writes.
//!
//! Read `execute_query` below beside `src/tds/futures/execute_query.rs`, where the same function
//! is written by hand. To see what the compiler makes of this one, run
//!
//! ```text
//! cargo rustc -p unpolled-examples-sql --example 04_async_fn -- --emit=mir=lesson.mir
//! ```
//!
//! and look in `lesson.mir` for `fn execute_query::{closure#0}`. That is its `poll`. Its first block,
//! `bb0`, is a `switchInt` on the state: 0 is unpolled, 1 resolved, 2 panicked, and from 3 on there
//! is one for each `.await`. The line `debug client` shows a variable that has become a field.

use std::error::Error;

use unpolled::tds::{self, Client, Config, Reply};
use unpolled::trace::{self, Trace};
use unpolled_demo_server::Server;

async fn execute_query(config: &Config, sql: &str) -> Result<Reply, tds::Error> {
    report("Unpolled");
    // Connecting and LoggingIn are the states of this inner future, which reports them itself.
    let mut client = Client::connect(config).await?;
    report("Querying");
    let rows = client.query(sql, &[]).await?;
    report("Fetching");
    let reply = rows.collect().await;
    report("Resolved");
    reply
}

/// The compiler's enum cannot be looked into, so the function says where it has got to.
fn report(state: &str) {
    const STATES: &[&str] = &["Unpolled", "Querying", "Fetching", "Resolved"];
    let now = STATES.iter().position(|known| *known == state);
    trace::state("AsyncFn", STATES, now.unwrap());
}

/// The states in the trace's lines that end in `Future::State`, of those that `wanted` picks.
fn states(trace: &Trace, wanted: impl Fn(&str, &str) -> bool) -> Vec<String> {
    let story = trace.to_string();
    let paths = story
        .lines()
        .filter_map(|line| line.rsplit(' ').next()?.split_once("::"));
    let picked = paths.filter(|(future, state)| wanted(future, state));
    picked.map(|(_, state)| state.to_owned()).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let server = Server::start()?;
    let config: Config = server.connection_string().parse()?;
    let sql = "SELECT COUNT(*) FROM Person.Person";

    // Neither call does any work. Each gives a value as large as its largest state.
    let by_hand = tds::execute_query(&config, sql);
    let by_compiler = execute_query(&config, sql);
    let sizes = (size_of_val(&by_hand), size_of_val(&by_compiler));

    let (first, trace) = trace::record(by_hand);
    let by_hand = states(&trace, |future, _| future == "ExecuteQuery");
    let (second, trace) = trace::record(by_compiler);
    let by_compiler = states(&trace, |future, state| {
        matches!(
            (future, state),
            ("AsyncFn", _) | ("Connect", "Connecting" | "LoggingIn")
        )
    });

    println!("by hand   {:4} bytes  {}", sizes.0, by_hand.join(" -> "));
    println!(
        "async fn  {:4} bytes  {}",
        sizes.1,
        by_compiler.join(" -> ")
    );
    println!("That is all the memory that a waiting call has in place of a thread's stack.");
    assert_eq!(by_hand, by_compiler);
    assert_eq!(by_hand.len(), 6);

    let count = |reply: Reply| reply.rows().next().unwrap().get::<i32>(0);
    assert_eq!(count(first?)?, count(second?)?);
    Ok(())
}
