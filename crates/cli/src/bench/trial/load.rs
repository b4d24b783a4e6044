//! What is asked and when, and the score so far. Nothing here sleeps or touches a socket.

use std::borrow::Cow;
use std::mem;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use unpolled::tds::{self, Config, ErrorKind};

use crate::bench::latency::Latencies;
use crate::bench::setting::{Contender, Setting};
use crate::bench::spin::Spinner;
use crate::bench::trouble::Trouble;
use crate::bench::units::whole_micros;
use crate::bench::workload::{Address, Answer, Query};

/// How long after the timetable's end a contender may go on working off its backlog.
pub const GRACE: Duration = Duration::from_secs(2);
/// Logins in progress at once, which any server's backlog can hold.
const LOGINS_AT_ONCE: usize = 32;
/// The share of queries that a latency's tail slows down.
const TAIL: f64 = 0.05;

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
    pub fn warm_up(&self) -> Duration {
        (self.window / 4).clamp(Duration::from_millis(50), Duration::from_secs(1))
            + 2 * self.setting.server_latency()
    }
}

/// How a query went. A request goes as its worst query does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Right,
    Wrong,
    ConnectionLost,
}

#[derive(Clone, Copy, Debug)]
pub enum Phase {
    WarmingUp,
    Measuring,
    /// The load goes on, but adds nothing to throughput.
    Measured,
    Draining,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub requests: u64,
    pub errors: u64,
    pub unsent: u64,
    pub latencies: Latencies,
    pub first_trouble: Option<Trouble>,
}

/// What all the lanes of a trial share.
pub struct Load {
    pub trial: Trial,
    pub config: Config,
    start: OnceLock<Instant>,
    phase: AtomicU8,
    /// The next place in the timetable that no lane has taken.
    pub next_ticket: AtomicU64,
    pub cold_lanes: AtomicUsize,
    pub lanes_left: AtomicUsize,
    tally: Mutex<Tally>,
}

impl Load {
    pub fn new(trial: Trial) -> Result<Self, Trouble> {
        Ok(Self {
            config: trial.address.config()?,
            start: OnceLock::new(),
            phase: AtomicU8::new(Phase::WarmingUp as u8),
            next_ticket: AtomicU64::new(0),
            cold_lanes: AtomicUsize::new(trial.setting.lanes()),
            lanes_left: AtomicUsize::new(trial.setting.lanes()),
            tally: Mutex::default(),
            trial,
        })
    }

    /// The number of connections that each of a few helpers opens.
    pub fn login_shares(&self) -> impl Iterator<Item = usize> + use<> {
        let connections = self.trial.setting.connections;
        (0..LOGINS_AT_ONCE.min(connections))
            .map(move |helper| (connections - helper).div_ceil(LOGINS_AT_ONCE))
    }

    /// The queries that each connection asks before a timetable starts. A real server can take far
    /// longer over a session's first ones, and their backlog would outlast the warm-up.
    pub fn priming(&self) -> Range<usize> {
        let setting = &self.trial.setting;
        let needed = setting.rate.is_some() && setting.server_latency_us.is_none();
        0..if needed { self.trial.queries.len() } else { 0 }
    }

    /// The text of the query with this number. One in the latency's tail has the server wait first.
    pub fn sql(&self, number: usize) -> Cow<'_, str> {
        let (queries, setting) = (&self.trial.queries, &self.trial.setting);
        let sql = &queries[number % queries.len()].sql;
        let Some(p99) = setting.server_latency_p99_us else {
            return sql.into();
        };
        // Multiples of the golden ratio cover 0..1 evenly, so even a short run has the right tail.
        let share_slower = ((number + 1) as f64 * 0.618_033_988_749_895).fract();
        if share_slower >= TAIL {
            return sql.into();
        }
        // An exponential delay: none where the tail begins, and 1 at the 99th percentile.
        let delay = (TAIL / share_slower).log(TAIL / 0.01).min(2.0);
        let seconds = delay * (p99 as f64 / 1e6 - setting.server_latency().as_secs_f64());
        format!("WAITFOR DELAY '00:00:{seconds:06.3}'; {sql}").into()
    }

    pub fn work_on_row(&self) {
        let time = Duration::from_micros(self.trial.setting.work_us_per_row);
        self.trial.spinner.spin(time);
    }

    /// Checks the answer to the query with this number, and notes any fault.
    pub fn grade(&self, number: usize, answer: Result<Answer, tds::Error>) -> Grade {
        let query = number % self.trial.queries.len();
        let grade = match &answer {
            Ok(answer) if self.trial.queries[query].accepts(*answer) => return Grade::Right,
            Err(error) if error.kind() != ErrorKind::Server => Grade::ConnectionLost,
            _ => Grade::Wrong,
        };
        let other = format!("query {} gave another answer than before", query + 1);
        let trouble = answer.map_or_else(|e| Trouble::from_client(&e), |_| Trouble::error(other));
        let mut tally = self.tally();
        tally.errors += 1;
        tally.first_trouble.get_or_insert(trouble);
        grade
    }

    /// Called once every connection has logged in and every long-lived thread exists.
    pub fn start(&self) {
        self.start.get_or_init(Instant::now);
    }

    pub fn has_started(&self) -> bool {
        self.start.get().is_some()
    }

    pub fn wait_for_start(&self) -> Instant {
        *self.start.wait()
    }

    pub fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
    }

    pub fn is_in(&self, phase: Phase) -> bool {
        self.phase.load(Relaxed) == phase as u8
    }

    /// Whether every lane has been through one request.
    pub fn is_warm(&self) -> bool {
        self.cold_lanes.load(Relaxed) == 0
    }

    pub fn lanes_left(&self) -> usize {
        self.lanes_left.load(Acquire)
    }

    /// The final score. Requests left in the timetable count with the time that they have waited by
    /// `now`: to leave them out would flatter a contender that cannot keep up.
    pub fn close(&self, now: Instant) -> Tally {
        let mut tally = mem::take(&mut *self.tally());
        let Some(timetable) = self.timetable().filter(|_| tally.errors == 0) else {
            return tally;
        };
        // A backlog from the warm-up is worked off in the measured time, but was not offered in it.
        let offered = timetable.rate * self.trial.window.as_secs_f64();
        tally.requests = tally.requests.min(offered.ceil() as u64);
        let first = self.next_ticket.load(Relaxed);
        tally.unsent = timetable.tickets().saturating_sub(first);
        let stride = (tally.unsent / 10_000).max(1);
        for ticket in (first..timetable.tickets()).step_by(stride as usize) {
            let waited = now.saturating_duration_since(timetable.due(ticket));
            let times = stride.min(timetable.tickets() - ticket);
            tally.latencies.record(whole_micros(waited), times);
        }
        tally
    }

    pub fn timetable(&self) -> Option<Timetable> {
        self.trial.setting.rate.map(|rate| Timetable {
            start: self.wait_for_start(),
            length: self.trial.warm_up() + self.trial.window,
            rate: rate.into(),
        })
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Evenly spaced arrivals, numbered by ticket.
pub struct Timetable {
    pub start: Instant,
    pub length: Duration,
    rate: f64,
}

impl Timetable {
    pub fn tickets(&self) -> u64 {
        (self.length.as_secs_f64() * self.rate).ceil() as u64
    }

    pub fn due(&self, ticket: u64) -> Instant {
        self.start + Duration::from_secs_f64(ticket as f64 / self.rate)
    }
}
