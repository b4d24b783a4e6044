//! Lesson 13: pin projection, or how a future polls one that it holds.
//!
//! `poll` gets a `Pin<&mut Self>`, and needs a `Pin<&mut F>` to the future in one of its fields and
//! a plain `&mut` to the others. To go from the one to the others is to *project*. Here one wrapper,
//! which counts polls, does it in three ways.
//!
//! Take the `// error[…]:` off the front of a line below to see a shortcut refused.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use unpolled::{block_on, yield_now};

/// The easy way. The future lies in a box, so the wrapper can move and is `Unpin`.
struct Boxed<F> {
    future: Pin<Box<F>>,
    polls: u32,
}

impl<F: Future> Future for Boxed<F> {
    type Output = u32;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<u32> {
        let this = self.get_mut();
        this.polls += 1;
        this.future.as_mut().poll(cx).map(|_| this.polls)
    }
}

/// With no allocation. The future lies inside the wrapper, so to pin the one is to pin the other.
struct ByHand<F> {
    future: F,
    polls: u32,
}

impl<F: Future> Future for ByHand<F> {
    type Output = u32;

    #[allow(unsafe_code)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<u32> {
        // A `&mut Self` could move the future, with `mem::swap`. So safe code gets none.
        // error[E0277]: let _ = self.get_mut(); return Poll::Pending;
        // SAFETY: we move nothing out of it.
        let this = unsafe { self.get_unchecked_mut() };
        this.polls += 1;
        // SAFETY: `future` is pinned whenever `self` is. No method moves it, nor does a `Drop`;
        // the struct is not `repr(packed)`, and is `Unpin` only if `F` is.
        let future = unsafe { Pin::new_unchecked(&mut this.future) };
        future.poll(cx).map(|_| this.polls)
    }
}

pin_project! {
    /// The same code, from a macro that also makes the compiler hold us to that argument.
    struct ByMacro<F> {
        #[pin]
        future: F,
        polls: u32,
    }
}

impl<F: Future> Future for ByMacro<F> {
    type Output = u32;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<u32> {
        let this = self.project(); // has `future: Pin<&mut F>` and `polls: &mut u32`
        // error[E0507]: let _moved = *this.future;
        *this.polls += 1;
        this.future.poll(cx).map(|_| *this.polls)
    }
}

/// Points into itself, as in lesson 5.
async fn borrower() {
    let buffer = [7_u8; 1000];
    for byte in &buffer[..2] {
        yield_now().await;
        assert_eq!(*byte, 7);
    }
}

/// Runs a wrapper, and gives its size.
fn run(how: &str, wrapper: impl Future<Output = u32>) -> usize {
    let size = size_of_val(&wrapper);
    let polls = block_on(wrapper);
    println!("{how:<9} {polls} polls, of a wrapper of {size} bytes");
    assert_eq!(polls, 3);
    size
}

fn main() {
    let (future, polls) = (Box::pin(borrower()), 0);
    let boxed = run("boxed", Boxed { future, polls });
    let future = borrower();
    let by_hand = run("by hand", ByHand { future, polls });
    let future = borrower();
    let by_macro = run("by macro", ByMacro { future, polls });
    assert!(boxed < 1000 && by_hand > 1000 && by_macro == by_hand);
    println!("src/future/race.rs and join.rs do the same for an enum.");
}
