//! Which charts tell each scenario: one for each figure that its verdicts rest on.

use super::plot::{Body, Chart, Series};
use crate::bench::costs::Sample;
use crate::bench::metric::Metric;
use crate::bench::results::{Costs, Results, Run, range};
use crate::bench::setting::{Scenario, Setting};
use crate::bench::sweep::Sweep;
use crate::bench::units::{self, MIB};

pub fn of(results: &Results, scenario: Scenario) -> Vec<Chart> {
    if scenario == Scenario::Costs {
        return costs(&results.costs);
    }
    let mut charts = Vec::new();
    for sweep in Sweep::all(&results.runs_of(scenario)) {
        let metrics = Metric::deciding(&sweep.steps[0][0].setting);
        charts.extend(metrics.iter().map(|&metric| chart(&sweep, metric)));
    }
    charts
}

fn chart(sweep: &Sweep<'_>, metric: Metric) -> Chart {
    let mib = |mib| format!("{} MiB", units::number(mib));
    let (title, better, format): (_, _, fn(f64) -> String) = match metric {
        Metric::Throughput => ("Queries answered each second", "Higher", units::number),
        Metric::MedianLatency => ("Median latency of a request", "Lower", units::time),
        Metric::TailLatency => ("p99 latency of a request", "Lower", units::time),
        Metric::Cpu => ("CPU time of the client per query", "Lower", units::time),
        Metric::Memory => ("Peak resident memory of the client", "Lower", mib),
    };
    let body = match sweep.labels() {
        Some((axis, labels)) => {
            let line = |at: usize| Vec::from_iter(sweep.steps.iter().map(|runs| runs[at]));
            let lines = (0..sweep.steps[0].len()).flat_map(|at| series(&line(at), metric));
            Body::Lines(axis, labels, lines.collect())
        }
        None => {
            let group = |runs: &&[&Run]| {
                let bars = runs.chunks(1).flat_map(|run| series(run, metric));
                (group_name(&runs[0].setting), bars.collect())
            };
            Body::Bars(sweep.steps.iter().map(group).collect())
        }
    };
    let (setting, caveat) = (sweep.constants(), caveat(sweep, metric));
    Chart {
        title,
        subtitle: format!("{setting}. {better} is better.{caveat}"),
        format,
        body,
    }
}

/// One contender's `runs`, and then their baselines if there are any.
fn series(runs: &[&Run], metric: Metric) -> Vec<Series> {
    // Memory is in MiB, for round ticks.
    let unit = if metric == Metric::Memory { MIB } else { 1.0 };
    let contender = runs[0].contender;
    let series = |label: &str, is_baseline, runs: Vec<Option<&Run>>| {
        let values = runs.iter().map(|&run| Some(metric.of(run?)? / unit));
        let repeats = runs[0].into_iter().flat_map(|run| metric.repeats(run));
        Series {
            label: label.to_owned(),
            contender,
            is_baseline,
            values: values.collect(),
            spread: range(repeats.map(|value| value / unit)),
        }
    };
    let new = runs.iter().copied().map(Some).collect();
    let old = Vec::from_iter(runs.iter().map(|run| run.baseline.as_deref()));
    let mut both = vec![series(contender.name(), false, new)];
    if old.iter().any(Option::is_some) {
        both.push(series("its baseline", true, old));
    }
    both
}

fn group_name(setting: &Setting) -> String {
    match (setting.scenario, setting.hog) {
        (_, Some(hog)) => format!("The hog {}", hog.manner()),
        (Scenario::Connect, _) if setting.connection_per_query => "On a new connection".into(),
        (Scenario::Connect, _) => "On a connection that is kept".into(),
        (Scenario::Pinned, _) => placement(setting.pinned),
        _ => String::new(),
    }
}

fn placement(pinned: bool) -> String {
    format!("On {} core", if pinned { "one" } else { "any" })
}

/// What would mislead a reader who saw only the shape of the chart.
fn caveat(sweep: &Sweep<'_>, metric: Metric) -> &'static str {
    let any = |test: fn(&Run) -> bool| sweep.runs().any(test);
    match metric {
        _ if any(Run::fell_behind) => " Not all could keep up with the rate.",
        Metric::Throughput if any(|run| run.server_was_bottleneck) => {
            " The demo server was at its own limit for the highest figures."
        }
        Metric::Memory if any(Run::has_few_in_flight) => {
            " thread-per-query starts threads too slowly to keep its connections busy."
        }
        _ => "",
    }
}

fn costs(all: &[Costs]) -> Vec<Chart> {
    let chart = |title, format, figure: fn(&Sample) -> Option<f64>| {
        let bar = |costs: &Costs| Series {
            label: costs.worker.to_string(),
            contender: costs.worker.contender(),
            is_baseline: false,
            values: vec![costs.median(figure)],
            spread: range(costs.values(figure).into_iter()),
        };
        let group = |all: &[Costs]| (placement(all[0].pinned), all.iter().map(bar).collect());
        let groups = all.chunk_by(|a, b| a.pinned == b.pinned).map(group);
        Chart {
            title,
            subtitle: "Lower is better.".to_owned(),
            format,
            body: Body::Bars(groups.collect()),
        }
    };
    let nanos: fn(f64) -> String = |nanos| units::time(nanos / 1e3);
    vec![
        chart("Time to spawn and join", nanos, |s| Some(s.spawn_ns)),
        chart("Time to switch", nanos, |s| Some(s.switch_ns)),
        chart("Memory while idle", units::bytes, |s| s.idle_resident_bytes),
    ]
}
