//! Cuts messages into packets, and remembers how much of them has left.

use std::mem;

/// A packet starts with its type, status, big-endian length, SPID, number and a zero (2.2.3.1).
pub(super) const HEADER_SIZE: usize = 8;
/// The status bit of a message's last packet.
pub(super) const END_OF_MESSAGE: u8 = 0x01;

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
    Rows = 0x07,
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
    /// Those of the message that was queued last.
    kind: PacketType,
    next_status: u8,
    packets: usize,
    /// Whether that message has yet to get its last packet.
    is_open: bool,
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            bytes: Vec::new(),
            sent: 0,
            packet_size: FIRST_PACKET_SIZE,
            kind: PacketType::Prelogin,
            next_status: 0,
            packets: 0,
            is_open: false,
        }
    }

    pub fn queue(&mut self, kind: PacketType, payload: &[u8]) {
        self.open(kind, false);
        self.close(payload);
    }

    /// Starts a message. With `reset`, the server resets the session before it runs the request.
    pub fn open(&mut self, kind: PacketType, reset: bool) {
        (self.kind, self.packets, self.is_open) = (kind, 0, true);
        self.next_status = if reset { RESET_CONNECTION } else { 0 };
    }

    /// Every packet but the last is full, as TDS 7.3 demands. So this leaves the end of `payload`,
    /// and returns how much it took.
    pub fn extend(&mut self, payload: &[u8]) -> usize {
        let room = self.packet_size - HEADER_SIZE;
        let count = payload.len().saturating_sub(1) / room;
        self.bytes
            .reserve_exact(payload.len() + (count + 1) * HEADER_SIZE);
        payload
            .chunks(room)
            .take(count)
            .for_each(|full| self.push(0, full));
        count * room
    }

    /// Ends the message with `payload`.
    pub fn close(&mut self, payload: &[u8]) {
        let taken = self.extend(payload);
        self.push(END_OF_MESSAGE, &payload[taken..]);
    }

    /// Queues bytes that are not TDS: the TLS handshake that opens a strict connection.
    pub fn queue_bare(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn push(&mut self, status: u8, payload: &[u8]) {
        let [high, low] = ((HEADER_SIZE + payload.len()) as u16).to_be_bytes();
        let (kind, status) = (self.kind as u8, status | mem::take(&mut self.next_status));
        self.packets += 1;
        self.is_open = status & END_OF_MESSAGE == 0;
        self.bytes
            .extend_from_slice(&[kind, status, high, low, 0, 0, self.packets as u8, 0]);
        self.bytes.extend_from_slice(payload);
    }

    pub fn kind(&self) -> PacketType {
        self.kind
    }

    pub fn unsent(&self) -> &[u8] {
        &self.bytes[self.sent..]
    }

    /// Whether all of the last message has left.
    pub fn is_done(&self) -> bool {
        !self.is_open && self.bytes.is_empty()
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
        let unbegun = self.bytes.len().div_ceil(self.packet_size) - begun;
        if unbegun == 0 && !self.is_open {
            return Withdrawal::TooLate;
        }
        self.bytes.truncate(begun * self.packet_size);
        self.packets -= unbegun;
        if self.packets == 0 {
            self.is_open = false;
            self.clear();
            return Withdrawal::Unsent;
        }
        // Babelfish overlooks that bit, so the message is also given an end that cannot be parsed:
        // for SQL a comment that stays open, and for rows enough zeros to end one and start none.
        let spoiler = match self.kind {
            PacketType::Batch => b"\n\0/\0*\0".to_vec(),
            PacketType::Rows => vec![0; self.packet_size - HEADER_SIZE],
            _ => Vec::new(),
        };
        self.push(END_OF_MESSAGE | IGNORE, &spoiler);
        Withdrawal::Ignored
    }

    fn clear(&mut self) {
        self.sent = 0;
        self.bytes.clear();
        if !self.is_open {
            self.bytes.shrink_to(IDLE_SIZE);
        }
    }
}
