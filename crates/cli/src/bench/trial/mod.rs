//! One contender under one setting, inside a fresh process.
//!
//! `load` and its `lane`s decide when each request is due and keep the score, alike for all. `tasks`,
//! `tokio` and `threads` are the contenders. This file watches from a thread of its own and takes
//! the figures.

mod lane;
mod load;
mod tasks;
mod threads;
#[cfg(feature = "tokio")]
mod tokio;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use self::load::Trial;
use self::load::{Load, Phase};
pub use self::tasks::runtime_for;
use super::latency::Latencies;
use super::process;
use super::setting::Contender;
use super::system::{self, Footprint, Switches};
use super::trouble::Trouble;
use super::units;
use super::workload::PATIENCE;

/// Threads of a measured child that are ours and not the contender's: the one that takes the
/// figures and the one that watches the pipe.
const OWN_THREADS: u64 = 2;

/// What one trial measured.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    /// Right answers within the measured time.
    pub queries: u64,
    /// Errors and wrong answers at any time.
    pub errors: u64,
    /// Requests that fell due but that the contender never got round to.
    pub unsent: u64,
    pub latencies: Latencies,
    pub cpu: Option<Duration>,
    pub switches: Option<Switches>,
    pub footprint: Footprint,
    pub first_trouble: Option<Trouble>,
    /// The lab fills this in.
    pub server_cpu_cores: Option<f64>,
}

pub fn run(trial: Trial) -> Result<Sample, Trouble> {
    system::remove_timer_slack();
    let load = Arc::new(Load::new(trial)?);
    let shared = Arc::clone(&load);
    let contend = move || {
        let outcome = match shared.trial.contender {
            Contender::SingleThreaded | Contender::MultiThreaded => tasks::run(shared),
            Contender::ThreadPerQuery => threads::per_query(&shared),
            Contender::ThreadPerConnection => threads::per_connection(&shared),
            Contender::ThreadPool => threads::pool(&shared),
            #[cfg(feature = "tokio")]
            Contender::Tokio => tokio::run(shared),
            #[cfg(not(feature = "tokio"))]
            Contender::Tokio => Err(Trouble::error("this build has no tokio")),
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
    let logins = load.login_shares().max().unwrap_or(1) * (1 + load.priming().len());
    if !poll_for(PATIENCE * logins as u32, || load.has_started()) {
        return Err(Trouble::error(
            "the server did not answer the first queries",
        ));
    }
    wait_for(load.wait_for_start() + load.trial.warm_up(), over);
    if setting.rate.is_none() {
        poll_for(PATIENCE, || load.is_warm());
    }

    process::reply(());
    let (cpu_before, switches_before) = (system::cpu_time(), system::switches());
    load.enter(Phase::Measuring);
    let opened = Instant::now();
    wait_for(opened + window, over);
    load.enter(Phase::Measured);
    let seconds = opened.elapsed().as_secs_f64();
    let (cpu_after, switches_after) = (system::cpu_time(), system::switches());
    process::reply(());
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
    let tally = load.close(Instant::now());
    Ok(Sample {
        seconds,
        queries: tally.requests * setting.fan_out as u64,
        errors: tally.errors,
        unsent: tally.unsent,
        latencies: tally.latencies,
        cpu: cpu_after.zip(cpu_before).map(|(a, b)| a.saturating_sub(b)),
        switches: switches_after.zip(switches_before).map(|(a, b)| a.since(b)),
        footprint,
        first_trouble: tally.first_trouble,
        server_cpu_cores: None,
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
