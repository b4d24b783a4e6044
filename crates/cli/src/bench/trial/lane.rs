//! A lane is a place for one request at a time.
//!
//! Latency always runs from when a request was *due*. At a fixed rate that is its place in the
//! timetable, however late a lane became free to send it, so a stall shows in every request that it
//! held up. Otherwise it is when the lane's last one ended.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::{Duration, Instant};

use super::load::{GRACE, Grade, Load, Phase};

/// Latencies that a lane keeps before it takes the shared lock. A histogram for each lane would
/// outweigh its connection, and a lock for each query would hinder threads more than tasks.
const BATCH: usize = 32;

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
    use crate::bench::setting::{Contender, Scenario, Setting};
    use crate::bench::spin::Spinner;
    use crate::bench::trial::load::{Tally, Trial};
    use crate::bench::workload::Address;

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
