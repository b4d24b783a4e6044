//! The command line of `unpolled bench`.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;

use super::setting::{Contender, Scenario};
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
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub(super) connections: Option<u32>,

    /// What the demo server waits before each answer [default: 10ms, or the scenario's own]
    #[arg(long, value_name = "TIME", value_parser = latency)]
    pub(super) latency: Option<Duration>,

    /// Start N queries a second, and time each from when it was due
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000_000))]
    pub(super) rate: Option<u32>,

    /// Measured time of each repeat [default: 2s for one setting, less for scenarios]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(super) duration: Option<Duration>,

    /// Times to run each contender, taking turns [default: 3, or 2 for the selection]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1000))]
    pub(super) repeats: Option<u32>,

    /// Contenders to run, separated by commas [default: all]
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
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

    /// Do one job for the `unpolled bench` that started this process.
    #[arg(long, hide = true)]
    pub(super) child: bool,
}

fn latency(text: &str) -> Result<Duration, String> {
    between(text, Duration::ZERO, Duration::from_secs(10))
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
