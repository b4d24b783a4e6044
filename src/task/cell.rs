//! The task's one allocation: how it is polled, woken and joined.
//!
//! Its two cells have no lock. The state word says who may touch each, and that is the whole
//! safety argument of this file.

#![allow(unsafe_code)]

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_task::{ArcWake, waker_ref};

use super::join::Join;
use super::state::{Audience, Claim, State};
use super::{JoinError, JoinHandle, Run, Runnable, Schedule, Site};
use crate::budget;
use crate::trace::{self, Inspect, Origin, Outcome, Reason, TaskKey};
use crate::util::contain_panic;
use crate::util::sync::atomic::AtomicU32;
use crate::util::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::util::sync::{UnsafeCell, per_thread, thread};

struct Task<F: Future, S, H> {
    state: State,
    /// The task's key in [`Owned`](super::Owned), or `UNOWNED`. Written only while `RUNNING`.
    key: AtomicU32,
    scheduler: Arc<S>,
    home: H,
    site: Site,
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

// SAFETY: `spawn` and `for_job` take only what is `Send`. The future and output of `spawn_local` never
// leave their thread: `run` touches the future only at home; the output goes to a `JoinHandle`,
// which is `Send` only if the output is, or is dropped by `run`; and the last reference, wherever
// it is dropped, finds the stage empty, as an executor runs or cancels every task to its end.
unsafe impl<F: Future, S: Schedule, H: Home> Send for Task<F, S, H> {}
// SAFETY: as above, and the state word gives each cell to one thread at a time.
unsafe impl<F: Future, S: Schedule, H: Home> Sync for Task<F, S, H> {}

/// The threads on which a future may be polled and dropped.
trait Home: Send + Sync + 'static {
    fn is_here(&self) -> bool;
}

struct Anywhere;

impl Home for Anywhere {
    #[inline]
    fn is_here(&self) -> bool {
        true
    }
}

impl Home for thread::ThreadId {
    fn is_here(&self) -> bool {
        *self == this_thread()
    }
}

fn this_thread() -> thread::ThreadId {
    per_thread! {
        /// Asking `thread::current` costs more than a poll.
        static ID: std::cell::OnceCell<thread::ThreadId> = std::cell::OnceCell::new();
    }
    ID.with(|id| *id.get_or_init(|| thread::current().id()))
}

/// Makes a task and queues it.
#[inline(always)]
pub(crate) fn spawn<F, S>(future: F, scheduler: Arc<S>, site: Site) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
    S: Schedule,
{
    Task::new(future, scheduler, Anywhere, site, Origin::Spawn).start()
}

/// Makes a task that stays on this thread, and queues it.
#[inline(always)]
pub(crate) fn spawn_local<F, S>(future: F, scheduler: Arc<S>, site: Site) -> JoinHandle<F::Output>
where
    F: Future + 'static,
    S: Schedule,
{
    Task::new(future, scheduler, this_thread(), site, Origin::SpawnLocal).start()
}

/// Makes a task of a blocking job, for the caller to run.
pub(crate) fn for_job<T: Send + 'static, S: Schedule>(
    job: impl FnOnce() -> T + Send + 'static,
    scheduler: Arc<S>,
    site: Site,
) -> (Runnable, JoinHandle<T>) {
    let task = Task::new(
        async { job() },
        scheduler,
        Anywhere,
        site,
        Origin::SpawnBlocking,
    );
    (task.clone(), JoinHandle::new(task))
}

