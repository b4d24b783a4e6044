//! Finds what varies among a scenario's settings.

use super::results::{Run, by_setting};
use super::setting::Setting;
use super::units::{grouped, micros};

/// A quantity that a sweep raises step by step: its name, its value, and how to write that.
pub type Axis = (&'static str, fn(&Setting) -> u64, fn(u64) -> String);

/// In the order of the plan, in which the first varies fastest.
const AXES: [Axis; 6] = [
    ("number of connections", |s| s.connections as u64, grouped),
    ("rate", |s| s.rate.unwrap_or(0).into(), grouped),
    ("work per request", |s| s.work_us_per_request, micros),
    ("work per row", |s| s.work_us_per_row, micros),
    (
        "server latency",
        |s| s.server_latency_us.unwrap_or(0),
        micros,
    ),
    (
        "number of workers",
        |s| s.workers.unwrap_or(0) as u64,
        grouped,
    ),
];

/// Settings that are told and charted together.
pub struct Sweep<'a> {
    /// None if the settings differ in kind, or there is only one.
    axis: Option<Axis>,
    /// The runs of each setting.
    pub steps: Vec<&'a [&'a Run]>,
}

impl<'a> Sweep<'a> {
    pub fn all(runs: &'a [&'a Run]) -> Vec<Self> {
        let steps = Vec::from_iter(by_setting(runs));
        let rises =
            |axis: Axis, a: &[&Run], b: &[&Run]| axis.1(&a[0].setting) < axis.1(&b[0].setting);
        let varies = |&axis: &Axis| steps.len() > 1 && rises(axis, steps[0], steps[1]);
        let axis = AXES.into_iter().find(varies);
        let sweeps = steps.chunk_by(|a, b| axis.is_none_or(|axis| rises(axis, a, b)));
        let sweeps = sweeps.map(<[_]>::to_vec);
        sweeps.map(|steps| Self { axis, steps }).collect()
    }

    /// The name of the axis, and the label of each step.
    pub fn labels(&self) -> Option<(&'static str, Vec<String>)> {
        let (name, value, write) = self.axis?;
        let labels = self.steps.iter().map(|runs| write(value(&runs[0].setting)));
        Some((name, labels.collect()))
    }

    pub fn runs(&self) -> impl Iterator<Item = &'a Run> {
        self.steps.concat().into_iter()
    }

    /// What all the steps have in common.
    pub fn constants(&self) -> String {
        let mut phrases = self.steps[0][0].setting.phrases();
        for others in self.runs().map(|run| run.setting.phrases()) {
            phrases.retain(|phrase| others.contains(phrase));
        }
        phrases.join(", ")
    }
}
