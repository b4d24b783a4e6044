//! Reading and printing a [`JoinError`].

use std::any::Any;
use std::panic::Location;
use std::sync::PoisonError;
use std::{fmt, io};

use super::error::{Cause, JoinError};

impl JoinError {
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
