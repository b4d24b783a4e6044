//! The future that waits for a deadline.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

use super::{after, now};
use crate::poll_budget;
use crate::reactor::{Reactor, Timer};
use crate::runtime::context;
use crate::trace::{self, Reason};
use crate::util::sync::real_now;

/// Waits until `duration` has passed since this call.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// let began = Instant::now();
/// unpolled::block_on(unpolled::time::sleep(Duration::from_micros(100)));
/// assert!(began.elapsed() >= Duration::from_micros(100));
/// ```
#[inline]
pub fn sleep(duration: Duration) -> Sleep {
    let (start, stage) = match context::with(|handle| handle.reactor().clock.now()) {
        Some(now) => (now, Stage::Unregistered),
        None => (real_now(), Stage::MadeOutside(duration)),
    };
    let stage = if duration.is_zero() {
        Stage::Elapsed
    } else {
        stage
    };
    Sleep {
        deadline: after(start, duration),
        stage,
    }
}

/// Waits until `deadline`.
pub fn sleep_until(deadline: Instant) -> Sleep {
    let stage = if deadline <= now() {
        Stage::Elapsed
    } else {
        Stage::Unregistered
    };
    Sleep { deadline, stage }
}

/// The future of [`sleep`] and [`sleep_until`].
///
/// It uses the runtime on which it is polled. If that shuts down while a thread with no runtime
/// awaits it, it resolves at once, as nothing could wake it later.
///
/// # Panics
///
/// If first polled with no runtime.
#[must_use = "futures do nothing until they are polled"]
pub struct Sleep {
    deadline: Instant,
    stage: Stage,
}

enum Stage {
    /// Made with no runtime, so by the real clock, which may not be that of its runtime.
    MadeOutside(Duration),
    Unregistered,
    Registered(Timer),
    Elapsed,
}

impl Sleep {
    /// When it resolves.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Moves the deadline, whether or not the old one has passed.
    pub fn reset(&mut self, deadline: Instant) {
        let waiter = match &self.stage {
            Stage::Registered(timer) => timer.waker(),
            _ => None,
        };
        *self = sleep_until(deadline);
        // A task that waits already must still be woken, though it may not poll again first.
        if let Some(waiter) = waiter {
            let polled = context::with(|handle| self.poll_in(handle.reactor(), &waiter));
            if polled != Some(Poll::Pending) {
                waiter.wake();
            }
        }
    }

    /// Polls without spending the task's budget.
    pub(super) fn poll_deadline(&mut self, waker: &Waker) -> Poll<()> {
        let polled = context::with(|handle| self.poll_in(handle.reactor(), waker));
        let polled = polled.unwrap_or_else(|| match &self.stage {
            Stage::Registered(timer) => timer.poll(waker),
            Stage::Elapsed => Poll::Ready(()),
            _ => panic!("{}", context::missing("a timer")),
        });
        match polled {
            Poll::Ready(()) => self.stage = Stage::Elapsed,
            Poll::Pending => trace::waits_for(Reason::Timer(self.deadline)),
        }
        polled
    }

    fn poll_in(&mut self, reactor: &Arc<Reactor>, waker: &Waker) -> Poll<()> {
        match &self.stage {
            Stage::Elapsed => return Poll::Ready(()),
            Stage::Registered(timer) if timer.is_in(reactor) => return timer.poll(waker),
            // It has moved here from a runtime that nobody may be driving.
            Stage::Registered(_) | Stage::Unregistered => {}
            Stage::MadeOutside(duration) => {
                if let Some(now) = reactor.clock.paused_at() {
                    self.deadline = after(now, *duration);
                }
            }
        }
        let Some(timer) = Timer::new(reactor, self.deadline, waker) else {
            return Poll::Ready(());
        };
        self.stage = Stage::Registered(timer);
        Poll::Pending
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.poll_deadline(cx.waker()));
        poll_budget(cx)
    }
}

impl Drop for Sleep {
    #[inline]
    fn drop(&mut self) {
        if let Stage::Registered(_) = self.stage {
            trace::stops_waiting(Reason::Timer(self.deadline));
        }
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep")
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}
