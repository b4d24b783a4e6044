//! `unpolled bench`: cooperative against preemptive scheduling, on a real protocol.
//!
//! `plan` turns the options into settings. `lab` runs each contender under each setting in a child
//! `process`, where `trial` or `costs` measures it. `results` sums up the repeats, `verdict` says
//! who won, and `table` and `report` show it.

mod args;
mod costs;
mod lab;
mod latency;
mod plan;
mod process;
mod report;
mod results;
mod server;
mod setting;
mod spin;
mod system;
mod table;
mod trial;
mod trouble;
mod units;
mod verdict;
mod workload;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub use self::args::Args;
use self::plan::Plan;
use self::results::Results;
use self::server::Address;
use crate::error::Failure;
use crate::target;

/// Measures what `args` asks for, and prints it.
pub fn run(args: Args) -> Result<(), Failure> {
    if args.child {
        process::child_main();
    }
    let plan = Plan::new(&args)?;
    let own_server = args.connection.given();
    own_server.map(target::parse).transpose()?;
    if let Some(path) = &args.report {
        // Better to learn of a bad path now than after a minute. An earlier report stays for now.
        let opened = File::options().append(true).create(true).open(path);
        opened.map_err(|error| Failure::usage(cannot_write(path, &error)))?;
    }
    if own_server.is_none() && !plan.settings.is_empty() {
        warn("No connection string was given, so the demo server runs on a free loopback port.");
    }

    let results = conduct(&plan, own_server, &args.sql)?;
    // Neither a closed pipe nor a full disk may cost the other output.
    let saved = args
        .report
        .as_deref()
        .map(|path| save_report(path, &results));
    let printed = print(&results, args.json);
    saved.transpose()?;
    printed?;
    conclude(&results)
}

/// The demo's closing race: a few seconds against a demo server of its own, as a small table.
pub fn race() -> Result<(), Failure> {
    let plan = Plan::race();
    let out = &mut io::stdout();
    for setting in &plan.settings {
        writeln!(out, "A race of tasks against threads: {setting}\n")?;
    }
    let results = conduct(&plan, None, &[])?;
    table::write_race(out, &results)?;
    conclude(&results)
}

fn conduct(plan: &Plan, own_server: Option<&str>, sql: &[String]) -> Result<Results, Failure> {
    let address = own_server.map(|text| Address(text.to_owned()));
    lab::conduct(plan, address, sql).map_err(|trouble| Failure::failed(trouble.message))
}

fn print(results: &Results, json: bool) -> io::Result<()> {
    let out = &mut BufWriter::new(io::stdout());
    if json {
        writeln!(out, "{}", serde_json::to_string(results)?)?;
    } else {
        table::write_all(out, results)?;
    }
    out.flush()
}

fn save_report(path: &Path, results: &Results) -> Result<(), Failure> {
    File::create(path)
        .and_then(|file| report::write(&mut BufWriter::new(file), results))
        .map_err(|error| Failure::failed(cannot_write(path, &error)))
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}

/// A system limit is a result like any other. An error or a wrong answer fails the command.
fn conclude(results: &Results) -> Result<(), Failure> {
    results.warnings.iter().for_each(|warning| warn(warning));
    match results
        .failures()
        .find(|(_, trouble)| !trouble.system_limit)
    {
        Some((contender, trouble)) => Err(Failure::failed(format!("{contender} {trouble}"))),
        None => Ok(()),
    }
}

fn warn(text: &str) {
    let _ = table::paragraph(&mut io::stderr(), "", text);
}
