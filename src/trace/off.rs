//! Annotations, which do nothing without the feature `trace`.

/// A hand-written future has entered `states[now]`.
pub fn state(_future: &'static str, _states: &'static [&'static str], _now: usize) {}