impl<F: Future + 'static, S: Schedule, H: Home> Task<F, S, H> {
    /// Inlined all the way from `spawn`, or the future is copied at every call on its way here.
    #[inline(always)]
    fn new(future: F, scheduler: Arc<S>, home: H, site: Site, origin: Origin) -> Arc<Self> {
        let task = Arc::new(Self {
            state: State::new(),
            key: AtomicU32::new(UNOWNED),
            scheduler,
            home,
            site,
            joiner: UnsafeCell::new(None),
            stage: UnsafeCell::new(Stage::Future(future)),
        });
        task.scheduler.tracer().spawned(&task, site, origin);
        task
    }

    #[inline]
    fn start(self: Arc<Self>) -> JoinHandle<F::Output> {
        if let Err(refused) = self.scheduler.schedule(Arc::<Self>::clone(&self)) {
            refused.cancel();
        }
        JoinHandle::new(self)
    }

    /// Queues a task that was idle. That one is owned: if it is refused, shutdown will cancel it.
    fn resume(self: &Arc<Self>) {
        let _ = self.scheduler.schedule(Arc::<Self>::clone(self));
    }

    /// For the thread that set `RUNNING` and, after `DONE`, for the output's owner.
    fn with_stage<R>(&self, access: impl FnOnce(&mut Stage<F>) -> R) -> R {
        // SAFETY: each caller is one of those two, and the state word admits one at a time.
        self.stage.with_mut(|stage| access(unsafe { &mut *stage }))
    }

    /// For the handle while `JOINER` is clear, and for the finisher if it was set.
    fn replace_joiner(&self, waker: Option<Waker>) -> Option<Waker> {
        // SAFETY: each caller is one of those two, and `JOINER` cannot change after `DONE`.
        self.joiner
            .with_mut(|joiner| unsafe { joiner.replace(waker) })
    }

    /// Polls the future or, if told to cancel, only drops it.
    fn take_turn(self: &Arc<Self>, claim: Claim) -> Outcome {
        // The waker is this same `Arc`, borrowed: only a future that keeps it pays for a clone.
        let waker = waker_ref(self);
        let cx = &mut Context::from_waker(&waker);
        self.with_stage(|stage| {
            let turn = catch_unwind(AssertUnwindSafe(|| match stage {
                Stage::Future(future) if claim == Claim::Poll => {
                    // SAFETY: the future lives in the `Arc` and is never moved out of it. It is
                    // dropped in place, by assigning to the stage.
                    let future = unsafe { Pin::new_unchecked(future) };
                    let Poll::Ready(output) = budget::with_fresh(|| future.poll(cx)) else {
                        return Outcome::Pending;
                    };
                    *stage = Stage::Output(output);
                    Outcome::Ready
                }
                _ => {
                    *stage = Stage::Empty;
                    Outcome::Cancelled
                }
            }));
            turn.unwrap_or_else(|payload| {
                // The assignment happens even if the old value's destructor panics too.
                contain_panic(|| *stage = Stage::Failed(JoinError::panic(self.site, payload)));
                Outcome::Panicked
            })
        })
    }

    /// Ends a turn that gave `Pending`.
    fn suspend(self: Arc<Self>) -> Option<Runnable> {
        // Shutdown finds a queued task in its queue. Only one that goes idle needs an owner, which
        // spares short tasks the cost of having one.
        if self.key.load(Relaxed) == UNOWNED && !self.state.is_notified() {
            match self.scheduler.owned().insert(Arc::<Self>::clone(&self)) {
                Some(key) => self.key.store(key, Release),
                // Shutdown has been here already. Abort, so that the caller gets the task back.
                None => _ = self.state.abort(),
            }
        }
        if self.state.release() {
            Some(self)
        } else {
            None
        }
    }

    fn finish(&self) {
        let key = self.key.load(Relaxed);
        if key != UNOWNED {
            self.scheduler.owned().remove(key);
        }
        match self.state.finish() {
            Audience::Nobody => contain_panic(|| self.discard_output()),
            Audience::Handle => {}
            Audience::WaitingHandle => {
                if let Some(joiner) = self.replace_joiner(None) {
                    let reason = Reason::Join(TaskKey::of(self));
                    contain_panic(|| trace::because(reason, || joiner.wake()));
                }
            }
        }
    }

    /// Ends a local task whose runtime has moved to another thread. Its future may not be dropped
    /// here, nor may pinned memory be freed without that, so it is leaked.
    #[cold]
    fn abandon(self: Arc<Self>, claim: Claim) {
        self.scheduler
            .tracer()
            .poll(TaskKey::of(&*self), || Outcome::Cancelled);
        self.finish();
        let site = self.site;
        mem::forget(self);
        assert!(
            claim == Claim::Cancel,
            "the task from `spawn_local` at {site} cannot run: its runtime is on another thread now"
        );
    }

    fn take_output(&self) -> Option<Result<F::Output, JoinError>> {
        let taken = self.with_stage(|stage| match stage {
            Stage::Future(_) => Stage::Empty, // abandoned, and must stay where it is
            _ => mem::replace(stage, Stage::Empty),
        });
        match taken {
            Stage::Output(output) => Some(Ok(output)),
            Stage::Failed(error) => Some(Err(error)),
            Stage::Future(_) | Stage::Empty => None,
        }
    }

    fn discard_output(&self) {
        if let Some(Err(failure)) = self.take_output() {
            self.scheduler.report(failure);
        }
    }
}

