//! The thread-local through which `spawn`, `sleep` and the sockets find their runtime.

use std::cell::RefCell;

use super::Handle;
use crate::util::sync::per_thread;

struct Current {
    handle: Handle,
    /// Whether this thread polls futures, so that `block_on` here could deadlock them.
    polls: bool,
}

per_thread! {
    static CURRENT: RefCell<Option<Current>> = RefCell::new(None);
}

/// Calls `access` with the current runtime, if there is one.
#[inline(always)]
pub(crate) fn with<R>(access: impl FnOnce(&Handle) -> R) -> Option<R> {
    let found = CURRENT.try_with(|now| now.borrow().as_ref().map(|now| access(&now.handle)));
    found.flatten()
}

pub(super) fn is_polling() -> bool {
    CURRENT
        .try_with(|now| now.borrow().as_ref().is_some_and(|now| now.polls))
        .unwrap_or(false)
}

/// Makes `handle` the current runtime until the guard is dropped.
pub(super) fn enter(handle: Handle, polls: bool) -> Entered {
    Entered(swap(Some(Current { handle, polls })))
}

pub(super) struct Entered(Option<Current>);

impl Drop for Entered {
    fn drop(&mut self) {
        swap(self.0.take());
    }
}

/// A runtime kept in a thread-local may be dropped after `CURRENT` has been.
fn swap(next: Option<Current>) -> Option<Current> {
    CURRENT.try_with(|now| now.replace(next)).flatten()
}

/// The message for `what` being used with no runtime.
pub(crate) fn missing(what: &str) -> String {
    format!("{what} needs an unpolled runtime: use it inside `block_on` or a spawned task")
}
