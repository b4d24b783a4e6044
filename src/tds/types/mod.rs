//! SQL Server's values, and their conversions to and from Rust's.

#[cfg(feature = "chrono")]
mod chrono;
mod decimal;
mod from_sql;
mod guid;
mod parameter;
#[cfg(feature = "rust_decimal")]
mod rust_decimal;
mod sql_type;
mod table;
mod temporal;
#[cfg(feature = "time")]
mod time;
mod to_sql;
mod typed;
#[cfg(feature = "uuid")]
mod uuid;
mod value;

pub use decimal::Decimal;
pub use from_sql::{Cell, FromSql};
pub use guid::Guid;
pub use parameter::Parameter;
pub(crate) use parameter::{Data, TableData};
pub use sql_type::SqlType;
pub use table::Table;
pub use temporal::{Date, DateTime, DateTimeOffset, Time};
pub use to_sql::{Argument, ToSql};
pub use typed::Typed;
pub use value::Value;

/// Compares and hashes a type by its `key()`, so that `1.5` equals `1.50`, and debugs it as it
/// displays.
macro_rules! compare_by_key {
    ($type:ty) => {
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                self.key() == other.key()
            }
        }

        impl Eq for $type {}

        impl PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl Ord for $type {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                self.key().cmp(&other.key())
            }
        }

        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.key().hash(state);
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
use compare_by_key;

/// Implements both traits for another crate's type, through `$ours` and a fallible function each
/// way.
#[cfg(any(feature = "chrono", feature = "time"))]
macro_rules! convert_through {
    ($theirs:ty, $ours:ty, $from_ours:expr, $to_ours:expr) => {
        impl $crate::tds::FromSql<'_> for $theirs {
            fn from_sql(cell: $crate::tds::Cell<'_>) -> Result<Self, $crate::tds::Error> {
                let ours = <$ours>::from_sql(cell)?;
                $from_ours(ours).ok_or_else(|| {
                    $crate::tds::Error::conversion(format!("{ours} is out of range"))
                })
            }
        }

        impl $crate::tds::ToSql for $theirs {
            fn to_sql(&self) -> Result<$crate::tds::Parameter<'_>, $crate::tds::Error> {
                let ours: Option<$ours> = $to_ours(*self);
                ours.map(Into::into).ok_or_else(|| {
                    $crate::tds::Error::conversion(format!("SQL Server cannot hold {self}"))
                })
            }

            fn null() -> $crate::tds::Parameter<'static> {
                <$ours>::null()
            }
        }
    };
}
#[cfg(any(feature = "chrono", feature = "time"))]
use convert_through;
