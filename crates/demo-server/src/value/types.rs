//! The types, their names, and how two of them combine.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::message::{Message, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Type {
    /// The literal NULL, which takes whatever type its place asks for.
    Null,
    Bit,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    SmallMoney,
    Money,
    /// Precision and scale.
    Decimal(u8, u8),
    Real,
    Float,
    Time(u8),
    Date,
    SmallDateTime,
    DateTime,
    DateTime2(u8),
    DateTimeOffset(u8),
    Guid,
    Text {
        unicode: bool,
        width: Width,
    },
    Binary(Width),
}

/// The length of a string or binary type, in its own units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Width {
    Fixed(u16),
    UpTo(u16),
    Max,
}

impl Width {
    pub fn limit(self) -> Option<usize> {
        match self {
            Self::Fixed(n) | Self::UpTo(n) => Some(n.into()),
            Self::Max => None,
        }
    }
}

impl Type {
    /// The text type that holds `length` units: (max) if no other does.
    pub fn text(unicode: bool, length: Option<usize>) -> Self {
        let width = match length {
            Some(n) if n <= longest(unicode) => Width::UpTo(n.max(1) as u16),
            _ => Width::Max,
        };
        Self::Text { unicode, width }
    }

    pub fn is_integer(self) -> bool {
        matches!(
            self,
            Self::Bit | Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt
        )
    }

