//! What a [`JoinHandle`] can do besides being awaited.

use std::{fmt, sync::Arc};

use super::join::JoinHandle;

impl<T> JoinHandle<T> {
    /// Has the executor drop the task's future instead of polling it again.
    ///
    /// A poll that is under way runs to its end, so the task may yet give its output. A blocking
    /// job can be aborted only before it starts.
    pub fn abort(&self) {
        if let Some(task) = &self.task {
            Arc::clone(task).abort();
        }
    }

    /// Whether the task has returned, panicked or been cancelled.
    pub fn is_finished(&self) -> bool {
        self.task.as_ref().is_none_or(|task| task.is_done())
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("is_finished", &self.is_finished())
            .finish()
    }
}
