//! TDS 7.4 as a pure function of bytes: no socket, clock or `Waker` comes in here.
//!
//! Outwards, a [`request`] is cut into packets by the [`outbox`]. Inwards, the [`inbox`] strips
//! the packet headers, [`token`] splits what is left, and [`cells`] finds each value of a row,
//! which [`decode`] reads only when asked. The [`session`] joins the two directions, and knows
//! whose turn it is, and the [`handshake`] opens it. Section numbers refer to Microsoft's specification, MS-TDS.

pub(crate) mod browser;
pub(crate) mod bulk;
mod cells;
mod collation;
mod column;
pub(crate) mod decode;
mod dialect;
mod encode;
pub(crate) mod handshake;
mod inbox;
mod login;
mod name;
mod outbox;
mod prelogin;
mod reader;
#[cfg(any(test, fuzzing))]
pub(crate) mod replay;
mod request;
mod session;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod token;
mod transaction;
mod utf16;

pub(crate) use cells::Span;
pub use column::Column;
pub(crate) use column::Kind;
pub(crate) use name::quote;
pub(crate) use request::Request;
pub(crate) use session::{Event, Session, Undo};
pub(crate) use summary::Summary;
pub use token::Done;
pub(crate) use token::Route;
pub use transaction::Isolation;
pub(crate) use transaction::TransactionCommand;

/// A packet starts with its type, status, big-endian length, SPID, number and a zero (2.2.3.1).
const HEADER_SIZE: usize = 8;
/// The status bit of a message's last packet.
const END_OF_MESSAGE: u8 = 0x01;
