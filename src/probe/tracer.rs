//! A runtime's end of the recorder.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;

use super::recorder::Recorder;
use super::wrapper::Wrapped;
use super::{Origin, join};
use crate::task::{JoinHandle, Site};

thread_local! {
    /// If this thread is a worker: the address of its runtime's recorder, and its index.
    static WORKER: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// One runtime's recorder, if it has one.
#[derive(Clone, Default)]
pub(crate) struct Tracer(pub(crate) Option<Arc<Recorder>>);

impl Tracer {
    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn spawn<F: Future<Output: 'static>>(
        &self,
        future: Pin<Box<F>>,
        site: Site,
        origin: Origin,
        start: impl FnOnce(Wrapped<Pin<Box<F>>>) -> JoinHandle<F::Output>,
    ) -> JoinHandle<F::Output> {
        let task = self.0.as_ref().map(|on| on.spawned(site, origin));
        let mut handle = start(Wrapped::new(future, task.clone()));
        if let Some(task) = task {
            join::wrap(&mut handle, task);
        }
        handle
    }

    pub(crate) fn root<'a>(
        &self,
        future: Pin<&'a mut dyn Future<Output = ()>>,
        site: Site,
    ) -> impl Future<Output = ()> + use<'a> {
        let task = self.0.as_ref().map(|on| on.spawned(site, Origin::BlockOn));
        Wrapped::new(future, task)
    }

    #[inline(always)]
    pub(crate) fn park<R>(&self, in_poller: bool, sleep: impl FnOnce() -> R) -> R {
        let parked = self.0.as_ref().map(|on| (on, on.park(in_poller)));
        let result = sleep();
        if let Some((recorder, since)) = parked {
            recorder.unpark(in_poller, since);
        }
        result
    }

    pub(crate) fn worker_started(&self, index: usize) {
        if let Some(recorder) = &self.0 {
            WORKER.set(Some((Arc::as_ptr(recorder).addr(), index)));
            recorder.worker_started(index);
        }
    }

    pub(crate) fn shut_down(&self) {
        if let Some(recorder) = &self.0 {
            let stop = recorder.stop_watchdog.lock().take();
            stop.into_iter().for_each(|stop| stop());
        }
    }
}

/// This thread's index, if it is a worker of that recorder's runtime.
pub(super) fn worker_of(recorder: &Recorder) -> Option<usize> {
    let (owner, index) = WORKER.get()?;
    (owner == std::ptr::from_ref(recorder).addr()).then_some(index)
}
