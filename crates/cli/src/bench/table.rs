//! The results as text, in at most 100 columns.

use std::io::{self, Write};

use super::results::{Costs, Results, Run, by_setting};
use super::setting::Scenario;
use super::units::{self, MIB, MISSING, percent};
use super::verdict;
use crate::terminal;

const WIDTH: usize = 100;

/// One figure of a row. The report's tables have the same columns.
pub struct Column<Row> {
    /// In two lines.
    pub heading: [&'static str; 2],
    width: usize,
    value: fn(&Row) -> Option<String>,
}

impl<Row> Column<Row> {
    const fn new(
        heading: [&'static str; 2],
        width: usize,
        value: fn(&Row) -> Option<String>,
    ) -> Self {
        Self {
            heading,
            width,
            value,
        }
    }

    pub fn cell(&self, row: &Row) -> String {
        (self.value)(row).unwrap_or_else(|| MISSING.to_owned())
    }
}

const THROUGHPUT: Column<Run> = Column::new(["queries", "a sec."], 7, |run| {
    (!run.repeats.is_empty()).then(|| format!("{:.0}", run.queries_per_second))
});
const P99: Column<Run> = Column::new(["p99", "ms"], 5, |run| millis(run.latency_us?.p99));
const CPU: Column<Run> = Column::new(["CPU µs", "/query"], 6, |run| {
    run.cpu_us_per_query.map(units::narrow)
});
const RESIDENT: Column<Run> = Column::new(["RSS", "MiB"], 5, |run| mib(run.peak_rss_bytes?));
const THREADS: Column<Run> = Column::new(["OS", "thr."], 5, |run| Some(run.threads?.to_string()));
const SERVER: Column<Run> = Column::new(["server", "CPU"], 6, |run| {
    let mark = if run.server_was_bottleneck { "*" } else { "" };
    Some(format!("{mark}{}", percent(run.server_cpu_cores?)))
});

pub const RUN_COLUMNS: [Column<Run>; 13] = [
    THROUGHPUT,
    Column::new(["", "±"], 4, |run| run.spread().map(percent)),
    Column::new(["p50", "ms"], 5, |run| millis(run.latency_us?.p50)),
    P99,
    Column::new(["p99.9", "ms"], 5, |run| millis(run.latency_us?.p999)),
    Column::new(["max", "ms"], 5, |run| millis(run.latency_us?.max)),
    CPU,
    RESIDENT,
    Column::new(["virt", "MiB"], 5, |run| mib(run.virtual_bytes?)),
    THREADS,
    Column::new(["vol.", "sw/q"], 5, |run| {
        per_query(run, run.voluntary_context_switches?)
    }),
    Column::new(["frc.", "sw/q"], 4, |run| {
        per_query(run, run.forced_context_switches?)
    }),
    Column {
        width: 5,
        heading: ["srv", "CPU"],
        ..SERVER
    },
];

const RACE_COLUMNS: [Column<Run>; 6] = [
    Column {
        width: 10,
        heading: ["queries", "a second"],
        ..THROUGHPUT
    },
    Column { width: 9, ..CPU },
    Column { width: 8, ..P99 },
    Column {
        width: 8,
        heading: ["memory", "MiB"],
        ..RESIDENT
    },
    Column {
        width: 9,
        heading: ["", "threads"],
        ..THREADS
    },
    Column { width: 8, ..SERVER },
];

pub const COST_COLUMNS: [Column<Costs>; 4] = [
    Column::new(["spawn", "and join"], 12, |costs| {
        Some(units::time(costs.spawn_ns? / 1e3))
    }),
    Column::new(["one", "switch"], 12, |costs| {
        Some(units::time(costs.switch_ns? / 1e3))
    }),
    Column::new(["resident", "when idle"], 12, |costs| {
        costs.idle_resident_bytes.map(units::bytes)
    }),
    Column::new(["virtual", "when idle"], 12, |costs| {
        costs.idle_virtual_bytes.map(units::bytes)
    }),
];

pub const KEY: &str = "±: the spread of throughput over the repeats. RSS, virt: peak resident and \
    virtual memory. thr.: threads. vol., frc. sw/q: voluntary and forced context switches per \
    query. srv CPU: the demo server's share of one core. n/a: not available.";

fn millis(micros: u64) -> Option<String> {
    Some(units::narrow(micros as f64 / 1e3))
}

fn mib(bytes: u64) -> Option<String> {
    Some(units::narrow(bytes as f64 / MIB))
}

fn per_query(run: &Run, count: u64) -> Option<String> {
    (run.queries > 0).then(|| units::narrow(count as f64 / run.queries as f64))
}

/// Every figure, scenario by scenario.
pub fn write_all(out: &mut impl Write, results: &Results) -> io::Result<()> {
    paragraph(out, "", &results.circumstances())?;
    for scenario in results.scenarios() {
        let title = scenario.title();
        writeln!(out, "\n{title}\n{}", "=".repeat(title.len()))?;
        if scenario == Scenario::Costs {
            write_costs(out, &results.costs)?;
        } else {
            heading(out, RUN_LABEL, &RUN_COLUMNS)?;
            for runs in by_setting(&results.runs_of(scenario)) {
                paragraph(out, "", &format!("-- {}", runs[0].setting))?;
                write_runs(out, runs, &RUN_COLUMNS)?;
            }
        }
        writeln!(out)?;
        for verdict in results.verdicts_of(scenario) {
            paragraph(out, "", verdict)?;
        }
    }
    if !results.runs.is_empty() {
        writeln!(out)?;
        paragraph(out, "", KEY)?;
    }
    for (winner, cases) in verdict::summary(&results.verdicts) {
        writeln!(out, "\n{} with:", verdict::headline(winner))?;
        for case in cases {
            paragraph(out, "  ", case)?;
        }
    }
    Ok(())
}

/// The few figures that close the demo.
pub fn write_race(out: &mut impl Write, results: &Results) -> io::Result<()> {
    heading(out, RUN_LABEL, &RACE_COLUMNS)?;
    write_runs(out, &Vec::from_iter(&results.runs), &RACE_COLUMNS)?;
    writeln!(out)?;
    let mut verdicts = results.verdicts.iter();
    verdicts.try_for_each(|verdict| paragraph(out, "", &verdict.text))
}

/// Wraps `text`, which may quote a server.
pub fn paragraph(out: &mut impl Write, indent: &str, text: &str) -> io::Result<()> {
    let options = textwrap::Options::new(WIDTH)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(indent)
        .subsequent_indent(indent);
    writeln!(out, "{}", textwrap::fill(&terminal::escape(text), options))
}

/// The widths of the first column: the longest contender, and the longest kind of worker.
const RUN_LABEL: usize = 21;
const COST_LABEL: usize = 29;

fn write_runs(out: &mut impl Write, runs: &[&Run], columns: &[Column<Run>]) -> io::Result<()> {
    for run in runs {
        let label = format!("{:RUN_LABEL$}", run.contender);
        line(out, label, columns, |column| column.cell(run))?;
        if let Some(remark) = run.remark() {
            paragraph(out, "    ", &remark)?;
        }
    }
    Ok(())
}

fn write_costs(out: &mut impl Write, all: &[Costs]) -> io::Result<()> {
    heading(out, COST_LABEL, &COST_COLUMNS)?;
    for costs in all {
        let label = format!("{:COST_LABEL$}", costs.label());
        line(out, label, &COST_COLUMNS, |column| column.cell(costs))?;
        if let Some(trouble) = &costs.failure {
            paragraph(out, "    ", &trouble.to_string())?;
        }
    }
    Ok(())
}

fn heading<Row>(out: &mut impl Write, indent: usize, columns: &[Column<Row>]) -> io::Result<()> {
    (0..2).try_for_each(|part| {
        line(out, " ".repeat(indent), columns, |column| {
            column.heading[part].to_owned()
        })
    })
}

fn line<Row>(
    out: &mut impl Write,
    label: String,
    columns: &[Column<Row>],
    cell: impl Fn(&Column<Row>) -> String,
) -> io::Result<()> {
    let cells = columns
        .iter()
        .map(|column| format!(" {:>1$}", cell(column), column.width));
    writeln!(out, "{label}{}", cells.collect::<String>())
}
