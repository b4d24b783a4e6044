//! Cuts messages into packets, and remembers how much of them has left.

use super::{END_OF_MESSAGE, HEADER_SIZE};

/// The status bit that tells the server to forget the message.
const IGNORE: u8 = 0x02;
/// The status bit that resets the session before the request runs.
const RESET_CONNECTION: u8 = 0x08;
/// In force until the login's reply names another size.
const FIRST_PACKET_SIZE: usize = 4096;
/// What the buffer may keep between requests.
const IDLE_SIZE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PacketType {
    Batch = 0x01,
    Rpc = 0x03,
    Reply = 0x04,
    Attention = 0x06,
    Transaction = 0x0E,
    Login = 0x10,
    Prelogin = 0x12,
}

/// What became of a request that was withdrawn before all of it had left.
#[must_use]
pub(crate) enum Withdrawal {
    /// The server never saw it.
    Unsent,
    /// It now ends in a packet that has the server discard it, and answer with an error.
    Ignored,
    /// Its last packet has begun to leave. To finish that would run the request.
    TooLate,
}

pub(crate) struct Outbox {
    bytes: Vec<u8>,
    sent: usize,
    pub packet_size: usize,
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            bytes: Vec::new(),
            sent: 0,
            packet_size: FIRST_PACKET_SIZE,
        }
    }

    /// Every packet but the last is full, as TDS 7.3 demands.
    pub fn queue(&mut self, kind: PacketType, mut payload: &[u8], reset: bool) {
        let room = self.packet_size - HEADER_SIZE;
        self.bytes
            .reserve_exact(payload.len() + (payload.len() / room + 1) * HEADER_SIZE);
        let mut status = if reset { RESET_CONNECTION } else { 0 };
        let mut number = 1u8;
        while payload.len() > room {
            self.push(kind as u8, status, number, &payload[..room]);
            (payload, status, number) = (&payload[room..], 0, number.wrapping_add(1));
        }
        self.push(kind as u8, status | END_OF_MESSAGE, number, payload);
    }

    /// Queues bytes that are not TDS: the TLS handshake that opens a strict connection.
    pub fn queue_bare(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn push(&mut self, kind: u8, status: u8, number: u8, payload: &[u8]) {
        let [high, low] = ((HEADER_SIZE + payload.len()) as u16).to_be_bytes();
        self.bytes
            .extend_from_slice(&[kind, status, high, low, 0, 0, number, 0]);
        self.bytes.extend_from_slice(payload);
    }

    pub fn unsent(&self) -> &[u8] {
        &self.bytes[self.sent..]
    }

    pub fn advance(&mut self, count: usize) {
        self.sent += count;
        if self.sent == self.bytes.len() {
            self.clear();
        }
    }

    /// Takes back the one message that is queued. `committed` counts unsent bytes that can no
    /// longer be taken back, because they are encrypted and on their way.
    pub fn withdraw(&mut self, committed: usize) -> Withdrawal {
        let begun = (self.sent + committed).div_ceil(self.packet_size);
        if begun == 0 {
            self.clear();
            Withdrawal::Unsent
        } else if begun * self.packet_size < self.bytes.len() {
            self.bytes.truncate(begun * self.packet_size);
            self.push(
                self.bytes[0],
                END_OF_MESSAGE | IGNORE,
                (begun + 1) as u8,
                &[],
            );
            Withdrawal::Ignored
        } else {
            Withdrawal::TooLate
        }
    }

    fn clear(&mut self) {
        self.sent = 0;
        self.bytes.clear();
        self.bytes.shrink_to(IDLE_SIZE);
    }
}
