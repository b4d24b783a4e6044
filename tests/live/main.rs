//! The client against a real server, which the variable `UNPOLLED_LIVE` names:
//!
//! ```sh
//! UNPOLLED_LIVE='Server=db1;Database=scratch;User Id=me;Password=..' \
//!     cargo test -p unpolled --features tls --test live -- --ignored
//! ```
//!
//! A test touches only the objects that it made, and drops them even if it fails.

#![cfg(feature = "tds")]

mod bulk;
mod parameters;
mod pool;
mod queries;
mod samples;
mod server;
mod transactions;
mod values;
