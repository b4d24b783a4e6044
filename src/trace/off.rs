//! The trace points without the feature `trace`: each compiles to nothing.

mod points;

use std::panic::Location;
use std::sync::Arc;

pub(crate) use points::{Inspect, Origin, Outcome, Reason, TaskKey};

/// One runtime's recorder.
#[derive(Debug, Default)]
pub(crate) struct Tracer {}

impl Tracer {
    /// A task has been made, and is about to be queued.
    pub(crate) fn spawned<T: Inspect + 'static>(
        &self,
        _task: &Arc<T>,
        _site: &'static Location<'static>,
        _origin: Origin,
    ) {
    }

    /// Wraps one poll of a task. A task that is cancelled has one last turn here, to be dropped.
    #[inline(always)]
    pub(crate) fn poll(&self, _task: TaskKey, poll: impl FnOnce() -> Outcome) -> Outcome {
        poll()
    }

    /// Wraps the one atomic step by which a wake takes effect, and nothing else.
    #[inline(always)]
    pub(crate) fn wake(&self, _task: TaskKey, notify: impl FnOnce() -> bool) -> bool {
        notify()
    }

    /// This thread is about to run as the worker with this index.
    pub(crate) fn worker_started(&self, _index: usize) {}

    /// This thread has taken these tasks from another worker's queue.
    pub(crate) fn stole(&self, _victim: usize, _tasks: impl Iterator<Item = TaskKey>) {}

    /// Wraps this thread's sleep, which is in the poller or else on a condition variable.
    #[inline(always)]
    pub(crate) fn park(&self, _in_poller: bool, sleep: impl FnOnce()) {
        sleep();
    }
}

/// The task being polled has left its waker with this.
pub(crate) fn waits_for(_reason: Reason) {}

/// A timer, socket or join handle has been dropped, and with it any waker that was left there.
pub(crate) fn stops_waiting(_reason: Reason) {}

/// Wraps a call of a waker whose cause is known.
#[inline(always)]
pub(crate) fn because(_reason: Reason, wake: impl FnOnce()) {
    wake();
}

/// The task being polled has registered a socket with the reactor.
pub(crate) fn registered(_descriptor: u64) {}

/// A hand-written future has entered `states[now]`.
#[allow(dead_code, reason = "only the feature `tds` has such futures")]
pub(crate) fn state(_future: &'static str, _states: &'static [&'static str], _now: usize) {}
