//! One worker's run queue, from which the others may steal.
//!
//! It is a `VecDeque` behind a lock that is seldom contended. Every task in it can be stolen: there
//! is no private slot in which one could be stranded behind a long poll.

use std::{collections::VecDeque, time::Duration, time::Instant};

use crate::task::{Runnable, Site};
use crate::util::sync::Mutex;

/// Aligned so that two workers' queues never share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Queue {
    pub(crate) tasks: VecDeque<Runnable>,
    /// How many polls the owner has begun, which shows a thief whether it is slow.
    pub(super) polls: u32,
    /// The task that the owner is polling, for a shutdown that gives up on it.
    pub(super) running: Option<Site>,
    /// The owner's mean poll, if that is short. See `sharing.rs`.
    pub(super) short_poll: Option<Duration>,
    /// Until when the polls count as long, since a trial has shown that sharing them pays.
    pub(super) shared_until: Option<Instant>,
}

impl Queue {
    /// Puts back the task that has just yielded, if any, and takes the next.
    #[inline]
    pub(crate) fn next(&mut self, yielded: Option<Runnable>) -> Option<Runnable> {
        yielded.into_iter().for_each(|t| self.tasks.push_back(t));
        let next = self.tasks.pop_front();
        self.polls = self.polls.wrapping_add(1);
        self.running = next.as_ref().map(|task| task.site());
        next
    }

    /// Whether another worker should come and steal now. A lone task is next in line here, with a
    /// warm cache, and short polls may cost less than moving them. Those are left to the monitor.
    #[inline]
    pub(super) fn wants_help(&self) -> bool {
        self.tasks.len() > 1 && self.short_poll.is_none()
    }
}

/// Moves a thief's tasks back to its victim, which goes on with them as before the theft.
pub(crate) fn give_back(thief: &Mutex<Queue>, victim: &Mutex<Queue>, short_poll: Duration) {
    let mut tasks = std::mem::take(&mut thief.lock().tasks);
    // Only a worker that is in a poll is sure to look at its queue again.
    if let Some(mut victim) = Some(victim.lock()).filter(|queue| queue.running.is_some()) {
        victim.tasks.append(&mut tasks);
        victim.short_poll = Some(short_poll);
    }
    thief.lock().tasks.append(&mut tasks);
}
