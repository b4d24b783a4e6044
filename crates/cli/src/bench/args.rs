//! The command line of `unpolled bench`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::value_parser;

use super::setting::{Contender, Scenario};
use super::units::whole_micros;
use crate::target::ConnectionArgs;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub(super) connection: ConnectionArgs,

    /// Scenarios to run in full, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    pub(super) scenario: Vec<Scenario>,

    /// Connections, which is the most queries in flight at once
    #[arg(long, value_delimiter = ',', value_name = "N,..", value_parser = up_to(1_000_000))]
    pub(super) connections: Vec<usize>,

    /// Start N requests a second, and time each from when it was due
    #[arg(long, value_delimiter = ',', value_name = "N,..")]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000_000))]
    pub(super) rate: Vec<u32>,

    /// What the demo server waits before an answer [default: 10ms, or the scenario's own]
    #[arg(long, value_delimiter = ',', value_name = "TIME,..", value_parser = micros)]
    pub(super) latency: Vec<u64>,

    /// Give that latency a tail: 1 query in 100 takes this long or longer
    #[arg(long, value_name = "TIME", value_parser = micros)]
    pub(super) latency_p99: Option<u64>,

    /// Computing for each request once its answers are in, such as 200us
    #[arg(long, value_delimiter = ',', value_name = "TIME,..", value_parser = micros)]
    pub(super) work: Vec<u64>,

    /// Queries that each request sends at once, each on its own connection [default: 1]
    #[arg(long, value_name = "N", value_parser = up_to(1000))]
    pub(super) fan_out: Option<usize>,

    /// Worker threads of multi-threaded and tokio [default: one for each core]
    #[arg(long, value_delimiter = ',', value_name = "N,..", value_parser = up_to(1024))]
    pub(super) workers: Vec<usize>,

    /// Threads of thread-pool [default: one for each connection, up to 200]
    #[arg(long, value_name = "N", value_parser = up_to(100_000))]
    pub(super) pool_size: Option<usize>,

    /// Measured time of each repeat [default: 1s or more, and less for the selection]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(super) duration: Option<Duration>,

    /// Times to run each contender, taking turns; a verdict needs 3 [default: 5, or 3 for scenarios]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1000))]
    pub(super) repeats: Option<u32>,

    /// Contenders to run; name one twice to race it against itself [default: the first four]
    #[arg(long, value_delimiter = ',', value_name = "NAME,..")]
    pub(super) contenders: Vec<Contender>,

    /// A query to run over and over; give several to take them in turn
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    pub(super) sql: Vec<String>,

    /// Keep the contender on one core and the demo server on the others (Linux)
    #[arg(long)]
    pub(super) pin: bool,

    /// Print one JSON object in place of the tables
    #[arg(long)]
    pub(super) json: bool,

    /// Also write an offline page with charts
    #[arg(long, value_name = "FILE.html")]
    pub(super) report: Option<PathBuf>,

    /// Also write a row for each contender and setting
    #[arg(long, value_name = "FILE.csv")]
    pub(super) csv: Option<PathBuf>,

    /// Show what an earlier --json measured beside this run
    #[arg(long, value_name = "FILE.json")]
    pub(super) baseline: Option<PathBuf>,

    /// Do one job for the `unpolled bench` that started this process.
    #[arg(long, hide = true)]
    pub(super) child: bool,
}

fn up_to(most: u64) -> RangedU64ValueParser<usize> {
    (1..=most).into()
}

fn micros(text: &str) -> Result<u64, String> {
    between(text, Duration::ZERO, Duration::from_secs(10)).map(whole_micros)
}

fn duration(text: &str) -> Result<Duration, String> {
    between(text, Duration::from_millis(10), Duration::from_secs(86_400))
}

fn between(text: &str, least: Duration, most: Duration) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if (least..=most).contains(&time) {
        return Ok(time);
    }
    let [least, most] = [least, most].map(humantime::format_duration);
    Err(format!("give a time from {least} to {most}"))
}
