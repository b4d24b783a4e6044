//! SQL Server's types, and how their values are kept in SQLite's five.
//!
//! Each form is chosen so that SQLite sorts it as SQL Server would:
//!
//! | type | kept as |
//! |---|---|
//! | bit, integers | INTEGER |
//! | real, float | REAL |
//! | decimal, money | BLOB: the digits as a biased big-endian `i128` |
//! | date and time types | INTEGER: ticks of 100 ns since 0001-01-01 |
//! | datetimeoffset | TEXT: UTC ticks, then the offset; collation `instant` |
//! | uniqueidentifier | BLOB, last group first |
//! | text | TEXT; collation `latin` |
//! | binary | BLOB |

pub(crate) mod convert;
pub(crate) mod datetime;
pub(crate) mod number;
pub(crate) mod text;
mod types;

pub(crate) use rusqlite::types::{Value, ValueRef};

use crate::message::{Message, Result};
pub(crate) use types::{Type, Width, longest};

/// The longest string or binary value, in bytes.
pub(crate) const MAX_VALUE: usize = 256 << 20;

/// A column of a table or of a result.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub ty: Type,
    pub nullable: bool,
}

/// A variable of a batch, or a parameter of a call.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub ty: Type,
    pub value: Value,
}

/// Where each byte of a GUID, in its order on the wire, goes in the stored form.
const GUID_ORDER: [usize; 16] = [12, 13, 14, 15, 10, 11, 8, 9, 6, 7, 0, 1, 2, 3, 4, 5];

pub(crate) fn guid(wire: [u8; 16]) -> Value {
    let mut stored = vec![0; 16];
    for (byte, place) in wire.into_iter().zip(GUID_ORDER) {
        stored[place] = byte;
    }
    Value::Blob(stored)
}

pub(crate) fn guid_bytes(value: ValueRef<'_>) -> Result<[u8; 16]> {
    let stored: [u8; 16] = bytes(value)?.try_into().map_err(|_| mistyped())?;
    Ok(GUID_ORDER.map(|place| stored[place]))
}

pub(crate) fn borrow(value: &Value) -> ValueRef<'_> {
    value.into()
}

pub(crate) fn own(value: ValueRef<'_>) -> Result<Value> {
    Ok(match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(n) => Value::Integer(n),
        ValueRef::Real(x) => Value::Real(x),
        ValueRef::Text(_) => Value::Text(string(value)?.to_owned()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    })
}

pub(crate) fn integer(value: ValueRef<'_>) -> Result<i64> {
    value.as_i64().map_err(|_| mistyped())
}

pub(crate) fn float(value: ValueRef<'_>) -> Result<f64> {
    value.as_f64().map_err(|_| mistyped())
}

pub(crate) fn string(value: ValueRef<'_>) -> Result<&str> {
    value.as_str().map_err(|_| mistyped())
}

pub(crate) fn bytes(value: ValueRef<'_>) -> Result<&[u8]> {
    value.as_blob().map_err(|_| mistyped())
}

/// SQLite gave a value in another form than its type has: better an error than a guess.
pub(crate) fn mistyped() -> Message {
    Message::unsupported("this expression, whose value is not of the type it inferred")
}
