//! What a task and its executor know of each other.

use std::sync::Arc;

use super::error::{Cause, JoinError, Site};
use crate::util::{slab::Slab, sync::Mutex};

/// A task with the type of its future erased, as run queues hold it.
pub(crate) type Runnable = Arc<dyn Run>;

/// A task, as its executor sees it.
pub(crate) trait Run: Send + Sync {
    /// Polls the future once. Gives the task back if it was woken meanwhile, to be queued again.
    #[must_use]
    fn run(self: Arc<Self>) -> Option<Runnable>;

    /// Drops the future now or, if it is being polled, at the executor's next `run`.
    fn cancel(self: Arc<Self>, cause: Cause);

    fn site(&self) -> Site;
}

/// A run queue, as a task sees it.
pub(crate) trait Schedule: Send + Sync {
    /// Queues a task, or gives it back if the executor has shut down.
    fn schedule(&self, task: Runnable) -> Result<(), Runnable>;

    /// On the executor's own thread, a way to queue a task that needs no borrow of the queue.
    fn local(&self) -> Option<fn(Runnable)> {
        None
    }
}

/// Hears of the failures that no `JoinHandle` will report.
pub(crate) type FailureHook = Arc<dyn Fn(JoinError) + Send + Sync>;

/// What the tasks that were spawned on one thread share.
#[repr(align(64))] // away from its reference count, which every spawn writes
pub(crate) struct Scheduler {
    pub(crate) queue: Arc<dyn Schedule>,
    /// The tasks that have waited for something. They may be in no queue, so this is where
    /// shutdown finds them. It leaves `None` behind.
    pub(crate) owned: Mutex<Option<Slab<Runnable>>>,
    pub(crate) on_failure: Option<FailureHook>,
}
