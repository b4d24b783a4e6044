//! SQL Server's values, and how Rust's become parameters.

mod compare;
mod decimal;
mod guid;
mod parameter;
mod sql_type;
mod table;
mod temporal;
mod to_sql;
mod typed;
mod value;

pub use decimal::Decimal;
pub use guid::Guid;
pub use parameter::Parameter;
pub(crate) use parameter::{Data, TableData};
pub use sql_type::SqlType;
pub use table::Table;
pub use temporal::{Date, DateTime, DateTimeOffset, Time};
pub use to_sql::{Argument, ToSql};
pub use typed::Typed;
pub use value::Value;
