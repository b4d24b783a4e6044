//! A small async runtime that is read in an evening, and a SQL Server client on it.
//!
//! ```
//! use std::time::Duration;
//!
//! let sum = unpolled::block_on(async {
//!     let slow = unpolled::spawn(async {
//!         unpolled::time::sleep(Duration::from_millis(1)).await;
//!         40
//!     });
//!     let blocking = unpolled::spawn_blocking(|| 2);
//!     slow.await.unwrap() + blocking.await.unwrap()
//! });
//! assert_eq!(sum, 42);
//! ```
//!
//! [`block_on`] runs a future on a fresh single-threaded runtime. A [`Runtime`] of your own can
//! have worker threads, or be stepped from a host's loop with [`Runtime::tick`].
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | none | the runtime, [`time`] and [`net`] |
//! | `tds` | the SQL Server client |
//! | `tls` | `tds` with encryption, through rustls |
//! | `trace` | a record of every poll and wake, and a dump of live tasks |
//! | `sim` | `trace`, and tests that run on many schedules to find a race |
//! | `chrono`, `time`, `uuid`, `rust_decimal` | conversions for the client's values |
//!
//! # Reading the source
//!
//! Each layer uses only those before it.
//!
//! 1. `yield_now.rs`: the smallest future that uses its waker.
//! 2. `task/`: a future, its state and its waker in one allocation.
//! 3. `reactor/`: turns the operating system's events and the passing of time into wakes.
//! 4. `executor/`: polls the woken tasks. Read `single.rs` before the work-stealing `worker.rs`.
//! 5. `blocking.rs`: threads for work that cannot yield.
//! 6. `runtime/`: ties these together, and takes them apart.
//! 7. `time/` and `net/`: the futures that wait on the reactor.
//! 8. `tds/`: the client, written against the public API.

mod abort_on_drop;
mod blocking;
mod budget;
mod context;
mod executor;
pub mod future;
mod join_set;
pub mod net;
mod next_tick;
#[cfg_attr(not(feature = "trace"), path = "probe/off.rs")]
mod probe;
mod reactor;
mod runtime;
mod spawn;
mod task;
pub mod time;
mod util;
mod yield_now;

#[cfg(feature = "sim")]
pub mod sim;

#[cfg(feature = "tds")]
pub mod tds;

#[cfg_attr(not(feature = "trace"), path = "trace/off.rs")]
pub mod trace;

#[cfg(unpolled_loom)]
#[path = "../models/mod.rs"]
mod models;

pub use abort_on_drop::AbortOnDrop;
pub use budget::poll_budget;
pub use executor::host::Tick;
pub use join_set::JoinSet;
pub use next_tick::{NextTick, next_tick};
pub use runtime::{
    Builder, EnterGuard, Handle, Leftovers, Runtime, block_on, spawn_blocking, spawn_local,
};
pub use spawn::spawn;
pub use task::{JoinError, JoinHandle};
pub use yield_now::{YieldNow, yield_now};

/// Runs the manual's snippets as tests.
#[cfg(all(doctest, feature = "sim", feature = "tds"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/recipes.md")]
#[doc = include_str!("../docs/simulation.md")]
#[doc = include_str!("../docs/tds.md")]
#[doc = include_str!("../docs/tracing.md")]
struct Manual;
