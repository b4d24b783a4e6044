//! The timers: a heap of exact deadlines, with no rounding to a tick.
//!
//! Most timers are timeouts that never fire, so cancelling must be cheap. It only empties the
//! timer's slot. The heap's entry stays until it reaches the top, or until most entries are stale
//! and one pass removes them all.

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

#[derive(Default)]
pub(super) struct Timers {
    heap: BinaryHeap<Reverse<(Instant, usize)>>,
    /// A slot is shared by a heap entry and a [`Timer`]. The first to leave takes the waker, and
    /// the second frees the slot.
    slots: Slab<Option<Waker>>,
    stale: usize,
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
            if self.waker(key).is_some() {
                return Some(deadline);
            }
            self.heap.pop();
            self.slots.remove(key);
            self.stale -= 1;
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
            match self.leave(key) {
                Some(waker) => wakers.0.push((waker, reason(deadline))),
                None => self.stale -= 1,
            }
        }
    }

    /// Also tells whether the sleeper must be interrupted. It set its alarm under this same lock,
    /// so either it saw this timer, or this timer sees its alarm.
    fn insert(&mut self, deadline: Instant, waker: Waker) -> (usize, bool) {
        let key = self.slots.insert(Some(waker));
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

    fn cancel(&mut self, key: usize) -> Option<Waker> {
        let waker = self.leave(key)?;
        self.stale += 1;
        if self.stale > STALE_ALLOWANCE + self.heap.len() / 4 * 3 {
            let slots = &mut self.slots;
            self.heap.retain(|&Reverse((_, key))| {
                matches!(slots.get_mut(key), Some(Some(_))) || slots.remove(key).is_none()
            });
            self.stale = 0;
        }
        Some(waker)
    }

    fn leave(&mut self, key: usize) -> Option<Waker> {
        let waker = self.slots.get_mut(key)?.take();
        if waker.is_none() {
            self.slots.remove(key);
        }
        waker
    }

    fn waker(&mut self, key: usize) -> Option<&mut Waker> {
        self.slots.get_mut(key)?.as_mut()
    }
}

/// One registered deadline. Dropping it cancels it.
pub(crate) struct Timer {
    reactor: Arc<Reactor>,
    key: usize,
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
        let Some(stored) = timers.waker(self.key) else {
            return Poll::Ready(());
        };
        let stale = (!stored.will_wake(waker)).then(|| std::mem::replace(stored, waker.clone()));
        drop(timers);
        drop(stale);
        Poll::Pending
    }

    /// The waker that the timer will call, unless it has.
    pub(crate) fn waker(&self) -> Option<Waker> {
        self.reactor.timers.lock().waker(self.key).cloned()
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let waker = self.reactor.timers.lock().cancel(self.key);
        drop(waker); // after the lock
    }
}
