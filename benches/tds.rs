//! The TDS client beside tiberius on tokio, each on one thread, against one demo server in another
//! process. The server keeps its encoded replies, so after the first round it only writes bytes.
//! With the feature `tokio`, ours runs there too. Bulk loads go to a stream in memory.
//!
//! criterion finishes one contender before it starts the next, so a machine whose speed drifts skews
//! the comparison. With `UNPOLLED_RATIOS` set, the contenders take turns instead, and the result is
//! a table of ratios. Its value filters the cases by name.

#[path = "tds/drivers.rs"]
mod drivers;
#[path = "tds/loading.rs"]
mod loading;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/tds/tokens.rs"]
mod tokens;

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use criterion::{Criterion, SamplingMode, Throughput};
use drivers::{Driver, Job, Ours, OursOnTokio, Tiberius};
use loading::Shape;

const ROLE: &str = "UNPOLLED_BENCH_SERVER";
const PEOPLE: &str = "p.BusinessEntityID, p.FirstName, p.LastName FROM Person.Person p";

struct Case {
    name: &'static str,
    job: Job,
    kind: Kind,
    /// Whether it is timed by the client's CPU, and not by the clock.
    by_cpu: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    Read,
    ReadOnTokio,
    Load(Shape),
}

fn cases() -> Vec<Case> {
    let once = |name, sql: String, rows| {
        let job = Job {
            sql,
            parameter: None,
            connections: 1,
            repeats: 1,
            rows,
        };
        Case {
            name,
            job,
            kind: Kind::Read,
            by_cpu: false,
        }
    };
    let value = |bytes: u32| {
        format!(
            "SELECT 1, REPLICATE(CAST(N'x' AS nvarchar(max)), {}), N''",
            bytes / 2
        )
    };
    let small = |name, sql: String, parameter, rows| {
        let job = Job {
            sql,
            parameter,
            connections: 100,
            repeats: 50,
            rows,
        };
        Case {
            name,
            job,
            kind: Kind::Read,
            by_cpu: true,
        }
    };
    let load = |name, shape| Case {
        kind: Kind::Load(shape),
        ..once(name, String::new(), loading::ROWS)
    };
    let mut cases = vec![
        load("loading a million rows", Shape::People),
        load("loading a million rows of six types", Shape::Mixed),
        once(
            "a million rows",
            format!("SELECT TOP 1000000 {PEOPLE} CROSS JOIN GENERATE_SERIES(1, 51)"),
            1_000_000,
        ),
        once("a 10 MB value", value(10_000_000), 1),
        once("a 100 MB value", value(100_000_000), 1),
        small(
            "CPU for ten rows",
            format!("SELECT TOP 10 {PEOPLE}"),
            None,
            10,
        ),
        small(
            "CPU for one row by key",
            format!("SELECT {PEOPLE} WHERE p.BusinessEntityID = @P1"),
            Some(7),
            1,
        ),
    ];
    if cfg!(feature = "tokio") {
        let names = [
            "on tokio, CPU for ten rows",
            "on tokio, CPU for one row by key",
        ];
        let small = cases.iter().filter(|case| case.by_cpu);
        let on_tokio = small.zip(names).map(|(case, name)| Case {
            name,
            job: case.job.clone(),
            kind: Kind::ReadOnTokio,
            by_cpu: true,
        });
        cases.extend(on_tokio.collect::<Vec<_>>());
    }
    cases
}

impl Case {
    /// Connects both drivers, and checks that they read the same, or send as much.
    fn drivers(&self, server: &str) -> [Box<dyn Driver>; 2] {
        let tiberius = || Box::new(Tiberius::connect(server, &self.job));
        let mut drivers: [Box<dyn Driver>; 2] = match self.kind {
            Kind::Read => [Box::new(Ours::connect(server, &self.job)), tiberius()],
            Kind::ReadOnTokio => [
                Box::new(OursOnTokio::connect(server, &self.job)),
                tiberius(),
            ],
            Kind::Load(shape) => loading::drivers(shape),
        };
        assert_eq!(drivers[0].run(), drivers[1].run());
        drivers
    }

    fn time(&self, driver: &mut dyn Driver) -> Duration {
        let (cpu, clock) = (ProcessTime::now(), Instant::now());
        std::hint::black_box(driver.run());
        if self.by_cpu {
            cpu.elapsed()
        } else {
            clock.elapsed()
        }
    }

    fn queries(&self) -> u32 {
        self.job.connections * self.job.repeats
    }
}

fn under_criterion(server: &str) {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .configure_from_args();
    for case in cases() {
        let mut group = criterion.benchmark_group(case.name);
        let elements = if case.by_cpu {
            case.queries()
        } else {
            case.job.rows
        };
        group
            .throughput(Throughput::Elements(elements.into()))
            .sampling_mode(SamplingMode::Flat);
        // Only a case that passes criterion's filter connects.
        let mut drivers = None;
        for (index, name) in ["unpolled", "tiberius"].into_iter().enumerate() {
            group.bench_function(name, |bencher| {
                let driver = &mut *drivers.get_or_insert_with(|| case.drivers(server))[index];
                bencher.iter_custom(|count| (0..count).map(|_| case.time(driver)).sum());
            });
        }
    }
    criterion.final_summary();
}

fn taking_turns(server: &str, filter: &str) {
    const ROUNDS: usize = 15;
    println!("| per query | unpolled | tiberius | tiberius ÷ unpolled |\n|---|--:|--:|--:|");
    for case in cases().iter().filter(|case| case.name.contains(filter)) {
        let mut drivers = case.drivers(server);
        let mut rounds = [(); ROUNDS].map(|()| {
            drivers
                .each_mut()
                .map(|driver| case.time(&mut **driver) / case.queries())
        });
        let mut median = |of: fn(&[Duration; 2]) -> f64| {
            rounds.sort_by(|a, b| of(a).total_cmp(&of(b)));
            rounds[ROUNDS / 2]
        };
        let ours = median(|round| round[0].as_secs_f64())[0];
        let theirs = median(|round| round[1].as_secs_f64())[1];
        let [a, b] = median(|round| round[1].div_duration_f64(round[0]));
        println!(
            "| {} | {ours:.1?} | {theirs:.1?} | {:.2} |",
            case.name,
            b.div_duration_f64(a)
        );
    }
}

fn main() -> std::io::Result<()> {
    if std::env::var_os(ROLE).is_some() {
        let server = unpolled_demo_server::Server::start()?;
        println!("{}", server.connection_string());
        // The pipe closes when the parent goes.
        return std::io::stdin().read(&mut [0]).map(drop);
    }
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command
        .env(ROLE, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut server = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut server)?;
    match std::env::var("UNPOLLED_RATIOS") {
        Ok(filter) => taking_turns(server.trim(), &filter),
        Err(_) => under_criterion(server.trim()),
    }
    child.wait().map(drop)
}
