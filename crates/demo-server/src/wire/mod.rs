//! The server's side of TDS 7.4, with no I/O. Section numbers are those of MS-TDS.

pub(crate) mod packet;
mod parameter;
pub(crate) mod reply;
pub(crate) mod request;
mod row;

use crate::message::{Message, Result};
use crate::value::{Type, text};

/// SQL_Latin1_General_CP1_CI_AS.
const COLLATION: [u8; 5] = [0x09, 0x04, 0xD0, 0x00, 0x34];

/// The older types of constant size: each with its id if NOT NULL, its id otherwise, and its length.
const FIXED_SIZE: [(Type, u8, u8, u8); 11] = [
    (Type::Int, 0x38, 0x26, 4),
    (Type::DateTime, 0x3D, 0x6F, 8),
    (Type::Bit, 0x32, 0x68, 1),
    (Type::TinyInt, 0x30, 0x26, 1),
    (Type::SmallInt, 0x34, 0x26, 2),
    (Type::BigInt, 0x7F, 0x26, 8),
    (Type::Real, 0x3B, 0x6D, 4),
    (Type::Float, 0x3E, 0x6D, 8),
    (Type::SmallMoney, 0x7A, 0x6E, 4),
    (Type::Money, 0x3C, 0x6E, 8),
    (Type::SmallDateTime, 0x3A, 0x6F, 4),
];

/// The bytes of a time at each scale.
const TIME_LENGTH: [u8; 8] = [3, 3, 3, 4, 4, 5, 5, 5];

/// The error for bytes that break the protocol. Its class ends the connection.
pub(crate) fn malformed(why: &str) -> Message {
    Message::error(
        4002,
        format!("The incoming tabular data stream (TDS) protocol stream is incorrect: {why}."),
    )
    .class(20)
}

/// What is left to read of a request.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let (taken, rest) = self
            .0
            .split_at_checked(length)
            .ok_or_else(|| malformed("it ended unexpectedly"))?;
        self.0 = rest;
        Ok(taken)
    }

    /// A little-endian number of up to eight bytes.
    fn number(&mut self, length: usize) -> Result<u64> {
        Ok(self
            .take(length)?
            .iter()
            .rfold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    fn length(&mut self, width: usize) -> Result<usize> {
        Ok(self.number(width)? as usize)
    }

    /// A B_VARCHAR: a count of UTF-16 units, then the units.
    fn name(&mut self) -> Result<String> {
        let units = self.length(1)?;
        utf16(self.take(2 * units)?)
    }
}

fn utf16(bytes: &[u8]) -> Result<String> {
    text::decode(bytes, true).ok_or_else(|| Message::unsupported("text that is not valid UTF-16"))
}
