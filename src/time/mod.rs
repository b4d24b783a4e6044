//! Timers. They are never early, and are not rounded to a millisecond.
//!
//! ```
//! use std::time::Duration;
//! use unpolled::time::{sleep, timeout};
//!
//! unpolled::block_on(async {
//!     let slow = sleep(Duration::from_secs(60));
//!     assert!(timeout(Duration::from_millis(1), slow).await.is_err());
//! });
//! ```

mod interval;
mod sleep;
mod timeout;

use std::time::{Duration, Instant};

pub use interval::{Interval, interval};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Elapsed, Timeout, timeout, timeout_at};

use crate::runtime::context;
use crate::util::sync::real_now;

/// The time by the current runtime's clock, which [can be paused](crate::Builder::paused_clock).
/// With no runtime, it is the real time.
#[inline]
pub fn now() -> Instant {
    context::with(|handle| handle.reactor().clock.now()).unwrap_or_else(real_now)
}

/// Adds without overflow, by taking any longer wait for a century.
#[inline]
fn after(start: Instant, duration: Duration) -> Instant {
    start + duration.min(Duration::from_secs(100 * 365 * 24 * 60 * 60))
}
