//! What every future needs to get from one state to the next.

use std::{
    ops::{Deref, DerefMut},
    pin::Pin,
    task::{Context, Poll},
};

pub(super) const POLLED_AGAIN: &str = "a future was polled again after it had resolved";

/// Polls a future that is `Unpin`, which needs no promise that it stays where it is.
pub(super) fn poll<F: Future + Unpin>(future: &mut F, cx: &mut Context<'_>) -> Poll<F::Output> {
    Pin::new(future).poll(cx)
}

/// A value that one state hands to the next.
///
/// An arm only borrows its state, so it can move a value out only by leaving another behind, as
/// `mem::take` leaves an empty `String`. This gives such an empty value to any type.
pub(crate) struct Held<T>(Option<T>);

impl<T> Held<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub fn take(&mut self) -> T {
        self.0.take().expect(POLLED_AGAIN)
    }
}

impl<T> Default for Held<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect(POLLED_AGAIN)
    }
}

impl<T> DerefMut for Held<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect(POLLED_AGAIN)
    }
}
