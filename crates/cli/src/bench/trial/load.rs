//! When each request is due, and the score so far. Nothing here sleeps or touches a socket.
//!
//! A lane is a place for one request at a time. Latency always runs from when a request was *due*.
//! At a fixed rate that is its place in the timetable, however late a lane became free to send it,
//! so a stall shows in every request that it held up. Otherwise it is when the lane's last one ended.

use std::borrow::Cow;
use std::mem;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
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
/// Latencies that a lane keeps before it takes the shared lock. A histogram for each lane would
/// outweigh its connection, and a lock for each query would hinder threads more than tasks.
const BATCH: usize = 32;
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
    next_ticket: AtomicU64,
    cold_lanes: AtomicUsize,
    lanes_left: AtomicUsize,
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

    fn is_in(&self, phase: Phase) -> bool {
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

#[derive(Clone, Copy)]
pub struct Request {
    due: Instant,
    /// The number of its first query. The others follow.
    pub first_query: usize,
    /// What to sleep until, unless the request is known to be due already.
    pub wait_until: Option<Instant>,
}

/// One request after another, each on the same connections. Dropping it hands in its score.
pub struct Lane {
    pub load: Arc<Load>,
    number: usize,
    finished: usize,
    last_answer: Option<Instant>,
    broken: bool,
    requests: u64,
    micros: [u32; BATCH],
    kept: usize,
}

impl Lane {
    /// Every lane of `load`, each with its share of `connections`.
    pub fn all<C>(load: &Arc<Load>, mut connections: Vec<C>) -> Vec<(Self, Vec<C>)> {
        let lane = |number| Self {
            load: Arc::clone(load),
            number,
            finished: 0,
            last_answer: None,
            broken: false,
            requests: 0,
            micros: [0; BATCH],
            kept: 0,
        };
        let setting = &load.trial.setting;
        let mut share = || {
            connections
                .drain(connections.len() - setting.fan_out..)
                .collect()
        };
        (0..setting.lanes()).map(|n| (lane(n), share())).collect()
    }

    /// `None` once the trial or a connection has ended. The first call blocks until the load has
    /// started.
    pub fn next_request(&mut self) -> Option<Request> {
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
            None if self.finished == 0 => (now + self.head_start(), self.number),
            None => (now, self.number + self.finished),
        };
        Some(Request {
            due,
            first_query: place * load.trial.setting.fan_out,
            wait_until: (due > now).then_some(due),
        })
    }

    /// Lanes that all began at once would stay in step, and come in bursts a latency apart.
    fn head_start(&self) -> Duration {
        let setting = &self.load.trial.setting;
        let share = self.number as f64 / setting.lanes() as f64;
        setting.server_latency().mul_f64(share)
    }

    /// Does the request's computing, now that its answers are in, and scores it.
    pub fn finish(&mut self, request: Request, grade: Grade) {
        let time = Duration::from_micros(self.load.trial.setting.work_us_per_request);
        self.load.trial.spinner.spin(time);
        self.score(request, grade, Instant::now());
    }

    /// An answer that comes after the measured time adds nothing to throughput, but its latency
    /// counts: the slowest requests are the likeliest to be among those.
    fn score(&mut self, request: Request, grade: Grade, now: Instant) {
        let load = &self.load;
        if self.finished == 0 {
            load.cold_lanes.fetch_sub(1, Relaxed);
        }
        self.finished += 1;
        self.last_answer = Some(now);
        self.broken = grade == Grade::ConnectionLost;
        if grade != Grade::Right || load.is_in(Phase::WarmingUp) {
            return;
        }
        self.requests += u64::from(load.is_in(Phase::Measuring));
        let latency = now.saturating_duration_since(request.due);
        self.micros[self.kept] = u32::try_from(latency.as_micros()).unwrap_or(u32::MAX);
        self.kept += 1;
        if self.kept == BATCH {
            self.hand_in();
        }
    }

    fn hand_in(&mut self) {
        let mut tally = self.load.tally();
        tally.requests += mem::take(&mut self.requests);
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
    use crate::bench::setting::Scenario;

    const SECOND: Duration = Duration::from_secs(1);

    /// Ten seconds on one lane, in imagined time. `serve` tells when a query is answered, given
    /// when it is sent.
    fn simulate(rate: Option<u32>, serve: impl Fn(Duration) -> Duration) -> Tally {
        let load = Load::new(Trial {
            contender: Contender::SingleThreaded,
            setting: Setting {
                rate,
                ..Setting::new(Scenario::Rate, 1, Duration::ZERO)
            },
            address: Address("Server=db;User Id=u;Password=p".to_owned()),
            queries: vec![serde_json::from_str(r#"{"sql": "SELECT 1"}"#).unwrap()],
            window: 10 * SECOND,
            spinner: Spinner::calibrate(),
        });
        let load = Arc::new(load.unwrap());
        load.start();
        let start = load.wait_for_start();
        let mut now = start;
        let (mut lane, _) = Lane::all(&load, vec![()]).remove(0);
        while let Some(request) = lane.next_request() {
            now = start + serve(request.wait_until.unwrap_or(now) - start);
            load.enter(match (now - start).checked_sub(load.trial.warm_up()) {
                None => Phase::WarmingUp,
                Some(time) if time < load.trial.window => Phase::Measuring,
                Some(_) => Phase::Draining,
            });
            lane.score(request, Grade::Right, now);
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
        assert_eq!((latency.p50, tally.requests, tally.unsent), (50, 10_000, 0));
    }

    #[test]
    fn without_a_rate_the_same_stall_shows_only_in_the_maximum() {
        let tally = simulate(None, stalls_for_the_sixth_second);
        let latency = tally.latencies.percentiles().unwrap();
        assert_eq!(latency.p999, 50);
        assert!(latency.max >= 1_000_000);
    }

    #[test]
    fn a_backlog_from_the_warm_up_adds_nothing_to_throughput() {
        let tally = simulate(Some(100), |sent| sent.max(2 * SECOND));
        assert_eq!(tally.requests, 1000);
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
