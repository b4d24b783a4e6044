//! `--csv`: the runs, for a spreadsheet.

use std::io::{self, Write};

use serde_json::Value;

use super::results::Run;

/// Fields of a run's JSON.
const FIELDS: &str = "contender scenario connections server_latency_us server_latency_p99_us rate \
    fan_out connection_per_query work_us_per_row work_us_per_request workers pool_size hog pinned \
    seconds queries errors unsent queries_per_second cpu_us_per_query latency_us/p50 \
    latency_us/p99 latency_us/p999 latency_us/max peak_rss_bytes virtual_bytes threads \
    context_switches voluntary_context_switches forced_context_switches server_cpu_cores \
    server_was_bottleneck";

pub fn write_csv(out: &mut impl Write, runs: &[Run]) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(
        FIELDS
            .replace('/', "_")
            .split(' ')
            .chain(["repeats", "remark"]),
    )?;
    for run in runs {
        let json = serde_json::to_value(run)?;
        let cell = |field| match json.pointer(&format!("/{field}")) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(value) => value.to_string(),
        };
        // A remark may quote a server, but starts with our own words, so it is never a formula.
        let last = [
            run.repeats.len().to_string(),
            run.remark().unwrap_or_default(),
        ];
        csv.write_record(FIELDS.split(' ').map(cell).chain(last))?;
    }
    csv.flush()
}
