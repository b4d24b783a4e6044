//! The fairness budget, which makes a task yield even if all that it awaits is ready.

use std::cell::Cell;
use std::task::{Context, Poll};

use crate::trace::{self, Reason};
use crate::util::sync::per_thread;

/// The operations that succeed in one poll of a task.
const OPERATIONS: u32 = 128;

per_thread! {
    /// The operations tried in the current poll, or `None` outside one.
    static TRIED: Cell<Option<u32>> = Cell::new(None);
}

/// Runs one poll of a task on a fresh budget.
#[inline]
pub(crate) fn with_fresh<T>(poll: impl FnOnce() -> T) -> T {
    struct Restore(Option<u32>);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            TRIED.with(|tried| tried.set(self.0));
        }
    }
    let _outer = Restore(TRIED.with(|tried| tried.replace(Some(0))));
    poll()
}

/// Spends one of the 128 operations that a task may complete in one poll. When none is left, it
/// wakes the task and gives `Pending`. Outside a task it is always ready.
///
/// Sockets and timers call this, so a stream that is always ready starves nobody. Call it in a
/// future of your own that can be ready without end.
///
/// ```
/// use std::future::poll_fn;
/// use std::time::Duration;
///
/// let endless = async {
///     loop {
///         poll_fn(unpolled::poll_budget).await;
///     }
/// };
/// let limited = unpolled::time::timeout(Duration::from_millis(1), endless);
/// assert!(unpolled::block_on(limited).is_err());
/// ```
#[inline]
pub fn poll_budget(cx: &mut Context<'_>) -> Poll<()> {
    let Some(tried) = TRIED.with(Cell::get) else {
        return Poll::Ready(());
    };
    // Refusals last, so that a `select` cannot carry on with its other branch. They do not last
    // for ever, or another crate's `block_on` inside this task would spin.
    TRIED.with(|cell| cell.set(Some((tried + 1) % (2 * OPERATIONS))));
    if tried < OPERATIONS {
        return Poll::Ready(());
    }
    trace::because(Reason::Budget, || cx.waker().wake_by_ref());
    Poll::Pending
}
