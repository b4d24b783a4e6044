//! The waker of the future given to `block_on`. That future is no task: it lives on its caller's
//! stack, so it may borrow, and need not be `Send`.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_task::{ArcWake, waker_ref};

use super::Executor;
use crate::budget;
use crate::task::Site;
use crate::trace::{Inspect, Origin, Outcome, TaskKey};
use crate::util::Signal;
use crate::util::sync::atomic::AtomicBool;
use crate::util::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

pub(super) struct Root {
    woken: AtomicBool,
    /// Whether the thread runs the executor too, and so sleeps in the poller, not on `signal`.
    drives: AtomicBool,
    pub(super) signal: Signal,
    executor: Arc<Executor>,
}

impl Root {
    pub(super) fn new(executor: Arc<Executor>, site: Site) -> Arc<Self> {
        let root = Arc::new(Self {
            woken: AtomicBool::new(true),
            drives: AtomicBool::new(false),
            signal: Signal::default(),
            executor,
        });
        root.executor.tracer.spawned(&root, site, Origin::BlockOn);
        root
    }

    #[inline]
    pub(super) fn is_woken(&self) -> bool {
        self.woken.load(Acquire)
    }

    /// The swap orders this against every wake: an earlier one has left `woken` set, and a later
    /// one sees `drives`.
    pub(super) fn start_driving(&self) {
        self.drives.store(true, Relaxed);
        self.woken.fetch_or(false, AcqRel);
    }

    /// Polls the future if it has been woken.
    pub(super) fn poll(self: &Arc<Self>, future: Pin<&mut dyn Future<Output = ()>>) -> Poll<()> {
        if !self.woken.swap(false, AcqRel) {
            return Poll::Pending;
        }
        let waker = waker_ref(self);
        let poll = || budget::with_fresh(|| future.poll(&mut Context::from_waker(&waker)));
        let mut panic = None;
        let outcome = self.executor.tracer.poll(TaskKey::of(&**self), || {
            match catch_unwind(AssertUnwindSafe(poll)).map_err(|payload| panic = Some(payload)) {
                Ok(Poll::Pending) => Outcome::Pending,
                Ok(Poll::Ready(())) => Outcome::Ready,
                Err(()) => Outcome::Panicked,
            }
        });
        match panic {
            Some(payload) => resume_unwind(payload),
            None if outcome == Outcome::Pending => Poll::Pending,
            None => Poll::Ready(()),
        }
    }

    /// Sleeps until a wake, on a thread that does not run the executor.
    pub(super) fn wait(&self) {
        self.executor
            .tracer
            .park(false, || _ = self.signal.wait(None));
    }
}

impl ArcWake for Root {
    fn wake_by_ref(root: &Arc<Self>) {
        let tracer = &root.executor.tracer;
        if tracer.wake(TaskKey::of(&**root), || root.woken.swap(true, AcqRel)) {
            return;
        }
        if !root.drives.load(Relaxed) {
            root.signal.raise();
        } else if root.executor.seat().is_none() {
            root.executor.unpark();
        }
    }
}

impl Inspect for Root {
    fn runtime_references(&self) -> Option<usize> {
        (!self.is_woken()).then_some(1)
    }
}
