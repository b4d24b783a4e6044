//! When each query is due, and the score so far. Nothing here sleeps or touches a socket.
//!
//! A lane is a place for one query at a time. Latency always runs from when a query was *due*. At
//! a fixed rate that is its place in the timetable, however late a lane became free to send it, so
//! a stall shows in every query that it held up. Otherwise it is when the lane's last answer came.

use std::mem;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use unpolled::tds::{self, ErrorKind};

use super::Trial;
use crate::bench::latency::Latencies;
use crate::bench::trouble::Trouble;
use crate::bench::units::whole_micros;
use crate::bench::workload::{Answer, Work};

/// How long after the timetable's end a contender may go on working off its backlog.
pub const GRACE: Duration = Duration::from_secs(2);
/// Latencies that a lane keeps before it takes the shared lock. A histogram for each lane would
/// outweigh its connection, and a lock for each query would hinder threads more than tasks.
const BATCH: usize = 32;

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
    pub queries: u64,
    pub errors: u64,
    pub unsent: u64,
    pub latencies: Latencies,
    pub first_trouble: Option<Trouble>,
}

/// What all the lanes of a trial share.
pub struct Load {
    pub trial: Trial,
    pub work: Work,
    start: OnceLock<Instant>,
    phase: AtomicU8,
    /// The next place in the timetable that no lane has taken.
    next_ticket: AtomicU64,
    cold_lanes: AtomicUsize,
    lanes_left: AtomicUsize,
    tally: Mutex<Tally>,
}

impl Load {
    pub fn new(trial: Trial) -> Self {
        let per_row = Duration::from_micros(trial.setting.work_us_per_row);
        Self {
            work: Work::new(trial.spinner, per_row),
            start: OnceLock::new(),
            phase: AtomicU8::new(Phase::WarmingUp as u8),
            next_ticket: AtomicU64::new(0),
            cold_lanes: AtomicUsize::new(trial.setting.connections),
            lanes_left: AtomicUsize::new(trial.setting.connections),
            tally: Mutex::default(),
            trial,
        }
    }

    /// Called once every connection has logged in and every long-lived thread exists.
    pub fn start(&self) {
        self.start.get_or_init(Instant::now);
    }

    pub fn wait_for_start(&self) -> Instant {
        *self.start.wait()
    }

