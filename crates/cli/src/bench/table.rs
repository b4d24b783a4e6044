//! The results as tables, and those as text in at most 100 columns.

use std::io::{self, Write};

use super::metric::Metric::{Cpu, MedianLatency, Memory, TailLatency, Throughput};
use super::results::{Costs, Results, Run, by_setting, median, range};
use super::setting::Scenario;
use super::units::{self, MIB, MISSING, narrow, percent};
use super::verdict::{self, Comparison, RULE};
use crate::terminal;

const WIDTH: usize = 100;

/// Two lines, whose columns are divided by bars.
const RUN_HEADING: [&str; 2] = [
    "|queries|p50|p99|p99.9|max|CPU µs|RSS|virt|OS|vol.|frc.|srv",
    "|a sec.|ms|ms|ms|ms|/query|MiB|MiB|thr.|sw/q|sw/q|CPU",
];
const COST_HEADING: [&str; 2] = [
    "|spawn|one|resident|virtual",
    "|and join|switch|when idle|when idle",
];
/// The columns of a run that the demo shows.
const RACE_COLUMNS: [usize; 7] = [0, 1, 3, 6, 7, 9, 12];

pub const KEY: &str = "±: half the range of the figure above it, over the repeats. p50 to max: the \
    latency of a request. RSS, virt: peak resident and virtual memory. thr.: threads. vol., frc. \
    sw/q: voluntary and forced context switches per query. srv CPU: the demo server's share of one \
    core, with * where that was the bottleneck. n/a: not available.";

/// A line of a table, for the terminal or the report. Cells begin with the line's label.
pub enum Row {
    Heading(Vec<String>),
    Figures(Vec<String>),
    Spreads(Vec<String>),
    Setting(String),
    Remark(String),
}

/// Every figure of a scenario.
pub fn rows(results: &Results, scenario: Scenario) -> Vec<Row> {
    let heading = |line: &str| Row::Heading(line.split('|').map(String::from).collect());
    if scenario == Scenario::Costs {
        let mut rows = Vec::from(COST_HEADING.map(heading));
        for costs in &results.costs {
            push_costs(&mut rows, &costs.label(), costs);
        }
        return rows;
    }
    let mut rows = Vec::from(RUN_HEADING.map(heading));
    for runs in by_setting(&results.runs_of(scenario)) {
        rows.push(Row::Setting(runs[0].setting.to_string()));
        for run in runs {
            push_run(&mut rows, run.contender.name(), run);
        }
    }
    rows
}

fn push_run(rows: &mut Vec<Row>, label: &str, run: &Run) {
    let millis = |micros: u64| narrow(micros as f64 / 1e3);
    let mib = |bytes: u64| narrow(bytes as f64 / MIB);
    let per_query = |n: u64| (run.queries > 0).then(|| narrow(n as f64 / run.queries as f64));
    let mark = if run.server_was_bottleneck { "*" } else { "" };
    let (latency, server) = (run.latency_us, run.server_cpu_cores.map(percent));
    let throughput = (!run.repeats.is_empty()).then(|| format!("{:.0}", run.queries_per_second));
    let cells = [
        (throughput, Throughput.repeats(run)),
        (latency.map(|it| millis(it.p50)), MedianLatency.repeats(run)),
        (latency.map(|it| millis(it.p99)), TailLatency.repeats(run)),
        (latency.map(|it| millis(it.p999)), vec![]),
        (latency.map(|it| millis(it.max)), vec![]),
        (run.cpu_us_per_query.map(narrow), Cpu.repeats(run)),
        (run.peak_rss_bytes.map(mib), Memory.repeats(run)),
        (run.virtual_bytes.map(mib), vec![]),
        (run.threads.map(|n| n.to_string()), vec![]),
        (run.voluntary_context_switches.and_then(per_query), vec![]),
        (run.forced_context_switches.and_then(per_query), vec![]),
        (server.map(|share| format!("{mark}{share}")), vec![]),
    ];
    push_cells(rows, label, cells.into());
    rows.extend(run.remark().map(Row::Remark));
    if let Some(old) = run.baseline.as_deref() {
        push_run(rows, "  its baseline", old);
        let change = Comparison::new(run, old).sentences(run.contender.name(), "its baseline");
        rows.extend((run.is_sound() && old.is_sound()).then_some(Row::Remark(change)));
    }
}

