//! The simulation, and the client under it.

mod client;
mod gallery;
mod ordering;
mod reports;
mod world;

/// What the bugs in `ordering.rs` run on. The benchmark gives them shuttle's as well.
mod runtime {
    pub use unpolled::{spawn, yield_now};
}
