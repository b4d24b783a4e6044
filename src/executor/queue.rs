//! The single-threaded executor's run queue.
//!
//! While the executor runs, the queue is in a thread-local, so a wake on that thread needs no
//! lock. A wake on any other thread goes through the injector, and unparks the executor.

use std::{cell::Cell, cell::RefCell, collections::VecDeque, mem::ManuallyDrop, ptr, sync::Arc};

use super::injector::Injector;
use crate::task::{Runnable, Schedule};
use crate::util::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst, fence};
use crate::{reactor::Reactor, util::slab::KEPT_CAPACITY, util::sync::thread_local};

/// The part of the queue that every thread can reach.
pub(crate) struct Shared {
    pub(super) injector: Injector,
    /// The executor is asleep, or about to be, or is not running.
    pub(super) parked: AtomicBool,
    pub(super) reactor: Arc<Reactor>,
}

thread_local! {
    /// Whose queue `TASKS` is. Both are set for as long as an executor runs on this thread.
    pub(super) static OWNER: Cell<*const Shared> = const { Cell::new(ptr::null()) };
    /// Empty unless an executor runs, so it needs no destructor, nor each access a test for one.
    pub(super) static TASKS: ManuallyDrop<RefCell<VecDeque<Runnable>>> =
        const { ManuallyDrop::new(RefCell::new(VecDeque::new())) };
}

impl Schedule for Shared {
    fn local(&self) -> Option<fn(Runnable)> {
        self.is_running_here().then_some(push)
    }

    fn schedule(&self, task: Runnable) -> Result<(), Runnable> {
        match self.local() {
            Some(push) => push(task),
            None => self.injector.push(task).map(|()| self.unpark())?,
        }
        Ok(())
    }
}

impl Shared {
    pub(crate) fn is_running_here(&self) -> bool {
        OWNER.try_with(Cell::get).is_ok_and(|it| ptr::eq(it, self))
    }

    /// False if work has come after all. The sleeper says that it is parked, then looks for work;
    /// a waker leaves work, then looks at `parked`. With a fence in the middle of each, at least
    /// one of them sees the other, so no wake is lost.
    pub(super) fn announce_sleep(&self) -> bool {
        TASKS.with(|tasks| tasks.borrow_mut().shrink_to(KEPT_CAPACITY));
        self.parked.store(true, Relaxed);
        fence(SeqCst);
        self.injector.is_empty()
    }

    /// Says that the executor is awake, and queues what other threads have woken.
    pub(super) fn take_injected(&self) {
        self.parked.store(false, Relaxed);
        self.injector.share(1).for_each(push);
    }

    /// Call it after leaving work. It makes the system call only if the executor sleeps.
    pub(super) fn unpark(&self) {
        fence(SeqCst);
        if self.parked.load(Relaxed) && self.parked.swap(false, Relaxed) {
            self.reactor.notify();
        }
    }
}

#[inline]
pub(super) fn push(task: Runnable) {
    // `try_with` cannot fail here. Unlike `with`, it is inlined, which saves a fifth of a short poll.
    let _ = TASKS.try_with(|tasks| tasks.borrow_mut().push_back(task));
}

#[inline]
pub(super) fn pop() -> Option<Runnable> {
    (TASKS.try_with(|tasks| tasks.borrow_mut().pop_front())).ok()?
}

#[inline]
pub(super) fn len() -> usize {
    TASKS.try_with(|tasks| tasks.borrow().len()).unwrap_or(0)
}
