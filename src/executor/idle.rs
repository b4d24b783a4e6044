//! Which workers sleep, where, and when one is woken.
//!
//! Waking a thread costs as much as hundreds of short polls, so it is done for two reasons only:
//!
//! 1. There is more work than the busy workers have in hand, and nobody is searching for it.
//! 2. A worker is busy and nobody is on watch.
//!
//! The watch is a sleeper that gets up every millisecond for as long as any worker is busy. It
//! steals a task that waits behind a long poll, and takes over the poller if that stands empty.
//! So one blocked worker stalls nothing, and yet two tasks that wake each other in turn stay on one
//! thread and pay for no system call. A millisecond without work ends the watch, so an idle
//! runtime uses no CPU.

use std::time::Instant;

use crate::reactor::Reactor;
use crate::util::sync::atomic::AtomicBool;
use crate::util::sync::atomic::Ordering::Relaxed;
use crate::util::sync::{Condvar, Mutex, MutexGuard, wait_until};

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Busy,
    Searching,
    Asleep,
    OnWatch,
}

pub(super) struct Idle {
    roster: Mutex<Roster>,
    bells: Box<[Condvar]>,
    /// Someone sleeps and nobody searches. A copy of the roster, for a push to read without a lock.
    needs_waking: AtomicBool,
}

struct Roster {
    workers: Box<[Status]>,
    /// Who has the poller. Only that worker gives it up, once it is really out.
    in_poller: Option<usize>,
    /// Whether a worker has become busy since a watch last began.
    stirred: bool,
    closed: bool,
}

/// How a worker is to sleep.
pub(super) struct Bed {
    pub(super) in_poller: bool,
    pub(super) on_watch: bool,
}

impl Roster {
    fn has(&self, status: Status) -> bool {
        self.workers.contains(&status)
    }

    fn sleeps(&self, index: usize) -> bool {
        !self.closed && matches!(self.workers[index], Status::Asleep | Status::OnWatch)
    }

    /// The sleeper to wake, if nobody is searching already: by choice, one with no other duty.
    fn candidate(&self) -> Option<usize> {
        let duties = |&i: &usize| {
            (
                self.in_poller == Some(i),
                self.workers[i] == Status::OnWatch,
            )
        };
        let sleepers = (0..self.workers.len()).filter(|&index| self.sleeps(index));
        sleepers
            .min_by_key(duties)
            .filter(|_| !self.has(Status::Searching))
    }
}

impl Idle {
    pub(super) fn new(count: usize) -> Self {
        let workers = vec![Status::Searching; count].into();
        Self {
            roster: Mutex::new(Roster {
                workers,
                in_poller: None,
                stirred: false,
                closed: false,
            }),
            bells: (0..count).map(|_| Condvar::new()).collect(),
            needs_waking: AtomicBool::new(false),
        }
    }

    /// Has some worker search for the work that the caller has just queued.
    ///
    /// If one is searching already, this does nothing, though that one may be about to give up. So
    /// a worker that stops searching says so first, and then looks at every queue once more.
    #[inline]
    pub(super) fn call_for_help(&self, reactor: &Reactor) {
        if self.needs_waking.load(Relaxed) {
            self.wake_one(self.roster.lock(), reactor);
        }
    }

    pub(super) fn start_searching(&self, index: usize) {
        let mut roster = self.roster.lock();
        roster.in_poller.take_if(|holder| *holder == index);
        self.set(&mut roster, index, Status::Searching);
    }

    pub(super) fn start_working(&self, index: usize, reactor: &Reactor) {
        let mut roster = self.roster.lock();
        self.set(&mut roster, index, Status::Busy);
        roster.stirred = true;
        if !roster.has(Status::OnWatch) {
            // It will find nothing to do, and go on watch.
            self.wake_one(roster, reactor);
        }
    }

    pub(super) fn start_sleeping(&self, index: usize) -> Bed {
        let mut roster = self.roster.lock();
        let in_poller = *roster.in_poller.get_or_insert(index) == index;
        // A worker that serves one socket is asleep most of the time. The watch stays on through
        // those gaps, or it would have to be woken anew for every request.
        let needed = roster.has(Status::Busy) || (roster.stirred && !in_poller);
        // For the same reason a watch in the poller is not enough: the next event makes it busy.
        let lasts = |other: usize| roster.in_poller != Some(other);
        let watches = |other: usize| roster.workers[other] == Status::OnWatch && lasts(other);
        let on_watch = needed && !(0..roster.workers.len()).any(watches);
        roster.stirred &= !on_watch || in_poller;
        let status = match on_watch {
            true => Status::OnWatch,
            false => Status::Asleep,
        };
        self.set(&mut roster, index, status);
        Bed {
            in_poller,
            on_watch,
        }
    }

    /// False once the worker has been woken.
    pub(super) fn may_sleep(&self, index: usize) -> bool {
        self.roster.lock().sleeps(index)
    }

    pub(super) fn sleep(&self, index: usize, limit: Option<Instant>) {
        let woken = |roster: &Roster| !roster.sleeps(index);
        drop(wait_until(
            &self.bells[index],
            self.roster.lock(),
            limit,
            woken,
        ));
    }

    /// Wakes every worker, and lets none sleep again.
    pub(super) fn close(&self, reactor: &Reactor) {
        self.roster.lock().closed = true;
        self.bells.iter().for_each(Condvar::notify_one);
        reactor.interrupt();
    }

    fn wake_one(&self, mut roster: MutexGuard<'_, Roster>, reactor: &Reactor) {
        let Some(index) = roster.candidate() else {
            return;
        };
        self.set(&mut roster, index, Status::Searching);
        let in_poller = roster.in_poller == Some(index);
        drop(roster);
        if in_poller {
            reactor.interrupt()
        } else {
            self.bells[index].notify_one()
        }
    }

    fn set(&self, roster: &mut Roster, index: usize, status: Status) {
        roster.workers[index] = status;
        self.needs_waking
            .store(roster.candidate().is_some(), Relaxed);
    }
}
