//! A value of any SQL type.

use std::fmt;

use super::{Date, DateTime, DateTimeOffset, Decimal, Guid, Time};

/// A value of any SQL type, for code that does not know the columns beforehand. A `sql_variant`
/// gives the value that it holds.
///
/// `Display` writes it as SQL Server's tools do: `NULL`, `1` for a set bit, `0x0AFF`,
/// `2009-01-07 00:00:00.000`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `NULL`, of any type.
    Null,
    /// `bit`
    Bool(bool),
    /// `tinyint`, `smallint`, `int` and `bigint`
    Int(i64),
    /// `real`
    Real(f32),
    /// `float`
    Float(f64),
    /// `decimal`, `numeric`, `money` and `smallmoney`
    Decimal(Decimal),
    /// The character types, and `xml`.
    Text(String),
    /// The binary types, and CLR types such as `geography`.
    Binary(Vec<u8>),
    /// `uniqueidentifier`
    Guid(Guid),
    /// `date`
    Date(Date),
    /// `time`
    Time(Time),
    /// `smalldatetime`, `datetime` and `datetime2`
    DateTime(DateTime),
    /// `datetimeoffset`
    DateTimeOffset(DateTimeOffset),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Bool(value) => u8::from(*value).fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Real(value) if is_extreme((*value).into()) => fmt::UpperExp::fmt(value, f),
            Self::Real(value) => value.fmt(f),
            Self::Float(value) if is_extreme(*value) => fmt::UpperExp::fmt(value, f),
            Self::Float(value) => value.fmt(f),
            Self::Decimal(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
            Self::Binary(bytes) => {
                f.write_str("0x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02X}"))
            }
            Self::Guid(value) => value.fmt(f),
            Self::Date(value) => value.fmt(f),
            Self::Time(value) => value.fmt(f),
            Self::DateTime(value) => value.fmt(f),
            Self::DateTimeOffset(value) => value.fmt(f),
        }
    }
}

/// Without an exponent, such a number would run to hundreds of zeros.
fn is_extreme(value: f64) -> bool {
    value != 0.0 && !(1e-5..1e16).contains(&value.abs())
}
