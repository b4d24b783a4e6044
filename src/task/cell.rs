//! The task's one allocation: how it is spawned, polled, woken and joined.
//!
//! Its two cells have no lock. The state word says who may touch each, and that is the whole
//! safety argument of this file.

#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context, Poll, Waker};
use std::{mem, pin::Pin, sync::Arc, sync::Mutex};

use futures_task::{ArcWake, waker_ref};

use super::error::{Cause, JoinError, Site};
use super::join::{Join, JoinHandle};
use super::scheduler::{Run, Runnable, Scheduler};
use super::state::{Action, JoinInterest, State};
use crate::util::contain_panic;
use crate::util::sync::UnsafeCell;
use crate::util::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub(super) struct Task<F: Future, A> {
    state: State,
    /// The task's key among its scheduler's owned tasks, or `UNOWNED`. Used only while `RUNNING`.
    key: AtomicU32,
    scheduler: Arc<Scheduler>,
    pub(super) affinity: A,
    pub(super) site: Site,
    /// The waker of whoever awaits the `JoinHandle`.
    joiner: UnsafeCell<Option<Waker>>,
    stage: UnsafeCell<Stage<F>>,
}

const UNOWNED: u32 = u32::MAX;

enum Stage<F: Future> {
    Future(F),
    Output(F::Output),
    Failed(JoinError),
    /// Cancelled, or the output has been taken.
    Empty,
}

/// Which threads may poll and drop a task's future. For `()`, any may.
pub(super) trait Affinity: Send + Sync + Sized + 'static {
    /// Gives the task back if this thread may. Otherwise it has completed the task.
    fn admit<F: Future>(task: Arc<Task<F, Self>>, _: Action) -> Option<Arc<Task<F, Self>>> {
        Some(task)
    }
}

impl Affinity for () {}

// SAFETY: `spawn` takes only a future and an output that are `Send`. The other way to make a task,
// in `local.rs`, keeps both on their thread.
unsafe impl<F: Future, A: Affinity> Send for Task<F, A> {}
// SAFETY: as above, and the state word gives each cell to one thread at a time.
unsafe impl<F: Future, A: Affinity> Sync for Task<F, A> {}

/// Makes a task and queues it.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn spawn<F>(future: F, scheduler: Arc<Scheduler>, site: Site) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    Task::spawn(future, scheduler, (), site)
}

impl<F: Future + 'static, A: Affinity> Run for Task<F, A> {
    fn run(self: Arc<Self>) -> Option<Runnable> {
        let action = self.state.start_poll()?;
        let task = A::admit(self, action)?;
        if action == Action::Cancel {
            task.catch_panic(|stage| *stage = Stage::Empty);
        } else if task.catch_panic(|stage| task.poll(stage)) == Some(Poll::Pending) {
            return task.suspend();
        }
        task.complete();
        None
    }

    fn cancel(self: Arc<Self>, cause: Cause) {
        // If the task is queued as well, the executor will find it done, and skip it.
        let _ = self.state.wake(Action::Cancel);
        let claimed = self.state.start_poll();
        if let Some(task) = claimed.and_then(|action| A::admit(self, action)) {
            task.catch_panic(|stage| match cause {
                Cause::Cancelled => *stage = Stage::Empty,
                _ => *stage = Stage::Failed(task.error(cause)),
            });
            task.complete();
        }
    }

    fn site(&self) -> Site {
        self.site
    }
}

/// This is the task's `Waker`: `futures-task` builds the vtable from it.
impl<F: Future + 'static, A: Affinity> ArcWake for Task<F, A> {
    fn wake_by_ref(task: &Arc<Self>) {
        task.wake_to(Action::Poll);
    }

    /// On the executor's own thread the waker itself goes in the queue, which saves a clone.
    fn wake(self: Arc<Self>) {
        match self.scheduler.queue.local() {
            Some(push) => _ = self.state.wake(Action::Poll).then(|| push(self)),
            None => self.wake_to(Action::Poll),
        }
    }
}

impl<F: Future + 'static, A: Affinity> Task<F, A> {
    /// Inlined all the way from `spawn`, or the future is copied at every call on its way here.
    /// Not in a debug build, where those copies would all take room in the caller's frame.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn spawn(
        future: F,
        scheduler: Arc<Scheduler>,
        affinity: A,
        site: Site,
    ) -> JoinHandle<F::Output> {
        let task = Arc::new(Self {
            state: State::new(),
            key: AtomicU32::new(UNOWNED),
            scheduler,
            affinity,
            site,
            joiner: UnsafeCell::new(None),
            stage: UnsafeCell::new(Stage::Future(future)),
        });
        if let Err(refused) = task.scheduler.queue.schedule(task.clone()) {
            refused.cancel(Cause::Cancelled);
        }
        JoinHandle::new(task)
    }

    fn poll(self: &Arc<Self>, stage: &mut Stage<F>) -> Poll<()> {
        let Stage::Future(future) = stage else {
            unreachable!("a task that is not done has its future");
        };
        // SAFETY: the future lives in the `Arc` and is never moved out of it. It is dropped in
        // place, by assigning to the stage.
        let future = unsafe { Pin::new_unchecked(future) };
        // The waker is this same `Arc`, borrowed: only a future that keeps it pays for a clone.
        let polled = future.poll(&mut Context::from_waker(&waker_ref(self)));
        polled.map(|output| *stage = Stage::Output(output))
    }

    /// Ends a poll that gave `Pending`.
    fn suspend(self: Arc<Self>) -> Option<Runnable> {
        // Shutdown finds a queued task in its queue. Only one that goes idle needs an owner, which
        // spares short tasks the cost of having one.
        if self.key.load(Relaxed) == UNOWNED && !self.state.is_notified() {
            match self.scheduler.owned.lock().as_mut() {
                Some(owned) => self.key.store(owned.insert(self.clone()) as u32, Relaxed),
                // Shutdown has been here already. Abort, so that the caller gets the task back.
                None => _ = self.state.wake(Action::Cancel),
            }
        }
        self.state.end_poll().then_some(self)
    }

    fn wake_to(self: &Arc<Self>, action: Action) {
        if self.state.wake(action) {
            // A task that was idle is owned, so if the queue refuses it, shutdown will cancel it.
            let _ = self.scheduler.queue.schedule(self.clone());
        }
    }
}

