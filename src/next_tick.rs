//! The future that waits for a host's next frame.

use std::task::{Context, Poll, Waker};
use std::{cell::RefCell, fmt, mem::swap, pin::Pin, sync::Arc};

use crate::util::sync::{Mutex, thread_local};
use crate::util::{contain_panic, slab::Slab};

/// Waits for the next call of [`Runtime::tick`](crate::Runtime::tick) after its first poll. A loop
/// on this runs once a frame, where one on [`yield_now`](crate::yield_now()) uses the whole budget.
///
/// It does not ask for that call: `tick` gives [`Tick::Waiting`](crate::Tick::Waiting).
///
/// ```
/// let runtime = unpolled::Runtime::single_threaded()?;
/// let task = runtime.spawn(unpolled::next_tick());
/// runtime.tick(std::time::Duration::MAX);
/// assert!(!task.is_finished());
/// runtime.tick(std::time::Duration::MAX);
/// assert!(task.is_finished());
/// # std::io::Result::Ok(())
/// ```
pub fn next_tick() -> NextTick {
    NextTick(None)
}

/// The future of [`next_tick`].
///
/// # Panics
///
/// If first polled anywhere but on a single-threaded [`Runtime`](crate::Runtime).
#[must_use = "futures do nothing until they are polled"]
pub struct NextTick(Option<(Arc<Ticks>, u64, usize)>); // with the count at its first poll, and its key

/// How many ticks a runtime has had, and who waits for the next.
pub(crate) type Ticks = Mutex<(u64, Slab<Waker>)>;

thread_local!(static CURRENT: RefCell<Option<Arc<Ticks>>> = const { RefCell::new(None) });

/// Has the futures that this thread polls wait for these ticks, until the guard is dropped.
pub(crate) fn enter(ticks: &Arc<Ticks>) -> impl Drop + use<> {
    struct Restore(Option<Arc<Ticks>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            let _ = CURRENT.try_with(|current| current.replace(self.0.take()));
        }
    }
    let outer = CURRENT.try_with(|current| current.replace(Some(Arc::clone(ticks))));
    Restore(outer.ok().flatten())
}

/// Counts a tick, and wakes those that waited for it.
pub(crate) fn begin(ticks: &Ticks) {
    let mut ticks = ticks.lock();
    ticks.0 += 1;
    let waiting = std::mem::take(&mut ticks.1);
    drop(ticks);
    (waiting.entries.into_iter()).for_each(|(_, waker)| contain_panic(|| waker.wake()));
}

impl Future for NextTick {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut waker = cx.waker().clone();
        if let Some((ticks, count, key)) = &self.0 {
            match &mut *ticks.lock() {
                (now, waiting) if now == count => swap(&mut waiting.entries[*key], &mut waker),
                _ => return Poll::Ready(()),
            }
        } else {
            let ticks = CURRENT.with(|current| current.borrow().clone());
            let ticks =
                ticks.expect("`next_tick` needs a single-threaded runtime, which a host ticks");
            let (count, waiting) = &mut *ticks.lock();
            self.0 = Some((Arc::clone(&ticks), *count, waiting.insert(waker)));
        }
        Poll::Pending
    }
}

impl Drop for NextTick {
    fn drop(&mut self) {
        if let Some((ticks, count, key)) = &self.0 {
            // The waker is dropped after the lock is released.
            let _waker =
                (Some(ticks.lock()).filter(|t| t.0 == *count)).map(|mut t| t.1.remove(*key));
        }
    }
}

impl fmt::Debug for NextTick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextTick").finish_non_exhaustive()
    }
}
