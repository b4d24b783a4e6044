//! Lesson 1: a future does nothing until it is polled.
//!
//! There is no runtime here, only the standard library. A future is a value with a `poll` method,
//! and all of its work happens inside calls of that method.

use std::cell::Cell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

/// Says `Pending` this many times, and then `Ready`.
struct Countdown(u32);

impl Future for Countdown {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.0 == 0 {
            return Poll::Ready(());
        }
        self.0 -= 1;
        // Whoever returns `Pending` must arrange for another poll. Lesson 2 is about this line.
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

fn main() {
    let progress = Cell::new("not started");
    let future = async {
        progress.set("before the await");
        Countdown(2).await;
        progress.set("after the await");
        42
    };
    println!("made the future: {}", progress.get());
    assert_eq!(progress.get(), "not started");

    // `poll` needs the future pinned (lesson 5) and a waker. As we poll again whether or not we
    // are asked to, a waker that does nothing will serve.
    let mut future = pin!(future);
    let mut cx = Context::from_waker(Waker::noop());
    let mut poll = || {
        let answer = future.as_mut().poll(&mut cx);
        println!("poll gave {answer:?}: {}", progress.get());
        (answer, progress.get())
    };

    // `.await` polls the inner future, and passes its `Pending` up. The next poll resumes there.
    assert_eq!(poll(), (Poll::Pending, "before the await"));
    assert_eq!(poll(), (Poll::Pending, "before the await"));
    assert_eq!(poll(), (Poll::Ready(42), "after the await"));
}
