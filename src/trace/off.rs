//! Annotations for traces. Without the feature `trace` they compile to nothing, so a library can
//! leave them in.

use std::fmt::Display;

/// With the feature `trace`, names the current task in traces, dumps and warnings.
#[inline(always)]
pub fn name(_name: impl Display) {}

/// With the feature `trace`, adds a remark by the current task to the trace.
#[inline(always)]
pub fn note(_text: impl Display) {}

/// With the feature `trace`, notes that the current task's work has failed, and why.
#[inline(always)]
pub fn failure(_why: impl Display) {}

/// With the feature `trace`, reports that a hand-written future is in the state `states[now]`.
#[inline(always)]
pub fn state(_future: &'static str, _states: &'static [&'static str], _now: usize) {}

/// Wraps the poll of one half of a join or race.
#[inline(always)]
pub(crate) fn branch<T>(_index: u8, poll: impl FnOnce() -> T) -> T {
    poll()
}
