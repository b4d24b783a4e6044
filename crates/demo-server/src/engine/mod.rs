//! Runs requests against SQLite. All of it blocks, and so belongs on the blocking pool.

pub(crate) mod database;
mod functions;
pub(crate) mod job;
pub(crate) mod session;
mod statement;
