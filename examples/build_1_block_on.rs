//! Build it, step 1 of 4: `block_on`, with a waker made from its raw parts.
//!
//! These four steps make a runtime with tasks, timers and sockets, and use nothing of unpolled.
//! Each file holds only what its step adds. Type them into a project of your own as you read.
//!
//! A `Waker` is a pointer and a table of four functions that know what it points to: a
//! `dyn Trait` put together by hand. Ours points to a thread, and to wake it is to unpark it.

#![allow(unsafe_code)]

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

/// A waker that unparks the current thread.
pub(crate) fn thread_waker() -> Waker {
    let data = Arc::into_raw(Arc::new(thread::current())).cast();
    // SAFETY: each waker owns one count of an `Arc<Thread>`, which any thread may use, and the
    // four functions keep it so. They are called only with this pointer.
    unsafe { Waker::from_raw(RawWaker::new(data, &VTABLE)) }
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: the caller's waker keeps the `Arc` alive. The new count is the new waker's.
    unsafe { Arc::increment_strong_count(data.cast::<Thread>()) };
    RawWaker::new(data, &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: `wake` uses up its waker, so that waker's count is ours to drop.
    unsafe { Arc::from_raw(data.cast::<Thread>()) }.unpark();
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: the caller's waker keeps the `Arc` alive.
    unsafe { &*data.cast::<Thread>() }.unpark();
}

unsafe fn release(data: *const ()) {
    // SAFETY: the waker is being dropped, and its count with it.
    unsafe { Arc::decrement_strong_count(data.cast::<Thread>()) };
}

fn block_on<F: Future>(future: F) -> F::Output {
    let waker = thread_waker();
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            // A wake may come after `Pending` and before `park`. It is not lost: `unpark` leaves
            // a token, and `park` then returns at once. Every later step rests on this.
            Poll::Pending => thread::park(),
        }
    }
}

fn main() {
    let (keep, wakers) = mpsc::channel::<Waker>();
    let (answers, answer) = mpsc::channel();
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(10));
        answers.send(42).unwrap();
        println!("another thread has the answer, and calls the waker");
        wakers.try_iter().for_each(Waker::wake);
    });

    let output = block_on(poll_fn(|cx| {
        _ = keep.send(cx.waker().clone());
        let poll = answer.try_recv().map_or(Poll::Pending, Poll::Ready);
        println!("poll gives {poll:?}");
        poll
    }));
    assert_eq!(output, 42);

    println!(
        "\nOurs is src/executor/root.rs. Its waker also marks the future as woken, so that one
thread can run other tasks too, and poll this future only when it asks."
    );
}
