//! A flag that a thread can sleep on.

use std::time::Instant;

use super::sync::{Condvar, Mutex, wait_until};

/// Like `thread::park`, but with a token of its own, which a future that parks cannot swallow.
#[derive(Default)]
pub(crate) struct Signal {
    raised: Mutex<bool>,
    bell: Condvar,
}

impl Signal {
    pub(crate) fn raise(&self) {
        *self.raised.lock() = true;
        self.bell.notify_one();
    }

    /// Waits for the flag and lowers it. False means that the deadline came first.
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut raised = wait_until(&self.bell, self.raised.lock(), deadline, |raised| *raised);
        std::mem::take(&mut *raised)
    }
}
