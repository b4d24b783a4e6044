//! A runtime's time: the real one, or a paused one that jumps from timer to timer.

use std::sync::Arc;
use std::time::Instant;

use super::Reactor;
use crate::util::sync::{Mutex, real_now};

pub(crate) struct Clock(Option<Mutex<Paused>>);

struct Paused {
    now: Instant,
    holds: usize,
}

impl Clock {
    pub(crate) fn new(paused: bool) -> Self {
        Self(paused.then(|| {
            Mutex::new(Paused {
                now: real_now(),
                holds: 0,
            })
        }))
    }

    #[inline]
    pub(crate) fn now(&self) -> Instant {
        self.paused_at().unwrap_or_else(real_now)
    }

    #[inline]
    pub(crate) fn paused_at(&self) -> Option<Instant> {
        self.0.as_ref().map(|paused| paused.lock().now)
    }

    pub(crate) fn may_jump(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|paused| paused.lock().holds == 0)
    }

    pub(super) fn jump_to(&self, instant: Instant) {
        if let Some(paused) = &self.0 {
            let mut paused = paused.lock();
            paused.now = paused.now.max(instant);
        }
    }
}

/// Keeps a paused clock from jumping while a blocking job does work that takes real time.
pub(crate) struct Hold(Arc<Reactor>);

impl Hold {
    /// `None` if the clock is the real one.
    pub(crate) fn new(reactor: &Arc<Reactor>) -> Option<Self> {
        reactor.clock.0.as_ref()?.lock().holds += 1;
        Some(Self(Arc::clone(reactor)))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(paused) = &self.0.clock.0 {
            paused.lock().holds -= 1;
        }
        // The executor may have gone to sleep with no timeout because of this hold.
        self.0.interrupt();
    }
}
