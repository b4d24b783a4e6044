//! What wraps a recorded task's `JoinHandle`, and reports joins and aborts.

use std::cell::RefCell;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker};

use super::current::in_task;
use super::keep;
use super::recorder::Tracked;
use crate::task::{Join, JoinError, JoinHandle};

thread_local! {
    /// The task whose end is the reason for the wake that this thread is making.
    static ENDED: RefCell<Option<Tracked>> = const { RefCell::new(None) };
}

struct Wrapped<T> {
    inner: Arc<dyn Join<T>>,
    task: Tracked,
}

/// Stands in for the waker of whoever awaits the handle, to say why that is called.
struct Joiner {
    waker: Waker,
    awaited: Tracked,
}

pub(super) fn wrap<T: 'static>(handle: &mut JoinHandle<T>, task: Tracked) {
    if let Some(inner) = handle.task.take() {
        handle.task = Some(Arc::new(Wrapped { inner, task }));
    }
}

pub(super) fn ended() -> Option<Tracked> {
    ENDED.try_with(|ended| ended.borrow().clone()).ok()?
}

impl<T> Join<T> for Wrapped<T> {
    fn poll_join(&self, waker: &Waker) -> Poll<Result<T, JoinError>> {
        let (waker, awaited) = (keep(waker), self.task.clone());
        let joiner = Waker::from(Arc::new(Joiner { waker, awaited }));
        let polled = self.inner.poll_join(&joiner);
        if polled.is_pending() {
            in_task(|task| task.waits_for_end_of(&self.task));
        }
        polled
    }

    fn detach(&self) {
        in_task(|task| task.stops_waiting_for_end_of(&self.task));
        self.inner.detach();
    }

    fn abort(self: Arc<Self>) {
        self.task.aborted();
        Arc::clone(&self.inner).abort();
    }

    fn is_done(&self) -> bool {
        self.inner.is_done()
    }
}

impl Wake for Joiner {
    fn wake(self: Arc<Self>) {
        struct Clear;
        impl Drop for Clear {
            fn drop(&mut self) {
                _ = ENDED.try_with(RefCell::take);
            }
        }
        _ = ENDED.try_with(|ended| ended.replace(Some(self.awaited.clone())));
        let _clear = Clear;
        // By value if possible: a waker that outlived its wake would hide a lost one.
        match Arc::try_unwrap(self) {
            Ok(joiner) => joiner.waker.wake(),
            Err(joiner) => joiner.waker.wake_by_ref(),
        }
    }
}
