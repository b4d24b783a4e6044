//! The single-threaded executor: poll what is in the queue, sleep in the poller, repeat.
//!
//! It has no thread of its own. The thread that calls `block_on` or `tick` becomes its driver, and
//! holds the run queue in a thread-local for that long, so that a wake there needs no lock.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::pace::Pace;
use super::queue::KEPT_CAPACITY;
use super::root::Root;
use super::{Executor, SEAT, Seat};
use crate::reactor::{Reactor, Wakers};
use crate::task::Runnable;
use crate::util::sync::atomic::Ordering::{Relaxed, SeqCst};
use crate::util::sync::atomic::{AtomicBool, fence};
use crate::util::sync::{Mutex, per_thread, real_now};

per_thread! {
    /// Empty unless the thread drives, so it needs no destructor, nor each access a check for one.
    static QUEUE: ManuallyDrop<RefCell<VecDeque<Runnable>>> =
        ManuallyDrop::new(RefCell::new(VecDeque::new()));
}

/// Queues a task on the driver's own thread.
#[inline]
pub(super) fn push(task: Runnable) {
    QUEUE.with(|queue| queue.borrow_mut().push_back(task));
}

fn queued() -> usize {
    QUEUE.with(|queue| queue.borrow().len())
}

/// What a runtime has left to do after [`Runtime::tick`](crate::Runtime::tick).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tick {
    /// The budget ran out with tasks ready to run. Tick again soon.
    Runnable,
    /// Every task waits for a socket, a timer or another thread.
    #[non_exhaustive]
    Waiting {
        /// When the next timer is due.
        deadline: Option<Instant>,
    },
    /// No task is left. A blocking job that no task awaits may still be running.
    Finished,
}

pub(super) struct Single {
    /// The driver is asleep, or about to be; or a host that ticks is between two ticks.
    parked: AtomicBool,
    between: Mutex<Between>,
}

/// What passes from one driver to the next.
struct Between {
    /// `None` while a driver has it.
    queue: Option<VecDeque<Runnable>>,
    /// The other threads in `block_on`, one of which must drive next.
    guests: Vec<Arc<Root>>,
    /// Whether a host ticks this executor, and may be asleep until it hears of work.
    hosted: bool,
}

impl Single {
    pub(super) fn new() -> Self {
        let between = Between {
            queue: Some(VecDeque::new()),
            guests: Vec::new(),
            hosted: false,
        };
        Self {
            parked: AtomicBool::new(true),
            between: Mutex::new(between),
        }
    }

    pub(super) fn block_on(
        &self,
        executor: &Executor,
        root: &Arc<Root>,
        mut future: Pin<&mut dyn Future<Output = ()>>,
    ) {
        let queue = loop {
            if let Some(queue) = self.between.lock().queue.take() {
                break queue;
            }
            // Another thread drives. Poll our own future until that one leaves.
            if root.poll(future.as_mut()).is_ready() {
                return;
            }
            self.wait_as_guest(root);
        };
        root.start_driving();
        let mut driver = Driver::new(self, executor, queue, false);
        loop {
            if root.is_woken() {
                if root.poll(future.as_mut()).is_ready() {
                    return;
                }
                driver.keep_pace();
            }
            match queued() {
                0 if !root.is_woken() => driver.park(root),
                // One round, so that a root which yields goes behind all that was ready.
                round => (0..round).for_each(|_| driver.run_next()),
            }
        }
    }

    fn wait_as_guest(&self, root: &Arc<Root>) {
        let mut between = self.between.lock();
        if between.queue.is_none() {
            between.guests.push(Arc::clone(root));
            drop(between);
            root.wait();
            self.between
                .lock()
                .guests
                .retain(|guest| !Arc::ptr_eq(guest, root));
        }
    }

    pub(super) fn tick(&self, executor: &Executor, budget: Duration) -> Tick {
        let began = real_now();
        let mut between = self.between.lock();
        between.hosted = true;
        let Some(queue) = between.queue.take() else {
            // A thread in `block_on` does the work, and will tell the host when it leaves.
            return Tick::Waiting { deadline: None };
        };
        drop(between);
        let mut driver = Driver::new(self, executor, queue, true);
        driver.gather();
        while queued() > 0 {
            driver.run_next();
            if real_now() - began >= budget {
                break;
            }
            if queued() == 0 {
                driver.gather();
            }
        }
        if queued() > 0 || !self.may_sleep(executor) {
            Tick::Runnable
        } else if executor.owned.is_empty() {
            Tick::Finished
        } else {
            Tick::Waiting {
                deadline: executor.reactor.set_alarm(),
            }
        }
    }

