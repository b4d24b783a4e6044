//! Why a task gave no output.

use std::any::Any;
use std::panic::Location;
use std::sync::{Mutex, PoisonError};
use std::{fmt, io};

use super::Site;

/// Why a task gave no output: it panicked, or it was cancelled.
///
/// ```
/// let error = unpolled::block_on(async { unpolled::spawn(async { panic!("oh no") }).await });
/// let error = error.unwrap_err();
/// assert!(error.is_panic());
/// assert!(error.to_string().ends_with("panicked: oh no"));
/// ```
pub struct JoinError(Box<(Site, Cause)>); // boxed, as every task has room for one

enum Cause {
    Cancelled,
    /// The mutex makes the error `Sync`, which a payload need not be.
    Panic(Mutex<Box<dyn Any + Send>>),
    NoThread(io::Error),
}

impl JoinError {
    pub(super) fn cancelled(site: Site) -> Self {
        Self(Box::new((site, Cause::Cancelled)))
    }

    pub(super) fn panic(site: Site, payload: Box<dyn Any + Send>) -> Self {
        Self(Box::new((site, Cause::Panic(Mutex::new(payload)))))
    }

    pub(crate) fn no_thread(site: Site, error: io::Error) -> Self {
        Self(Box::new((site, Cause::NoThread(error))))
    }

    /// Whether the task panicked, in a poll or in its destructor.
    pub fn is_panic(&self) -> bool {
        matches!(self.0.1, Cause::Panic(_))
    }

    /// Whether the task was aborted, outlived its runtime, or was a blocking job for which the
    /// system would start no thread.
    pub fn is_cancelled(&self) -> bool {
        !self.is_panic()
    }

    /// The panic's payload, as [`std::panic::resume_unwind`] takes it.
    ///
    /// # Panics
    ///
    /// If the task did not panic.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        match self.0.1 {
            Cause::Panic(payload) => payload.into_inner().unwrap_or_else(PoisonError::into_inner),
            _ => panic!("`into_panic` called on a task that was cancelled"),
        }
    }

    /// Where the task was spawned.
    pub fn spawn_site(&self) -> &'static Location<'static> {
        self.0.0
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the task spawned at {} ", self.spawn_site())?;
        match &self.0.1 {
            Cause::Cancelled => write!(f, "was cancelled"),
            Cause::NoThread(error) => write!(f, "got no thread to run on: {error}"),
            Cause::Panic(payload) => {
                let payload = payload.lock().unwrap_or_else(PoisonError::into_inner);
                let formatted = payload.downcast_ref::<String>().map(String::as_str);
                match formatted.or(payload.downcast_ref::<&str>().copied()) {
                    Some(message) => write!(f, "panicked: {message}"),
                    None => write!(f, "panicked"),
                }
            }
        }
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JoinError({self})")
    }
}

impl std::error::Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}
