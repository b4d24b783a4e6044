//! One worker's run queue, from which the others may steal.
//!
//! It is a `VecDeque` behind a lock that is seldom contended. Every task in it can be stolen: there
//! is no private slot in which one could be stranded behind a long poll.

use std::collections::VecDeque;
use std::time::Duration;

use crate::task::{Runnable, Site};
use crate::util::{slab::KEPT_CAPACITY, sync::Mutex};

/// Aligned so that two workers' queues never share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Queue(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    tasks: VecDeque<Runnable>,
    /// How many polls the owner has begun, which shows a thief whether it is slow.
    polls: u32,
    /// The task that the owner is polling, for a shutdown that gives up on it.
    running: Option<Site>,
    /// The owner's mean poll, if that is short. See `sharing.rs`.
    short_poll: Option<Duration>,
}

impl Inner {
    /// Whether another worker should come and steal now. A lone task is next in line here, with a
    /// warm cache, and short polls may cost less than moving them. Those are left to the monitor.
    #[inline]
    fn wants_help(&self) -> bool {
        self.tasks.len() > 1 && self.short_poll.is_none()
    }
}

impl Queue {
    /// True if the queue now wants help.
    #[inline]
    pub(super) fn push(&self, task: Runnable) -> bool {
        let mut inner = self.0.lock();
        inner.tasks.push_back(task);
        inner.wants_help()
    }

    /// Moves `tasks` here, and gives the new length.
    pub(super) fn append(&self, tasks: &mut Vec<Runnable>) -> usize {
        let mut inner = self.0.lock();
        inner.tasks.extend(tasks.drain(..));
        inner.tasks.len()
    }

    /// Puts back the task that has just yielded, if any, and takes the next.
    #[inline]
    pub(super) fn next(&self, yielded: Option<Runnable>) -> Option<Runnable> {
        let mut inner = self.0.lock();
        if let Some(task) = yielded {
            inner.tasks.push_back(task);
        }
        let next = inner.tasks.pop_front();
        inner.polls = inner.polls.wrapping_add(1);
        inner.running = next.as_ref().map(|task| task.site());
        next
    }

    /// Moves the older half to `batch`. A lone task is left, unless `even_one`.
    pub(super) fn steal(&self, even_one: bool, batch: &mut Vec<Runnable>) {
        let mut inner = self.0.lock();
        let half = (inner.tasks.len() + usize::from(even_one)) / 2;
        batch.extend(inner.tasks.drain(..half));
    }

    pub(super) fn wants_help(&self) -> bool {
        self.0.lock().wants_help()
    }

    pub(super) fn short_poll(&self) -> Option<Duration> {
        self.0.lock().short_poll
    }

    pub(super) fn set_short_poll(&self, mean: Option<Duration>) {
        self.0.lock().short_poll = mean;
    }

    /// Moves every task to `victim`, if its owner is in a poll and so is sure to find them.
    pub(super) fn give_back(&self, victim: &Self, short_poll: Duration) {
        let mut tasks = self.drain();
        let mut inner = victim.0.lock();
        if inner.running.is_some() {
            inner.tasks.append(&mut tasks);
            inner.short_poll = Some(short_poll);
        }
        drop(inner);
        self.0.lock().tasks.append(&mut tasks);
    }

    pub(super) fn polls(&self) -> u32 {
        self.0.lock().polls
    }

    pub(super) fn running(&self) -> Option<Site> {
        self.0.lock().running
    }

    pub(super) fn shrink(&self) {
        self.0.lock().tasks.shrink_to(KEPT_CAPACITY);
    }

    pub(super) fn drain(&self) -> VecDeque<Runnable> {
        std::mem::take(&mut self.0.lock().tasks)
    }
}
