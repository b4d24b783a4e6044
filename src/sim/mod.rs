//! Runs a test on many schedules, to find the one on which it fails.
//!
//! The test is ordinary code, with the same `spawn` and `sleep` as in production. It runs on one
//! thread and on virtual time, and wherever a real runtime has a choice, a *schedule* makes it.
//!
//! ```
//! use std::{cell::Cell, rc::Rc};
//! use unpolled::{sim, spawn_local};
//!
//! async fn greets_after_loading() {
//!     let name = Rc::new(Cell::new("nobody"));
//!     let loaded = Rc::clone(&name);
//!     spawn_local(async move { loaded.set("Ada") });
//!     let greeting = spawn_local(async move { format!("hello, {}", name.get()) });
//!     assert_eq!(greeting.await.unwrap(), "hello, Ada");
//! }
//!
//! unpolled::block_on(greets_after_loading()); // passes, by luck
//!
//! let failure = sim::explore(1000, greets_after_loading).unwrap_err();
//! println!("{failure}");
//! assert_eq!(failure.schedule(), "v1:h1.1.1"); // the first task was held back for one step
//! assert!(sim::replay("v1:h1.1.1", greets_after_loading).is_err());
//! ```
//!
//! A schedule chooses which ready task is polled, adds spurious polls, orders the timers that fall
//! due together, drops [`cancellable`] futures, and splits and delays the bytes of a [`duplex`].
//! It switches tasks only where one returns `Pending`, so it finds no race between threads.

mod cancellable;
mod choices;
mod executor;
mod failure;
mod panics;
mod queue;
mod run;
mod schedule;
mod shrink;
mod strategy;
mod stream;

use std::panic::Location;

pub use cancellable::cancellable;
pub use failure::Failure;
pub use stream::{Stream, duplex, duplex_with_cuts};

use self::choices::Source;
use self::run::{MAX_STEPS, Test};
use self::schedule::Schedule;
use self::strategy::{Lengths, Strategy};

/// Runs `test` up to `runs` times, each on another schedule. The same call tries the same ones.
///
/// `test` must make all its state afresh. A run ends when its future resolves; a task that has had
/// no poll by then gets one, and the rest are dropped. Blocking jobs run as tasks, on this thread.
///
/// # Errors
///
/// At the first run that panics anywhere (even if the panic is caught), stalls, takes over
/// 1,000,000 steps, or uses a real socket or thread. Its schedule is shrunk first, which runs `test`
/// up to about 2,000 more times. Panics are not printed meanwhile: the [`Failure`] has the message.
///
/// # Panics
///
/// If the system refuses the poller its descriptors.
#[track_caller]
pub fn explore<F: Future<Output = ()>>(runs: u64, test: impl Fn() -> F) -> Result<(), Failure> {
    let test = Test::new(&test, Location::caller());
    let mut lengths = Lengths::default();
    for index in 0..runs {
        let run = test.run(Source::Random(Strategy::new(index, &lengths)), MAX_STEPS);
        if run.fault.is_some() {
            let (run, repeats) = shrink::shrink(&test, run, index, &lengths);
            return Err(Failure::new(&test, &run, Some(index + 1), repeats));
        }
        lengths.learn(&run.counts, run.picks, &run.schedule);
    }
    Ok(())
}

/// Runs `test` on the schedule that [`Failure::schedule`] gave and, if it fails, once more to record
/// it. A choice that the test no longer comes to is passed over, so this passes after a fix.
///
/// # Errors
///
/// As [`explore`] does, and if `schedule` is not one.
///
/// # Panics
///
/// As [`explore`] does.
#[track_caller]
pub fn replay<F: Future<Output = ()>>(schedule: &str, test: impl Fn() -> F) -> Result<(), Failure> {
    let test = Test::new(&test, Location::caller());
    let parsed = Schedule::parse(schedule).map_err(|why| Failure::unreadable(schedule, &why))?;
    let run = test.run(Source::Fixed(parsed), MAX_STEPS);
    match run.fault {
        Some(_) => Err(Failure::new(&test, &run, None, true)),
        None => Ok(()),
    }
}
