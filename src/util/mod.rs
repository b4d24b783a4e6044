//! Small parts that every layer uses, and that teach nothing about futures.

mod signal;
mod slab;
pub(crate) mod sync;
mod threads;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) use signal::Signal;
pub(crate) use slab::Slab;
pub(crate) use threads::Threads;

/// Runs a user's waker, hook or destructor, whose panic must not take an executor with it.
/// The process's panic hook has already reported it.
pub(crate) fn contain_panic(foreign: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(foreign));
}
