//! How often a busy executor checks its timers, its sockets and the injector.
//!
//! A poll can take ten nanoseconds or ten milliseconds, so no fixed count will do. Reading the clock
//! costs two short polls and asking the poller hundreds, but after a long poll both are overdue.
//! So the executor checks once per round of its queue, and skips rounds only while they are quick.

use std::time::{Duration, Instant};

use crate::util::sync::RealTime;

/// The most polls between two checks.
const POLLS_PER_CHECK: usize = 64;
/// Checks that come closer together than this are spaced out.
const QUICK: Duration = Duration::from_micros(20);
/// A check includes the sockets if this many polls, or this much time, have passed since one did.
const POLLS_PER_IO: usize = 512 - POLLS_PER_CHECK;
const TIME_PER_IO: Duration = Duration::from_micros(250);

/// The default is the pace of an executor that has just been in the poller.
#[derive(Default)]
pub(super) struct Pace {
    polls_to_skip: usize,
    rounds_per_check: usize,
    last_check: Option<Instant>,
    polls_since_io: usize,
    last_io: Option<Instant>,
}

impl Pace {
    /// Counts a poll. If true, the caller must call the next two, and check in between.
    #[inline]
    pub(super) fn is_due(&mut self) -> bool {
        self.polls_to_skip = self.polls_to_skip.wrapping_sub(1);
        self.polls_to_skip == usize::MAX
    }

    pub(super) fn sockets_are_due(&mut self) -> bool {
        let now = RealTime::now();
        self.rounds_per_check = match self.last_check.replace(now) {
            Some(last) if now < last + QUICK => POLLS_PER_CHECK.min(self.rounds_per_check * 2),
            _ => 1,
        };
        let last_io = *self.last_io.get_or_insert(now);
        let due = self.polls_since_io >= POLLS_PER_IO || now >= last_io + TIME_PER_IO;
        if due {
            (self.polls_since_io, self.last_io) = (0, Some(now));
        }
        due
    }

    /// Sets the next check, given the tasks in the queue. A round is those and the one in hand.
    pub(super) fn plan(&mut self, queued: usize) {
        let polls = POLLS_PER_CHECK.min((queued + 1) * self.rounds_per_check);
        (self.polls_to_skip, self.polls_since_io) = (polls - 1, self.polls_since_io + polls);
    }
}
