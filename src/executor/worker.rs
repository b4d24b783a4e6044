//! The work-stealing executor: each worker runs its own queue, and searches when that is empty.
//!
//! ```text
//!             queue empty                 nothing found
//!   Busy ───────────────────▶ Searching ────────────────▶ Asleep, or on watch
//!     ▲                        │     ▲                        │
//!     └────── found work ──────┘     └── woken, or an event ──┘
//! ```
//!
//! `idle.rs` keeps the roster of these states, and decides who is woken.

use std::time::{Duration, Instant};

use super::idle::Idle;
use super::pace::Pace;
use super::queue::Queue;
use super::{Executor, SEAT};
use crate::reactor::{Reactor, Wakers};
use crate::task::{Runnable, Site};
use crate::trace::TaskKey;
use crate::util::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use crate::util::sync::atomic::{AtomicBool, fence};
use crate::util::sync::real_now;

/// How often the watch gets up. In the models, where time stands still, it is always due.
const WATCH_PERIOD: Duration = Duration::from_millis(if cfg!(unpolled_loom) { 0 } else { 1 });
/// A worker with fewer turns in a period is slow enough that moving even one task away pays.
const BRISK_TURNS: u32 = 200;

pub(super) struct Workers {
    queues: Box<[Queue]>,
    idle: Idle,
    closed: AtomicBool,
}

impl Workers {
    pub(super) fn new(count: usize) -> Self {
        Self {
            queues: (0..count).map(|_| Queue::default()).collect(),
            idle: Idle::new(count),
            closed: AtomicBool::new(false),
        }
    }

    /// Queues a task on the worker's own thread.
    #[inline]
    pub(super) fn push(&self, index: usize, task: Runnable, reactor: &Reactor) {
        // A lone task is next in line here, with a warm cache. If this poll drags on, the watch
        // takes it. No fence is needed, as a worker that goes to sleep takes this queue's lock.
        if self.queues[index].push(task) > 1 {
            self.idle.call_for_help(reactor);
        }
    }

    /// Called after a push to the injector. The fence pairs with the one in `has_spare_work`.
    pub(super) fn unpark(&self, reactor: &Reactor) {
        fence(SeqCst);
        self.idle.call_for_help(reactor);
    }

    pub(super) fn work(&self, executor: &Executor, index: usize) {
        SEAT.with(|seat| seat.set((executor, index)));
        executor.tracer.worker_started(index);
        let mut worker = Worker {
            executor,
            workers: self,
            index,
            queue: &self.queues[index],
            pace: Pace::new(),
            wakers: Wakers::default(),
            loot: Vec::new(),
            turns_seen: vec![0; self.queues.len()],
            next_round: real_now(),
        };
        while worker.find_work() {
            worker.run_queue();
            self.idle.start_searching(index);
        }
        // From here on this thread is an outsider, whose spawns are refused. Shutdown may have
        // given up on it and gone, so it cancels what is left in its own queue.
        SEAT.with(|seat| seat.set((std::ptr::null(), 0)));
        while let Some(task) = worker.queue.next(None) {
            task.cancel();
        }
    }

    pub(super) fn close(&self, reactor: &Reactor) {
        self.closed.store(true, Release);
        self.idle.close(reactor);
    }

    /// Takes every queued task, and names those being polled by workers other than the caller.
    pub(super) fn drain(&self, caller: Option<usize>) -> (Vec<Runnable>, Vec<Site>) {
        let others = self
            .queues
            .iter()
            .enumerate()
            .filter(|(index, _)| Some(*index) != caller);
        let stuck = others.filter_map(|(_, queue)| queue.running()).collect();
        (self.queues.iter().flat_map(Queue::drain).collect(), stuck)
    }

    #[inline]
    fn is_open(&self) -> bool {
        !self.closed.load(Acquire)
    }
}

struct Worker<'a> {
    executor: &'a Executor,
    workers: &'a Workers,
    index: usize,
    queue: &'a Queue,
    pace: Pace,
    wakers: Wakers,
    /// Tasks on their way here. Holding them apart means never holding two queues' locks.
    loot: Vec<Runnable>,
    /// Each worker's turns at this one's last round of the watch, and when the next is due.
    turns_seen: Vec<u32>,
    next_round: Instant,
}

impl Worker<'_> {
    fn run_queue(&mut self) {
        let mut again = None;
        while let Some(task) = self.queue.next(again) {
            if !self.workers.is_open() {
                return task.cancel();
            }
            again = task.run();
            // Look first, so that a task which yields goes behind those that became ready meanwhile.
            if self.pace.is_due() {
                self.pace.look(&self.executor.reactor, &mut self.wakers);
                let queued = self.take_injected();
                if queued > 1 {
                    self.workers.idle.call_for_help(&self.executor.reactor);
                }
                self.pace.plan(queued);
            }
        }
    }

    /// Searches and sleeps until this worker's queue has a task. False means shutdown.
    fn find_work(&mut self) -> bool {
        let (idle, reactor) = (&self.workers.idle, &self.executor.reactor);
        while self.workers.is_open() {
            if self.take_injected() > 0 || self.steal() {
                idle.start_working(self.index, reactor);
                // Pushes made while we searched woke nobody, and we may not have taken them all.
                if self.has_spare_work() {
                    idle.call_for_help(reactor);
                }
                return true;
            }
            self.sleep();
        }
        false
    }

    /// Takes a fair share of the injector, and gives the length of this worker's queue.
    fn take_injected(&mut self) -> usize {
        self.loot
            .extend(self.executor.injector.share(self.workers.queues.len()));
        self.queue.append(&mut self.loot)
    }

    fn steal(&mut self) -> bool {
        let queues = &self.workers.queues;
        let now = real_now();
        let round_is_due = now >= self.next_round;
        if round_is_due {
            self.next_round = now + WATCH_PERIOD;
        }
        for victim in (self.index + 1..queues.len()).chain(0..self.index) {
            let held_up = round_is_due && {
                let turns = queues[victim].turns();
                let before = std::mem::replace(&mut self.turns_seen[victim], turns);
                turns.wrapping_sub(before) < BRISK_TURNS
            };
            queues[victim].steal(held_up, &mut self.loot);
            if !self.loot.is_empty() {
                self.executor
                    .tracer
                    .stole(victim, self.loot.iter().map(|t| TaskKey::of(&**t)));
                self.queue.append(&mut self.loot);
                return true;
            }
        }
        false
    }

    /// Whether there is work that no busy worker is about to take.
    fn has_spare_work(&self) -> bool {
        fence(SeqCst);
        !self.executor.injector.is_empty() || self.workers.queues.iter().any(|q| q.len() > 1)
    }

    fn sleep(&mut self) {
        let Executor {
            reactor, tracer, ..
        } = self.executor;
        let idle = &self.workers.idle;
        self.queue.shrink();
        self.loot.shrink_to(super::queue::KEPT_CAPACITY);
        let bed = idle.start_sleeping(self.index);
        let limit = bed.on_watch.then_some(self.next_round);
        // A push just before `start_sleeping` saw this worker searching, and woke nobody.
        if !self.has_spare_work() {
            tracer.park(bed.in_poller, || {
                if !bed.in_poller {
                    return idle.sleep(self.index, limit);
                }
                // A busy worker's look into the poller may have used up the interrupt meant for us.
                // None can once we hold the turn, so ask the roster after taking it.
                let turn = reactor.turn();
                if idle.may_sleep(self.index) {
                    turn.sleep(limit, &mut self.wakers);
                    self.pace = Pace::new();
                }
            });
        }
        idle.start_searching(self.index);
        self.wakers.wake_all();
    }
}
