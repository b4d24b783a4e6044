//! A stand-in for SQL Server, so that demos, tests and benchmarks need nothing installed.
//!
//! It speaks TDS 7.4 on the `unpolled` runtime, and has SQLite run the SQL. It holds
//! `Person.Person` and `Person.Address`, shaped as in Microsoft's AdventureWorks sample and filled
//! with generated rows. What it cannot answer as SQL Server would, it refuses with error 40510.
//!
//! ```
//! let server = unpolled_demo_server::Server::start()?;
//! println!("{}", server.connection_string());
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! It is a fixture: its login is public, it has no TLS, and it forgets everything when it stops.

// A request passes through these in turn: connection, wire, cache, parse, translate, engine.
mod cache;
mod connection;
mod data;
mod engine;
#[cfg(fuzzing)]
pub mod fuzz;
mod message;
mod parse;
mod server;
mod translate;
mod value;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use server::{Builder, Server};

const SERVER_NAME: &str = "unpolled-demo";
const DATABASE: &str = "AdventureWorks";
const USER: &str = "demo";
const PASSWORD: &str = "Unpolled-demo-1";

/// The text of `@@VERSION`.
fn version() -> String {
    format!(
        "unpolled demo server {} on SQLite {} (not Microsoft SQL Server)",
        env!("CARGO_PKG_VERSION"),
        rusqlite::version()
    )
}

fn database_changed() -> message::Message {
    message::Message::info(5701, format!("Changed database context to '{DATABASE}'."))
}

/// A panic in one session must not spread to the others.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
