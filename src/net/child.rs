//! Reading a child process's output.
//!
//! `std` has no `Read` for `&ChildStdout`, so the adapter's own `AsyncRead` does not apply. Nor does
//! Rust allow a second one beside it, since `std` might add that `Read`. Hence the `Deref`.

use std::io;
use std::ops::{Deref, DerefMut};
use std::os::fd::AsFd;
use std::pin::Pin;
use std::process::{ChildStderr, ChildStdout};
use std::task::{Context, Poll};

use futures_io::AsyncRead;

use super::adapter::Async;
use crate::reactor::{Direction, Registration};

impl<T: AsFd> AsyncRead for Registration<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let read = |pipe: &T| Ok(rustix::io::read(pipe, &mut *buffer)?);
        self.poll_io(Direction::Read, cx, read)
    }
}

macro_rules! readable {
    ($($pipe:ty),*) => {$(
        impl Deref for Async<$pipe> {
            type Target = dyn AsyncRead + Send + Sync + Unpin;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl DerefMut for Async<$pipe> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }
    )*};
}
readable!(ChildStdout, ChildStderr);
