//! One HTML page that needs no network and runs no script.

mod charts;
mod plot;

use std::io::{self, Write};
use std::slice;

use super::results::Results;
use super::setting::Scenario;
use super::table::{self, KEY, Row};
use super::verdict::{self, RULE};

const HEAD: &str = include_str!("head.html");

/// `unmatched` is what only the baseline has.
pub fn write(
    out: &mut impl Write,
    results: &Results,
    unmatched: Option<&Results>,
) -> io::Result<()> {
    out.write_all(HEAD.as_bytes())?;
    element(out, "p", &results.circumstances())?;
    element(out, "p", RULE)?;
    for warning in &results.warnings {
        element(out, "aside", warning)?;
    }
    let summary = verdict::summary(&results.verdicts);
    if !summary.is_empty() {
        element(out, "h2", "The answer on this machine")?;
    }
    for (heading, lines) in summary {
        writeln!(out, "<div class=\"verdict\"><b>{heading}</b><ul>")?;
        lines.iter().try_for_each(|line| element(out, "li", line))?;
        writeln!(out, "</ul></div>")?;
    }
    for scenario in results.scenarios() {
        write_section(out, results, scenario)?;
        write_table(out, &table::rows(results, scenario), unmatched.is_some())?;
    }
    if let Some(old) = unmatched {
        for scenario in old.scenarios() {
            element(
                out,
                "h2",
                &format!("Only in the baseline: {}", scenario.title()),
            )?;
            write_table(out, &table::rows(old, scenario), true)?;
        }
    }
    if !results.runs.is_empty() {
        writeln!(
            out,
            "<h2>The queries</h2>\n<p>These were taken in turn.</p>"
        )?;
        results
            .sql
            .iter()
            .try_for_each(|sql| element(out, "pre", sql))?;
    }
    writeln!(out, "</main>\n</body>\n</html>")?;
    out.flush()
}

fn write_section(out: &mut impl Write, results: &Results, scenario: Scenario) -> io::Result<()> {
    element(out, "h2", scenario.title())?;
    element(out, "p", explanation(scenario))?;
    writeln!(out, "<div class=\"verdict\">")?;
    results
        .verdicts_of(scenario)
        .try_for_each(|text| element(out, "p", text))?;
    writeln!(out, "</div>")?;
    for run in results.runs_of(scenario) {
        if let Some(remark) = run.remark() {
            element(
                out,
                "aside",
                &format!("With {}, {} {remark}", run.setting, run.contender),
            )?;
        }
    }
    writeln!(out, "<div class=\"charts\">")?;
    for chart in charts::of(results, scenario) {
        if let Some(svg) = chart.svg().map_err(io::Error::other)? {
            let label = chart.title;
            writeln!(
                out,
                "<figure role=\"img\" aria-label=\"{label}\">\n{svg}</figure>"
            )?;
        }
    }
    writeln!(out, "</div>")
}

fn write_table(out: &mut impl Write, rows: &[Row], open: bool) -> io::Result<()> {
    let open = if open { " open" } else { "" };
    writeln!(
        out,
        "<details{open}>\n<summary>All figures</summary>\n<div><table>"
    )?;
    for row in rows {
        let (class, tag, cells) = match row {
            Row::Heading(cells) => ("heading", "th", &cells[..]),
            Row::Figures(cells) => ("figures", "td", &cells[..]),
            Row::Spreads(cells) => ("spreads", "td", &cells[..]),
            Row::Setting(text) => ("setting", "th colspan=\"13\"", slice::from_ref(text)),
            Row::Remark(text) => ("remark", "td colspan=\"13\"", slice::from_ref(text)),
        };
        write!(out, "<tr class=\"{class}\">")?;
        cells.iter().try_for_each(|cell| element(out, tag, cell))?;
        writeln!(out, "</tr>")?;
    }
    writeln!(out, "</table></div>\n<p>{KEY}</p>\n</details>")
}

/// `tag` may have attributes. `text` stays text.
fn element(out: &mut impl Write, tag: &str, text: &str) -> io::Result<()> {
    let name = tag.split(' ').next().unwrap_or(tag);
    writeln!(out, "<{tag}>{}</{name}>", escape(text))
}

fn explanation(scenario: Scenario) -> &'static str {
    match scenario {
        Scenario::Scale => {
            "Each request is followed by the next as soon as it is answered. Most of a \
             query's life is waiting, so this shows what it costs to keep many of them waiting."
        }
        Scenario::Rate => {
            "Requests fall due by the clock, as they do from real users. Each is timed from when it \
             was due, so a stall counts against every request that it held up. The p99 is the time \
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
