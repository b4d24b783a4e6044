//! A record of every poll and wake, and a diagnosis of tasks that hang.
//!
//! ```
//! use std::time::Duration;
//!
//! let ((), trace) = unpolled::trace::record(async {
//!     unpolled::time::sleep(Duration::from_millis(1)).await;
//! });
//! println!("{trace}"); // the story, a line per event
//! assert!(trace.to_string().contains("woken by the reactor: the timer"));
//! # let path = std::env::temp_dir().join(format!("unpolled-{}.html", std::process::id()));
//! trace.save(&path)?; // `.html` for a page to step through, `.json` for Perfetto
//! # std::fs::remove_file(path)?;
//! # std::io::Result::Ok(())
//! ```
//!
//! A runtime of your own records if it is built with [`Builder::trace`](crate::Builder::trace).
//! It then gives a [`Trace`] of what has happened and a [`Dump`] of its live tasks, and raises a
//! [`Warning`] when a task loses its waker or blocks its thread. A task can add to the record with
//! [`name`], [`note`] and [`state`].

mod chrome;
mod dump;
mod event;
mod journal;
mod live;
mod options;
mod points;
mod recorder;
mod recording;
mod story;
mod tracer;
mod viewer;
mod warning;

use std::fmt::Display;

pub use dump::{Dump, LiveTask};
pub use live::Status;
pub use options::Options;
pub(crate) use points::{Inspect, Origin, Outcome, Reason, TaskKey};
pub use recording::Trace;
pub(crate) use tracer::{Tracer, because, registered, stops_waiting, waits_for};
pub use warning::Warning;

use self::event::{Machine, one_line};
use crate::Runtime;

/// Like [`block_on`](crate::block_on), and gives the trace of the run as well.
///
/// # Panics
///
/// As `block_on` does.
#[track_caller]
pub fn record<F: Future>(future: F) -> (F::Output, Trace) {
    let runtime = Runtime::builder().trace(Options::new()).build();
    let runtime = runtime.expect("no runtime could be made");
    let output = runtime.block_on(future);
    // Shut down first, so that the trace shows how the remaining tasks end.
    let handle = runtime.handle().clone();
    drop(runtime);
    (output, handle.trace().expect("this runtime records"))
}

/// Names the current task in traces, dumps and warnings, in place of `task 7`.
///
/// The first name stays, cut to 40 characters. Like [`note`] and [`state`], this does nothing
/// outside a task of a runtime that records.
#[inline]
pub fn name(name: impl Display) {
    tracer::in_task(|recorder, task| recorder.name(task, one_line(&name, 40)));
}

/// Adds a remark by the current task to the trace, cut to 200 characters.
///
/// ```
/// use unpolled::trace;
///
/// let ((), trace) = trace::record(async {
///     trace::name("loader");
///     trace::note(format_args!("{} rows", 3));
/// });
/// assert!(trace.to_string().contains("loader    // 3 rows"));
/// ```
#[inline]
pub fn note(text: impl Display) {
    tracer::in_task(|recorder, task| recorder.note(task, one_line(&text, 200)));
}

/// Reports that a hand-written future, named `future`, is in the state `states[now]`.
///
/// Call it from `poll`, as the report is credited to the task being polled. A repeat, or a `now`
/// out of range, is ignored. List the final state last: a dump leaves out futures that are in it.
/// Within a task futures are told apart by name, and the first 16 names are followed.
///
/// ```
/// use std::pin::Pin;
/// use std::task::{Context, Poll};
/// use unpolled::trace;
///
/// #[derive(Clone, Copy)]
/// enum Blink { Unpolled, Lit, Resolved }
///
/// impl Future for Blink {
///     type Output = ();
///
///     fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
///         loop {
///             trace::state("Blink", &["Unpolled", "Lit", "Resolved"], *self as usize);
///             match *self {
///                 Self::Unpolled => *self = Self::Lit,
///                 Self::Lit => *self = Self::Resolved,
///                 Self::Resolved => return Poll::Ready(()),
///             }
///         }
///     }
/// }
///
/// let ((), trace) = trace::record(Blink::Unpolled);
/// assert!(trace.to_string().contains("Blink::Lit"));
/// ```
#[inline]
pub fn state(future: &'static str, states: &'static [&'static str], now: usize) {
    tracer::in_task(move |recorder, task| {
        if now < states.len() {
            let machine = Machine {
                future,
                states,
                now,
            };
            recorder.state(task, machine);
        }
    });
}
