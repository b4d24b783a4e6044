//! Switching the recorder on.

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use super::event::Identity;
use super::{Origin, Tracer, Warning};
use crate::Builder;

/// How a runtime records, for [`Builder::trace`].
#[must_use = "options do nothing until they are given to `Builder::trace`"]
pub struct Options {
    pub(super) capacity: usize,
    long_poll: Duration,
    pub(super) on_warning: Box<dyn Fn(&Warning) + Send + Sync>,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            capacity: 100_000,
            long_poll: Duration::from_millis(100),
            on_warning: Box::new(|warning| _ = writeln!(io::stderr(), "warning: {warning}")),
        }
    }

    /// How many events are kept. Older ones make room, and are counted as lost. The default is
    /// 100,000; with 0, dumps and warnings still work.
    pub fn capacity(mut self, events: usize) -> Self {
        self.capacity = events;
        self
    }

    /// A poll that takes longer than this raises [`Warning::LongPoll`]. The default is 100 ms.
    pub fn long_poll(mut self, limit: Duration) -> Self {
        self.long_poll = limit;
        self
    }

    /// Calls `hook` with each warning, on the thread that polled the task, as that poll ends.
    /// The default prints it to standard error.
    pub fn on_warning(mut self, hook: impl Fn(&Warning) + Send + Sync + 'static) -> Self {
        self.on_warning = Box::new(hook);
        self
    }

    /// A blocking job is there to block.
    pub(super) fn is_long(&self, task: &Identity, poll: Duration) -> bool {
        poll > self.long_poll && task.origin != Origin::SpawnBlocking
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("capacity", &self.capacity)
            .field("long_poll", &self.long_poll)
            .finish_non_exhaustive()
    }
}

impl Builder {
    /// Has the runtime record what it does, for [`Runtime::trace`](crate::Runtime::trace) and
    /// [`Runtime::dump`](crate::Runtime::dump), and warn of lost wakers and long polls.
    ///
    /// ```
    /// use unpolled::{Runtime, trace};
    ///
    /// let runtime = Runtime::builder().workers(2).trace(trace::Options::new()).build()?;
    /// runtime.block_on(runtime.spawn(unpolled::yield_now()))?;
    /// let story = runtime.trace().expect("it records").to_string();
    /// assert!(story.contains("woken by yield_now"));
    /// # std::io::Result::Ok(())
    /// ```
    pub fn trace(mut self, options: Options) -> Self {
        self.tracer = Tracer::recording(options);
        self
    }
}
