//! The reactor turns the operating system's events, and the passing of time, into wakes.
//!
//! It has no thread. An executor with nothing to run sleeps in it, and a busy one checks it now and
//! then. It knows nothing of tasks: a future leaves a `Waker` here, and gets it called.

mod lifecycle;
#[cfg(all(target_os = "linux", not(unpolled_loom)))]
pub(crate) mod linux;
mod readiness;
mod registration;
mod short_read;
mod sockets;
mod timers;
mod wakers;

pub(crate) use readiness::Direction;
pub(crate) use registration::Registration;
pub(crate) use sockets::*;
pub(crate) use timers::{Clock, Timer, Timers};
pub(crate) use wakers::Wakers;
