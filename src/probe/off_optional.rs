//! More of `off.rs`: the trace points of the optional parts, such as workers and intervals.

use crate::task::Site;

impl super::Tracer {
    /// Wraps the future given to `block_on`, as `spawn` does.
    pub(crate) fn root<F>(&self, future: F, _: Site) -> F {
        future
    }

    /// This thread is about to run as the worker with this index.
    pub(crate) fn worker_started(&self, _index: usize) {}

    /// The runtime has begun to shut down.
    pub(crate) fn shut_down(&self) {}
}

/// Wraps a poll of a timer that may rightly be left alone after it fires.
pub(crate) fn may_lapse<R>(poll: impl FnOnce() -> R) -> R {
    poll()
}
