//! A plain `std` socket, with timeouts.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    task::Poll,
    time::{Duration, Instant},
};

use super::Patience;

/// The system takes a timeout of zero to mean none.
pub(super) const SHORTEST_WAIT: Duration = Duration::from_millis(1);

pub(super) struct BlockingSocket {
    pub stream: TcpStream,
    /// As last set, so that an unchanged one costs no system call.
    timeout: Option<Duration>,
}

impl BlockingSocket {
    pub fn new(stream: TcpStream) -> Self {
        Self {
            stream,
            timeout: None,
        }
    }

    pub fn read(&mut self, buffer: &mut [u8], patience: Patience) -> Poll<io::Result<usize>> {
        self.wait(patience, |mut stream| stream.read(buffer))
    }

    pub fn write(&mut self, bytes: &[u8], patience: Patience) -> Poll<io::Result<usize>> {
        self.wait(patience, |mut stream| stream.write(bytes))
    }

    pub fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_nonblocking(true)?;
        let written = (&self.stream).write(bytes);
        self.stream.set_nonblocking(false)?;
        written
    }

    /// `Pending` means that patience ran out.
    fn wait(
        &mut self,
        patience: Patience,
        mut call: impl FnMut(&TcpStream) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
        loop {
            let timeout = match patience {
                Patience::Endless => None,
                Patience::Until(deadline) => {
                    Some(deadline.saturating_duration_since(Instant::now()))
                }
                Patience::Silence(limit) => Some(limit),
            };
            if timeout != self.timeout {
                self.stream
                    .set_read_timeout(timeout.map(|timeout| timeout.max(SHORTEST_WAIT)))?;
                self.stream
                    .set_write_timeout(timeout.map(|timeout| timeout.max(SHORTEST_WAIT)))?;
                self.timeout = timeout;
            }
            match call(&self.stream) {
                Err(error) if error.kind() == Interrupted => {}
                Err(error)
                    if timeout.is_some() && matches!(error.kind(), WouldBlock | TimedOut) =>
                {
                    return Poll::Pending;
                }
                result => return Poll::Ready(result),
            }
        }
    }
}
