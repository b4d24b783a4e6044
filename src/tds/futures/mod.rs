//! The hand-written futures: what the compiler would make of an `async fn`, spelt out.
//!
//! Each is an enum with a variant for every place where it can wait, and each variant holds just
//! what is alive there. None holds a reference into itself, so all are `Unpin` and a connection
//! simply moves from one state to the next. Read [`execute_query`] first.

mod connect;
mod dial;
mod execute_query;
mod fetch;
mod login;
mod query;

use std::{future::Future, pin::Pin, task::Context, task::Poll};

pub use connect::Connect;
pub use execute_query::{ExecuteQuery, QueryState, execute_query};
pub use fetch::{Cancel, Collect, NextItem, NextRow};
pub(crate) use login::{LoggedIn, Login};
pub(crate) use query::Querying;
pub use query::{Execute, Query};

const POLLED_AGAIN: &str = "a future was polled again after it had resolved";

/// Polls a future that is `Unpin`, which needs no promise that it stays where it is.
fn poll<F: Future + Unpin>(future: &mut F, cx: &mut Context<'_>) -> Poll<F::Output> {
    Pin::new(future).poll(cx)
}
