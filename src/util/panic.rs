//! Keeping users' panics out of the runtime.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs a user's waker, hook or destructor, whose panic must not unwind through the runtime. The
/// process's panic hook has already reported it.
pub(crate) fn contain_panic(foreign: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(foreign)) {
        // The payload's destructor is the user's code too. If that panics, leak the new payload.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}
