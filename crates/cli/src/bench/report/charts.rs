//! Which charts tell each scenario.

use super::plot::{Bar, Body, Chart, Lines};
use crate::bench::latency::Percentiles;
use crate::bench::results::{Costs, Results, Run, by_latency, by_setting, distinct};
use crate::bench::setting::{Contender, Scenario, Setting};
use crate::bench::units::{self, MIB};
use crate::bench::verdict::Metric;

pub fn of(results: &Results, scenario: Scenario) -> Vec<Chart> {
    let runs = results.runs_of(scenario);
    match scenario {
        Scenario::Scale => by_latency(&runs).flat_map(scale).collect(),
        Scenario::Rate => {
            let settings = by_setting(&runs);
            let cpu = bars(&runs, Metric::Cpu, Setting::to_string);
            settings.map(percentiles).chain([cpu]).collect()
        }
        Scenario::Connect => {
            let group = |setting: &Setting| match setting.connection_per_query {
                true => "Connect, log in, query and close".to_owned(),
                false => "Query on a connection that is kept".to_owned(),
            };
            let metrics = [Metric::Cpu, Metric::MedianLatency];
            metrics.map(|metric| bars(&runs, metric, group)).into()
        }
        Scenario::Work => vec![crossover(&runs)],
        Scenario::Hog => vec![hog(&runs)],
        Scenario::Pinned => vec![pinned(results, &runs)],
        Scenario::Costs => costs(&results.costs),
    }
}

fn title(metric: Metric) -> &'static str {
    match metric {
        Metric::Throughput => "Queries answered each second",
        Metric::Cpu => "CPU time that the client spends on one query",
        Metric::Memory => "Memory that the client needs",
        Metric::MedianLatency => "Time that the typical query takes (the median)",
        Metric::TailLatency => "Time within which 99% of queries are answered",
    }
}

fn direction(metric: Metric) -> &'static str {
    match metric {
        Metric::Throughput => "Higher is better.",
        _ => "Lower is better.",
    }
}

/// Memory is in MiB, for round ticks.
fn figure(metric: Metric, run: &Run) -> Option<f64> {
    let unit = if metric == Metric::Memory { MIB } else { 1.0 };
    metric.of(run).map(|value| value / unit)
}

fn format(metric: Metric) -> fn(f64) -> String {
    match metric {
        Metric::Throughput => units::number,
        Metric::Cpu | Metric::MedianLatency | Metric::TailLatency => units::time,
        Metric::Memory => |mib| format!("{} MiB", units::number(mib)),
    }
}

/// A line for each contender, through the points that each of its runs gives.
fn series<Points: IntoIterator<Item = (f64, f64)>>(
    runs: &[&Run],
    points: impl Fn(&Run) -> Points,
) -> Vec<(Contender, Vec<(f64, f64)>)> {
    let line = |contender| {
        let own = runs.iter().filter(|run| run.contender == contender);
        (contender, own.flat_map(|run| points(run)).collect())
    };
    let contenders = distinct(runs.iter().map(|run| run.contender));
    contenders.into_iter().map(line).collect()
}

fn scale(runs: &[&Run]) -> Vec<Chart> {
    let metrics = [Metric::Throughput, Metric::Cpu, Metric::Memory];
    let steps = distinct(runs.iter().map(|run| run.setting.connections));
    let largest = by_setting(runs).next_back();
    let charts = metrics.into_iter().map(|metric| match steps.len() {
        1 => bars(runs, metric, Setting::to_string),
        _ => against_concurrency(runs, &steps, metric),
    });
    charts.chain(largest.map(percentiles)).collect()
}

fn against_concurrency(runs: &[&Run], steps: &[usize], metric: Metric) -> Chart {
    let x = |connections: usize| (connections as f64).log10();
    let latency = runs[0].setting.server_latency_us.map(|micros| {
        format!(
            "The server takes {} to answer. ",
            units::time(micros as f64)
        )
    });
    Chart {
        title: title(metric).to_owned(),
        subtitle: format!("{}{}", latency.unwrap_or_default(), direction(metric)),
        note: caveat(runs, metric),
        format: format(metric),
        body: Body::Lines(Lines {
            x_title: "connections, each with one query after another",
            y_title: match metric {
                Metric::Throughput => "queries a second",
                Metric::Memory => "peak resident memory",
                _ => metric.name(),
            },
            may_be_log: metric == Metric::Cpu,
            steps: steps
                .iter()
                .map(|&n| (x(n), units::grouped(n as u64)))
                .collect(),
            series: series(runs, |run| {
                Some((x(run.setting.connections), figure(metric, run)?))
            }),
        }),
    }
}

/// What would mislead a reader who saw only the shape of the chart.
fn caveat(runs: &[&Run], metric: Metric) -> Option<&'static str> {
    let any = |test: fn(&Run) -> bool| runs.iter().any(|run| test(run));
    match metric {
        Metric::Throughput if any(|run| run.server_was_bottleneck) => {
            Some("The demo server was at its own limit for the highest figures.")
        }
        Metric::Memory if any(|run| run.few_in_flight().is_some()) => Some(
            "thread-per-query stays low because it starts threads too slowly to keep its \
             connections busy.",
        ),
        Metric::Cpu if any(|run| run.setting.connections == 1) => Some(
            "With few connections the client sleeps between answers, and each waking costs CPU.",
        ),
        _ => None,
    }
}

