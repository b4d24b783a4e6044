//! `uniqueidentifier`

use std::fmt;

/// A `uniqueidentifier`. It displays in upper case, as SQL Server's tools show it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Guid([u8; 16]);

impl Guid {
    /// From the bytes in the order in which they are written.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// The bytes in the order in which they are written.
    pub fn to_bytes(self) -> [u8; 16] {
        self.0
    }

    pub(crate) fn from_wire(bytes: [u8; 16]) -> Self {
        Self(swap_groups(bytes))
    }

    pub(crate) fn to_wire(self) -> [u8; 16] {
        swap_groups(self.0)
    }
}

/// The first three groups travel little-endian.
fn swap_groups(mut bytes: [u8; 16]) -> [u8; 16] {
    bytes[..4].reverse();
    bytes[4..6].reverse();
    bytes[6..8].reverse();
    bytes
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, byte) in self.0.iter().enumerate() {
            let dash = if matches!(index, 4 | 6 | 8 | 10) {
                "-"
            } else {
                ""
            };
            write!(f, "{dash}{byte:02X}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
