//! Whoever returns `Pending` must see to a wake. With nothing to wait for, that is at once.

use std::pin::Pin;
use std::task::{Context, Poll};

pub struct Pause(pub u32);

impl Future for Pause {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.0 == 0 {
            return Poll::Ready(());
        }
        self.0 -= 1;
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}
