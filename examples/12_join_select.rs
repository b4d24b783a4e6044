//! Lesson 12: writing a join and a select.
//!
//! Neither needs help from the runtime. Each is a future that polls two others with its own waker,
//! so the executor sees one task, which is woken when either can go on.
//!
//! Both take `Unpin` futures here, as `Box::pin` makes any future. Lesson 13 does without the box.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use unpolled::{Runtime, time};

/// Waits for both. It keeps the output of the one that is early.
fn join<A, B>(mut a: A, mut b: B) -> impl Future<Output = (A::Output, B::Output)>
where
    A: Future + Unpin,
    B: Future + Unpin,
{
    let (mut from_a, mut from_b) = (None, None);
    poll_fn(move |cx| {
        // A wake does not say whose it was, so poll both. And `b` must be polled even though `a`
        // is pending: until it is, it has not begun, and has left the waker nowhere.
        poll_into(&mut from_a, &mut a, cx);
        poll_into(&mut from_b, &mut b, cx);
        if from_a.is_none() || from_b.is_none() {
            return Poll::Pending;
        }
        Poll::Ready((from_a.take().unwrap(), from_b.take().unwrap()))
    })
}

fn poll_into<F: Future + Unpin>(slot: &mut Option<F::Output>, future: &mut F, cx: &mut Context) {
    // A future that has resolved must not be polled again.
    if slot.is_some() {
        return;
    }
    if let Poll::Ready(output) = Pin::new(future).poll(cx) {
        *slot = Some(output);
    }
}

/// Waits for the first. The other is dropped with this future, which cancels it.
fn select<T>(
    mut a: impl Future<Output = T> + Unpin,
    mut b: impl Future<Output = T> + Unpin,
) -> impl Future<Output = T> {
    poll_fn(move |cx| match Pin::new(&mut a).poll(cx) {
        Poll::Ready(output) => Poll::Ready(output),
        Poll::Pending => Pin::new(&mut b).poll(cx),
    })
}

/// Gives its name after so many seconds, and tells of each poll.
fn runner(name: &'static str, seconds: u64) -> impl Future<Output = &'static str> + Unpin {
    let began = time::now();
    let mut run = Box::pin(async move {
        time::sleep(Duration::from_secs(seconds)).await;
        name
    });
    poll_fn(move |cx| {
        let answer = run.as_mut().poll(cx);
        println!("  at {} s, {name}: {answer:?}", since(began));
        answer
    })
}

fn since(began: std::time::Instant) -> u64 {
    (time::now() - began).as_secs()
}

fn main() -> std::io::Result<()> {
    // This clock jumps to the next timer whenever all tasks wait, so the seconds take no time.
    let runtime = Runtime::builder().paused_clock(true).build()?;
    runtime.block_on(async {
        println!("A join takes as long as the slower, who is polled once for nothing:");
        let began = time::now();
        let both = join(runner("tortoise", 5), runner("hare", 2)).await;
        assert_eq!((both, since(began)), (("tortoise", "hare"), 5));

        println!("A select takes as long as the faster:");
        let began = time::now();
        let first = select(runner("tortoise", 5), runner("hare", 2)).await;
        assert_eq!((first, since(began)), ("hare", 2));
    });
    println!("Ours are `future::join` and `future::race`.");
    Ok(())
}
