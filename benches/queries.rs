//! The demo's four queries, all at once on connections that are kept: as tasks on each executor,
//! with a new thread for each query, and with a thread for each connection.
//!
//! A round starts every query and waits for every answer. The demo server runs on a thread of this
//! process and answers from its cache, so its time is in every figure alike. `unpolled bench`
//! measures the client's CPU alone, and under a steady load.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use criterion::{Criterion, SamplingMode, Throughput};
use unpolled::Runtime;
use unpolled::tds::{Client, Config, blocking};
use unpolled_demo_server::Server;

/// Each with the number of its rows.
const QUERIES: [(&str, usize); 4] = [
    (
        "SELECT TOP 10 BusinessEntityID, FirstName, LastName, ModifiedDate FROM Person.Person",
        10,
    ),
    ("SELECT @@VERSION", 1),
    ("SELECT COUNT(*) FROM Person.Person", 1),
    (
        "SELECT TOP 10 AddressID, AddressLine1, PostalCode FROM Person.Address",
        10,
    ),
];

async fn ask(client: &mut Client, number: usize) {
    let (sql, expected) = QUERIES[number % QUERIES.len()];
    let (mut rows, mut count) = (client.query(sql, &[]).await.unwrap(), 0);
    while rows.next_row().await.unwrap().is_some() {
        count += 1;
    }
    assert_eq!(count, expected);
}

fn ask_blocking(client: &mut blocking::Client, number: usize) {
    let (sql, expected) = QUERIES[number % QUERIES.len()];
    let (mut rows, mut count) = (client.query(sql, &[]).unwrap(), 0);
    while rows.next_row().unwrap().is_some() {
        count += 1;
    }
    assert_eq!(count, expected);
}

/// Connects, and then times `rounds` of a query on each connection.
type Contender = fn(config: &Config, connections: usize, rounds: u64) -> Duration;

fn tasks(runtime: Runtime, config: &Config, connections: usize, rounds: u64) -> Duration {
    let config = config.clone();
    // In a task, since the future of `block_on` runs outside the workers.
    let all = runtime.spawn(async move {
        let mut clients = Vec::new();
        for _ in 0..connections {
            clients.push(Box::new(Client::connect(&config).await.unwrap()));
        }
        let start = Instant::now();
        for _ in 0..rounds {
            let mut tasks = Vec::with_capacity(connections);
            for (number, mut client) in clients.drain(..).enumerate() {
                tasks.push(unpolled::spawn(async move {
                    ask(&mut client, number).await;
                    client
                }));
            }
            for task in tasks {
                clients.push(task.await.unwrap());
            }
        }
        start.elapsed()
    });
    runtime.block_on(all).unwrap()
}

fn single_threaded(config: &Config, connections: usize, rounds: u64) -> Duration {
    tasks(
        Runtime::single_threaded().unwrap(),
        config,
        connections,
        rounds,
    )
}

fn multi_threaded(config: &Config, connections: usize, rounds: u64) -> Duration {
    let cores = thread::available_parallelism().unwrap().get();
    tasks(
        Runtime::multi_threaded(cores).unwrap(),
        config,
        connections,
        rounds,
    )
}

fn connect(config: &Config, connections: usize) -> Vec<blocking::Client> {
    let connect = |_| blocking::Client::connect(config).unwrap();
    (0..connections).map(connect).collect()
}

fn thread_per_query(config: &Config, connections: usize, rounds: u64) -> Duration {
    let mut clients = connect(config, connections);
    let start = Instant::now();
    for _ in 0..rounds {
        thread::scope(|scope| {
            for (number, client) in clients.iter_mut().enumerate() {
                scope.spawn(move || ask_blocking(client, number));
            }
        });
    }
    start.elapsed()
}

fn thread_per_connection(config: &Config, connections: usize, rounds: u64) -> Duration {
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for (number, mut client) in connect(config, connections).into_iter().enumerate() {
            let ((order, orders), (report, reports)) = (mpsc::channel(), mpsc::channel());
            scope.spawn(move || {
                for () in orders {
                    ask_blocking(&mut client, number);
                    report.send(()).unwrap();
                }
            });
            threads.push((order, reports));
        }
        let start = Instant::now();
        for _ in 0..rounds {
            for (order, _) in &threads {
                order.send(()).unwrap();
            }
            for (_, reports) in &threads {
                reports.recv().unwrap();
            }
        }
        start.elapsed()
    })
}

fn main() -> io::Result<()> {
    let server = Server::start()?;
    let config: Config = server.connection_string().parse().unwrap();
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let contenders: [(&str, Contender); 4] = [
        ("single-threaded", single_threaded),
        ("multi-threaded", multi_threaded),
        ("thread-per-query", thread_per_query),
        ("thread-per-connection", thread_per_connection),
    ];
    for (case, connections) in [("four queries", 4), ("four queries, 25 of each", 100)] {
        let mut group = criterion.benchmark_group(case);
        group
            .throughput(Throughput::Elements(connections as u64))
            .sampling_mode(SamplingMode::Flat);
        for (name, run) in contenders {
            group.bench_function(name, |bencher| {
                bencher.iter_custom(|rounds| run(&config, connections, rounds));
            });
        }
    }
    criterion.final_summary();
    Ok(())
}
