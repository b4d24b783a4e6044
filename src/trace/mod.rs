//! A record of every poll and wake.

#[path = "off.rs"]
mod off;

pub(crate) use off::*;
