//! Deciding whether short polls are worth sharing between workers.
//!
//! A task that moves to another core misses the cache on itself and on all that it shares. So tasks
//! that do little but pass messages run faster on one worker than on two, while independent ones
//! gain however short they are. Only a measurement tells the two kinds apart.
//!
//! Each worker measures its mean poll, and calls for no help while that is short. An idle worker
//! still steals from it, as a trial. If the two together then poll no faster than the one did alone,
//! the thief gives the tasks back, and waits a while before it tries again.

use std::time::{Duration, Instant};

use super::queue::Queue;
use crate::util::sync::RealTime;

const SHORT_POLL: Duration = Duration::from_micros(2);
/// How much running time goes into one mean, and into one trial.
const SAMPLE: Duration = Duration::from_micros(200);
/// What a trial must gain, and the pause after one that does not.
const SPEED_UP: f32 = 1.25;
const PAUSE: Duration = Duration::from_millis(10);

pub(super) struct Sharing<'a> {
    own: &'a Queue,
    /// This sample so far: its running time up to `since`, and the count of polls at its start.
    running: Duration,
    since: Instant,
    polls: u32,
    trial: Option<Trial<'a>>,
    next_trial: Instant,
}

struct Trial<'a> {
    victim: &'a Queue,
    /// The victim's mean poll beforehand.
    alone: Duration,
    began: Instant,
    polls: u32,
}

impl<'a> Sharing<'a> {
    pub(super) fn new(own: &'a Queue) -> Self {
        Self {
            own,
            running: Duration::ZERO,
            since: RealTime::now(),
            polls: 0,
            trial: None,
            next_trial: RealTime::now(),
        }
    }

    /// Whether to steal from `victim`. If its polls are short, and it has not turned out slow
    /// since it said so, this begins a trial.
    pub(super) fn may_steal(&mut self, victim: &'a Queue, is_slow: bool, now: Instant) -> bool {
        let short_poll = victim.short_poll().filter(|_| !is_slow);
        let alone = short_poll.filter(|_| now >= self.next_trial);
        self.trial = alone.map(|alone| Trial {
            victim,
            alone,
            began: now,
            polls: self.own.polls().wrapping_add(victim.polls()),
        });
        short_poll.is_none() || self.trial.is_some()
    }

    /// The worker starts to run, with tasks that are stolen or its own.
    pub(super) fn resume(&mut self, has_stolen: bool) {
        self.since = RealTime::now();
        self.trial.take_if(|_| !has_stolen);
    }

    /// The worker has run for a while, or has run out of tasks.
    pub(super) fn update(&mut self, is_empty: bool) {
        let (now, polls) = (RealTime::now(), self.own.polls());
        self.running += now - std::mem::replace(&mut self.since, now);
        if self.running >= SAMPLE {
            let count = polls.wrapping_sub(std::mem::replace(&mut self.polls, polls));
            let mean = std::mem::take(&mut self.running).checked_div(count);
            (self.own).set_short_poll(mean.filter(|mean| *mean < SHORT_POLL));
        }
        if let Some(trial) = self.trial.take_if(|t| is_empty || now >= t.began + SAMPLE) {
            let together = polls.wrapping_add(trial.victim.polls());
            let done = trial.alone * together.wrapping_sub(trial.polls);
            if done < (now - trial.began).mul_f32(SPEED_UP) {
                self.next_trial = now + PAUSE;
                self.own.give_back(trial.victim, trial.alone);
            }
        }
    }
}
