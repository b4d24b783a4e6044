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

mod deadline;
mod interval;
mod sleep;
mod timeout;

pub use deadline::{now, sleep_until};
pub use interval::{Interval, interval, interval_at};
pub use sleep::{Sleep, sleep};
pub use timeout::{Elapsed, Timeout, timeout, timeout_at};
