//! The report of a run that failed.

use std::fmt::{self, Write};
use std::panic::Location;

use super::run::{Fault, MAX_STEPS, Record, Run, Test};
use super::schedule::Schedule;
use crate::trace::Trace;

/// So many departures are put into words.
const MAX_LISTED: usize = 20;
/// Recording is slow, so an endless run is followed only so far.
const ENDLESS_STEPS: u64 = 20_000;

/// A schedule on which a test fails.
///
/// `Display` gives the report: what went wrong, each departure from the default order, where every
/// task waits, and the call that replays it. `Debug` does too, so `unwrap` prints it.
pub struct Failure(Box<Parts>);

struct Parts {
    schedule: String,
    report: String,
    trace: Trace,
}

impl Failure {
    /// The text to give to [`replay`](super::replay). Later releases read it too.
    pub fn schedule(&self) -> &str {
        &self.0.schedule
    }

    /// Every poll and wake up to the failure, on virtual time, with a note at each departure.
    /// [`save`](Trace::save) it as `.html` to step through it.
    pub fn trace(&self) -> &Trace {
        &self.0.trace
    }

    /// Runs the schedule of `run` again, to record it. `number` counts the runs of `explore`.
    pub(super) fn new(test: &Test<'_>, run: &Run, number: Option<u64>, repeats: bool) -> Self {
        let is_endless = run.fault == Some(Fault::Endless);
        let limit = if is_endless { ENDLESS_STEPS } else { MAX_STEPS };
        let mut again = test.record(run.schedule.clone(), limit);
        let record = again.record.take().expect("that run recorded");
        // A stall may have been a wait for a thread, for which only the recorded run has patience.
        let met_thread = again.fault == Some(Fault::RealThread);
        let fault = if met_thread { &again.fault } else { &run.fault };
        let fault = fault.as_ref().expect("the run failed");

        let mut report = number.map_or("the replay".into(), |number| format!("run {number}"));
        _ = write!(report, " failed: {}", describe(fault, &record));
        if matches!(fault, Fault::RealSocket | Fault::RealThread) {
            report +=
                ", which no schedule controls, so the result means nothing and may not repeat";
        } else if !repeats {
            report += "\n\nThe test does not repeat itself: on the same schedule it went another way, \
                so what follows may not show the failure. Look for state that outlives a run, the \
                order of a `HashMap`, random numbers, the real clock, or a thread.";
        } else if !again.repeats(run) {
            report += "\n\nThe test did not repeat itself when it was recorded, which is slower, so \
                what follows may not show the failure. Look for something that reads the real clock, \
                as a contended `async_lock::Mutex` does, for state that outlives a run, or for chance.";
        }
        report += match run.schedule.0.len() {
            0 => "\n\nIt ran in the default order.",
            _ => "\n\nIt departs from the default order in that:",
        };
        for (task, words) in record.departures.iter().take(MAX_LISTED) {
            _ = write!(report, "\n  - {}{words}", name(&record, *task));
        }
        if record.departures.len() > MAX_LISTED {
            let more = record.departures.len() - MAX_LISTED;
            _ = write!(report, "\n  - and in {more} more ways");
        }
        let (schedule, Record { dump, trace, .. }) = (run.schedule.to_string(), record);
        if !dump.tasks().is_empty() {
            _ = write!(report, "\n\n{dump}");
        }
        _ = write!(
            report,
            "\n\nTo run it again: sim::replay({schedule:?}, test)"
        );
        Self(Box::new(Parts {
            schedule,
            report,
            trace,
        }))
    }

    pub(super) fn unreadable(schedule: &str, why: &str) -> Self {
        let nothing = || async {};
        let run = Test::new(&nothing, Location::caller()).record(Schedule::default(), 0);
        Self(Box::new(Parts {
            schedule: schedule.into(),
            report: format!("the schedule cannot be read, so the test was not run: {why}"),
            trace: run.record.expect("that run recorded").trace,
        }))
    }
}

/// The task's name and a space, if there is a task.
fn name(record: &Record, task: Option<u32>) -> String {
    let name = task.and_then(|task| record.names.get(task as usize));
    name.map_or(String::new(), |name| format!("{name} "))
}

fn describe(fault: &Fault, record: &Record) -> String {
    match fault {
        Fault::Panic(None, message) => format!("as the run ended, a destructor {message}"),
        Fault::Panic(task, message) => format!("{}{message}", name(record, *task)),
        Fault::Stall => "it stalled, in a deadlock or after a lost wake: every task waits, and no \
            timer is left to wake one"
            .into(),
        Fault::Endless => format!(
            "it went past the limit of {MAX_STEPS} steps, of which the first {ENDLESS_STEPS} are \
            recorded. Look for an endless loop, a deadlock beside a task that ticks on, or a task \
            that spins until a timer fires: the clock moves only when no task is ready"
        ),
        Fault::RealSocket => "it used a real socket in place of `sim::duplex`".into(),
        Fault::RealThread => "a task was woken or spawned by a real thread".into(),
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.report)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
