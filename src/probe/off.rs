//! The trace points without the feature `trace`. Each compiles to nothing, so a reader can pass
//! over every `probe::` and `tracer.` in the runtime.

mod off_optional;
mod points;

use std::task::{Poll, Waker};

use crate::task::Site;
pub(crate) use off_optional::may_lapse;
pub(crate) use points::{Origin, Reason};

/// One runtime's recorder.
#[derive(Clone, Default)]
pub(crate) struct Tracer {}

impl Tracer {
    pub(crate) fn is_on(&self) -> bool {
        false
    }

    /// Has `start` spawn the future, in a wrapper that records its polls and wakes.
    pub(crate) fn spawn<F, H>(&self, task: F, _: Site, _: Origin, start: impl FnOnce(F) -> H) -> H {
        start(task)
    }

    /// Wraps this thread's sleep, which is in the poller or else on a condition variable.
    pub(crate) fn park<R>(&self, _in_poller: bool, sleep: impl FnOnce() -> R) -> R {
        sleep()
    }
}

/// Follows one timer, to notice a future that is not polled after it fires.
#[derive(Default)]
pub(crate) struct TimerWatch {}

impl TimerWatch {
    pub(crate) fn polled(&mut self, _deadline: std::time::Instant, _: Poll<()>) {}
}

/// Clones a waker, for the reactor to store.
pub(crate) fn keep(waker: &Waker) -> Waker {
    waker.clone()
}

/// The task being polled has left its waker with this.
pub(crate) fn waits_for(_: Reason) {}

/// A socket has been dropped, and with it any waker that was left there.
pub(crate) fn stops_waiting(_: Reason) {}

/// The task being polled has registered a socket with the reactor.
pub(crate) fn registered(_descriptor: u64) {}

/// Wraps a call of a waker whose cause is known.
pub(crate) fn because(_: Reason, wake: impl FnOnce()) {
    wake();
}
