//! The timers: a heap of exact deadlines, with no rounding to a tick.
//!
//! Most timers are timeouts that never fire, so cancelling must be cheap. It only frees the timer's
//! slot. The heap's entry goes stale, and stays until it reaches the top, or until most entries are
//! stale and one pass removes them all.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Instant;

use super::{Reactor, Wakers};
use crate::trace::Reason;
use crate::util::Slab;

/// So few stale entries are not worth a pass.
const STALE_ALLOWANCE: usize = 64;

/// Names one timer. Slots are used again, and serial numbers are not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    serial: u64,
    slot: usize,
}

/// The wakers of the timers that have neither fired nor been cancelled.
#[derive(Default)]
struct Waiting(Slab<(u64, Waker)>);

impl Waiting {
    fn get(&mut self, key: Key) -> Option<&mut Waker> {
        let (serial, waker) = self.0.get_mut(key.slot)?;
        (*serial == key.serial).then_some(waker)
    }

    fn take(&mut self, key: Key) -> Option<Waker> {
        self.get(key)?;
        self.0.remove(key.slot).map(|(_, waker)| waker)
    }
}

#[derive(Default)]
pub(super) struct Timers {
    heap: BinaryHeap<Reverse<(Instant, Key)>>,
    waiting: Waiting,
    next_serial: u64,
    alarm: Alarm,
    closed: bool,
}

/// When the thread that sleeps in the poller will be back by itself.
#[derive(Default)]
enum Alarm {
    #[default]
    NobodySleeps,
    At(Instant),
    Never,
}

impl Timers {
    pub(super) fn next_deadline(&mut self) -> Option<Instant> {
        while let Some(&Reverse((deadline, key))) = self.heap.peek() {
            if self.waiting.get(key).is_some() {
                return Some(deadline);
            }
            self.heap.pop();
        }
        None
    }

    pub(super) fn set_alarm(&mut self) -> Option<Instant> {
        let next = self.next_deadline();
        self.alarm = next.map_or(Alarm::Never, Alarm::At);
        next
    }

    pub(super) fn clear_alarm(&mut self) {
        self.alarm = Alarm::NobodySleeps;
    }

    pub(super) fn fire(&mut self, now: Instant, wakers: &mut Wakers) {
        while self
            .heap
            .peek()
            .is_some_and(|Reverse((deadline, _))| *deadline <= now)
        {
            self.pop(Reason::Timer, wakers);
        }
    }

    pub(super) fn close(&mut self, wakers: &mut Wakers) {
        self.closed = true;
        while !self.heap.is_empty() {
            self.pop(|_| Reason::Shutdown, wakers);
        }
    }

    fn pop(&mut self, reason: fn(Instant) -> Reason, wakers: &mut Wakers) {
        if let Some(Reverse((deadline, key))) = self.heap.pop() {
            wakers.0.extend(
                self.waiting
                    .take(key)
                    .map(|waker| (waker, reason(deadline))),
            );
        }
    }

    /// Also tells whether the sleeper must be interrupted. It set its alarm under this same lock,
    /// so either it saw this timer, or this timer sees its alarm.
    fn insert(&mut self, deadline: Instant, waker: Waker) -> (Key, bool) {
        let serial = self.next_serial;
        self.next_serial += 1;
        let key = Key {
            serial,
            slot: self.waiting.0.insert((serial, waker)),
        };
        self.heap.push(Reverse((deadline, key)));
        let oversleeps = match self.alarm {
            Alarm::NobodySleeps => false,
            Alarm::At(alarm) => deadline < alarm,
            Alarm::Never => true,
        };
        if oversleeps {
            self.clear_alarm();
        }
        (key, oversleeps)
    }

    fn cancel(&mut self, key: Key) -> Option<Waker> {
        let waker = self.waiting.take(key)?;
        if self.heap.len() > STALE_ALLOWANCE + 8 * self.waiting.0.len() {
            self.heap
                .retain(|&Reverse((_, key))| self.waiting.get(key).is_some());
        }
        Some(waker)
    }
}

/// One registered deadline. Dropping it cancels it.
pub(crate) struct Timer {
    reactor: Arc<Reactor>,
    key: Key,
}

impl Timer {
    /// `None` if the runtime has shut down.
    pub(crate) fn new(reactor: &Arc<Reactor>, deadline: Instant, waker: &Waker) -> Option<Self> {
        let waker = waker.clone();
        let mut timers = reactor.timers.lock();
        if timers.closed {
            return None;
        }
        let (key, oversleeps) = timers.insert(deadline, waker);
        drop(timers);
        if oversleeps {
            reactor.interrupt();
        }
        Some(Self {
            reactor: Arc::clone(reactor),
            key,
        })
    }

    pub(crate) fn is_in(&self, reactor: &Arc<Reactor>) -> bool {
        Arc::ptr_eq(&self.reactor, reactor)
    }

    /// Ready once the timer has fired, or its runtime has shut down.
    pub(crate) fn poll(&self, waker: &Waker) -> Poll<()> {
        let mut timers = self.reactor.timers.lock();
        let Some(stored) = timers.waiting.get(self.key) else {
            return Poll::Ready(());
        };
        let stale = (!stored.will_wake(waker)).then(|| std::mem::replace(stored, waker.clone()));
        drop(timers);
        drop(stale);
        Poll::Pending
    }

    /// The waker that the timer will call, unless it has.
    pub(crate) fn waker(&self) -> Option<Waker> {
        self.reactor.timers.lock().waiting.get(self.key).cloned()
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let waker = self.reactor.timers.lock().cancel(self.key);
        drop(waker); // after the lock
    }
}