fn percentiles(runs: &[&Run]) -> Chart {
    const MEANINGS: [&str; 4] = ["half", "99%", "99.9%", "all"];
    let places = || (0..).map(f64::from);
    let labels = MEANINGS.iter().zip(Percentiles::NAMES);
    let points = |run: &Run| {
        let latency = run.latency_us.filter(|_| run.is_sound());
        places().zip(latency.into_iter().flat_map(Percentiles::values))
    };
    Chart {
        title: "How long queries take, from the typical one to the slowest".to_owned(),
        subtitle: format!("{}. Lower is better.", runs[0].setting),
        note: None,
        format: units::time,
        body: Body::Lines(Lines {
            x_title: "share of the queries that were answered within that time",
            y_title: "time until the answer",
            may_be_log: true,
            steps: places()
                .zip(labels.map(|(share, name)| format!("{share} ({name})")))
                .collect(),
            series: series(runs, points),
        }),
    }
}

/// Throughput falls a hundredfold over the sweep, which would hide a factor of two. So each step is
/// drawn against its own fastest contender.
fn crossover(runs: &[&Run]) -> Chart {
    let steps = distinct(runs.iter().map(|run| run.setting.work_us_per_row));
    let point = |run: &Run| {
        let step = steps
            .iter()
            .position(|&work| work == run.setting.work_us_per_row)?;
        let rivals = runs.iter().filter(|rival| rival.setting == run.setting);
        let best = rivals
            .filter_map(|rival| Metric::Throughput.of(rival))
            .reduce(f64::max)?;
        Some((step as f64, 100.0 * Metric::Throughput.of(run)? / best))
    };
    let label = |&work: &u64| match work {
        0 => "none".to_owned(),
        _ => units::time(work as f64),
    };
    let setting = Setting {
        work_us_per_row: 0,
        ..runs[0].setting
    };
    Chart {
        title: "Who is fastest as each row takes more computing".to_owned(),
        subtitle: format!("{setting}. At each step the fastest is 100%. Higher is better."),
        note: None,
        format: |share| format!("{share:.0}%"),
        body: Body::Lines(Lines {
            x_title: "CPU work that the client does for each row",
            y_title: "throughput, against the fastest",
            may_be_log: false,
            steps: (0..).map(f64::from).zip(steps.iter().map(label)).collect(),
            series: series(runs, point),
        }),
    }
}

fn hog(runs: &[&Run]) -> Chart {
    let group = |setting: &Setting| {
        let manner = setting.hog.map(|hog| hog.manner()).unwrap_or_default();
        format!("The hog {manner}")
    };
    Chart {
        title: "How long short queries take beside a hog that computes for 48 ms".to_owned(),
        subtitle: "The time within which 99% of the queries are answered. Lower is better."
            .to_owned(),
        ..bars(runs, Metric::TailLatency, group)
    }
}

/// The unpinned twin may have been measured as a step of another scenario.
fn pinned(results: &Results, runs: &[&Run]) -> Chart {
    let unpinned = |scenario| Setting {
        scenario,
        pinned: false,
        ..runs[0].setting
    };
    let mut shown = runs.to_vec();
    if runs[0].setting.pinned {
        let twins = results
            .runs
            .iter()
            .filter(|run| run.setting == unpinned(Scenario::Scale));
        shown.splice(..0, twins);
    }
    let group = |setting: &Setting| placement(setting.pinned).to_owned();
    Chart {
        subtitle: format!("{}. Lower is better.", unpinned(Scenario::Pinned)),
        ..bars(&shown, Metric::Cpu, group)
    }
}

fn placement(pinned: bool) -> &'static str {
    match pinned {
        true => "Pinned to one core",
        false => "Free to run on any core",
    }
}

fn bars(runs: &[&Run], metric: Metric, group: impl Fn(&Setting) -> String) -> Chart {
    let bar = |run: &&Run| Bar {
        group: group(&run.setting),
        label: run.contender.to_string(),
        contender: run.contender,
        value: figure(metric, run),
    };
    Chart {
        title: title(metric).to_owned(),
        subtitle: direction(metric).to_owned(),
        note: caveat(runs, metric),
        format: format(metric),
        body: Body::Bars(runs.iter().map(bar).collect()),
    }
}

fn costs(all: &[Costs]) -> Vec<Chart> {
    let chart = |title: &str, format, figure: fn(&Costs) -> Option<f64>| {
        let bar = |costs: &Costs| Bar {
            group: placement(costs.pinned).to_owned(),
            label: costs.worker.to_string(),
            contender: costs.worker.contender(),
            value: figure(costs),
        };
        Chart {
            title: title.to_owned(),
            subtitle: "Lower is better.".to_owned(),
            note: None,
            format,
            body: Body::Bars(all.iter().map(bar).collect()),
        }
    };
    let nanos: fn(f64) -> String = |nanos| units::time(nanos / 1e3);
    vec![
        chart(
            "Time to start a task or a thread, and collect its result",
            nanos,
            |c| c.spawn_ns,
        ),
        chart(
            "Time to switch from one task or thread to another",
            nanos,
            |c| c.switch_ns,
        ),
        chart(
            "Resident memory of a task or a thread that waits",
            units::bytes,
            |c| c.idle_resident_bytes,
        ),
    ]
}
