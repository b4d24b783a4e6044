//! Learning that a peer has stopped sending, on Linux.
//!
//! A read that does not fill its buffer has drained the socket, so the next could be skipped until
//! an event comes. But data and the end of the stream can arrive as one edge, and `polling` does not
//! ask for `EPOLLRDHUP`, which tells them apart: a reader that skipped would never see the end.
//! So a second epoll, inside the first, asks for that alone. That saves one of the three system
//! calls of a request and its reply.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use polling::{Event, PollMode};
use rustix::event::{Timespec, epoll};

use super::AsSource;
use crate::util::sync::Poller;

pub(super) struct Hangups(OwnedFd);

impl Hangups {
    /// The key of the poller's events for the inner epoll. `polling` keeps `usize::MAX` for itself.
    const KEY: usize = usize::MAX - 1;

    /// The caller must drop `poller` before this.
    #[allow(unsafe_code)]
    pub(super) fn new(poller: &Poller) -> io::Result<Self> {
        let inner = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        // SAFETY: the descriptor stays open for as long as the poller, which the reactor drops first.
        unsafe {
            poller.add_with_mode(
                inner.as_raw_fd(),
                Event::readable(Self::KEY),
                PollMode::Level,
            )?
        };
        Ok(Self(inner))
    }

    /// False if the socket's hangup will not be reported. Closing a socket ends its watch.
    pub(super) fn watch(&self, socket: impl AsSource, key: usize) -> bool {
        // Urgent data cuts a read short too.
        let flags = epoll::EventFlags::RDHUP | epoll::EventFlags::PRI | epoll::EventFlags::ONESHOT;
        epoll::add(
            &self.0,
            socket,
            epoll::EventData::new_u64(key as u64),
            flags,
        )
        .is_ok()
    }

    /// If `event` is for the inner epoll, reports the keys of sockets that have hung up. Any that do
    /// not fit in one batch keep it readable, and come with the next turn.
    pub(super) fn report(&self, event: Event, mut hung_up: impl FnMut(usize)) {
        if event.key == Self::KEY {
            let mut batch = [std::mem::MaybeUninit::uninit(); 256];
            if let Ok((events, _)) = epoll::wait(&self.0, &mut batch, Some(&Timespec::default())) {
                events
                    .iter()
                    .for_each(|event| hung_up({ event.data }.u64() as usize));
            }
        }
    }
}
