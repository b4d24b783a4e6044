//! The task of `spawn_local`, whose future and output need not be `Send`.
//!
//! Its wakers still go anywhere, so this file owes `cell.rs` the proof that neither leaves its
//! thread. The future is touched only where [`Affinity::admit`] allows. The output goes to a
//! `JoinHandle`, which is `Send` only if the output is, or is dropped as the task completes. And
//! the last reference, wherever it is dropped, finds the stage empty: an executor runs or cancels
//! every task to its end, as no user's code can unwind through it.

use std::cell::OnceCell;
use std::sync::Arc;

use super::cell::{Affinity, Task};
use super::error::Site;
use super::join::JoinHandle;
use super::scheduler::Scheduler;
use super::state::Action;
use crate::util::sync::thread::{self, ThreadId};
use crate::util::sync::thread_local;

/// Makes a task that stays on this thread, and queues it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn spawn<F>(future: F, scheduler: Arc<Scheduler>, site: Site) -> JoinHandle<F::Output>
where
    F: Future + 'static,
{
    Task::spawn(future, scheduler, this_thread(), site)
}

impl Affinity for ThreadId {
    fn admit<F: Future>(task: Arc<Task<F, Self>>, action: Action) -> Option<Arc<Task<F, Self>>> {
        if task.affinity == this_thread() {
            return Some(task);
        }
        // The runtime has moved to another thread. The future may not be dropped here, nor may
        // pinned memory be freed without that, so it is leaked.
        let task = std::mem::ManuallyDrop::new(task);
        task.complete();
        assert!(
            action == Action::Cancel,
            "the task from `spawn_local` at {} cannot run: its runtime is on another thread now",
            task.site
        );
        None
    }
}

fn this_thread() -> ThreadId {
    thread_local! {
        /// Asking `thread::current` costs more than a poll.
        static ID: OnceCell<ThreadId> = const { OnceCell::new() };
    }
    ID.with(|id| *id.get_or_init(|| thread::current().id()))
}