impl<F: Future, A> Task<F, A> {
    /// Runs the user's code on the stage. A panic there becomes the task's result, and `None`.
    #[inline(always)]
    fn catch_panic<R>(&self, user_code: impl FnOnce(&mut Stage<F>) -> R) -> Option<R> {
        /// Drops the future during the unwinding, so that a lock which it holds is poisoned.
        struct Unwinding<'a, F: Future>(&'a mut Stage<F>);
        impl<F: Future> Drop for Unwinding<'_, F> {
            fn drop(&mut self) {
                contain_panic(|| *self.0 = Stage::Empty);
            }
        }
        let caught = catch_unwind(AssertUnwindSafe(|| {
            self.with_stage(|stage| {
                let guard = Unwinding(stage);
                (user_code(guard.0), mem::forget(guard)).0
            })
        }));
        let failure = |payload| Stage::Failed(self.error(Cause::Panic(Mutex::new(payload))));
        let store = |payload| self.with_stage(|stage| *stage = failure(payload));
        caught.map_err(store).ok()
    }

    pub(super) fn complete(&self) {
        let key = self.key.load(Relaxed);
        if key != UNOWNED {
            // The caller holds the task too, so no destructor runs under the lock.
            let mut owned = self.scheduler.owned.lock();
            owned.as_mut().map(|owned| owned.remove(key as usize));
        }
        match self.state.complete() {
            JoinInterest::Nobody => self.discard_output(),
            JoinInterest::Handle => {}
            JoinInterest::WaitingHandle => {
                contain_panic(|| self.replace_joiner(None).into_iter().for_each(Waker::wake));
            }
        }
    }

    fn take_output(&self) -> Option<Result<F::Output, JoinError>> {
        let taken = self.with_stage(|stage| match stage {
            Stage::Future(_) => Stage::Empty, // not admitted, and must stay where it is
            _ => mem::replace(stage, Stage::Empty),
        });
        match taken {
            Stage::Output(output) => Some(Ok(output)),
            Stage::Failed(error) => Some(Err(error)),
            Stage::Future(_) | Stage::Empty => None,
        }
    }

    /// A race decides whether the handle or the executor does this, so neither sees a panic.
    fn discard_output(&self) {
        contain_panic(|| match (self.take_output(), &self.scheduler.on_failure) {
            (Some(Err(failure)), Some(hook)) => hook(failure),
            (unwanted, _) => drop(unwanted),
        });
    }

    fn error(&self, cause: Cause) -> JoinError {
        JoinError(Box::new((self.site, cause)))
    }

    /// For the thread that set `RUNNING` and, after `DONE`, for the output's owner.
    fn with_stage<R>(&self, access: impl FnOnce(&mut Stage<F>) -> R) -> R {
        // SAFETY: each caller is one of those two, and the state word admits one at a time.
        self.stage.with_mut(|stage| access(unsafe { &mut *stage }))
    }

    /// For the handle while `JOINER` is clear, and for whoever completes the task if it was set.
    fn replace_joiner(&self, waker: Option<Waker>) -> Option<Waker> {
        // SAFETY: each caller is one of those two, and `JOINER` cannot change after `DONE`.
        self.joiner.with_mut(|slot| unsafe { slot.replace(waker) })
    }
}

impl<F: Future + 'static, A: Affinity> Join<F::Output> for Task<F, A> {
    fn poll_join(&self, waker: &Waker) -> Poll<Result<F::Output, JoinError>> {
        if self.state.withdraw_joiner() {
            let _stale = self.replace_joiner(Some(waker.clone()));
            if self.state.publish_joiner() {
                return Poll::Pending;
            }
            // The task ended between the two steps. It saw no joiner, so nobody will wake us.
            self.replace_joiner(None);
        }
        let cancelled = || Err(self.error(Cause::Cancelled));
        Poll::Ready(self.take_output().unwrap_or_else(cancelled))
    }

    fn detach(&self) {
        match self.state.detach() {
            true => drop(self.replace_joiner(None)),
            false => self.discard_output(),
        }
    }

    /// The future is dropped by its executor, not here: this may be the wrong thread.
    fn abort(self: Arc<Self>) {
        self.wake_to(Action::Cancel);
    }

    fn is_done(&self) -> bool {
        self.state.is_done()
    }
}
