//! The `unpolled` tool.

mod bench;
mod demo;
mod error;
mod query;
mod serve;
mod target;
mod terminal;
mod trace;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Failure;

/// A small async runtime, and a SQL Server client on it. With no command, runs the demo.
#[derive(Debug, Parser)]
#[command(name = "unpolled", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Exit status: 0 done, 1 a connection or SQL error, 2 a wrong call.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    demo: demo::Args,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run four queries one after another and together, then race tasks against threads
    Demo(demo::Args),
    /// Run SQL and print the results
    Query(query::Args),
    /// Run the demo server, and print a connection string that reaches it
    Serve(serve::Args),
    /// Measure cooperative tasks against preemptive threads on the same queries
    ///
    /// With no options it runs a selection from every scenario against the demo server, in about two
    /// minutes. With --connections, --rate, --work or --fan-out it runs your own workload, and a list
    /// such as --connections 10,100,1000 makes a sweep. Against a server of your own (-c) the default
    /// is 100 queries a second on 8 connections.
    Bench(Box<bench::Args>),
    /// Show every poll, wake and state change of real queries
    Trace(trace::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command.unwrap_or(Command::Demo(cli.demo)) {
        Command::Demo(args) => demo::run(args),
        Command::Query(args) => query::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Bench(args) => bench::run(*args),
        Command::Trace(args) => trace::run(args),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
