//! One contender under one setting, inside a fresh process.
//!
//! `load` decides when each query is due and keeps the score, alike for all. `tasks` and `threads`
//! are the contenders. This file watches from a thread of its own and takes the figures.

mod load;
mod tasks;
mod threads;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use unpolled::tds::Config;

use self::load::{Load, Phase, Tally};
pub use self::tasks::runtime_for;
use super::latency::Latencies;
use super::process::{self, OWN_THREADS, Reply};
use super::server::Address;
use super::setting::{Contender, Setting};
use super::spin::Spinner;
use super::system::{self, Footprint, Switches};
use super::trouble::Trouble;
use super::units;
use super::workload::{PATIENCE, Query};

/// Logins in progress at once, which any server's backlog can hold.
const LOGINS_AT_ONCE: usize = 32;

/// Everything that a child needs to run.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub contender: Contender,
    pub setting: Setting,
    pub address: Address,
    pub queries: Vec<Query>,
    pub window: Duration,
    pub spinner: Spinner,
}

impl Trial {
    fn warm_up(&self) -> Duration {
        (self.window / 4).clamp(Duration::from_millis(50), Duration::from_secs(1))
            + 2 * self.setting.server_latency()
    }
}

/// What one trial measured.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    /// Right answers within the measured time.
    pub queries: u64,
    /// Errors and wrong answers at any time.
    pub errors: u64,
    /// Queries that fell due but that the contender never got round to.
    pub unsent: u64,
    pub latencies: Latencies,
    pub cpu: Option<Duration>,
    pub switches: Option<Switches>,
    pub footprint: Footprint,
    pub first_trouble: Option<Trouble>,
}

pub fn run(trial: Trial) -> Result<Sample, Trouble> {
    system::remove_timer_slack();
    let config: Config = trial.address.config()?;
    let load = Arc::new(Load::new(trial));
    let shared = Arc::clone(&load);
    let contend = move || {
        let outcome = match shared.trial.contender {
            Contender::SingleThreaded | Contender::MultiThreaded => tasks::run(shared, config),
            Contender::ThreadPerQuery => threads::per_query(shared, config),
            Contender::ThreadPerConnection => threads::per_connection(shared, config),
        };
        outcome.unwrap_or_else(|trouble| process::fail(trouble));
    };
    let thread = thread::Builder::new().name("contender".to_owned());
    thread.spawn(contend).map_err(Trouble::no_thread)?;
    observe(&load)
}

/// Measures a stretch of the steady state: the load starts before it and drains after it.
fn observe(load: &Load) -> Result<Sample, Trouble> {
    let Trial {
        window, setting, ..
    } = load.trial;
    let over = || load.lanes_left() == 0;
    wait_for(load.wait_for_start() + load.trial.warm_up(), over);
    if setting.rate.is_none() {
        poll_for(PATIENCE, || load.is_warm());
    }

    process::reply(&Reply::WindowEdge);
    let (cpu_before, switches_before) = (system::cpu_time(), system::switches());
    load.enter(Phase::Measuring);
    let opened = Instant::now();
    wait_for(opened + window, over);
    load.enter(Phase::Measured);
    let seconds = opened.elapsed().as_secs_f64();
    let (cpu_after, switches_after) = (system::cpu_time(), system::switches());
    process::reply(&Reply::WindowEdge);
    // Read while the load still runs, or thread-per-query would have no threads to count.
    let mut footprint = system::footprint();
    load.enter(Phase::Draining);

    if !poll_for(load::GRACE + PATIENCE, over) {
        let silent = units::counted(load.lanes_left() as u64, "connection");
        let patience = PATIENCE.as_secs();
        let message = format!("{silent} had no answer after {patience} s");
        return Err(Trouble::error(message));
    }
    footprint.threads = footprint.threads.map(|n| n.saturating_sub(OWN_THREADS));
    let Tally {
        queries,
        errors,
        unsent,
        latencies,
        first_trouble,
    } = load.close(Instant::now());
    Ok(Sample {
        seconds,
        queries,
        errors,
        unsent,
        latencies,
        cpu: cpu_after.zip(cpu_before).map(|(a, b)| a.saturating_sub(b)),
        switches: switches_after.zip(switches_before).map(|(a, b)| a.since(b)),
        footprint,
        first_trouble,
    })
}

/// Sleeps until `deadline`, or not much longer than until `over`. It wakes rarely, as each wake
/// counts among the contender's context switches.
fn wait_for(deadline: Instant, over: impl Fn() -> bool) {
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        if over() {
            return;
        }
        thread::sleep(left.min(Duration::from_secs(1)));
    }
}

/// Whether `condition` came true within `limit`.
fn poll_for(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(2));
    }
    condition()
}

/// The number of connections that each of the helpers logs in.
fn login_shares(connections: usize) -> impl Iterator<Item = usize> {
    (0..LOGINS_AT_ONCE.min(connections))
        .map(move |helper| (connections - helper).div_ceil(LOGINS_AT_ONCE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn login_shares_add_up_to_the_connections() {
        for connections in (1..100).chain([10_000]) {
            assert_eq!(login_shares(connections).sum::<usize>(), connections);
        }
    }
}
