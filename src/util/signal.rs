//! A flag that a thread can sleep on.

use std::sync::{Arc, PoisonError};
use std::task::Wake;
use std::time::Instant;

use super::sync::{Condvar, Mutex, MutexGuard, RealTime};

/// Like `thread::park`, but with a token of its own, which a future that parks cannot swallow.
#[derive(Default)]
pub(crate) struct Signal {
    raised: Mutex<bool>,
    condvar: Condvar,
}

impl Signal {
    pub(crate) fn raise(&self) {
        *self.raised.lock() = true;
        self.condvar.notify_one();
    }

    /// Waits for the flag and lowers it. False means that the deadline came first.
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut raised = wait_until(&self.condvar, self.raised.lock(), deadline, |is| *is);
        std::mem::take(&mut *raised)
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

/// Waits on `condvar` until `done` holds or the deadline passes.
pub(crate) fn wait_until<'a, T>(
    condvar: &Condvar,
    mut guard: MutexGuard<'a, T>,
    deadline: Option<Instant>,
    done: impl Fn(&T) -> bool,
) -> MutexGuard<'a, T> {
    while !done(&guard) {
        let Some(deadline) = deadline else {
            guard = condvar.wait(guard).unwrap_or_else(PoisonError::into_inner);
            continue;
        };
        let timeout = deadline.saturating_duration_since(RealTime::now());
        let waited = condvar.wait_timeout(guard, timeout);
        let (relocked, limit) = waited.unwrap_or_else(PoisonError::into_inner);
        guard = relocked;
        if limit.timed_out() {
            break;
        }
    }
    guard
}
