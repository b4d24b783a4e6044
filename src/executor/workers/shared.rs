//! What the workers share, and how a task gets into one of their queues.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

use super::{idle::Idle, queue::Queue};
use crate::executor::injector::Injector;
use crate::reactor::Timers;
use crate::task::{Runnable, Schedule, Site};
use crate::util::sync::atomic::Ordering::{Release, SeqCst};
use crate::util::sync::atomic::{AtomicBool, fence};
use crate::util::sync::thread_local;

pub(crate) struct Workers {
    /// These two are by worker.
    pub(super) queues: Vec<Queue>,
    pub(super) timers: Vec<Arc<Timers>>,
    pub(super) injector: Injector,
    pub(super) idle: Idle,
    pub(super) closed: AtomicBool,
}

thread_local! {
    /// Whose worker this thread is, and which.
    pub(super) static WORKER: Cell<(*const Workers, usize)> = const { Cell::new((ptr::null(), 0)) };
}

impl Schedule for Workers {
    fn schedule(&self, task: Runnable) -> Result<(), Runnable> {
        if let Some(index) = self.this_worker() {
            // A lone task is next in line here, with a warm cache. If this poll drags on, the
            // monitor takes it. No fence is needed, as a worker that parks takes this queue's lock.
            if self.queues[index].push(task) > 1 {
                self.idle.notify();
            }
        } else {
            self.injector.push(task)?;
            fence(SeqCst); // pairs with the one in `has_spare_work`
            self.idle.notify();
        }
        Ok(())
    }
}

impl Workers {
    /// Makes one worker for each of the timers.
    pub(crate) fn new(timers: Vec<Arc<Timers>>) -> Arc<Self> {
        Arc::new(Self {
            queues: timers.iter().map(|_| Queue::default()).collect(),
            injector: Injector::new(),
            idle: Idle::new(timers.len(), Arc::clone(&timers[0].reactor)),
            closed: AtomicBool::new(false),
            timers,
        })
    }

    fn this_worker(&self) -> Option<usize> {
        let (workers, index) = WORKER.with(Cell::get);
        ptr::eq(workers, self).then_some(index)
    }

    /// Whether there is work that no running worker is about to take.
    pub(super) fn has_spare_work(&self) -> bool {
        fence(SeqCst);
        !self.injector.is_empty() || self.queues.iter().any(|queue| queue.len() > 1)
    }

    /// Refuses tasks from outside, and tells the workers to stop after their current poll.
    pub(crate) fn close(&self) {
        self.injector.close();
        self.closed.store(true, Release);
        self.idle.close();
    }

    /// Takes every queued task, and names those being polled by workers other than the caller.
    pub(crate) fn drain(&self) -> (Vec<Runnable>, Vec<Site>) {
        let others = (0..self.queues.len()).filter(|&index| Some(index) != self.this_worker());
        let stuck = others.filter_map(|i| self.queues[i].running()).collect();
        let queued = self.queues.iter().flat_map(Queue::drain);
        (queued.chain(self.injector.share(1)).collect(), stuck)
    }
}
