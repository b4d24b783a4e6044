//! An executor polls the tasks that have been woken, and sleeps when there are none.
//!
//! There are two. [`single`] has one queue, run by whichever thread calls `block_on` or `tick`.
//! [`worker`] has a thread and a queue per worker, and they steal from each other. In both, a wake
//! on the executor's own thread goes straight to that thread's queue, and a wake from anywhere else
//! goes through the [`injector`].

mod idle;
mod injector;
mod pace;
mod queue;
mod root;
mod single;
mod worker;

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

pub use single::Tick;

use self::injector::Injector;
use self::root::Root;
use self::single::Single;
use self::worker::Workers;
use crate::reactor::Reactor;
use crate::task::{JoinError, Owned, Runnable, Schedule, Site};
use crate::trace::Tracer;
use crate::util::contain_panic;
use crate::util::sync::per_thread;

/// Hears of the failures that nobody awaits.
pub(crate) type PanicHook = Box<dyn Fn(JoinError) + Send + Sync>;

pub(crate) struct Executor {
    kind: Kind,
    injector: Injector,
    owned: Owned,
    pub(crate) reactor: Arc<Reactor>,
    on_panic: Option<PanicHook>,
    tracer: Tracer,
}

enum Kind {
    Single(Single),
    Workers(Workers),
}

/// Which executor a thread is running, by address, and as which of its workers.
type Seat = (*const Executor, usize);

per_thread! {
    static SEAT: Cell<Seat> = Cell::new((std::ptr::null(), 0));
}

impl Executor {
    /// With no number of workers, the executor is the single-threaded one.
    pub(crate) fn new(
        workers: Option<usize>,
        reactor: Reactor,
        on_panic: Option<PanicHook>,
        tracer: Tracer,
    ) -> Self {
        Self {
            kind: match workers {
                None => Kind::Single(Single::new()),
                Some(count) => Kind::Workers(Workers::new(count)),
            },
            injector: Injector::new(),
            owned: Owned::new(),
            reactor: Arc::new(reactor),
            on_panic,
            tracer,
        }
    }

    pub(crate) fn is_single_threaded(&self) -> bool {
        matches!(self.kind, Kind::Single(_))
    }

    /// This thread's index among the executor's threads, if it is one of them.
    #[inline]
    pub(crate) fn seat(&self) -> Option<usize> {
        let (executor, index) = SEAT.with(Cell::get);
        std::ptr::eq(executor, self).then_some(index)
    }

    /// Sees that some thread notices the work that has just come from outside.
    fn unpark(&self) {
        match &self.kind {
            Kind::Single(single) => single.unpark(&self.reactor),
            Kind::Workers(workers) => workers.unpark(&self.reactor),
        }
    }

    /// Polls `future` on this thread until it resolves.
    pub(crate) fn block_on(
        self: &Arc<Self>,
        mut future: Pin<&mut dyn Future<Output = ()>>,
        site: Site,
    ) {
        let root = Root::new(Arc::clone(self), site);
        match &self.kind {
            Kind::Single(single) => single.block_on(self, &root, future),
            Kind::Workers(_) => {
                while root.poll(future.as_mut()).is_pending() {
                    root.wait();
                }
            }
        }
    }

    /// `None` if the executor is not one that a host can step.
    pub(crate) fn tick(&self, budget: Duration) -> Option<Tick> {
        match &self.kind {
            Kind::Single(single) => Some(single.tick(self, budget)),
            Kind::Workers(_) => None,
        }
    }

    /// The life of the worker thread with this index.
    pub(crate) fn work(&self, index: usize) {
        if let Kind::Workers(workers) = &self.kind {
            workers.work(self, index);
        }
    }

    /// Refuses tasks from outside, and tells the workers to stop after their current poll.
    pub(crate) fn close(&self) {
        self.injector.close();
        if let Kind::Workers(workers) = &self.kind {
            workers.close(&self.reactor);
        }
    }

    /// Drops every future that is not being polled, and gives the sites of those that are.
    pub(crate) fn cancel_all(&self) -> Vec<Site> {
        let (queued, stuck) = match &self.kind {
            Kind::Single(single) => (single.drain(), Vec::new()),
            Kind::Workers(workers) => workers.drain(self.seat()),
        };
        let injected = std::iter::from_fn(|| self.injector.pop());
        for task in queued.into_iter().chain(injected).chain(self.owned.close()) {
            task.cancel();
        }
        stuck
    }
}

impl Schedule for Executor {
    #[inline]
    fn schedule(&self, task: Runnable) -> Result<(), Runnable> {
        match (&self.kind, self.seat()) {
            (Kind::Single(_), Some(_)) => single::push(task),
            (Kind::Workers(workers), Some(index)) => workers.push(index, task, &self.reactor),
            (_, None) => {
                self.injector.push(task)?;
                self.unpark();
            }
        }
        Ok(())
    }

    #[inline]
    fn owned(&self) -> &Owned {
        &self.owned
    }

    fn report(&self, failure: JoinError) {
        if let Some(on_panic) = &self.on_panic {
            contain_panic(|| on_panic(failure));
        }
    }

    #[inline]
    fn tracer(&self) -> &Tracer {
        &self.tracer
    }
}
