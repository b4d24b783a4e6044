//! Why a task gave no output. `report.rs` has the ways to read and print that.

use std::any::Any;
use std::sync::Mutex;

/// Where in the source a task was spawned.
pub(crate) type Site = &'static std::panic::Location<'static>;

/// Why a task gave no output: it panicked, or it was cancelled.
///
/// ```
/// let error = unpolled::block_on(async { unpolled::spawn(async { panic!("oh no") }).await });
/// let error = error.unwrap_err();
/// assert!(error.is_panic());
/// assert!(error.to_string().ends_with("panicked: oh no"));
/// ```
pub struct JoinError(pub(super) Box<(Site, Cause)>); // boxed, as every task has room for one

pub(crate) enum Cause {
    Cancelled,
    /// The mutex makes the error `Sync`, which a payload need not be.
    Panic(Mutex<Box<dyn Any + Send>>),
    /// The system would start no thread for a blocking job.
    NoThread(std::io::Error),
}
