//! A task's state: one atomic word, and every transition of it.
//!
//! ```text
//!              claim                 finish
//!   NOTIFIED ─────────▶ RUNNING ───────────────▶ DONE
//!    ▲    ▲              │   │
//!    │    │ release      │   │ wake
//!    │    └──────────────│── RUNNING + NOTIFIED
//!    │ wake              │ release
//!    └────── idle ◀──────┘
//! ```
//!
//! A transition returns a decision, and `cell.rs` acts on it.

use crate::util::sync::atomic::AtomicU32;
use crate::util::sync::atomic::Ordering::{AcqRel, Acquire};

/// The task is in a run queue or, with `RUNNING`, will be when this poll ends.
const NOTIFIED: u32 = 1;
/// One thread has the future to itself.
const RUNNING: u32 = 1 << 1;
/// The future is gone for good. Never set with `RUNNING`.
const DONE: u32 = 1 << 2;
/// The next turn drops the future instead of polling it.
const ABORTED: u32 = 1 << 3;
/// The `JoinHandle` exists. Once `DONE` is set, the output belongs to it.
const HANDLE: u32 = 1 << 4;
/// The handle has left a waker. That slot belongs to the handle while this is clear, and to the
/// thread that sets `DONE` while it is set.
const JOINER: u32 = 1 << 5;

pub(super) struct State(AtomicU32);

#[must_use]
#[derive(PartialEq)]
pub(super) enum Claim {
    Poll,
    Cancel,
    /// Shutdown got there first.
    Skip,
}

/// Who is left to care when a task ends.
#[must_use]
pub(super) enum Audience {
    Nobody,
    Handle,
    WaitingHandle,
}

/// The task ended before the handle could make its change.
pub(super) struct AlreadyDone;

impl State {
    pub(super) fn new() -> Self {
        Self(AtomicU32::new(NOTIFIED | HANDLE))
    }

    /// True if the caller must queue the task.
    #[must_use]
    #[inline]
    pub(super) fn wake(&self) -> bool {
        self.notify(NOTIFIED)
    }

    /// True if the caller must queue the task.
    #[must_use]
    pub(super) fn abort(&self) -> bool {
        self.notify(NOTIFIED | ABORTED)
    }

    #[inline]
    fn notify(&self, flags: u32) -> bool {
        // This writes even if the flags are set already. Were it to look and leave, nothing would
        // order the waker's earlier writes before the coming poll, which could then miss them.
        self.0.fetch_or(flags, AcqRel) & (NOTIFIED | RUNNING | DONE) == 0
    }

    /// Takes the future for one turn. `NOTIFIED` is cleared before the poll, not after it, so that
    /// a wake during the poll sets it again.
    #[inline]
    pub(super) fn claim(&self) -> Claim {
        let take = |now: u32| (now & (RUNNING | DONE) == 0).then_some(now & !NOTIFIED | RUNNING);
        match self.0.fetch_update(AcqRel, Acquire, take) {
            Ok(before) if before & ABORTED == 0 => Claim::Poll,
            Ok(_) => Claim::Cancel,
            Err(_) => Claim::Skip,
        }
    }

    /// Ends a turn that gave `Pending`. True if a wake came during it: that waker saw `RUNNING`
    /// and left the queueing to the caller.
    #[must_use]
    #[inline]
    pub(super) fn release(&self) -> bool {
        self.0.fetch_sub(RUNNING, AcqRel) & NOTIFIED != 0
    }

    /// Ends the last turn, and publishes the output.
    #[inline]
    pub(super) fn finish(&self) -> Audience {
        match self.0.fetch_add(DONE - RUNNING, AcqRel) & (HANDLE | JOINER) {
            0 => Audience::Nobody,
            HANDLE => Audience::Handle,
            _ => Audience::WaitingHandle,
        }
    }

    /// Gives the handle the joiner's slot.
    #[inline]
    pub(super) fn withdraw_joiner(&self) -> Result<(), AlreadyDone> {
        self.unless_done(|now| now & !JOINER)
    }

    /// Leaves the joiner's slot to whoever finishes the task.
    #[inline]
    pub(super) fn publish_joiner(&self) -> Result<(), AlreadyDone> {
        self.unless_done(|now| now | JOINER)
    }

    /// Gives the handle the joiner's slot, and leaves the output to whoever finishes the task.
    #[inline]
    pub(super) fn detach(&self) -> Result<(), AlreadyDone> {
        self.unless_done(|now| now & !(HANDLE | JOINER))
    }

    #[inline]
    fn unless_done(&self, change: impl Fn(u32) -> u32) -> Result<(), AlreadyDone> {
        let change = |now: u32| (now & DONE == 0).then(|| change(now));
        match self.0.fetch_update(AcqRel, Acquire, change) {
            Ok(_) => Ok(()),
            Err(_) => Err(AlreadyDone),
        }
    }

    #[inline]
    pub(super) fn is_notified(&self) -> bool {
        self.0.load(Acquire) & NOTIFIED != 0
    }

    pub(super) fn is_done(&self) -> bool {
        self.0.load(Acquire) & DONE != 0
    }

    /// The references held by the handle and by a poll, unless the task is woken or ending.
    #[cfg_attr(not(feature = "trace"), allow(dead_code))]
    pub(super) fn references(&self) -> Option<usize> {
        let now = self.0.load(Acquire);
        let held = (now & (HANDLE | RUNNING)).count_ones() as usize;
        (now & (NOTIFIED | ABORTED | DONE) == 0).then_some(held)
    }
}
