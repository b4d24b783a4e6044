//! The queue through which tasks reach an executor from other threads.

use crate::task::Runnable;
use crate::util::sync::{RwLock, channel};

/// The sender has a cache line to itself: every push writes to its lock.
#[repr(align(64))]
struct Sender(RwLock<Option<channel::Sender<Runnable>>>);

pub(super) struct Injector {
    /// `None` once closed. A push holds the lock while it sends, so each task either is in the
    /// channel before shutdown drains it, or is refused.
    sender: Sender,
    receiver: channel::Receiver<Runnable>,
}

impl Injector {
    pub(super) fn new() -> Self {
        let (sender, receiver) = channel::unbounded();
        let sender = Sender(RwLock::new(Some(sender)));
        Self { sender, receiver }
    }

    pub(super) fn push(&self, task: Runnable) -> Result<(), Runnable> {
        match self.sender.0.read().as_deref() {
            Ok(Some(sender)) => sender.send(task).map_err(|refused| refused.0),
            _ => Err(task),
        }
    }

    /// Takes one of `among` equal shares of the tasks that are here now.
    pub(super) fn share(&self, among: usize) -> impl Iterator<Item = Runnable> {
        (0..self.receiver.len().div_ceil(among)).map_while(|_| self.receiver.try_recv().ok())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.receiver.is_empty()
    }

    pub(super) fn close(&self) {
        let _ = self.sender.0.write().map(|mut sender| sender.take());
    }
}