    pub fn is_exact(self) -> bool {
        matches!(self, Self::SmallMoney | Self::Money | Self::Decimal(..))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Real | Self::Float)
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self.is_exact() || self.is_float()
    }

    pub fn is_temporal(self) -> bool {
        self.rank() >= Self::Time(0).rank()
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text { .. })
    }

    pub fn is_unicode(self) -> bool {
        matches!(self, Self::Text { unicode: true, .. })
    }

    /// The most units that a value can take as text or binary; `None` for the (max) types.
    pub fn length(self) -> Option<usize> {
        match self {
            Self::Text { width, .. } | Self::Binary(width) => width.limit(),
            Self::Null => Some(1),
            _ => Some(41),
        }
    }

    /// The precision and scale of a number, or for a time the digits of its fraction.
    pub fn digits(self) -> (u8, u8) {
        match self {
            Self::Bit => (1, 0),
            Self::TinyInt => (3, 0),
            Self::SmallInt => (5, 0),
            Self::Int => (10, 0),
            Self::BigInt => (19, 0),
            Self::SmallMoney => (10, 4),
            Self::Money => (19, 4),
            Self::Decimal(precision, scale) => (precision, scale),
            Self::DateTime => (0, 3),
            Self::Time(scale) | Self::DateTime2(scale) | Self::DateTimeOffset(scale) => (0, scale),
            _ => (0, 0),
        }
    }

    pub fn scale(self) -> u8 {
        self.digits().1
    }

    /// What follows an expression of this type for SQLite to compare it rightly.
    pub fn collate(self) -> &'static str {
        match self {
            Self::Text { .. } => " COLLATE latin",
            Self::DateTimeOffset(_) => " COLLATE instant",
            _ => "",
        }
    }

    /// T-SQL's "data type precedence".
    fn rank(self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Binary(_) => 1,
            Self::Text { .. } => 2,
            Self::Guid => 3,
            Self::Bit => 4,
            Self::TinyInt => 5,
            Self::SmallInt => 6,
            Self::Int => 7,
            Self::BigInt => 8,
            Self::SmallMoney => 9,
            Self::Money => 10,
            Self::Decimal(..) => 11,
            Self::Real => 12,
            Self::Float => 13,
            Self::Time(_) => 14,
            Self::Date => 15,
            Self::SmallDateTime => 16,
            Self::DateTime => 17,
            Self::DateTime2(_) => 18,
            Self::DateTimeOffset(_) => 19,
        }
    }

    /// The type in which two values meet, in a comparison, a CASE or a UNION.
    pub fn common(self, other: Self) -> Self {
        let (high, low) = if self.rank() >= other.rank() {
            (self, other)
        } else {
            (other, self)
        };
        let length = high.length().zip(low.length()).map(|(a, b)| a.max(b));
        let scale = high.scale().max(low.scale());
        match high {
            _ if high == low || low == Self::Null => high,
            Self::Text { unicode, .. } => Self::text(unicode || low.is_unicode(), length),
            Self::Binary(_) => Self::Binary(length.map_or(Width::Max, |n| Width::UpTo(n as u16))),
            Self::Decimal(..) => {
                let whole = |ty: Self| ty.digits().0 - ty.scale();
                let whole = whole(high).max(whole(low));
                Self::Decimal((whole + scale).min(38), scale.min(38 - whole))
            }
            Self::Time(_) if low.is_temporal() => Self::Time(scale),
            Self::DateTime2(_) if low.is_temporal() => Self::DateTime2(scale),
            Self::DateTimeOffset(_) if low.is_temporal() => Self::DateTimeOffset(scale),
            _ => high,
        }
    }

    /// The name without its length, precision or scale.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bit => "bit",
            Self::TinyInt => "tinyint",
            Self::SmallInt => "smallint",
            Self::Null | Self::Int => "int",
            Self::BigInt => "bigint",
            Self::SmallMoney => "smallmoney",
            Self::Money => "money",
            Self::Decimal(..) => "decimal",
            Self::Real => "real",
            Self::Float => "float",
            Self::Time(_) => "time",
            Self::Date => "date",
            Self::SmallDateTime => "smalldatetime",
            Self::DateTime => "datetime",
            Self::DateTime2(_) => "datetime2",
            Self::DateTimeOffset(_) => "datetimeoffset",
            Self::Guid => "uniqueidentifier",
            Self::Text {
                unicode: true,
                width: Width::Fixed(_),
            } => "nchar",
            Self::Text { unicode: true, .. } => "nvarchar",
            Self::Text {
                width: Width::Fixed(_),
                ..
            } => "char",
            Self::Text { .. } => "varchar",
            Self::Binary(Width::Fixed(_)) => "binary",
            Self::Binary(_) => "varbinary",
        }
    }

    /// Reads a type such as `decimal(10,2)`. A string type with no length gets `default_length`.
    pub fn parse(text: &str, default_length: u16) -> Result<Self> {
        let lower = text.to_ascii_lowercase().replace([' ', '[', ']', ')'], "");
        let (name, arguments) = lower.split_once('(').unwrap_or((&lower, ""));
        let (first, second) = arguments.split_once(',').unwrap_or((arguments, ""));
        let number = |digits: &str, default: u16, least: u16, most: u16| match digits.parse() {
            Ok(n) if (least..=most).contains(&n) => Ok(n),
            _ if digits.is_empty() => Ok(default),
            _ => Err(Message::error(
                2717,
                format!("The size given to the type '{text}' is outside {least} to {most}."),
            )),
        };
        let unicode = name.starts_with('n');
        let length = || number(arguments, default_length, 1, longest(unicode) as u16);
        let varying = || {
            if arguments == "max" {
                Ok(Width::Max)
            } else {
                length().map(Width::UpTo)
            }
        };
        let scale = || number(arguments, 7, 0, 7).map(|scale| scale as u8);
        Ok(match name {
            "decimal" | "numeric" | "dec" => {
                let precision = number(first, 18, 1, 38)?;
                Self::Decimal(precision as u8, number(second, 0, 0, precision)? as u8)
            }
            "float" if number(arguments, 53, 1, 53)? <= 24 => Self::Real,
            "float" => Self::Float,
            "time" => Self::Time(scale()?),
            "datetime2" => Self::DateTime2(scale()?),
            "datetimeoffset" => Self::DateTimeOffset(scale()?),
            "char" | "nchar" => Self::Text {
                unicode,
                width: Width::Fixed(length()?),
            },
            "varchar" | "nvarchar" => Self::Text {
                unicode,
                width: varying()?,
            },
            "binary" => Self::Binary(Width::Fixed(length()?)),
            "varbinary" => Self::Binary(varying()?),
            "integer" => Self::Int,
            "sysname" => Self::text(true, Some(128)),
            _ => {
                use Type::*;
                [
                    Bit,
                    TinyInt,
                    SmallInt,
                    Int,
                    BigInt,
                    SmallMoney,
                    Money,
                    Real,
                    Date,
                    SmallDateTime,
                    DateTime,
                    Guid,
                ]
                .into_iter()
                .find(|ty| ty.name() == lower)
                .ok_or_else(|| Message::unsupported(format_args!("the type {text}")))?
            }
        })
    }
}

/// The greatest length of a string type other than (max).
pub(crate) fn longest(unicode: bool) -> usize {
    if unicode { 4000 } else { 8000 }
}

impl FromStr for Type {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, 1)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match self {
            Self::Decimal(precision, scale) => write!(f, "({precision},{scale})"),
            Self::Time(n) | Self::DateTime2(n) | Self::DateTimeOffset(n) => write!(f, "({n})"),
            Self::Text { width, .. } | Self::Binary(width) => match width.limit() {
                Some(n) => write!(f, "({n})"),
                None => f.write_str("(max)"),
            },
            _ => Ok(()),
        }
    }
}
