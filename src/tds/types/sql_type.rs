//! SQL Server's types, for a caller who names one.

use std::fmt;

use crate::tds::Error;

/// A SQL type, to send a value as: see [`of`](Self::of). `Display` gives its declaration.
///
/// Lengths are as in a declaration: bytes for `Char`, `VarChar` and the binary types, and UTF-16
/// units for `NChar` and `NVarChar`. The times have a scale, from 0 to 7, and the decimals a
/// precision and a scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the SQL type of its name")]
pub enum SqlType {
    Bit,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Real,
    Float,
    SmallMoney,
    Money,
    Decimal(u8, u8),
    Numeric(u8, u8),
    Char(u16),
    VarChar(u16),
    VarCharMax,
    NChar(u16),
    NVarChar(u16),
    NVarCharMax,
    Binary(u16),
    VarBinary(u16),
    VarBinaryMax,
    Xml,
    UniqueIdentifier,
    Date,
    Time(u8),
    SmallDateTime,
    DateTime,
    DateTime2(u8),
    DateTimeOffset(u8),
    /// `sql_variant`
    Variant,
}

impl SqlType {
    /// Refuses a size that SQL Server lacks.
    pub(crate) fn check(self) -> Result<Self, Error> {
        let exists = match self {
            Self::Decimal(digits, scale) | Self::Numeric(digits, scale) => {
                (1..=38).contains(&digits) && scale <= digits
            }
            Self::Char(size) | Self::VarChar(size) | Self::Binary(size) | Self::VarBinary(size) => {
                (1..=8000).contains(&size)
            }
            Self::NChar(size) | Self::NVarChar(size) => (1..=4000).contains(&size),
            Self::Time(scale) | Self::DateTime2(scale) | Self::DateTimeOffset(scale) => scale <= 7,
            _ => true,
        };
        let missing = || Error::conversion(format_args!("there is no type {self}"));
        exists.then_some(self).ok_or_else(missing)
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Decimal(digits, scale) => return write!(f, "decimal({digits},{scale})"),
            Self::Numeric(digits, scale) => return write!(f, "numeric({digits},{scale})"),
            Self::Char(size) => return write!(f, "char({size})"),
            Self::VarChar(size) => return write!(f, "varchar({size})"),
            Self::NChar(size) => return write!(f, "nchar({size})"),
            Self::NVarChar(size) => return write!(f, "nvarchar({size})"),
            Self::Binary(size) => return write!(f, "binary({size})"),
            Self::VarBinary(size) => return write!(f, "varbinary({size})"),
            Self::Time(scale) => return write!(f, "time({scale})"),
            Self::DateTime2(scale) => return write!(f, "datetime2({scale})"),
            Self::DateTimeOffset(scale) => return write!(f, "datetimeoffset({scale})"),
            Self::Bit => "bit",
            Self::TinyInt => "tinyint",
            Self::SmallInt => "smallint",
            Self::Int => "int",
            Self::BigInt => "bigint",
            Self::Real => "real",
            Self::Float => "float",
            Self::SmallMoney => "smallmoney",
            Self::Money => "money",
            Self::VarCharMax => "varchar(max)",
            Self::NVarCharMax => "nvarchar(max)",
            Self::VarBinaryMax => "varbinary(max)",
            Self::Xml => "xml",
            Self::UniqueIdentifier => "uniqueidentifier",
            Self::Date => "date",
            Self::SmallDateTime => "smalldatetime",
            Self::DateTime => "datetime",
            Self::Variant => "sql_variant",
        })
    }
}
