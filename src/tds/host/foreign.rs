//! A stream that the caller opened.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, Waker, ready},
};

use futures_io::{AsyncRead, AsyncWrite};

use super::interface::Stream;

pub(crate) struct Foreign<S> {
    stream: S,
    /// Unlike a socket, it may keep what we write in a buffer.
    needs_flush: bool,
}

impl<S: AsyncWrite + Unpin> Foreign<S> {
    pub fn new(stream: S) -> Self {
        Self {
            stream,
            needs_flush: false,
        }
    }

    /// It does not wait, since the server may take no more until we have read its reply.
    fn start_flush(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        if self.needs_flush {
            self.needs_flush = Pin::new(&mut self.stream).poll_flush(cx)?.is_pending();
        }
        Ok(())
    }
}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for Foreign<S> {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.start_flush(cx)?;
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let count = ready!(Pin::new(&mut self.stream).poll_write(cx, bytes))?;
        self.needs_flush = true;
        Poll::Ready(Ok(count))
    }

    fn try_write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let cx = &mut Context::from_waker(Waker::noop());
        let Poll::Ready(count) = self.poll_write(cx, bytes)? else {
            return Err(io::ErrorKind::WouldBlock.into());
        };
        self.start_flush(cx).map(|()| count)
    }
}
