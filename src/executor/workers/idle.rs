//! Which workers are parked, where, and when one is woken.
//!
//! Waking a thread costs as much as hundreds of short polls, so it is done for two reasons only:
//!
//! 1. There is more work than the running workers have in hand, and nobody is searching for it.
//! 2. A worker is running and nobody is monitoring.
//!
//! The monitor is a parked worker that wakes every millisecond for as long as any other runs. It
//! steals a task that waits behind a long poll, and takes over the poller if nobody is in it.
//! So one blocked worker stalls nothing, and yet two tasks that wake each other in turn stay on one
//! thread and pay for no system call. A millisecond without work ends the monitoring, so an idle
//! runtime uses no CPU.

use std::sync::Arc;
use std::time::Instant;

use crate::reactor::Reactor;
use crate::util::signal::wait_until;
use crate::util::sync::atomic::{AtomicBool, Ordering::Relaxed};
use crate::util::sync::{Condvar, Mutex, MutexGuard};

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Running,
    Searching,
    Parked,
    Monitoring,
}

pub(super) struct Idle {
    state: Mutex<State>,
    /// A worker parks in the reactor if nobody else is there, and otherwise on its own condvar.
    reactor: Arc<Reactor>,
    condvars: Vec<Condvar>,
    /// Someone is parked and nobody searches. A copy of the state, for a push to read without a lock.
    needs_waking: AtomicBool,
}

#[derive(Default)]
struct State {
    workers: Vec<Status>,
    /// Who has the poller. Only that worker gives it up, once it is really out.
    in_poller: Option<usize>,
    /// Whether any worker has started running since the monitor last parked.
    recently_active: bool,
    closed: bool,
}

impl State {
    fn has(&self, status: Status) -> bool {
        self.workers.contains(&status)
    }

    fn is_parked(&self, index: usize) -> bool {
        !self.closed && matches!(self.workers[index], Status::Parked | Status::Monitoring)
    }

    /// The worker to wake, if nobody is searching already: by choice, one with no duty.
    fn candidate(&self) -> Option<usize> {
        let monitors = |index: usize| self.workers[index] == Status::Monitoring;
        let parked = (0..self.workers.len()).filter(|&index| self.is_parked(index));
        let best = parked.min_by_key(|&index| (self.in_poller == Some(index), monitors(index)));
        best.filter(|_| !self.has(Status::Searching))
    }
}

impl Idle {
    pub(super) fn new(count: usize, reactor: Arc<Reactor>) -> Self {
        Self {
            state: Mutex::new(State {
                workers: vec![Status::Searching; count],
                ..State::default()
            }),
            reactor,
            condvars: (0..count).map(|_| Condvar::new()).collect(),
            needs_waking: AtomicBool::new(false),
        }
    }

    /// Has some worker search for the work that the caller has just queued.
    ///
    /// If one is searching already, this does nothing, though that one may be about to give up. So
    /// a worker that stops searching says so first, and then looks at every queue once more.
    #[inline]
    pub(super) fn notify(&self) {
        if self.needs_waking.load(Relaxed) {
            self.wake_one(self.state.lock());
        }
    }

    pub(super) fn start_searching(&self, index: usize) {
        let mut state = self.state.lock();
        state.in_poller.take_if(|holder| *holder == index);
        self.set(&mut state, index, Status::Searching);
    }

    pub(super) fn start_running(&self, index: usize) {
        let mut state = self.state.lock();
        self.set(&mut state, index, Status::Running);
        state.recently_active = true;
        if !state.has(Status::Monitoring) {
            // It will find nothing to do, and become the monitor.
            self.wake_one(state);
        }
    }

    /// Tells whether the worker is to wait in the poller, and whether it is the monitor.
    pub(super) fn start_parking(&self, index: usize) -> (bool, bool) {
        let mut state = self.state.lock();
        let has_poller = *state.in_poller.get_or_insert(index) == index;
        // A worker that serves one socket is parked most of the time. The monitor stays on through
        // those gaps, or it would have to be woken anew for every request.
        let needed = state.has(Status::Running) || (state.recently_active && !has_poller);
        // For the same reason a monitor in the poller is not enough: the next event sets it running.
        let lasts = |i: usize| state.workers[i] == Status::Monitoring && state.in_poller != Some(i);
        let monitors = needed && !(0..state.workers.len()).any(lasts);
        state.recently_active &= !monitors || has_poller;
        let status = if monitors {
            Status::Monitoring
        } else {
            Status::Parked
        };
        self.set(&mut state, index, status);
        (has_poller, monitors)
    }

    /// False once the worker has been woken.
    pub(super) fn is_parked(&self, index: usize) -> bool {
        self.state.lock().is_parked(index)
    }

    pub(super) fn wait(&self, index: usize, limit: Option<Instant>) {
        let (condvar, woken) = (&self.condvars[index], |now: &State| !now.is_parked(index));
        drop(wait_until(condvar, self.state.lock(), limit, woken));
    }

    /// Wakes every worker, and lets none park again.
    pub(super) fn close(&self) {
        self.state.lock().closed = true;
        self.condvars.iter().for_each(Condvar::notify_one);
        self.reactor.notify();
    }

    fn wake_one(&self, mut state: MutexGuard<'_, State>) {
        let Some(index) = state.candidate() else {
            return;
        };
        self.set(&mut state, index, Status::Searching);
        let has_poller = state.in_poller == Some(index);
        drop(state);
        match has_poller {
            true => self.reactor.notify(),
            false => self.condvars[index].notify_one(),
        }
    }

    fn set(&self, state: &mut State, index: usize, status: Status) {
        state.workers[index] = status;
        let needs_waking = state.candidate().is_some();
        self.needs_waking.store(needs_waking, Relaxed);
    }
}
