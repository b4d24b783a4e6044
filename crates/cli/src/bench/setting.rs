//! The vocabulary of the lab: who competes, and under what load.

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::units;

/// A way to run many queries at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contender {
    /// A task for each connection, all on one thread
    SingleThreaded,
    /// A task for each connection, on a work-stealing thread for each core
    MultiThreaded,
    /// A new thread for every query, on blocking sockets
    ThreadPerQuery,
    /// A long-lived thread for each connection, on blocking sockets
    ThreadPerConnection,
}

impl Contender {
    pub const ALL: [Self; 4] = [
        Self::SingleThreaded,
        Self::MultiThreaded,
        Self::ThreadPerQuery,
        Self::ThreadPerConnection,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SingleThreaded => "single-threaded",
            Self::MultiThreaded => "multi-threaded",
            Self::ThreadPerQuery => "thread-per-query",
            Self::ThreadPerConnection => "thread-per-connection",
        }
    }

    pub fn side(self) -> Side {
        match self {
            Self::SingleThreaded | Self::MultiThreaded => Side::Cooperative,
            Self::ThreadPerQuery | Self::ThreadPerConnection => Side::Preemptive,
        }
    }

    pub fn is_cooperative(self) -> bool {
        self.side() == Side::Cooperative
    }

    pub fn worker(self) -> Worker {
        match self {
            Self::SingleThreaded => Worker::SingleThreadedTask,
            Self::MultiThreaded => Worker::MultiThreadedTask,
            Self::ThreadPerQuery | Self::ThreadPerConnection => Worker::Thread,
        }
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Who decides when another query gets the CPU: the running code, or the operating system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    Cooperative,
    Preemptive,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Cooperative, Self::Preemptive];
}

/// What a contender runs a query on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Worker {
    SingleThreadedTask,
    MultiThreadedTask,
    Thread,
}

impl Worker {
    pub fn contender(self) -> Contender {
        match self {
            Self::SingleThreadedTask => Contender::SingleThreaded,
            Self::MultiThreadedTask => Contender::MultiThreaded,
            Self::Thread => Contender::ThreadPerConnection,
        }
    }
}

impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Thread => f.write_str("thread"),
            task => write!(f, "{} task", task.contender()),
        }
    }
}

/// A question that the lab answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scenario {
    /// From 1 to 10,000 queries at once
    Scale,
    /// Queries that arrive at a fixed rate, timed from when each was due
    Rate,
    /// A new connection for every query, beside connections that are kept
    Connect,
    /// More and more computing for each row
    Work,
    /// One long computation among short queries
    Hog,
    /// The contender on one core and the server on the others (Linux)
    Pinned,
    /// A spawn, a switch and idle memory, with no queries
    Costs,
}

impl Scenario {
    pub fn title(self) -> &'static str {
        match self {
            Self::Scale => "Many queries at once",
            Self::Rate => "A fixed arrival rate",
            Self::Connect => "A connection per query",
            Self::Work => "Computing for each row",
            Self::Hog => "A CPU hog among short queries",
            Self::Pinned => "Pinned to one core",
            Self::Costs => "The bare costs of a task and a thread",
        }
    }
}

/// How a long computation shares the CPU with the queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hog {
    NeverYields,
    Yields,
    SpawnBlocking,
    Preempted,
}

impl Hog {
    pub const ALL: [Self; 4] = [
        Self::NeverYields,
        Self::Yields,
        Self::SpawnBlocking,
        Self::Preempted,
    ];
    /// The hog computes for this long, then rests for as long.
    pub const BURST: Duration = Duration::from_millis(48);
    /// The quantum of SQL Server's own cooperative scheduler.
    pub const QUANTUM: Duration = Duration::from_millis(4);

    /// Completes "a hog that ...".
    pub fn manner(self) -> &'static str {
        match self {
            Self::NeverYields => "never yields",
            Self::Yields => "yields every 4 ms",
            Self::SpawnBlocking => "runs in spawn_blocking",
            Self::Preempted => "is preempted by the OS",
        }
    }
}

/// One load, which every contender gets alike.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub scenario: Scenario,
    pub connections: usize,
    /// What the demo server waits before each answer. Unknown for another server.
    pub server_latency_us: Option<u64>,
    /// Queries due each second. With none, each connection asks again as soon as it is answered.
    pub rate: Option<u32>,
    pub connection_per_query: bool,
    pub work_us_per_row: u64,
    pub hog: Option<Hog>,
    pub pinned: bool,
}

impl Setting {
    /// Kept connections that ask as fast as they are answered.
    pub fn new(scenario: Scenario, connections: usize, latency: Duration) -> Self {
        Self {
            scenario,
            connections,
            server_latency_us: Some(units::whole_micros(latency)),
            rate: None,
            connection_per_query: false,
            work_us_per_row: 0,
            hog: None,
            pinned: false,
        }
    }

    pub fn server_latency(&self) -> Duration {
        Duration::from_micros(self.server_latency_us.unwrap_or(0))
    }

    /// Only threads can be preempted, and only tasks can yield.
    pub fn admits(&self, contender: Contender) -> bool {
        self.hog
            .is_none_or(|hog| (hog == Hog::Preempted) != contender.is_cooperative())
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&units::counted(self.connections as u64, "connection"))?;
        if let Some(latency) = self.server_latency_us {
            write!(f, ", {} server latency", units::time(latency as f64))?;
        }
        if let Some(rate) = self.rate {
            write!(f, ", {} queries/s", units::grouped(rate.into()))?;
        }
        if self.connection_per_query {
            f.write_str(", a new connection for each query")?;
        }
        if self.work_us_per_row > 0 {
            let work = units::time(self.work_us_per_row as f64);
            write!(f, ", {work} of work per row")?;
        }
        if let Some(hog) = self.hog {
            write!(f, ", a hog that {}", hog.manner())?;
        }
        if self.pinned {
            f.write_str(", pinned")?;
        }
        Ok(())
    }
}