    /// The sleeper says that it is parked, then looks for work; the waker leaves work, then looks
    /// at `parked`. With a fence in the middle of each, at least one of them sees the other.
    fn may_sleep(&self, executor: &Executor) -> bool {
        self.parked.store(true, Relaxed);
        fence(SeqCst);
        executor.injector.is_empty()
    }

    pub(super) fn unpark(&self, reactor: &Reactor) {
        fence(SeqCst);
        if self.parked.load(Relaxed) && self.parked.swap(false, Relaxed) {
            reactor.interrupt();
        }
    }

    pub(super) fn drain(&self) -> Vec<Runnable> {
        self.between.lock().queue.take().unwrap_or_default().into()
    }
}

/// A thread's spell of running the executor.
struct Driver<'a> {
    single: &'a Single,
    executor: &'a Executor,
    pace: Pace,
    wakers: Wakers,
    is_host: bool,
    /// What the thread-locals held before: a task of one runtime may tick another.
    outer: (Seat, VecDeque<Runnable>),
}

impl<'a> Driver<'a> {
    fn new(
        single: &'a Single,
        executor: &'a Executor,
        queue: VecDeque<Runnable>,
        is_host: bool,
    ) -> Self {
        single.parked.store(false, Relaxed);
        let seat = SEAT.with(|seat| seat.replace((executor, 0)));
        let outer = (seat, QUEUE.with(|outer| outer.replace(queue)));
        Self {
            single,
            executor,
            pace: Pace::new(),
            wakers: Wakers::default(),
            is_host,
            outer,
        }
    }

    #[inline(always)]
    fn run_next(&mut self) {
        let next = QUEUE.with(|queue| queue.borrow_mut().pop_front());
        let again = next.and_then(|task| task.run());
        // Look first, so that a task which yields goes behind those that became ready meanwhile.
        self.keep_pace();
        if let Some(task) = again {
            push(task);
        }
    }

    #[inline(always)]
    fn keep_pace(&mut self) {
        if self.pace.is_due() {
            self.look();
        }
    }

    fn look(&mut self) {
        self.pace.look(&self.executor.reactor, &mut self.wakers);
        self.executor.injector.share(1).for_each(push);
        self.pace.plan(queued());
    }

    /// Sleeps until there may be work.
    fn park(&mut self, root: &Root) {
        let Executor {
            reactor, tracer, ..
        } = self.executor;
        QUEUE.with(|queue| queue.borrow_mut().shrink_to(KEPT_CAPACITY));
        let may_jump = reactor.clock.may_jump();
        if self.single.may_sleep(self.executor) && !root.is_woken() {
            tracer.park(true, || reactor.turn().sleep(None, &mut self.wakers));
            self.pace = Pace::new();
        }
        self.single.parked.store(false, Relaxed);
        self.admit(|| may_jump && !root.is_woken());
    }

    /// Finds all the work that there is, without sleeping.
    fn gather(&mut self) {
        let reactor = &self.executor.reactor;
        let may_jump = reactor.clock.may_jump();
        reactor.turn().sleep(Some(real_now()), &mut self.wakers);
        self.admit(|| may_jump);
    }

    /// Queues what the reactor and other threads have woken. If that is nothing, a paused clock
    /// jumps. Its holds were read beforehand: a blocking job wakes its joiner and then lets go, so
    /// a job that had let go by then has its wake counted here.
    fn admit(&mut self, may_jump: impl FnOnce() -> bool) {
        self.wakers.wake_all();
        self.executor.injector.share(1).for_each(push);
        if queued() == 0 && may_jump() {
            self.executor.reactor.jump(&mut self.wakers);
            self.wakers.wake_all();
        }
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        SEAT.with(|seat| seat.set(self.outer.0));
        let queue = QUEUE.with(|queue| queue.replace(mem::take(&mut self.outer.1)));
        let mut between = self.single.between.lock();
        between.queue = Some(queue);
        between.guests.iter().for_each(|guest| guest.signal.raise());
        let host_is_out_of_date = between.hosted && !self.is_host;
        drop(between);
        if host_is_out_of_date {
            self.executor.reactor.interrupt();
        }
    }
}