    pub fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
    }

    fn is_in(&self, phase: Phase) -> bool {
        self.phase.load(Relaxed) == phase as u8
    }

    /// Whether every lane has been through one query.
    pub fn is_warm(&self) -> bool {
        self.cold_lanes.load(Relaxed) == 0
    }

    pub fn lanes_left(&self) -> usize {
        self.lanes_left.load(Acquire)
    }

    /// The final score. Queries left in the timetable count with the time that they have waited by
    /// `now`: to leave them out would flatter a contender that cannot keep up.
    pub fn close(&self, now: Instant) -> Tally {
        let mut tally = mem::take(&mut *self.tally());
        let Some(timetable) = self.timetable().filter(|_| tally.errors == 0) else {
            return tally;
        };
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

    fn timetable(&self) -> Option<Timetable> {
        self.trial.setting.rate.map(|rate| Timetable {
            start: self.wait_for_start(),
            length: self.trial.warm_up() + self.trial.window,
            rate: rate.into(),
        })
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Evenly spaced arrivals, numbered by ticket.
struct Timetable {
    start: Instant,
    length: Duration,
    rate: f64,
}

impl Timetable {
    fn tickets(&self) -> u64 {
        (self.length.as_secs_f64() * self.rate).ceil() as u64
    }

    fn due(&self, ticket: u64) -> Instant {
        self.start + Duration::from_secs_f64(ticket as f64 / self.rate)
    }
}

/// One query's turn.
#[derive(Clone, Copy)]
pub struct Turn {
    due: Instant,
    query: usize,
    /// What to sleep until, unless the query is known to be due already.
    pub wait_until: Option<Instant>,
}

/// One connection's part of the load. Dropping it hands in its score.
pub struct Lane {
    load: Arc<Load>,
    number: usize,
    turns: usize,
    last_answer: Option<Instant>,
    broken: bool,
    queries: u64,
    micros: [u32; BATCH],
    kept: usize,
}

impl Lane {
    pub fn new(load: &Arc<Load>, number: usize) -> Self {
        Self {
            load: Arc::clone(load),
            number,
            turns: 0,
            last_answer: None,
            broken: false,
            queries: 0,
            micros: [0; BATCH],
            kept: 0,
        }
    }

    pub fn work(&self) -> Work {
        self.load.work
    }

    pub fn sql(&self, turn: Turn) -> &str {
        &self.load.trial.queries[turn.query].sql
    }

    /// The next query, or `None` once the trial or the connection has ended. The first call blocks
    /// until the load has started.
    pub fn next_turn(&mut self) -> Option<Turn> {
        let load = &self.load;
        if self.broken {
            return None;
        }
        let now = self.last_answer.unwrap_or_else(|| load.wait_for_start());
        let (due, place) = match load.timetable() {
            Some(timetable) if now > timetable.start + timetable.length + GRACE => return None,
            Some(timetable) => {
                let ticket = load.next_ticket.fetch_add(1, Relaxed);
                let due = (ticket < timetable.tickets()).then(|| timetable.due(ticket))?;
                (due, ticket as usize)
            }
            None if load.is_in(Phase::Draining) => return None,
            None if self.turns == 0 => (now + self.head_start(), self.number),
            None => (now, self.number + self.turns),
        };
        Some(Turn {
            due,
            query: place % load.trial.queries.len(),
            wait_until: (due > now).then_some(due),
        })
    }

    /// Lanes that all began at once would stay in step, and come in bursts a latency apart.
    fn head_start(&self) -> Duration {
        let setting = &self.load.trial.setting;
        let share = self.number as f64 / setting.connections as f64;
        setting.server_latency().mul_f64(share)
    }

    pub fn finish(&mut self, turn: Turn, answer: Result<Answer, tds::Error>, now: Instant) {
        if self.turns == 0 {
            self.load.cold_lanes.fetch_sub(1, Relaxed);
        }
        self.turns += 1;
        self.last_answer = Some(now);
        match answer {
            Ok(answer) if self.load.trial.queries[turn.query].accepts(answer) => {
                self.score(now.saturating_duration_since(turn.due));
            }
            Ok(_) => self.blame(Trouble::error(format!(
                "query {} gave another answer than before the run",
                turn.query + 1
            ))),
            Err(error) => {
                self.broken = error.kind() != ErrorKind::Server;
                self.blame(Trouble::from_client(&error));
            }
        }
    }

    /// An answer that comes after the measured time adds nothing to throughput, but its latency
    /// counts: the slowest queries are the likeliest to be among those.
    fn score(&mut self, latency: Duration) {
        if self.load.is_in(Phase::WarmingUp) {
            return;
        }
        self.queries += u64::from(self.load.is_in(Phase::Measuring));
        self.micros[self.kept] = u32::try_from(latency.as_micros()).unwrap_or(u32::MAX);
        self.kept += 1;
        if self.kept == BATCH {
            self.hand_in();
        }
    }

    fn blame(&self, trouble: Trouble) {
        let mut tally = self.load.tally();
        tally.errors += 1;
        tally.first_trouble.get_or_insert(trouble);
    }

    fn hand_in(&mut self) {
        let mut tally = self.load.tally();
        tally.queries += mem::take(&mut self.queries);
        for &micros in &self.micros[..mem::take(&mut self.kept)] {
            tally.latencies.record(micros.into(), 1);
        }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.hand_in();
        self.load.lanes_left.fetch_sub(1, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::server::Address;
    use crate::bench::setting::{Contender, Scenario, Setting};
    use crate::bench::spin::Spinner;

    const SECOND: Duration = Duration::from_secs(1);

    /// Ten seconds on one lane, in imagined time. `serve` tells when a query is answered, given
    /// when it is sent.
    fn simulate(rate: Option<u32>, serve: impl Fn(Duration) -> Duration) -> Tally {
        let load = Arc::new(Load::new(Trial {
            contender: Contender::SingleThreaded,
            setting: Setting {
                rate,
                ..Setting::new(Scenario::Rate, 1, Duration::ZERO)
            },
            address: Address(String::new()),
            queries: vec![serde_json::from_str(r#"{"sql": "SELECT 1"}"#).unwrap()],
            window: 10 * SECOND,
            spinner: Spinner::calibrate(),
        }));
        load.start();
        let start = load.wait_for_start();
        let mut now = start;
        let mut lane = Lane::new(&load, 0);
        while let Some(turn) = lane.next_turn() {
            now = start + serve(turn.wait_until.unwrap_or(now) - start);
            load.enter(match (now - start).checked_sub(load.trial.warm_up()) {
                None => Phase::WarmingUp,
                Some(time) if time < load.trial.window => Phase::Measuring,
                Some(_) => Phase::Draining,
            });
            lane.finish(turn, Ok(Answer::default()), now);
        }
        drop(lane);
        load.close(now)
    }

    fn stalls_for_the_sixth_second(sent: Duration) -> Duration {
        let begun = if sent.as_secs() == 5 {
            6 * SECOND
        } else {
            sent
        };
        begun + Duration::from_micros(50)
    }

    #[test]
    fn a_stall_of_one_second_in_ten_gives_a_p99_near_900_ms() {
        let tally = simulate(Some(1000), stalls_for_the_sixth_second);
        let latency = tally.latencies.percentiles().unwrap();
        assert!((895_000..915_000).contains(&latency.p99), "{latency:?}");
        assert_eq!((latency.p50, tally.queries, tally.unsent), (50, 10_000, 0));
    }

    #[test]
    fn without_a_rate_the_same_stall_shows_only_in_the_maximum() {
        let tally = simulate(None, stalls_for_the_sixth_second);
        let latency = tally.latencies.percentiles().unwrap();
        assert_eq!(latency.p999, 50);
        assert!(latency.max >= 1_000_000);
    }

    #[test]
    fn queries_that_were_never_sent_still_count_in_the_latency() {
        // 100 a second for the 11 s of the timetable and 2 s of grace, out of 11,000 due.
        let tally = simulate(Some(1000), |sent| sent + Duration::from_millis(10));
        assert_eq!(tally.unsent, 11_000 - 1301);
        let latency = tally.latencies.percentiles().unwrap();
        assert!((6_000_000..8_000_000).contains(&latency.p50), "{latency:?}");
    }
}
