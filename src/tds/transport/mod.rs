//! Moves bytes: a host's stream, with or without TLS.

mod socket;
#[cfg_attr(not(feature = "tls"), path = "no_tls.rs")]
pub(crate) mod tls;
#[cfg(feature = "tls")]
mod verify;

use std::task::Context;

pub(crate) use socket::{Patience, Polled, Socket};

pub(crate) struct Transport {
    pub socket: Socket,
    /// Set once the handshake is over.
    pub tls: Option<Box<tls::Tls>>,
}

impl Transport {
    /// Reads at least one byte.
    pub fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Polled<usize> {
        match &mut self.tls {
            Some(tls) => tls.poll_read(buffer, |buffer| self.socket.poll_read(cx, buffer)),
            None => self.socket.poll_read(cx, buffer),
        }
    }

    /// Writes some of `bytes` through `write`. Under TLS each packet gets a record of its own, as
    /// other drivers arrange it, and counts as written once all of that has left.
    pub fn write_with(
        &mut self,
        bytes: &[u8],
        packet_size: usize,
        mut write: impl FnMut(&mut Socket, &[u8]) -> Polled<usize>,
    ) -> Polled<usize> {
        match &mut self.tls {
            Some(tls) => {
                let packet = &bytes[..bytes.len().min(packet_size)];
                tls.poll_write(packet, |bytes| write(&mut self.socket, bytes))
            }
            None => write(&mut self.socket, bytes),
        }
    }

    /// How many bytes have been encrypted, but not yet reported as written.
    pub fn committed(&self) -> usize {
        self.tls.as_ref().map_or(0, |tls| tls.committed())
    }
}
