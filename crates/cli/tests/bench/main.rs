//! `unpolled bench`, run as its users run it. No test here asks who is faster.

mod failures;
mod figures;
mod files;
mod output;
#[cfg(target_os = "linux")]
mod processes;
mod proxy;
mod workloads;

use std::process::{Command, Output};

use serde_json::Value;

const TOOL: &str = env!("CARGO_BIN_EXE_unpolled");
const CONTENDERS: [&str; 4] = [
    "single-threaded",
    "multi-threaded",
    "thread-per-query",
    "thread-per-connection",
];

/// `unpolled bench` with the words of `options`.
fn bench(options: &str) -> Command {
    let mut command = Command::new(TOOL);
    command.env_remove("UNPOLLED_CONNECTION");
    command.arg("bench").args(options.split_whitespace());
    command
}

/// The output of a command that must end with `status`.
#[track_caller]
fn ending_with(status: i32, command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    output
}

#[track_caller]
fn json(status: i32, command: &mut Command) -> Value {
    serde_json::from_slice(&ending_with(status, command.arg("--json")).stdout).unwrap()
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

fn runs(results: &Value) -> &[Value] {
    results["runs"].as_array().unwrap()
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}
