//! The trace points that `off.rs` describes, with the feature `trace`. In a runtime that does not
//! record, each is a test of a pointer or a thread-local flag; the rest is out of line.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::recorder::Recorder;
use super::{Inspect, Options, Origin, Outcome, Reason, TaskKey};
use crate::task::Site;

thread_local! {
    /// Whether `POLLS` has an entry. With no destructor, this is the cheaper one to read.
    static IN_POLL: Cell<bool> = const { Cell::new(false) };
    /// The recorded polls under way on this thread. They nest if a task ticks another runtime.
    static POLLS: RefCell<Vec<(Arc<Recorder>, TaskKey)>> = const { RefCell::new(Vec::new()) };
    /// Why the waker that is now being called was called. A `Waker` has no way to carry that.
    static CAUSE: Cell<Option<Reason>> = const { Cell::new(None) };
}

/// One runtime's recorder, if it has one.
#[derive(Default)]
pub(crate) struct Tracer(Option<Arc<Recorder>>);

impl Tracer {
    pub(super) fn recording(options: Options) -> Self {
        Self(Some(Arc::new(Recorder::new(options))))
    }

    pub(super) fn recorder(&self) -> Option<&Recorder> {
        self.0.as_deref()
    }

    #[inline]
    pub(crate) fn spawned<T: Inspect + 'static>(&self, task: &Arc<T>, site: Site, origin: Origin) {
        if let Some(recorder) = &self.0 {
            let (key, weak) = (TaskKey::of(&**task), Arc::downgrade(task));
            recorder.spawned(key, weak, site, origin, polled_by(recorder));
        }
    }

    #[inline(always)]
    pub(crate) fn poll(&self, task: TaskKey, poll: impl FnOnce() -> Outcome) -> Outcome {
        // Two tests rather than two copies of `poll`, which would no longer be inlined.
        if let Some(recorder) = &self.0 {
            enter(recorder, task);
        }
        let outcome = poll();
        if let Some(recorder) = &self.0 {
            leave(recorder, task, outcome);
        }
        outcome
    }

    #[inline(always)]
    pub(crate) fn wake(&self, task: TaskKey, notify: impl FnOnce() -> bool) -> bool {
        #[cold]
        fn recorded(recorder: &Recorder, task: TaskKey, notify: impl FnOnce() -> bool) -> bool {
            recorder.wake(task, CAUSE.get(), polled_by(recorder), notify)
        }
        match &self.0 {
            None => notify(),
            Some(recorder) => recorded(recorder, task, notify),
        }
    }

    pub(crate) fn worker_started(&self, index: usize) {
        if let Some(recorder) = &self.0 {
            recorder.worker_started(index);
        }
    }

    #[inline]
    pub(crate) fn stole(&self, victim: usize, mut tasks: impl Iterator<Item = TaskKey>) {
        if let Some(recorder) = &self.0 {
            recorder.stole(victim, &mut tasks);
        }
    }

    #[inline(always)]
    pub(crate) fn park(&self, in_poller: bool, sleep: impl FnOnce()) {
        let parked = self.0.as_ref().map(|on| (on, on.park(in_poller)));
        sleep();
        if let Some((recorder, since)) = parked {
            recorder.unpark(in_poller, since);
        }
    }
}

#[cold]
fn enter(recorder: &Arc<Recorder>, task: TaskKey) {
    // A runtime kept in a thread-local may be dropped after `POLLS` has been.
    let pushed = POLLS.try_with(|polls| polls.borrow_mut().push((Arc::clone(recorder), task)));
    IN_POLL.set(pushed.is_ok());
    recorder.begin_poll(task);
}

#[cold]
fn leave(recorder: &Recorder, task: TaskKey, outcome: Outcome) {
    let nested = POLLS.try_with(|polls| {
        let mut polls = polls.borrow_mut();
        polls.pop();
        !polls.is_empty()
    });
    IN_POLL.set(nested.unwrap_or(false));
    recorder.end_poll(task, outcome);
}

/// The task that this thread is polling, if it is one of this recorder's.
#[cold]
fn polled_by(recorder: &Recorder) -> Option<TaskKey> {
    let found = POLLS.try_with(|polls| {
        let polls = polls.borrow();
        let (owner, task) = polls.last()?;
        std::ptr::eq(&**owner, recorder).then_some(*task)
    });
    found.ok().flatten()
}

/// Calls `report` if this thread is polling a task of a runtime that records.
#[inline(always)]
pub(super) fn in_task(report: impl FnOnce(&Recorder, TaskKey)) {
    #[cold]
    fn recorded(report: impl FnOnce(&Recorder, TaskKey)) {
        // A copy, as `report` may run a user's `Display`, which may do anything.
        if let Ok(Some((recorder, task))) = POLLS.try_with(|polls| polls.borrow().last().cloned()) {
            report(&recorder, task);
        }
    }
    if IN_POLL.get() {
        recorded(report);
    }
}

#[inline]
pub(crate) fn waits_for(reason: Reason) {
    in_task(move |recorder, task| recorder.waits_for(task, reason));
}

#[allow(dead_code)]
#[inline]
pub(crate) fn stops_waiting(reason: Reason) {
    in_task(move |recorder, task| recorder.stops_waiting(task, reason));
}

/// Whether the waker's runtime records is not known here, and two stores cost less than asking.
#[inline(always)]
pub(crate) fn because(reason: Reason, wake: impl FnOnce()) {
    struct Clear;
    impl Drop for Clear {
        #[inline]
        fn drop(&mut self) {
            CAUSE.set(None);
        }
    }
    CAUSE.set(Some(reason));
    let _clear = Clear;
    wake();
}

#[inline]
pub(crate) fn registered(descriptor: u64) {
    in_task(move |recorder, task| recorder.registered(task, descriptor));
}
