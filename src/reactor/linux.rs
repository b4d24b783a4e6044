//! A shorter wait on Linux: one system call, where `polling` makes three, or five with a timeout.
//!
//! `polling` still makes the poller, registers sockets and notifies. This file adds two things:
//!
//! - It calls `epoll_wait` on the poller's own descriptor. The deadline is a timerfd in the poller,
//!   which is set only when it must ring sooner. A timeout that is always cancelled costs no call.
//! - It asks for `EPOLLRDHUP`, which tells data that came with the end of the stream from data
//!   alone. Only then can a reader stop at a short read, and save the call that says `WouldBlock`.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::time::Instant;

use polling::{AsSource, Event, Events, PollMode, Poller};
use rustix::event::Timespec;
use rustix::event::epoll::{self, EventData, EventFlags as Flags};
use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};

use super::registration::Registration;
use super::sockets::{Deliver, Wait};

/// Set in the key of each socket for which we have asked for `EPOLLRDHUP`.
const REPORTS_HANGUP: usize = 1 << (usize::BITS - 2);
const TIMER_KEY: usize = REPORTS_HANGUP - 1;
/// `polling` keeps this key for its notifier.
const NOTIFIER_KEY: usize = usize::MAX;

/// After any of these a short read may not have drained the socket. Urgent data cuts one short too.
const UNUSUAL: Flags = Flags::RDHUP.union(Flags::PRI).union(BROKEN);
const BROKEN: Flags = Flags::HUP.union(Flags::ERR);

pub(crate) struct ShortWait {
    /// For `polling`'s own wait.
    events: Events,
    timer: OwnedFd,
    /// When the timer will ring.
    alarm: Option<Instant>,
    /// Whether the last wait brought a notification and no socket's event.
    only_notified: bool,
}

impl ShortWait {
    pub(crate) fn new(poller: &Poller) -> io::Result<Self> {
        let timer = time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        // Each ring is an edge, so the timer need never be read.
        let key = EventData::new_u64(TIMER_KEY as u64);
        epoll::add(poller, &timer, key, Flags::IN | Flags::ET)?;
        Ok(Self {
            events: Events::new(),
            timer,
            alarm: None,
            only_notified: false,
        })
    }

    /// Sees that the timer rings by the deadline. False if that has passed.
    fn ring_by(&mut self, deadline: Instant) -> io::Result<bool> {
        let left = deadline - Instant::now();
        if !left.is_zero() && self.alarm.is_none_or(|alarm| deadline < alarm) {
            let once = Itimerspec {
                it_interval: Timespec::default(),
                it_value: left.try_into().map_err(io::Error::other)?,
            };
            time::timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once)?;
            self.alarm = Some(deadline);
        }
        Ok(!left.is_zero())
    }
}

impl Wait for ShortWait {
    fn wait(&mut self, poller: &Poller, until: Option<Instant>, to: Deliver) -> io::Result<()> {
        let sleeps = until.map_or(Ok(true), |deadline| self.ring_by(deadline))?;
        let (mut has_socket_event, alarm) = (false, &mut self.alarm);
        let mut take = |mut event: Event, is_usual: bool| {
            if event.key == TIMER_KEY {
                return *alarm = None;
            }
            let trust = is_usual && event.key & REPORTS_HANGUP != 0;
            (event.key, has_socket_event) = (event.key & !REPORTS_HANGUP, true);
            to(event, trust);
        };
        // Only `polling`'s own wait can clear its notifier and arm it again, so after ours a
        // notification costs a second wait. While nothing else comes, go straight to that one.
        // Its events do not show `EPOLLRDHUP`.
        let skips_ours = sleeps && self.only_notified;
        let is_notified = skips_ours || epoll_wait(poller, sleeps, &mut take)?;
        if is_notified {
            let until = (!skips_ours).then(Instant::now);
            (self.events).wait(poller, until, &mut |event, _| take(event, false))?;
        }
        self.only_notified = is_notified && !has_socket_event;
        Ok(())
    }
}

/// Gives each event with whether it is a usual one, and tells whether the poller was notified.
fn epoll_wait(poller: &Poller, sleeps: bool, take: Deliver) -> io::Result<bool> {
    let (mut buffer, mut is_notified) = ([MaybeUninit::uninit(); 1024], false);
    let events = match epoll::wait(
        poller,
        &mut buffer,
        (!sleeps).then(Timespec::default).as_ref(),
    ) {
        Err(rustix::io::Errno::INTR) => return Ok(false),
        found => found?.0,
    };
    for &mut epoll::Event { flags, data, .. } in events {
        let [readable, writable, is_unusual] =
            [Flags::IN | UNUSUAL, Flags::OUT | BROKEN, UNUSUAL].map(|f| flags.intersects(f));
        match data.u64() as usize {
            NOTIFIER_KEY => is_notified = true,
            key => take(Event::new(key, readable, writable), !is_unusual),
        }
    }
    Ok(is_notified)
}

impl<T: AsSource> Registration<T> {
    /// Asks for `EPOLLRDHUP` on a stream. If that fails, the socket does without short reads.
    pub(crate) fn report_hangup(&self) {
        if self.reactor.mode == PollMode::Edge {
            let key = EventData::new_u64((self.key | REPORTS_HANGUP) as u64);
            let flags = Flags::IN | Flags::OUT | Flags::ET | UNUSUAL;
            let _ = epoll::modify(&self.reactor.poller, self.io().source(), key, flags);
        }
    }
}
