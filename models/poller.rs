//! A stand-in for `polling`, and for the kernel behind it, with room for one socket.

use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::time::Duration;

use polling::{AsSource, Event, PollMode};

use crate::reactor::Direction;
use crate::util::sync::{Condvar, Mutex, real_now, wait_until};

pub(crate) struct Events(Option<Event>);

impl Events {
    pub(crate) fn new() -> Self {
        Self(None)
    }

    pub(crate) fn clear(&mut self) {
        self.0 = None;
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Event> {
        self.0.into_iter()
    }
}

#[derive(Default)]
pub(crate) struct Poller {
    kernel: Mutex<Kernel>,
    bell: Condvar,
}

#[derive(Default)]
struct Kernel {
    notified: bool,
    /// Whether a read, and a write, would succeed.
    ready: [bool; 2],
    /// Whether the socket has changed since it was last reported.
    edge: bool,
    interest: Option<(Event, PollMode)>,
}

impl Kernel {
    fn event(&self) -> Option<Event> {
        let (wanted, mode) = self.interest?;
        let [read, write] = self.ready;
        let event = Event::new(
            wanted.key,
            wanted.readable && read,
            wanted.writable && write,
        );
        ((event.readable || event.writable) && (self.edge || mode != PollMode::Edge))
            .then_some(event)
    }
}

impl Poller {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self::default())
    }

    pub(crate) fn supports_edge(&self) -> bool {
        true
    }

    pub(crate) fn as_fd(&self) -> BorrowedFd<'_> {
        unreachable!("no model has a host")
    }

    /// # Safety
    ///
    /// None is needed: this has the signature of the real one.
    pub(crate) unsafe fn add_with_mode(
        &self,
        _socket: RawFd,
        interest: Event,
        mode: PollMode,
    ) -> io::Result<()> {
        self.change(|kernel| kernel.interest = Some((interest, mode)))
    }

    pub(crate) fn modify(&self, _socket: impl AsSource, interest: Event) -> io::Result<()> {
        self.change(|kernel| kernel.interest = Some((interest, PollMode::Oneshot)))
    }

    pub(crate) fn delete(&self, _socket: impl AsSource) -> io::Result<()> {
        self.change(|kernel| kernel.interest = None)
    }

    pub(crate) fn notify(&self) -> io::Result<()> {
        self.change(|kernel| kernel.notified = true)
    }

    pub(crate) fn wait(&self, events: &mut Events, timeout: Option<Duration>) -> io::Result<()> {
        let deadline = timeout.map(|timeout| real_now() + timeout);
        let has_news = |kernel: &Kernel| kernel.notified || kernel.event().is_some();
        let mut kernel = wait_until(&self.bell, self.kernel.lock(), deadline, has_news);
        kernel.notified = false;
        events.0 = kernel.event();
        if events.0.is_some() {
            kernel.edge = false;
            kernel
                .interest
                .take_if(|(_, mode)| *mode == PollMode::Oneshot);
        }
        Ok(())
    }

    /// The peer acts, so that the socket is ready.
    pub(crate) fn make_ready(&self, direction: Direction) {
        let act =
            |kernel: &mut Kernel| (kernel.ready[direction as usize], kernel.edge) = (true, true);
        self.change(act).unwrap();
    }

    /// A read or a write.
    pub(crate) fn try_io(&self, direction: Direction) -> io::Result<()> {
        match std::mem::take(&mut self.kernel.lock().ready[direction as usize]) {
            true => Ok(()),
            false => Err(io::ErrorKind::WouldBlock.into()),
        }
    }

    fn change(&self, change: impl FnOnce(&mut Kernel)) -> io::Result<()> {
        change(&mut self.kernel.lock());
        self.bell.notify_one();
        Ok(())
    }
}
