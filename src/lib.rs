//! A small async runtime, and a SQL Server client on it.

#[cfg(feature = "tds")]
pub mod tds;
