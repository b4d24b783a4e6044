//! A stand-in for `polling`, and for the kernel behind it, with room for one socket.

use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::time::{Duration, Instant};

use polling::{AsSource, Event, PollMode};

use crate::reactor::{Deliver, Direction, Wait};
use crate::util::signal::wait_until;
use crate::util::sync::{Condvar, Mutex, RealTime};

/// An event, and whether the peer had hung up when it was reported.
pub(crate) struct Events(Option<Event>, bool);

impl Events {
    pub(crate) fn new() -> Self {
        Self(None, false)
    }

    pub(crate) fn clear(&mut self) {
        self.0 = None;
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Event> {
        self.0.into_iter()
    }
}

/// As `linux.rs` does, this tells with each event whether the peer had hung up by then.
pub(crate) struct ReportsHangup;

impl Wait for ReportsHangup {
    fn wait(&mut self, poller: &Poller, until: Option<Instant>, to: Deliver) -> io::Result<()> {
        let mut events = Events::new();
        poller.wait(&mut events, until.map(|at| at - RealTime::now()))?;
        events.iter().for_each(|event| to(event, !events.1));
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Poller {
    kernel: Mutex<Kernel>,
    condvar: Condvar,
}

#[derive(Default)]
struct Kernel {
    notified: bool,
    /// Whether a read, and a write, would succeed.
    ready: [bool; 2],
    /// Whether the socket has changed since it was last reported.
    edge: bool,
    has_hung_up: bool,
    interest: Option<(Event, PollMode)>,
}

impl Kernel {
    fn event(&self) -> Option<Event> {
        let (wanted, mode) = self.interest?;
        let [read, write] = [self.ready[0] || self.has_hung_up, self.ready[1]];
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
        unreachable!("no model waits on the descriptor")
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
        let deadline = timeout.map(|timeout| RealTime::now() + timeout);
        let has_news = |kernel: &Kernel| kernel.notified || kernel.event().is_some();
        let mut kernel = wait_until(&self.condvar, self.kernel.lock(), deadline, has_news);
        kernel.notified = false;
        *events = Events(kernel.event(), kernel.has_hung_up);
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

    pub(crate) fn hang_up(&self) {
        self.change(|kernel| (kernel.has_hung_up, kernel.edge) = (true, true))
            .unwrap();
    }

    /// Reads one byte, or the end of the stream.
    pub(crate) fn read(&self) -> io::Result<usize> {
        let mut kernel = self.kernel.lock();
        match std::mem::take(&mut kernel.ready[Direction::Read as usize]) {
            true => Ok(1),
            false if kernel.has_hung_up => Ok(0),
            false => Err(io::ErrorKind::WouldBlock.into()),
        }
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
        self.condvar.notify_one();
        Ok(())
    }
}
