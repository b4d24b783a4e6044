//! `--baseline`: an earlier `--json`, set beside this run.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::results::{Costs, Results, Run, distinct};
use super::setting::Setting;
use super::units;
use crate::error::Failure;

/// Far more than the longest sweep prints.
const LARGEST: u64 = 64 << 20;

pub fn read(path: &Path) -> Result<Results, Failure> {
    let refuse = |why: String| Failure::usage(format!("the baseline {} {why}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > LARGEST {
        return Err(refuse(format!("is larger than {} MiB", LARGEST >> 20)));
    }
    // This obeys a byte-order mark, as PowerShell's `>` writes.
    let foreign = |why| refuse(format!("is not what `unpolled bench --json` prints: {why}"));
    let old: Results = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| foreign(error.to_string()))?;
    match old.runs.iter().any(|run| run.setting.fan_out == 0) {
        true => Err(foreign("a fan_out is 0".to_owned())),
        false => Ok(old),
    }
}

/// Gives each run its earlier self, and warns of what differs. Returns the rest of `old`.
pub fn attach(new: &mut Results, mut old: Results) -> Results {
    let mut differences = Vec::new();
    if old.machine.to_string() != new.machine.to_string() {
        differences.push(format!("another machine ({})", old.machine));
    }
    if old.host != new.host {
        let server = old.host.as_deref().unwrap_or("the demo server");
        differences.push(format!("another server ({server})"));
    }
    differences.extend((old.sql != new.sql).then(|| "other queries".to_owned()));
    for run in &mut new.runs {
        let twin = |old: &Run| {
            let scenario = run.setting.scenario;
            (
                old.contender,
                Setting {
                    scenario,
                    ..old.setting
                },
            ) == (run.contender, run.setting)
        };
        run.baseline = take_first(&mut old.runs, twin);
        let length = run
            .baseline
            .as_deref()
            .filter(|old| old.is_sound() && run.is_sound());
        let length = length.map(Run::seconds_per_repeat);
        if length.is_some_and(|old| (old / run.seconds_per_repeat() - 1.0).abs() > 0.2) {
            differences.push("repeats of another length".to_owned());
        }
    }
    for costs in &mut new.costs {
        let twin = |old: &Costs| (old.worker, old.pinned) == (costs.worker, costs.pinned);
        costs.baseline = take_first(&mut old.costs, twin);
    }
    if let Some(run) = new.runs.iter().find(|run| run.baseline.is_none()) {
        let (contender, setting) = (run.contender, run.setting);
        differences.push(format!(
            "other settings or contenders (no {contender} with {setting})"
        ));
    }
    if !differences.is_empty() {
        let differences = units::list(distinct(differences).into_iter());
        new.warnings
            .push(format!("The baseline was measured with {differences}."));
    }
    let warned = old
        .warnings
        .iter()
        .map(|it| format!("Of the baseline: {it}"));
    new.warnings.extend(warned);
    old
}

fn take_first<T>(items: &mut Vec<T>, wanted: impl Fn(&T) -> bool) -> Option<Box<T>> {
    let place = items.iter().position(wanted)?;
    Some(Box::new(items.remove(place)))
}
