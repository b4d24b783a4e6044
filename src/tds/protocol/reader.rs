//! A cursor over bytes that may not all have arrived.

use std::fmt;

use super::utf16;
use crate::tds::Error;

/// Why a parser gave no result.
#[derive(Debug)]
pub(crate) enum Stop {
    /// Try again when there are more bytes.
    Incomplete,
    Failed(Error),
}

pub(crate) type Parsed<T> = Result<T, Stop>;

#[cold]
pub(crate) fn invalid<T>(what: impl fmt::Display) -> Parsed<T> {
    Err(Stop::Failed(Error::protocol(what)))
}

/// Numbers are little-endian.
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.position..).unwrap_or_default()
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Parsed<&'a [u8]> {
        let Some(taken) = self.rest().get(..count) else {
            return Err(Stop::Incomplete);
        };
        self.position += count;
        Ok(taken)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let Some(array) = self.rest().first_chunk() else {
            return Err(Stop::Incomplete);
        };
        self.position += N;
        Ok(*array)
    }

    #[inline]
    pub fn u8(&mut self) -> Parsed<u8> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Parsed<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Parsed<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Parsed<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// `B_VARBYTE`: bytes after a one-byte count.
    pub fn short_bytes(&mut self) -> Parsed<&'a [u8]> {
        let count = self.u8()?;
        self.take(count.into())
    }

    /// `B_VARCHAR`: UTF-16 after a one-byte count of units.
    pub fn short_text(&mut self) -> Parsed<Utf16<'a>> {
        let units = usize::from(self.u8()?);
        self.take(2 * units).map(Utf16)
    }

    /// `US_VARCHAR`: UTF-16 after a two-byte count of units.
    pub fn text(&mut self) -> Parsed<Utf16<'a>> {
        let units = usize::from(self.u16()?);
        self.take(2 * units).map(Utf16)
    }

    /// Parses a token that starts with its own length, within which `parse` must stay.
    pub fn sized<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let length = self.u16()?;
        match parse(&mut Self::new(self.take(length.into())?, 0)) {
            Err(Stop::Incomplete) => invalid("a token is shorter than its content"),
            other => other,
        }
    }
}

/// A name or a message, not yet decoded.
pub(crate) struct Utf16<'a>(&'a [u8]);

impl Utf16<'_> {
    pub fn lossy(&self) -> String {
        utf16::decode_lossy(self.0)
    }
}
