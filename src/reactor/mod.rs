//! The reactor turns the operating system's events, and the passing of time, into wakes.
//!
//! It has no thread. An executor with nothing to run sleeps in it, and a busy one looks in now and
//! then. It knows nothing of tasks: futures leave a `Waker` with it, and get it called.

mod clock;
#[cfg_attr(any(not(target_os = "linux"), unpolled_loom), path = "no_hangups.rs")]
mod hangups;
mod readiness;
mod registration;
mod timers;

use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

pub(crate) use clock::{Clock, Hold};
pub(crate) use readiness::Direction;
pub(crate) use registration::{AsSource, Registration};
pub(crate) use timers::Timer;

use self::hangups::Hangups;
use self::readiness::Readiness;
use self::timers::Timers;
use crate::trace::{self, Reason};
use crate::util::sync::{Events, Mutex, MutexGuard, Poller, real_now};
use crate::util::{Slab, contain_panic};

/// Some systems refuse a very long timeout.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);

/// Tells a host that sleeps by itself that the runtime has work.
pub(crate) type WakeHook = Box<dyn Fn() + Send + Sync>;

pub(crate) struct Reactor {
    pub(crate) poller: Poller,
    /// After `poller`, so that it is dropped after it.
    hangups: Hangups,
    pub(crate) clock: Clock,
    /// Whether a socket must be armed again after each event.
    oneshot: bool,
    /// Its lock is the right to wait in the poller, which serves one thread at a time.
    events: Mutex<Events>,
    /// The sockets, by the key that their events carry. `None` after shutdown.
    sources: Mutex<Option<Slab<Arc<Mutex<Readiness>>>>>,
    timers: Mutex<Timers>,
    on_wake: Option<WakeHook>,
}

/// Wakers gathered under a lock, to be called after it: a waker may run any code.
#[derive(Default)]
pub(crate) struct Wakers(Vec<(Waker, Reason)>);

impl Wakers {
    fn add(&mut self, waiters: &mut Vec<Waker>, reason: Reason) {
        self.0
            .extend(waiters.drain(..).map(|waker| (waker, reason)));
    }

    pub(crate) fn wake_all(&mut self) {
        for (waker, reason) in self.0.drain(..) {
            contain_panic(|| trace::because(reason, || waker.wake()));
        }
    }
}

impl Reactor {
    pub(crate) fn new(clock: Clock, oneshot: bool, on_wake: Option<WakeHook>) -> io::Result<Self> {
        let poller = Poller::new()?;
        Ok(Self {
            oneshot: oneshot || !poller.supports_edge(),
            hangups: Hangups::new(&poller)?,
            poller,
            clock,
            events: Mutex::new(Events::new()),
            sources: Mutex::new(Some(Slab::default())),
            timers: Mutex::default(),
            on_wake,
        })
    }

    /// Takes the right to wait in the poller.
    pub(crate) fn turn(&self) -> Turn<'_> {
        Turn {
            reactor: self,
            events: self.events.lock(),
        }
    }

    /// Gathers the sockets that are ready now, unless there are none or another thread is at it.
    pub(crate) fn check_sockets(&self, wakers: &mut Wakers) {
        if self.sources.lock().as_ref().is_none_or(Slab::is_empty) {
            return;
        }
        if let Some(events) = self.events.try_lock() {
            Turn {
                reactor: self,
                events,
            }
            .peek(wakers);
        }
    }

    /// Gathers the timers that are due, given the real time. This makes no system call.
    pub(crate) fn check_timers(&self, real_now: Instant, wakers: &mut Wakers) {
        let now = self.clock.paused_at().unwrap_or(real_now);
        self.timers.lock().fire(now, wakers);
    }

    /// The real time by which the caller, about to sleep, must be back for the timers. Until
    /// [`Turn::sleep`] returns, an earlier timer interrupts it.
    pub(crate) fn set_alarm(&self) -> Option<Instant> {
        let next = self.timers.lock().set_alarm()?;
        match self.clock.paused_at() {
            None => Some(next),
            Some(_) => self.clock.may_jump().then(real_now),
        }
    }

    /// Moves a paused clock to the next timer, and gathers it.
    pub(crate) fn jump(&self, wakers: &mut Wakers) {
        let mut timers = self.timers.lock();
        if let Some(next) = timers.next_deadline() {
            self.clock.jump_to(next);
            timers.fire(next, wakers);
        }
    }

    /// Ends the current wait in the poller or, if there is none, the next.
    pub(crate) fn interrupt(&self) {
        self.poller
            .notify()
            .expect("the poller could not be interrupted");
        if let Some(on_wake) = &self.on_wake {
            contain_panic(on_wake);
        }
    }

    /// Wakes all that still waits, which can only be futures outside the runtime's own tasks.
    pub(crate) fn close(&self) {
        let mut wakers = Wakers::default();
        let sources = self.sources.lock().take().unwrap_or_default();
        for source in sources.into_values() {
            source.lock().close(&mut wakers);
        }
        self.timers.lock().close(&mut wakers);
        wakers.wake_all();
    }
}

/// One visit to the poller.
pub(crate) struct Turn<'a> {
    reactor: &'a Reactor,
    events: MutexGuard<'a, Events>,
}

impl Turn<'_> {
    /// Sleeps until a socket is ready, a timer is due, the limit passes or someone interrupts.
    pub(crate) fn sleep(self, limit: Option<Instant>, wakers: &mut Wakers) {
        let reactor = self.reactor;
        let deadline = reactor.set_alarm().into_iter().chain(limit).min();
        let timeout = deadline.map(|at| at.saturating_duration_since(real_now()));
        self.wait(timeout.map(|timeout| timeout.min(LONGEST_SLEEP)), wakers);
        let mut timers = reactor.timers.lock();
        timers.clear_alarm();
        timers.fire(reactor.clock.now(), wakers);
    }

    /// Gathers the sockets that are ready now. This uses up an interrupt too.
    pub(crate) fn peek(self, wakers: &mut Wakers) {
        self.wait(Some(Duration::ZERO), wakers);
    }

    fn wait(mut self, timeout: Option<Duration>, wakers: &mut Wakers) {
        let reactor = self.reactor;
        self.events.clear();
        // `polling` retries after a signal. Any other error means that its descriptor was closed.
        reactor
            .poller
            .wait(&mut self.events, timeout)
            .expect("the poller failed");
        let mut sources = reactor.sources.lock();
        let Some(sources) = sources.as_mut() else {
            return;
        };
        // A socket may be gone and its key reused. That costs its heir a needless try.
        for event in self.events.iter() {
            if let Some(source) = sources.get_mut(event.key) {
                source.lock().deliver(event, reactor.oneshot, wakers);
            }
            reactor.hangups.report(event, |key| {
                if let Some(source) = sources.get_mut(key) {
                    source.lock().hang_up(reactor.oneshot, wakers);
                }
            });
        }
    }
}
