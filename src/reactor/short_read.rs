//! Saving the read that would only say `WouldBlock`.

use std::io::{self, Read};
use std::task::{Context, Poll};

use polling::AsSource;

use super::{readiness::Direction, registration::Registration};

impl<T: AsSource> Registration<T> {
    /// Reads from a stream. A read that leaves room in its buffer has drained the stream, unless the
    /// end came with the data: then no further event would tell of it. So this is believed only if
    /// the last event said that the end had not come, and no other has come since the read began.
    pub(crate) fn poll_stream(
        &self,
        cx: &mut Context<'_>,
        into: &mut [u8],
    ) -> Poll<io::Result<usize>>
    where
        for<'a> &'a T: Read,
    {
        let events = self.readiness.lock().sides[Direction::Read as usize].events;
        let polled = self.poll_io(Direction::Read, cx, |mut stream| stream.read(into));
        let mut readiness = self.readiness.lock();
        if readiness.trusts_short_reads
            && matches!(polled, Poll::Ready(Ok(n)) if n > 0 && n < into.len())
        {
            readiness.would_block(Direction::Read, events);
        }
        polled
    }
}