fn push_costs(rows: &mut Vec<Row>, label: &str, c: &Costs) {
    let nanos = |nanos: f64| units::time(nanos / 1e3);
    let cells = [
        (c.spawn_ns.map(nanos), c.values(|s| Some(s.spawn_ns))),
        (c.switch_ns.map(nanos), c.values(|s| Some(s.switch_ns))),
        (c.idle_resident_bytes.map(units::bytes), vec![]),
        (c.idle_virtual_bytes.map(units::bytes), vec![]),
    ];
    push_cells(rows, label, cells.into());
    rows.extend(c.failure.iter().map(|it| Row::Remark(it.to_string())));
    if let Some(old) = &c.baseline {
        push_costs(rows, "  its baseline", old);
    }
}

/// Each cell is a figure, and that figure in each repeat.
fn push_cells(rows: &mut Vec<Row>, label: &str, cells: Vec<(Option<String>, Vec<f64>)>) {
    let (mut figures, mut spreads) = (vec![label.to_owned()], vec![String::new()]);
    for (figure, repeats) in cells {
        figures.push(figure.unwrap_or(MISSING.into()));
        spreads.push(spread(repeats).unwrap_or_default());
    }
    rows.push(Row::Figures(figures));
    rows.extend((!spreads.concat().is_empty()).then_some(Row::Spreads(spreads)));
}

fn spread(values: Vec<f64>) -> Option<String> {
    let (low, high) = range(values.iter().copied()).filter(|_| values.len() > 1)?;
    let median = median(values.into_iter()).filter(|&median| median > 0.0)?;
    Some(format!("±{}", percent((high - low) / 2.0 / median)))
}

/// Every figure, scenario by scenario. `unmatched` is what only the baseline has.
pub fn write_all(
    out: &mut impl Write,
    results: &Results,
    unmatched: Option<&Results>,
) -> io::Result<()> {
    paragraph(out, "", &results.circumstances())?;
    for scenario in results.scenarios() {
        write_table(out, scenario.title(), &rows(results, scenario))?;
        for verdict in results.verdicts_of(scenario) {
            writeln!(out)?;
            paragraph(out, "", verdict)?;
        }
    }
    if let Some(old) = unmatched {
        for scenario in old.scenarios() {
            let title = format!("Only in the baseline: {}", scenario.title());
            write_table(out, &title, &rows(old, scenario))?;
        }
    }
    if !results.runs.is_empty() {
        writeln!(out)?;
        paragraph(out, "", &format!("{KEY} {RULE}"))?;
    }
    for (heading, lines) in verdict::summary(&results.verdicts) {
        writeln!(out, "\n{heading}:")?;
        lines
            .iter()
            .try_for_each(|line| paragraph(out, "  - ", line))?;
    }
    Ok(())
}

/// The few figures that close the demo.
pub fn write_race(out: &mut impl Write, results: &Results) -> io::Result<()> {
    let mut rows = rows(results, Scenario::Scale);
    rows.retain(|row| !matches!(row, Row::Setting(_)));
    for row in &mut rows {
        if let Row::Heading(cells) | Row::Figures(cells) | Row::Spreads(cells) = row {
            *cells = RACE_COLUMNS.map(|at| cells[at].clone()).into();
        }
    }
    write_rows(out, &rows)?;
    writeln!(out)?;
    writeln!(
        out,
        "± is half the range of the repeats. srv is the server.\n"
    )?;
    let mut verdicts = results.verdicts.iter();
    verdicts.try_for_each(|verdict| paragraph(out, "", &verdict.text))
}

/// Wraps `text`, which may quote a server.
pub fn paragraph(out: &mut impl Write, indent: &str, text: &str) -> io::Result<()> {
    let hanging = " ".repeat(indent.len());
    let options = textwrap::Options::new(WIDTH)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(indent)
        .subsequent_indent(&hanging);
    writeln!(out, "{}", textwrap::fill(&terminal::escape(text), options))
}

fn write_table(out: &mut impl Write, title: &str, rows: &[Row]) -> io::Result<()> {
    writeln!(out, "\n{title}\n{}", "=".repeat(title.len()))?;
    write_rows(out, rows)
}

fn write_rows(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    let mut widths = [5; 13];
    for row in rows {
        if let Row::Heading(cells) | Row::Figures(cells) = row {
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.chars().count().max(*width);
            }
        }
    }
    rows.iter().try_for_each(|row| match row {
        Row::Setting(text) => paragraph(out, "-- ", text),
        Row::Remark(text) => paragraph(out, "    ", text),
        Row::Heading(cells) | Row::Figures(cells) | Row::Spreads(cells) => {
            // A table with few columns has room for wider gaps.
            let gap = if cells.len() < widths.len() {
                "   "
            } else {
                " "
            };
            let figures = cells.iter().zip(widths).skip(1);
            let figures = String::from_iter(figures.map(|(cell, n)| format!("{gap}{cell:>n$}")));
            writeln!(out, "{:1$}{2}", cells[0], widths[0], figures.trim_end())
        }
    })
}