impl<F: Future + 'static, S: Schedule, H: Home> Run for Task<F, S, H> {
    fn run(self: Arc<Self>) -> Option<Runnable> {
        let claim = self.state.claim();
        if claim == Claim::Skip {
            return None;
        }
        if !self.home.is_here() {
            self.abandon(claim);
            return None;
        }
        let tracer = self.scheduler.tracer();
        if tracer.poll(TaskKey::of(&*self), || self.take_turn(claim)) == Outcome::Pending {
            return self.suspend();
        }
        self.finish();
        None
    }

    fn cancel(self: Arc<Self>) {
        // Queued or not, the turn is taken here. A stale entry in a queue will be skipped.
        let _ = self.state.abort();
        let _ = self.run();
    }

    fn fail(&self, error: JoinError) {
        if self.home.is_here() && self.state.claim() != Claim::Skip {
            self.scheduler.tracer().poll(TaskKey::of(self), || {
                contain_panic(|| self.with_stage(|stage| *stage = Stage::Failed(error)));
                Outcome::Cancelled
            });
            self.finish();
        }
    }

    fn site(&self) -> Site {
        self.site
    }
}

impl<F: Future + 'static, S: Schedule, H: Home> ArcWake for Task<F, S, H> {
    fn wake_by_ref(task: &Arc<Self>) {
        let tracer = task.scheduler.tracer();
        if tracer.wake(TaskKey::of(&**task), || task.state.wake()) {
            task.resume();
        }
    }
}

impl<F: Future + 'static, S: Schedule, H: Home> Join<F::Output> for Task<F, S, H> {
    fn poll_join(&self, waker: &Waker) -> Poll<Result<F::Output, JoinError>> {
        if self.state.withdraw_joiner().is_ok() {
            let _stale = self.replace_joiner(Some(waker.clone()));
            if self.state.publish_joiner().is_ok() {
                trace::waits_for(Reason::Join(TaskKey::of(self)));
                return Poll::Pending;
            }
            // The task ended between the two steps. It saw no joiner, so nobody will wake us.
            self.replace_joiner(None);
        }
        Poll::Ready(
            self.take_output()
                .unwrap_or_else(|| Err(JoinError::cancelled(self.site))),
        )
    }

    fn detach(&self) {
        match self.state.detach() {
            Ok(()) => {
                if self.replace_joiner(None).is_some() {
                    trace::stops_waiting(Reason::Join(TaskKey::of(self)));
                }
            }
            Err(_) => self.discard_output(),
        }
    }

    fn abort(self: Arc<Self>) {
        let (tracer, mut was_idle) = (self.scheduler.tracer(), false);
        trace::because(Reason::Abort, || {
            was_idle = tracer.wake(TaskKey::of(&*self), || self.state.abort())
        });
        // The future is dropped by its executor, not here: this may be the wrong thread.
        if was_idle {
            self.resume();
        }
    }

    fn is_done(&self) -> bool {
        self.state.is_done()
    }
}

impl<F: Future + 'static, S: Schedule, H: Home> Inspect for Task<F, S, H> {
    fn runtime_references(&self) -> Option<usize> {
        Some(self.state.references()? + usize::from(self.key.load(Acquire) != UNOWNED))
    }
}
