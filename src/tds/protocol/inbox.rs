//! Turns the server's packets back into one run of bytes.

use super::outbox::{END_OF_MESSAGE, HEADER_SIZE, PacketType};
use crate::tds::Error;

/// The buffer starts small, since a program may hold thousands, and grows when reads fill it.
const FIRST_SIZE: usize = 512;
/// It grows beyond this only for a token that needs it.
const READ_SIZE: usize = 64 * 1024;
/// What it may keep between replies: room for one packet of the usual size.
const IDLE_SIZE: usize = 8 * 1024;

/// One buffer, reused for good. The socket reads into its tail, and each packet's payload is then
/// moved down over the header before it:
///
/// ```text
/// | consumed | unread payload | gap | packets as they came | free |
///            start            end   raw                    filled
/// ```
#[derive(Default)]
pub(crate) struct Inbox {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    raw: usize,
    filled: usize,
    left_in_packet: usize,
    in_last_packet: bool,
}

impl Inbox {
    /// Where to put more bytes. It is never empty. What was consumed is gone after this.
    pub fn space(&mut self) -> &mut [u8] {
        let was_full = self.filled == self.buffer.len();
        // A token is moved once at most, however slowly it arrives, as `start` then stays 0.
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        self.buffer.copy_within(self.raw..self.filled, self.end);
        (self.raw, self.filled) = (self.end, self.end + self.filled - self.raw);

        let size = self.buffer.len();
        if was_full && size < READ_SIZE {
            let wanted = (2 * size).max(self.filled + self.left_in_packet + 1);
            self.buffer
                .resize(wanted.next_power_of_two().max(FIRST_SIZE), 0);
        } else if size >= READ_SIZE && size - self.filled < READ_SIZE / 2 {
            let wanted = self.filled + READ_SIZE;
            if wanted > self.buffer.capacity() {
                // To double, as `Vec` would, could take twice the limit on a row's size.
                self.buffer.reserve_exact(wanted + wanted / 4 - size);
            }
            self.buffer.resize(wanted, 0);
        }
        let limit = self.buffer.len().min(self.filled + READ_SIZE);
        &mut self.buffer[self.filled..limit]
    }

    /// Takes in `count` bytes that were written to [`space`](Self::space).
    pub fn received(&mut self, count: usize) -> Result<(), Error> {
        self.filled += count;
        self.strip_headers()
    }

    /// The `count` bytes that were written to [`space`](Self::space), if they are not TDS.
    pub fn bare(&self, count: usize) -> &[u8] {
        &self.buffer[self.filled..][..count]
    }

    /// Stops at the end of the message: what follows belongs to the next.
    fn strip_headers(&mut self) -> Result<(), Error> {
        while self.raw < self.filled && !self.is_complete() {
            if self.left_in_packet == 0 && !self.read_header()? {
                break;
            }
            let count = self.left_in_packet.min(self.filled - self.raw);
            if self.start == self.end {
                (self.start, self.end) = (self.raw, self.raw);
            } else if self.end < self.raw {
                self.buffer
                    .copy_within(self.raw..self.raw + count, self.end);
            }
            self.end += count;
            self.raw += count;
            self.left_in_packet -= count;
        }
        Ok(())
    }

    /// Returns whether a whole header was there.
    fn read_header(&mut self) -> Result<bool, Error> {
        let raw = &self.buffer[self.raw..self.filled];
        if raw[0] != PacketType::Reply as u8 && raw[0] != PacketType::Prelogin as u8 {
            return Err(Error::protocol(format_args!(
                "0x{:02X} does not start a TDS packet",
                raw[0]
            )));
        }
        let Some(&[_, status, high, low, ..]) = raw.first_chunk::<HEADER_SIZE>() else {
            return Ok(false);
        };
        let length = usize::from(u16::from_be_bytes([high, low]));
        self.in_last_packet = status & END_OF_MESSAGE != 0;
        // Only a last packet may be empty, or a server could go on for ever and say nothing.
        if length < HEADER_SIZE + usize::from(!self.in_last_packet) {
            return Err(Error::protocol(format_args!(
                "a packet has the length {length}"
            )));
        }
        self.left_in_packet = length - HEADER_SIZE;
        self.raw += HEADER_SIZE;
        Ok(true)
    }

    /// Whether the whole message has arrived.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.in_last_packet && self.left_in_packet == 0
    }

    #[inline]
    pub fn unread(&mut self) -> &mut [u8] {
        &mut self.buffer[self.start..self.end]
    }

    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.start += count;
    }

    /// The last `count` bytes that were consumed.
    #[inline]
    pub fn consumed(&self, count: usize) -> &[u8] {
        &self.buffer[self.start - count..self.start]
    }

    /// Leaves a complete message, with whatever of it is unread, for the one after it.
    pub fn next_message(&mut self) -> Result<(), Error> {
        self.in_last_packet = false;
        self.start = self.end;
        if self.raw == self.filled {
            (self.start, self.end, self.raw, self.filled) = (0, 0, 0, 0);
            if self.buffer.len() > IDLE_SIZE {
                self.buffer.truncate(IDLE_SIZE);
                self.buffer.shrink_to_fit();
            }
        }
        self.strip_headers()
    }

    /// Hands over all payload that has arrived, whatever messages it belongs to.
    pub fn drain(&mut self, mut take: impl FnMut(&[u8]) -> Result<(), Error>) -> Result<(), Error> {
        loop {
            take(self.unread())?;
            self.start = self.end;
            if !self.is_complete() {
                return Ok(());
            }
            self.next_message()?;
        }
    }

    /// Forgets all that has arrived.
    pub fn clear(&mut self) {
        *self = Self {
            buffer: std::mem::take(&mut self.buffer),
            ..Self::default()
        };
    }
}
