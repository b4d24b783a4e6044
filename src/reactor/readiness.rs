//! What is known of one socket's readiness, and who waits for it. There is no I/O here.

use std::io;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use polling::Event;

use super::Wakers;
use crate::trace::{self, Reason};
use crate::util::sync::real_now;

/// So many waiters in one direction are thinned out, but not more often than this.
const CROWD: usize = 64;
const THINNING: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// How many events a direction had seen when an operation began.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Stamp(u32);

#[derive(Default)]
struct Side {
    /// An operation gave `WouldBlock`, and no event has come since it began.
    blocked: bool,
    events: Stamp,
    waiters: Vec<Waker>,
}

pub(super) struct Readiness {
    sides: [Side; 2],
    /// Whether the reactor will hear of a hangup, and has not yet. See `hangups.rs`.
    pub(super) trusts_short_reads: bool,
    thinned: Option<Instant>,
    closed: bool,
    descriptor: u64,
}

impl Readiness {
    /// A new socket counts as ready: trying costs less than asking.
    pub(super) fn new(descriptor: u64) -> Self {
        Self {
            sides: Default::default(),
            trusts_short_reads: false,
            thinned: None,
            closed: false,
            descriptor,
        }
    }

    /// Ready if an operation is worth trying. The caller holds a lock, which `deliver` needs too,
    /// so no event can slip in between the look at `blocked` and the storing of the waker.
    pub(super) fn poll(&mut self, direction: Direction, waker: &Waker) -> Poll<io::Result<Stamp>> {
        if self.closed {
            return Poll::Ready(Err(shut_down()));
        }
        let side = &mut self.sides[direction as usize];
        if !side.blocked {
            return Poll::Ready(Ok(side.events));
        }
        match side.waiters.last() {
            Some(last) if last.will_wake(waker) => {}
            Some(_) => side.waiters.push(waker.clone()),
            None => {
                side.waiters.reserve_exact(1); // there is seldom a second
                side.waiters.push(waker.clone());
            }
        }
        trace::waits_for(self.reason(direction));
        Poll::Pending
    }

    /// A future that gives up leaves its waker behind, and on a quiet socket those would pile up.
    /// So a crowd is woken now and then, and only those who still wait come back.
    pub(super) fn thin_out(&mut self, direction: Direction, wakers: &mut Wakers) {
        let reason = self.reason(direction);
        let waiters = &mut self.sides[direction as usize].waiters;
        if waiters.len() >= CROWD && self.thinned.is_none_or(|at| real_now() >= at + THINNING) {
            self.thinned = Some(real_now());
            wakers.add(waiters, reason);
        }
    }

    /// Notes a `WouldBlock`. If an event came while the system call ran, the answer is stale; and
    /// as an edge is reported only once, believing it would leave the task asleep for ever.
    pub(super) fn would_block(&mut self, direction: Direction, began: Stamp) {
        let side = &mut self.sides[direction as usize];
        side.blocked |= side.events == began;
    }

    /// Notes a read from a stream that did not fill its buffer.
    pub(super) fn short_read(&mut self, began: Stamp) {
        if self.trusts_short_reads {
            self.would_block(Direction::Read, began);
        }
    }

    pub(super) fn hang_up(&mut self, oneshot: bool, wakers: &mut Wakers) {
        self.trusts_short_reads = false;
        self.deliver(Event::readable(0), oneshot, wakers);
    }

    pub(super) fn deliver(&mut self, event: Event, oneshot: bool, wakers: &mut Wakers) {
        let news = [
            (Direction::Read, event.readable),
            (Direction::Write, event.writable),
        ];
        for (direction, ready) in news {
            let reason = self.reason(direction);
            let side = &mut self.sides[direction as usize];
            if ready {
                side.blocked = false;
                side.events.0 = side.events.0.wrapping_add(1);
            }
            // A oneshot event disarms both directions. Those who wait for the other one are woken
            // too, so that they poll, which arms it again.
            if ready || oneshot {
                wakers.add(&mut side.waiters, reason);
            }
        }
    }

    /// The directions that someone waits for.
    pub(super) fn interest(&self, key: usize) -> Event {
        let [read, write] = &self.sides;
        Event::new(key, !read.waiters.is_empty(), !write.waiters.is_empty())
    }

    pub(super) fn close(&mut self, wakers: &mut Wakers) {
        self.closed = true;
        for side in &mut self.sides {
            wakers.add(&mut side.waiters, Reason::Shutdown);
        }
    }

    fn reason(&self, direction: Direction) -> Reason {
        match direction {
            Direction::Read => Reason::Readable(self.descriptor),
            Direction::Write => Reason::Writable(self.descriptor),
        }
    }
}

pub(super) fn shut_down() -> io::Error {
    io::Error::other("the runtime that this socket belongs to has shut down")
}
