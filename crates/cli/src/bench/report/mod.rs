//! One HTML page that needs no network and runs no script.

mod charts;
mod plot;

use std::io::{self, Write};

use super::results::{Results, Run, by_setting};
use super::setting::{Scenario, Side};
use super::table::{COST_COLUMNS, Column, KEY, RUN_COLUMNS};
use super::verdict;

const HEAD: &str = include_str!("head.html");

pub fn write(out: &mut impl Write, results: &Results) -> io::Result<()> {
    out.write_all(HEAD.as_bytes())?;
    write_summary(out, results)?;
    writeln!(out, "<p>{}</p>", escape(&results.circumstances()))?;
    for warning in &results.warnings {
        writeln!(out, "<p class=\"warning\">{}</p>", escape(warning))?;
    }
    for scenario in results.scenarios() {
        write_section(out, results, scenario)?;
    }
    if !results.runs.is_empty() {
        writeln!(
            out,
            "<h2>The queries</h2>\n<p>Each connection took these in turn.</p>"
        )?;
        for sql in &results.sql {
            writeln!(out, "<pre>{}</pre>", escape(sql))?;
        }
    }
    writeln!(out, "</main>\n</body>\n</html>")?;
    out.flush()
}

fn write_summary(out: &mut impl Write, results: &Results) -> io::Result<()> {
    let summary = verdict::summary(&results.verdicts);
    if !summary.is_empty() {
        writeln!(out, "<h2>The answer on this machine</h2>")?;
    }
    for (winner, cases) in summary {
        let class = match winner {
            Some(Side::Cooperative) => "cooperative",
            Some(Side::Preemptive) => "preemptive",
            None => "neither",
        };
        let headline = verdict::headline(winner);
        writeln!(
            out,
            "<div class=\"verdict {class}\"><b>{headline} with</b><ul>"
        )?;
        for case in cases {
            writeln!(out, "<li>{}</li>", escape(case))?;
        }
        writeln!(out, "</ul></div>")?;
    }
    Ok(())
}

fn write_section(out: &mut impl Write, results: &Results, scenario: Scenario) -> io::Result<()> {
    writeln!(
        out,
        "<h2>{}</h2>\n<p>{}</p>",
        scenario.title(),
        explanation(scenario)
    )?;
    writeln!(out, "<div class=\"verdict\">")?;
    for verdict in results.verdicts_of(scenario) {
        writeln!(out, "<p>{}</p>", escape(verdict))?;
    }
    writeln!(out, "</div>")?;
    let runs = results.runs_of(scenario);
    for run in &runs {
        if let Some(remark) = run.remark() {
            let text = format!("With {}, {} {remark}", run.setting, run.contender);
            writeln!(out, "<p class=\"warning\">{}</p>", escape(&text))?;
        }
    }
    for chart in charts::of(results, scenario) {
        if let Some(svg) = chart.svg().map_err(io::Error::other)? {
            let label = escape(&chart.title);
            writeln!(
                out,
                "<figure role=\"img\" aria-label=\"{label}\">\n{svg}</figure>"
            )?;
        }
    }

    writeln!(out, "<details>\n<summary>All figures</summary>\n<table>")?;
    if scenario == Scenario::Costs {
        write_heading(out, &COST_COLUMNS)?;
        for costs in &results.costs {
            let failure = costs.failure.as_ref().map(|trouble| format!(" {trouble}"));
            let label = costs.label() + &failure.unwrap_or_default();
            write_row(out, &label, &COST_COLUMNS, costs)?;
        }
        return writeln!(out, "</table>\n</details>");
    }
    write_runs(out, &runs)?;
    writeln!(out, "</table>\n<p>{KEY}</p>\n</details>")
}

fn write_runs(out: &mut impl Write, runs: &[&Run]) -> io::Result<()> {
    write_heading(out, &RUN_COLUMNS)?;
    for runs in by_setting(runs) {
        let (span, setting) = (RUN_COLUMNS.len() + 1, runs[0].setting);
        writeln!(
            out,
            "<tr><th class=\"setting\" colspan=\"{span}\">{setting}</th></tr>"
        )?;
        for run in runs {
            write_row(out, run.contender.name(), &RUN_COLUMNS, run)?;
        }
    }
    Ok(())
}

fn write_heading<Row>(out: &mut impl Write, columns: &[Column<Row>]) -> io::Result<()> {
    let cells = columns
        .iter()
        .map(|column| format!("<th>{}</th>", column.heading.join("<br>")));
    writeln!(out, "<tr><th></th>{}</tr>", cells.collect::<String>())
}

fn write_row<Row>(
    out: &mut impl Write,
    label: &str,
    columns: &[Column<Row>],
    row: &Row,
) -> io::Result<()> {
    let cells = columns
        .iter()
        .map(|column| format!("<td>{}</td>", column.cell(row)));
    writeln!(
        out,
        "<tr><td>{}</td>{}</tr>",
        escape(label),
        cells.collect::<String>()
    )
}

fn explanation(scenario: Scenario) -> &'static str {
    match scenario {
        Scenario::Scale => {
            "Each connection sends its next query as soon as the last is answered. Most of a \
             query's life is waiting, so this shows what it costs to keep many of them waiting."
        }
        Scenario::Rate => {
            "Queries fall due by the clock, as they do from real users. Each is timed from when it \
             was due, so a stall counts against every query that it held up. The p99 is the time \
             within which 99% of them are answered."
        }
        Scenario::Connect => {
            "The same queries at the same rate, first on connections that are kept, then each on a \
             new one. The difference is the cost of connecting and logging in."
        }
        Scenario::Work => {
            "The client now computes something for every row. The more it computes, the less the \
             cost of switching matters, and the more it matters how many cores are at work."
        }
        Scenario::Hog => {
            "Beside a steady stream of short queries, one job computes for 48 ms, rests for 48 ms \
             and starts again. The operating system can interrupt a thread at any moment. A task \
             keeps its thread until it gives way, so it must yield or move to spawn_blocking. The \
             p99 is the time within which 99% of the queries are answered. CPU per query includes \
             the hog's."
        }
        Scenario::Pinned => {
            "Waking a thread on another core costs more than on the same one, so where threads run \
             can change the result. Here the client is held to one core."
        }
        Scenario::Costs => {
            "No queries here: only what it takes to start a worker, to pass a value to one through \
             a channel, and to keep one waiting. A thread also has a kernel stack, not counted here."
        }
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
