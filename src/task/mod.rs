//! A task is a future that an executor polls on its own, rather than from inside another future.
//!
//! It is one allocation, an `Arc<Task>`, seen through three kinds of reference:
//!
//! - a [`Runnable`], with which an executor polls it;
//! - a `Waker`, which puts a `Runnable` in a run queue;
//! - a [`JoinHandle`], which takes the output.

mod cell;
mod error;
mod join;
mod owned;
mod state;

use std::panic::Location;
use std::sync::Arc;

pub(crate) use cell::{for_job, spawn, spawn_local};
pub use error::JoinError;
pub use join::JoinHandle;
pub(crate) use owned::Owned;

use crate::trace::Tracer;

/// Where in the source a task was spawned.
pub(crate) type Site = &'static Location<'static>;

/// A task with the type of its future erased, as run queues hold it.
pub(crate) type Runnable = Arc<dyn Run>;

pub(crate) trait Run: Send + Sync {
    /// Polls the future once. Gives the task back if it was woken meanwhile, to be queued again.
    #[must_use]
    fn run(self: Arc<Self>) -> Option<Runnable>;

    /// Drops the future now or, if it is being polled, at its next turn.
    fn cancel(self: Arc<Self>);

    /// Ends a task that has never been queued, with this error for its handle.
    fn fail(&self, error: JoinError);

    fn site(&self) -> Site;
}

/// All that a task knows of its executor.
pub(crate) trait Schedule: Send + Sync + 'static {
    /// Queues a task, or gives it back if the executor has shut down.
    fn schedule(&self, task: Runnable) -> Result<(), Runnable>;

    fn owned(&self) -> &Owned;

    /// Reports a failure that no `JoinHandle` will.
    fn report(&self, failure: JoinError);

    fn tracer(&self) -> &Tracer;
}
