//! A clock that the host advances.

use std::time::Duration;

use super::{builder::Builder, owner::Runtime, parts::Kind};

impl Builder {
    /// Has [`time::now`](crate::time::now) move only by [`Runtime::advance_clock`], so that timers
    /// keep game time: it can pause, run fast or go in fixed steps. It overrides
    /// [`paused_clock`](Self::paused_clock). For single-threaded runtimes only.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let runtime = unpolled::Runtime::builder().manual_clock(true).build()?;
    /// let fuse = runtime.spawn(async { unpolled::time::sleep(Duration::from_secs(3)).await });
    /// for _frame in 0..=3 {
    ///     assert!(!fuse.is_finished());
    ///     runtime.tick(Duration::MAX);
    ///     runtime.advance_clock(Duration::from_secs(1));
    /// }
    /// assert!(fuse.is_finished());
    /// # std::io::Result::Ok(())
    /// ```
    pub fn manual_clock(mut self, manual: bool) -> Self {
        self.0.manual_clock = manual;
        self
    }
}

impl Runtime {
    /// Moves a [manual](Builder::manual_clock) or paused clock on, in one jump, and wakes the tasks
    /// whose timers are then due. They run in the next [`tick`](Self::tick).
    ///
    /// # Panics
    ///
    /// If the runtime is on the real clock, or the time would overflow an `Instant`.
    #[track_caller]
    pub fn advance_clock(&self, by: Duration) {
        let Kind::Single(_, Some(clock)) = &self.parts.kind else {
            panic!("`advance_clock` needs a runtime that was built with `manual_clock(true)`");
        };
        clock.advance(by, &self.handle.core.timers);
    }
}
