//! How often a busy executor looks up from its queue, at timers, sockets and other threads.
//!
//! A poll can take ten nanoseconds or ten milliseconds, so no fixed count will do. Reading the clock
//! costs two short polls and asking the poller hundreds, but after a long poll both are overdue.
//! So the executor looks once per round of its queue, and skips rounds only while they are quick.

use std::time::{Duration, Instant};

use crate::reactor::{Reactor, Wakers};
use crate::util::sync::real_now;

/// The most polls between two looks.
const POLLS_PER_LOOK: usize = 64;
/// Looks that come closer together than this are spaced out.
const QUICK: Duration = Duration::from_micros(20);
/// A look asks the poller if this many polls, or this much time, have passed since it last did.
const POLLS_PER_TURN: usize = 512 - POLLS_PER_LOOK;
const TIME_PER_TURN: Duration = Duration::from_micros(250);

pub(super) struct Pace {
    polls_to_look: usize,
    rounds_per_look: usize,
    last_look: Instant,
    polls_since_turn: usize,
    last_turn: Instant,
}

impl Pace {
    /// The pace of an executor that has just been in the poller.
    pub(super) fn new() -> Self {
        let now = real_now();
        Self {
            polls_to_look: 1,
            rounds_per_look: 1,
            last_look: now,
            polls_since_turn: 0,
            last_turn: now,
        }
    }

    /// Counts a poll. If true, the caller must [`look`](Self::look), then [`plan`](Self::plan).
    #[inline]
    pub(super) fn is_due(&mut self) -> bool {
        self.polls_to_look -= 1;
        self.polls_to_look == 0
    }

    /// Wakes the tasks whose timers and sockets are ready.
    pub(super) fn look(&mut self, reactor: &Reactor, wakers: &mut Wakers) {
        let now = real_now();
        self.rounds_per_look = match now < self.last_look + QUICK {
            true => POLLS_PER_LOOK.min(self.rounds_per_look * 2),
            false => 1,
        };
        self.last_look = now;
        if self.polls_since_turn >= POLLS_PER_TURN || now >= self.last_turn + TIME_PER_TURN {
            reactor.check_sockets(wakers);
            (self.polls_since_turn, self.last_turn) = (0, now);
        }
        reactor.check_timers(now, wakers);
        wakers.wake_all();
    }

    /// Sets the next look, given the tasks in the queue. A round is those and the one in hand.
    pub(super) fn plan(&mut self, queued: usize) {
        self.polls_to_look = POLLS_PER_LOOK.min((queued + 1) * self.rounds_per_look);
        self.polls_since_turn += self.polls_to_look;
    }
}
