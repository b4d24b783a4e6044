//! Build it, step 3 of 4: timers.
//!
//! A timer needs no thread. It is a waker in a list that is sorted by deadline. The executor was
//! going to sleep anyway: now it sleeps no longer than until the first deadline.

#[allow(dead_code)]
#[path = "build_2_spawn.rs"]
pub(crate) mod step_2;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use step_2::{block_on, spawn, thread_waker};

/// A deadline, and a number that tells equal deadlines apart.
type Key = (Instant, u64);

thread_local! {
    static TIMERS: RefCell<BTreeMap<Key, Waker>> = const { RefCell::new(BTreeMap::new()) };
}

pub(crate) struct Sleep(Key);

pub(crate) fn sleep(duration: Duration) -> Sleep {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    Sleep((Instant::now() + duration, COUNT.fetch_add(1, Relaxed)))
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        // Ask the clock. That we are polled proves nothing: the wake may have been another's.
        let (deadline, _) = self.0;
        if Instant::now() >= deadline {
            return Poll::Ready(());
        }
        TIMERS.with_borrow_mut(|timers| timers.insert(self.0, cx.waker().clone()));
        Poll::Pending
    }
}

impl Drop for Sleep {
    /// Most timers are timeouts that never fire. Left in the list, each would keep its task alive.
    fn drop(&mut self) {
        // This fails only as the thread ends, when the list itself is being dropped.
        _ = TIMERS.try_with(|timers| timers.borrow_mut().remove(&self.0));
    }
}

/// Wakes the timers that are due, and tells how long it is until the next.
pub(crate) fn fire_timers() -> Option<Duration> {
    let now = Instant::now();
    loop {
        let first = TIMERS.with_borrow(|timers| timers.keys().next().copied())?;
        if first.0 > now {
            return Some(first.0 - now);
        }
        // Outside the borrow, since a waker can run any code.
        TIMERS
            .with_borrow_mut(|timers| timers.remove(&first))?
            .wake();
    }
}

fn park() {
    // If a timer has just fired, its wake has unparked us, and this returns at once.
    match fire_timers() {
        Some(next) => thread::park_timeout(next),
        None => thread::park(),
    }
}

fn main() {
    let began = Instant::now();
    let nap = move |millis| async move {
        sleep(Duration::from_millis(millis)).await;
        println!("a sleep of {millis} ms ends at {:.0?}", began.elapsed());
        began.elapsed().as_millis()
    };
    let program = async move {
        let [long, short, middle] = [300, 100, 200].map(|millis| spawn(nap(millis)));
        [short.await, middle.await, long.await]
    };
    let ends = block_on(program, park, thread_waker());
    assert!(ends.is_sorted() && ends[0] >= 100 && ends[2] >= 300);

    println!(
        "\nOurs are src/reactor/timers.rs and src/time/sleep.rs. Any thread can set a timer there,
so an earlier deadline must cut short a sleep that has begun. The list is a heap, from
which a cancelled timer need not be taken out, as that is the common case. And the clock
can be paused, so that a test of an hour's timeout takes no time."
    );
}
