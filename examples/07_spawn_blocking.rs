//! Lesson 7: one blocking call stalls every task, and `spawn_blocking` cures it.
//!
//! An executor gets its thread back only when `poll` returns. `thread::sleep` stands here for
//! anything that blocks: a file, a lock, a library that is not async.

use std::error::Error;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use unpolled::tds::{self, Config, Reply};
use unpolled::trace::{Options, Warning};
use unpolled::{Runtime, time};
use unpolled_demo_server::Server;

static BEATS: AtomicU32 = AtomicU32::new(0);

/// A bystander that wants a turn every 5 ms.
async fn heartbeat() {
    loop {
        time::sleep(Duration::from_millis(5)).await;
        BEATS.fetch_add(1, Relaxed);
    }
}

fn slow_work(name: String) -> String {
    thread::sleep(Duration::from_millis(50));
    name.to_uppercase()
}

async fn in_the_task(people: Arc<Reply>) -> Result<Vec<String>, tds::Error> {
    let mut done = Vec::new();
    for row in people.rows() {
        done.push(slow_work(row.get(0)?));
    }
    Ok(done)
}

async fn on_the_pool(people: &Reply) -> Result<Vec<String>, Box<dyn Error>> {
    // The channel collects the jobs' handles, so the loop over the rows waits for none of them.
    let (jobs, started) = mpsc::channel();
    for row in people.rows() {
        let name = row.get(0)?;
        jobs.send(unpolled::spawn_blocking(|| slow_work(name)))?;
    }
    let mut done = Vec::new();
    // `try_iter`, as a `recv` that had to wait would be one more blocking call.
    for job in started.try_iter() {
        done.push(job.await?);
    }
    Ok(done)
}

fn main() -> Result<(), Box<dyn Error>> {
    let server = Server::start()?;
    let config: Config = server.connection_string().parse()?;
    let options = Options::new().on_warning(|warning| println!("warning: {warning}"));
    let runtime = Runtime::builder()
        .max_blocking_threads(2)
        .trace(options)
        .build()?;
    let sql = "SELECT TOP 10 FirstName FROM Person.Person";
    let people = Arc::new(runtime.block_on(tds::execute_query(&config, sql))?);
    runtime.spawn(heartbeat());

    let stalled = runtime.block_on(runtime.spawn(in_the_task(Arc::clone(&people))))??;
    let beats = BEATS.swap(0, Relaxed);
    println!("thread::sleep in the task: {beats} heartbeats\n");
    assert_eq!(beats, 0);
    let warnings = runtime.trace().unwrap().warnings();
    assert!(matches!(warnings[..], [.., Warning::LongPoll { .. }]));

    let cured = runtime.block_on(on_the_pool(&people))?;
    let beats = BEATS.swap(0, Relaxed);
    println!("thread::sleep on the pool: {beats} heartbeats");
    assert!(beats > 0);
    assert_eq!(stalled, cured);
    Ok(())
}
