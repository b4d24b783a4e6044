//! The two mistakes that the recorder can see being made.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::event::{Brief, End, Identity, Kind, Step};

/// A task that hangs, or makes others wait. `Display` explains it, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// A task returned `Pending` and no waker of it exists, so it will never be polled again.
    ///
    /// This is never a guess. It is also true of a task that awaits `std::future::pending` alone.
    #[non_exhaustive]
    LostWaker {
        /// The task's name.
        task: String,
        /// Where it was spawned.
        spawn_site: &'static Location<'static>,
    },
    /// One poll took longer than [`Options::long_poll`](super::Options::long_poll).
    #[non_exhaustive]
    LongPoll {
        /// The task's name.
        task: String,
        /// Where it was spawned.
        spawn_site: &'static Location<'static>,
        /// How long the poll took or, in a dump, has taken so far.
        duration: Duration,
    },
}

impl Warning {
    pub(super) fn lost_waker(task: &Identity) -> Self {
        Self::LostWaker {
            task: task.to_string(),
            spawn_site: task.site,
        }
    }

    pub(super) fn long_poll(task: &Identity, duration: Duration) -> Self {
        Self::LongPoll {
            task: task.to_string(),
            spawn_site: task.site,
            duration,
        }
    }

    /// Those that an event raises.
    pub(super) fn of(event: &Kind) -> Vec<Self> {
        let mut warnings = Vec::new();
        if let Kind::Task(task, Step::Returned { end, took, long }) = event {
            warnings.extend(long.then(|| Self::long_poll(task, *took)));
            warnings.extend(matches!(end, End::Lost).then(|| Self::lost_waker(task)));
        }
        warnings
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LostWaker { task, spawn_site } => write!(
                f,
                "{task} ({spawn_site}) returned Pending and nothing holds its waker, so it will never \
                 be polled again: keep a clone of `cx.waker()` from the latest poll, and wake it"
            ),
            Self::LongPoll {
                task,
                spawn_site,
                duration,
            } => write!(
                f,
                "{task} ({spawn_site}) spent {} in one poll, while its thread could run no other task: \
                 use `spawn_blocking` for what blocks, and `yield_now` in a long computation",
                Brief(*duration)
            ),
        }
    }
}
