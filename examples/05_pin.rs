//! Lesson 5: why `poll` takes `Pin<&mut Self>`.
//!
//! In lesson 4, `rows` borrows `client` across an `.await`, and both live inside the future. Such
//! a future points into itself. A move copies its bytes and leaves that pointer aimed at the old
//! place, so once polled it must never move. `Pin` is that promise, held to by the compiler.
//!
//! Take the `// error[…]:` off the front of a line below to see a move refused.

use std::cell::Cell;
use std::future::poll_fn;
use std::marker::PhantomPinned;
use std::pin::{Pin, pin};
use std::ptr;
use std::task::{Context, Poll, Waker};

/// What the compiler makes of `async { let buffer = ..; let cursor = &buffer; pause().await; .. }`.
/// It resolves to whether its cursor is still good. It only compares it, so it is safe to get wrong.
#[derive(Default)]
struct Parser<Marker> {
    buffer: [u8; 16],
    cursor: Cell<Option<*const u8>>,
    /// With `()` the type is `Unpin`, which claims that a move does no harm. With `PhantomPinned`
    /// it is not, like every async block.
    _marker: Marker,
}

impl<Marker> Future for Parser<Marker> {
    type Output = bool;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<bool> {
        let Some(cursor) = self.cursor.get() else {
            self.cursor.set(Some(self.buffer.as_ptr()));
            cx.waker().wake_by_ref();
            return Poll::Pending;
        };
        println!(
            "  the cursor is {cursor:p}, and the buffer is at {:p}",
            &self.buffer
        );
        Poll::Ready(ptr::eq(cursor, self.buffer.as_ptr()))
    }
}

/// Is `Pending` once.
async fn pause() {
    let mut answers = [Poll::Pending, Poll::Ready(())].into_iter();
    poll_fn(|cx| {
        cx.waker().wake_by_ref();
        answers.next().unwrap()
    })
    .await;
}

fn poll<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

fn main() {
    println!("Without Pin's promise, the future moves between polls and its cursor dangles:");
    let mut parser = Parser::<()>::default();
    assert!(poll(Pin::new(&mut parser)).is_pending());
    let mut moved = Box::new(parser);
    assert_eq!(poll(Pin::new(&mut *moved)), Poll::Ready(false));

    println!("With it, only the pointer to the future can move:");
    let parser = Parser::<PhantomPinned>::default();
    // error[E0277]: let mut parser = parser; let _ = poll(Pin::new(&mut parser));
    let mut parser = Box::pin(parser); // moving it is fine until the first poll
    assert!(poll(parser.as_mut()).is_pending());
    // error[E0507]: let _moved = Box::new(*parser);
    // error[E0596]: let _moved = std::mem::take(&mut *parser);
    let mut moved = Box::new(parser);
    assert_eq!(poll((*moved).as_mut()), Poll::Ready(true));

    println!("An async block that borrows across an await does point into itself:");
    let mut block = pin!(async {
        let buffer = [0_u8; 16];
        let cursor = &buffer;
        pause().await;
        cursor.as_ptr().addr()
    });
    let start = ptr::from_ref(&*block).addr();
    let inside = start..start + size_of_val(&*block);
    assert!(poll(block.as_mut()).is_pending());
    // error[E0277]: let _unpinned = Pin::into_inner(block);
    let Poll::Ready(cursor) = poll(block.as_mut()) else {
        unreachable!("it waits only once")
    };
    println!(
        "  its cursor is {cursor:#x}, and the future spans {start:#x} to {:#x}",
        inside.end
    );
    assert!(inside.contains(&cursor));
}
