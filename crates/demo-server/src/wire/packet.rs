//! Packets (2.2.3): joining a client's into messages, and cutting replies into ours.

use super::malformed;
use crate::message::Result;

pub(crate) const BATCH: u8 = 0x01;
pub(crate) const RPC: u8 = 0x03;
const REPLY: u8 = 0x04;
pub(crate) const ATTENTION: u8 = 0x06;
const BULK_LOAD: u8 = 0x07;
pub(crate) const TRANSACTION: u8 = 0x0E;
pub(crate) const LOGIN: u8 = 0x10;
pub(crate) const PRELOGIN: u8 = 0x12;

const END_OF_MESSAGE: u8 = 0x01;
const IGNORE: u8 = 0x02;
const RESET: u8 = 0x08;

const HEADER: usize = 8;
/// The packet size until the login has settled another.
pub(crate) const FIRST_SIZE: usize = 4096;

/// The packets of one request, joined.
#[derive(Debug, Default)]
pub(crate) struct Envelope {
    pub kind: u8,
    /// The session is to be reset before the request runs.
    pub reset: bool,
    /// The client gave up part-way through sending.
    pub abandoned: bool,
    pub body: Vec<u8>,
}

/// Gathers a client's bytes into messages.
#[derive(Debug, Default)]
pub(crate) struct Inbox {
    unread: Vec<u8>,
    partial: Option<Envelope>,
}

impl Inbox {
    pub fn push(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
    }

    /// The next whole message, which may have up to `limit` bytes.
    pub fn next(&mut self, limit: usize) -> Result<Option<Envelope>> {
        let mut used = 0;
        let mut finished = None;
        while let (None, Some(&[kind, status, high, low, ..])) =
            (&finished, self.unread.get(used..used + HEADER))
        {
            let length = usize::from(u16::from_be_bytes([high, low]));
            if length < HEADER
                || !matches!(
                    kind,
                    BATCH | RPC | ATTENTION | BULK_LOAD | TRANSACTION | LOGIN | PRELOGIN
                )
            {
                return Err(malformed("a packet has a bad header"));
            }
            let Some(payload) = self.unread.get(used + HEADER..used + length) else {
                break;
            };
            used += length;
            let message = self.partial.get_or_insert_with(|| Envelope {
                kind,
                reset: status & RESET != 0,
                ..Envelope::default()
            });
            if message.kind != kind {
                return Err(malformed("a message changed its type part-way"));
            }
            if message.body.len() + payload.len() > limit {
                return Err(malformed(&format!(
                    "a message is longer than {limit} bytes"
                )));
            }
            message.body.extend_from_slice(payload);
            message.abandoned = status & IGNORE != 0;
            if status & END_OF_MESSAGE != 0 {
                finished = self.partial.take();
            }
        }
        self.unread.drain(..used);
        if self.unread.is_empty() && self.partial.is_none() {
            // An idle connection keeps no buffer.
            self.unread = Vec::new();
        }
        Ok(finished)
    }
}

/// Cuts tokens into packets of at most `size` bytes. The last one ends the message if `last`.
pub(crate) fn frame(tokens: &[u8], size: usize, last: bool) -> Vec<u8> {
    let count = tokens.len().div_ceil(size - HEADER);
    let mut packets = Vec::with_capacity(tokens.len() + count * HEADER);
    for (payload, number) in tokens.chunks(size - HEADER).zip(1..) {
        let status = if last && number == count {
            END_OF_MESSAGE
        } else {
            0
        };
        let [high, low] = ((HEADER + payload.len()) as u16).to_be_bytes();
        // The SPID stays 0, so that one encoded reply serves every connection.
        packets.extend_from_slice(&[REPLY, status, high, low, 0, 0, number as u8, 0]);
        packets.extend_from_slice(payload);
    }
    packets
}
