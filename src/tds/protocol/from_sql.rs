//! From a cell to a Rust value.

use std::any::type_name;

use super::{
    column::{Column, Kind},
    decode,
};
use crate::tds::{Date, DateTime, DateTimeOffset, Decimal, Error, Guid, Time, Value};

/// One cell of a row, not yet decoded: what [`FromSql`] reads.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    pub(crate) column: &'a Column,
    pub(crate) bytes: Option<&'a [u8]>,
}

impl<'a> Cell<'a> {
    /// The column that it belongs to.
    pub fn column(&self) -> &'a Column {
        self.column
    }

    /// The value's bytes as the server sent them, without any length, or `None` for NULL. They
    /// are there even if they cannot be decoded.
    #[inline]
    pub fn bytes(&self) -> Option<&'a [u8]> {
        self.bytes
    }

    /// The kind and bytes of a cell that is not NULL, looking through a `sql_variant`.
    #[inline]
    fn content(&self) -> Result<(Kind, &'a [u8]), Error> {
        match (self.column.kind(), self.bytes) {
            (_, None) => Err(Error::conversion("the value is NULL; read it as an Option")),
            (Kind::Variant, Some(bytes)) => decode::variant(bytes),
            (kind, Some(bytes)) => Ok((kind, bytes)),
        }
    }

    fn value(&self) -> Result<Value, Error> {
        let (kind, bytes) = self.content()?;
        decode::value(kind, bytes)
    }

    #[cold]
    fn mismatch<T>(&self) -> Error {
        let (sql, rust) = (self.column.sql_type(), type_name::<T>());
        Error::conversion(format_args!("this {sql} cannot be read as {rust}"))
    }
}

/// A type that [`Row::get`](crate::tds::Row::get) can read. A conversion is exact or it fails.
///
/// | Rust | SQL |
/// |---|---|
/// | `bool` | `bit` |
/// | `u8`, `i16`, `i32`, `i64` and the like | any integer, or a `decimal` of scale 0, that fits |
/// | `f32` | `real` |
/// | `f64` | `float`, `real` |
/// | [`Decimal`] | `decimal`, `numeric`, `money`, `smallmoney`, any integer |
/// | `String` | the character types, `xml` |
/// | `&[u8]`, `Vec<u8>` | the binary types, CLR types, and text in its own encoding |
/// | [`Guid`], [`Date`], [`Time`], [`DateTime`], [`DateTimeOffset`] | their namesakes |
/// | `Option<T>` | what `T` reads, and NULL |
/// | [`Value`], [`Cell`] | anything |
///
/// Build your own on one of these:
///
/// ```
/// use unpolled::tds::{Cell, Error, FromSql};
///
/// struct PersonId(i32);
///
/// impl FromSql<'_> for PersonId {
///     fn from_sql(cell: Cell<'_>) -> Result<Self, Error> {
///         i32::from_sql(cell).map(PersonId)
///     }
/// }
/// ```
pub trait FromSql<'a>: Sized {
    /// Decodes the cell.
    fn from_sql(cell: Cell<'a>) -> Result<Self, Error>;
}

impl<'a> FromSql<'a> for Cell<'a> {
    #[inline]
    fn from_sql(cell: Cell<'a>) -> Result<Self, Error> {
        Ok(cell)
    }
}

impl<'a, T: FromSql<'a>> FromSql<'a> for Option<T> {
    #[inline]
    fn from_sql(cell: Cell<'a>) -> Result<Self, Error> {
        cell.bytes.map(|_| T::from_sql(cell)).transpose()
    }
}

impl FromSql<'_> for Value {
    fn from_sql(cell: Cell<'_>) -> Result<Self, Error> {
        cell.bytes.map_or(Ok(Self::Null), |_| cell.value())
    }
}

impl FromSql<'_> for String {
    #[inline]
    fn from_sql(cell: Cell<'_>) -> Result<Self, Error> {
        match cell.content()? {
            (Kind::Utf16, bytes) => decode::utf16(bytes),
            (Kind::Text(collation), bytes) => collation.decode(bytes),
            _ => Err(cell.mismatch::<Self>()),
        }
    }
}

impl<'a> FromSql<'a> for &'a [u8] {
    fn from_sql(cell: Cell<'a>) -> Result<Self, Error> {
        match cell.content()? {
            (Kind::Binary | Kind::Utf16 | Kind::Text(_), bytes) => Ok(bytes),
            _ => Err(cell.mismatch::<Self>()),
        }
    }
}

impl FromSql<'_> for Vec<u8> {
    fn from_sql(cell: Cell<'_>) -> Result<Self, Error> {
        <&[u8]>::from_sql(cell).map(<[u8]>::to_vec)
    }
}

#[inline]
fn integer<T: TryFrom<i128>>(cell: Cell<'_>) -> Result<T, Error> {
    let value = match cell.content()? {
        (Kind::Int, bytes) => decode::int(bytes).ok_or_else(decode::malformed)?.into(),
        // `SCOPE_IDENTITY()` is a `numeric(38,0)`.
        (Kind::Decimal { scale: 0 }, _) => Decimal::from_sql(cell)?.mantissa(),
        _ => return Err(cell.mismatch::<T>()),
    };
    T::try_from(value)
        .map_err(|_| Error::conversion(format!("{value} does not fit {}", type_name::<T>())))
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl FromSql<'_> for $type {
            #[inline]
            fn from_sql(cell: Cell<'_>) -> Result<Self, Error> {
                integer(cell)
            }
        }
    )*};
}

integers!(i8, u8, i16, u16, i32, u32, i64, u64, i128, usize);

macro_rules! from_variants {
    ($($type:ty: $($variant:ident)|+;)*) => {$(
        impl FromSql<'_> for $type {
            fn from_sql(cell: Cell<'_>) -> Result<Self, Error> {
                match cell.value()? {
                    $(Value::$variant(value) => Ok(value.into()),)+
                    _ => Err(cell.mismatch::<Self>()),
                }
            }
        }
    )*};
}

from_variants! {
    bool: Bool;
    f32: Real;
    f64: Float | Real;
    Decimal: Decimal | Int;
    Guid: Guid;
    Date: Date;
    Time: Time;
    DateTime: DateTime;
    DateTimeOffset: DateTimeOffset;
}
