//! A socket's place in the reactor, and the loop behind every read and write.

use std::io;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

pub(crate) use polling::AsSource;
use polling::{Event, PollMode};

use super::readiness::{Direction, Readiness, shut_down};
use super::{Reactor, Wakers};
use crate::poll_budget;
use crate::trace::{self, Reason};
use crate::util::sync::Mutex;

/// Owns the socket, so that it cannot be closed while the poller knows it.
pub(crate) struct Registration<T: AsSource> {
    /// `None` only on the way out.
    io: Option<T>,
    key: usize,
    readiness: Arc<Mutex<Readiness>>,
    reactor: Arc<Reactor>,
}

impl<T: AsSource> Registration<T> {
    #[allow(unsafe_code)]
    pub(crate) fn new(io: T, reactor: Arc<Reactor>) -> io::Result<Self> {
        let raw = polling::AsRawSource::raw(&&io.source());
        let readiness = Arc::new(Mutex::new(Readiness::new(raw as u64)));
        let shared = Arc::clone(&readiness);
        let key = reactor
            .sources
            .lock()
            .as_mut()
            .ok_or_else(shut_down)?
            .insert(shared);
        let (interest, mode) = match reactor.oneshot {
            true => (Event::none(key), PollMode::Oneshot),
            false => (Event::all(key), PollMode::Edge),
        };
        // SAFETY: the socket must be deleted from the poller before it is closed. It is only ever
        // lent out by shared reference, and leaves through `deregister`, which deletes it.
        if let Err(error) = unsafe { reactor.poller.add_with_mode(raw, interest, mode) } {
            forget_source(&reactor, key);
            return Err(error);
        }
        trace::registered(raw as u64);
        Ok(Self {
            io: Some(io),
            key,
            readiness,
            reactor,
        })
    }

    pub(crate) fn io(&self) -> &T {
        self.io
            .as_ref()
            .expect("the socket is here until the registration goes")
    }

    /// Declares the socket a stream, which a short read has drained.
    pub(crate) fn watch_for_hangup(&self) {
        // Under the lock, or a hangup could be delivered first and then overwritten.
        let mut readiness = self.readiness.lock();
        readiness.trusts_short_reads = self.reactor.hangups.watch(self.io().source(), self.key);
    }

    /// Tries `operation` until it gives something other than `WouldBlock`, or until the reactor
    /// holds the waker and will call it. `is_short_read` judges a success.
    pub(crate) fn poll_io<R>(
        &self,
        direction: Direction,
        cx: &mut Context<'_>,
        mut operation: impl FnMut(&T) -> io::Result<R>,
        is_short_read: impl FnOnce(&R) -> bool,
    ) -> Poll<io::Result<R>> {
        ready!(poll_budget(cx));
        loop {
            let mut readiness = self.readiness.lock();
            let Poll::Ready(began) = readiness.poll(direction, cx.waker())? else {
                if self.reactor.oneshot {
                    // Under the lock, or a reader and a writer could undo each other's interest.
                    self.reactor
                        .poller
                        .modify(self.io().source(), readiness.interest(self.key))?;
                }
                let mut crowd = Wakers::default();
                readiness.thin_out(direction, &mut crowd);
                drop(readiness);
                crowd.wake_all();
                return Poll::Pending;
            };
            drop(readiness);
            match operation(self.io()) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.readiness.lock().would_block(direction, began);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => {
                    if result.as_ref().is_ok_and(is_short_read) {
                        self.readiness.lock().short_read(began);
                    }
                    return Poll::Ready(result);
                }
            }
        }
    }

    pub(crate) fn into_io(mut self) -> T {
        self.deregister()
            .expect("the socket is here until the registration goes")
    }

    fn deregister(&mut self) -> Option<T> {
        let io = self.io.take()?;
        let raw = polling::AsRawSource::raw(&&io.source()) as u64;
        trace::stops_waiting(Reason::Readable(raw));
        trace::stops_waiting(Reason::Writable(raw));
        // This fails only if the poller no longer knows the socket.
        let _ = self.reactor.poller.delete(io.source());
        forget_source(&self.reactor, self.key);
        Some(io)
    }
}

impl<T: AsSource> Drop for Registration<T> {
    fn drop(&mut self) {
        self.deregister();
    }
}

/// The caller holds the readiness too, so no waker is dropped under the lock.
fn forget_source(reactor: &Reactor, key: usize) {
    if let Some(sources) = reactor.sources.lock().as_mut() {
        sources.remove(key);
    }
}
