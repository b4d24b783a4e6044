//! Measuring whether a worker's polls are too short to be worth sharing.
//!
//! A task that moves to another core misses the cache on itself and on all that it shares, which
//! takes about a microsecond. So tasks that only pass messages run faster on one worker than on two.
//! A worker whose polls are that short calls for no help. The monitor still steals half of its queue
//! every millisecond: independent tasks then stay spread out, while tasks that wake each other drift
//! back together, since a wake queues a task on the waker's worker.

use std::time::{Duration, Instant};

use super::queue::Queue;
use crate::util::sync::RealTime;

const SHORT_POLL: Duration = Duration::from_micros(1);
/// How much running time goes into one judgement.
const SAMPLE: Duration = Duration::from_micros(200);

pub(super) struct Meter {
    since: Instant,
    running: Duration,
    /// The queue's count of polls when this sample began.
    polls: u32,
}

impl Meter {
    pub(super) fn new() -> Self {
        Self {
            since: RealTime::now(),
            running: Duration::ZERO,
            polls: 0,
        }
    }

    /// Leaves out the time that the worker spent searching or parked.
    pub(super) fn resume(&mut self) {
        self.since = RealTime::now();
    }

    pub(super) fn update(&mut self, queue: &Queue) {
        let now = RealTime::now();
        self.running += now - std::mem::replace(&mut self.since, now);
        if self.running >= SAMPLE {
            let before = std::mem::replace(&mut self.polls, queue.polls());
            let limit = SHORT_POLL * self.polls.wrapping_sub(before);
            queue.set_short_polls(std::mem::take(&mut self.running) < limit);
        }
    }
}
