//! The queue through which tasks reach an executor from other threads.

use std::sync::PoisonError;

use crate::task::Runnable;
use crate::util::sync::RwLock;
use crate::util::sync::channel::{self, Receiver, Sender};

pub(super) struct Injector {
    /// `None` once closed. A push holds the lock while it sends, so each task either is in the
    /// channel before shutdown drains it, or is refused.
    sender: RwLock<Option<Sender<Runnable>>>,
    receiver: Receiver<Runnable>,
}

impl Injector {
    pub(super) fn new() -> Self {
        let (sender, receiver) = channel::unbounded();
        Self {
            sender: RwLock::new(Some(sender)),
            receiver,
        }
    }

    pub(super) fn push(&self, task: Runnable) -> Result<(), Runnable> {
        match &*self.sender.read().unwrap_or_else(PoisonError::into_inner) {
            Some(sender) => sender.send(task).map_err(|refused| refused.0),
            None => Err(task),
        }
    }

    pub(super) fn pop(&self) -> Option<Runnable> {
        self.receiver.try_recv().ok()
    }

    /// Takes one of `among` equal shares of the tasks that are here now.
    pub(super) fn share(&self, among: usize) -> impl Iterator<Item = Runnable> {
        (0..self.receiver.len().div_ceil(among)).map_while(|_| self.pop())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.receiver.is_empty()
    }

    pub(super) fn close(&self) {
        self.sender
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
    }
}
