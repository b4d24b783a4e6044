//! Deciding whether short polls are worth sharing between workers.
//!
//! A task that moves to another core misses the cache on itself and on all that it shares. So tasks
//! that do little but pass messages run faster on one worker than on two, while independent ones
//! gain however short they are. Only a measurement tells the two kinds apart.
//!
//! Each worker measures its mean poll, and calls for no help while that is short. An idle worker
//! still steals from it, as a trial. If the two together then poll no faster than the one did alone,
//! the thief gives the tasks back. Otherwise the two share freely. Either result holds for a while.

use std::mem::{replace, take};
use std::time::{Duration, Instant};

use super::queue::{Queue, give_back};
use crate::util::sync::{Mutex, RealTime};

const SHORT_POLL: Duration = Duration::from_micros(2);
/// How much running time goes into one mean, and into one trial.
const SAMPLE: Duration = Duration::from_micros(200);
/// What a trial must gain, and how long its result is believed.
const SPEED_UP: f32 = 1.6;
const VERDICT_LASTS: Duration = Duration::from_millis(10);

pub(super) struct Sharing<'a> {
    own: &'a Mutex<Queue>,
    /// This sample so far: its running time up to `since`, and the count of polls at its start.
    running: Duration,
    pub(super) since: Instant,
    polls: u32,
    trial: Option<Trial<'a>>,
    next_trial: Instant,
}

struct Trial<'a> {
    victim: &'a Mutex<Queue>,
    /// The victim's mean poll beforehand.
    alone: Duration,
    began: Instant,
    polls: u32,
}

impl<'a> Sharing<'a> {
    pub(super) fn new(own: &'a Mutex<Queue>) -> Self {
        Self {
            own,
            running: Duration::ZERO,
            since: RealTime::now(),
            polls: 0,
            trial: None,
            next_trial: RealTime::now(),
        }
    }

    pub(super) fn may_try(&self, now: Instant) -> bool {
        now >= self.next_trial
    }

    pub(super) fn begin_trial(&mut self, victim: &'a Mutex<Queue>, alone: Duration) {
        let own_polls = self.own.lock().polls;
        self.trial = Some(Trial {
            victim,
            alone,
            began: RealTime::now(),
            polls: victim.lock().polls.wrapping_add(own_polls),
        });
    }

    /// The worker has run for a while, or has run out of tasks.
    pub(super) fn update(&mut self, is_empty: bool) {
        let (now, polls) = (RealTime::now(), self.own.lock().polls);
        self.running += now - replace(&mut self.since, now);
        if self.running >= SAMPLE {
            let count = polls.wrapping_sub(replace(&mut self.polls, polls));
            let mean = take(&mut self.running).checked_div(count);
            let mut own = self.own.lock();
            own.short_poll = mean.filter(|&mean| mean < SHORT_POLL && own.shared_until < Some(now));
        }
        if let Some(trial) = self.trial.take_if(|t| is_empty || now >= t.began + SAMPLE) {
            let together = polls.wrapping_add(trial.victim.lock().polls);
            let done = trial.alone * together.wrapping_sub(trial.polls);
            // The extra samples let the victim measure itself alone before the next trial.
            self.next_trial = now + VERDICT_LASTS + 3 * SAMPLE;
            if done < (now - trial.began).mul_f32(SPEED_UP) {
                return give_back(self.own, trial.victim, trial.alone);
            }
            for mut queue in [self.own, trial.victim].into_iter().map(Mutex::lock) {
                (queue.short_poll, queue.shared_until) = (None, Some(now + VERDICT_LASTS));
            }
        }
    }
}
