//! What goes wrong is named, and never counted as an answer.

use std::collections::HashSet;
use std::sync::Mutex;

use unpolled_demo_server::Server;

use crate::proxy::{self, Relay};
use crate::{bench, ending_with, json, number, runs, text};

const BRIEF: &str = "--connections 2 --duration 100ms --repeats 1";

#[test]
fn a_wrong_answer_is_an_error() {
    // The lab asks once on a connection to learn the answer. Only contenders ask again.
    let answered = Mutex::new(HashSet::new());
    let connection = proxy::start(move |number, bytes| {
        if let Some(at) = proxy::find(bytes, "right")
            && !answered.lock().unwrap().insert(number)
        {
            bytes[at] = b'l';
        }
        Relay::Pass
    });
    let results = json(
        1,
        bench("--connections 1 --rate 100 --duration 300ms --repeats 1").args([
            "-c",
            &connection,
            "--sql",
            "SELECT N'right' AS word",
        ]),
    );
    assert_eq!(runs(&results).len(), 4);
    for run in runs(&results) {
        assert!(number(&run["queries"]) <= 1.0, "{run}");
        assert!(number(&run["errors"]) > 0.0, "{run}");
        let message = run["failure"]["message"].as_str().unwrap();
        assert!(message.contains("another answer"), "{message}");
    }
    assert_eq!(results["verdicts"].as_array().unwrap().len(), 0);
}

#[test]
fn an_answer_that_changes_by_itself_is_not_an_error() {
    let mut command = bench(BRIEF);
    let output = ending_with(0, command.args(["--sql", "SELECT NEWID()"]));
    assert!(text(&output.stderr).contains("only its number of rows is checked"));
}

#[test]
fn a_table_that_changes_during_the_run_is_not_an_error() {
    // Two connections learn the old answer. All that follow get the new one.
    let connection = proxy::start(|number, bytes| {
        if let Some(at) = proxy::find(bytes, "old").filter(|_| number >= 2) {
            bytes[at] = b'e';
        }
        Relay::Pass
    });
    let results = json(
        0,
        bench(BRIEF).args(["-c", &connection, "--sql", "SELECT N'old'"]),
    );
    assert!(runs(&results).iter().all(|run| run["errors"] == 0));
    let warning = results["warnings"][0].as_str().unwrap();
    assert!(warning.contains("changing values"), "{warning}");
}

#[test]
fn a_server_that_hangs_up_fails_the_command() {
    let connection = proxy::start(|number, bytes| match proxy::find(bytes, "goodbye") {
        Some(_) if number >= 2 => Relay::HangUp,
        _ => Relay::Pass,
    });
    let results = json(
        1,
        bench(BRIEF).args(["-c", &connection, "--sql", "SELECT N'goodbye'"]),
    );
    assert_eq!(runs(&results).len(), 4);
    for run in runs(&results) {
        assert_eq!(run["errors"], 2, "{run}");
        assert_eq!(run["failure"]["system_limit"], false);
    }
}

#[test]
fn bad_sql_is_reported_before_any_load() {
    let directory = tempfile::tempdir().unwrap();
    let report = directory.path().join("report.html");
    let mut command = bench(BRIEF);
    command.args(["--sql", "SELECT * FROM Nowhere", "--report"]);
    let output = ending_with(1, command.arg(&report));
    assert!(!report.exists());
    assert!(text(&output.stderr).contains("Nowhere"), "{output:?}");
    assert_eq!(text(&output.stdout), "");
}

#[test]
fn a_wrong_password_is_reported_and_not_shown() {
    let server = Server::start().unwrap();
    let connection = format!("{};Password=hunter2", server.connection_string());
    let output = ending_with(1, bench(BRIEF).args(["-c", &connection]));
    let message = text(&output.stderr);
    assert!(
        message.contains("Login failed") && !message.contains("hunter2"),
        "{message}"
    );
}

#[test]
fn a_wrong_call_names_its_cause() {
    for (options, cause) in [
        ("--connections 0", "--connections"),
        ("--rate 0", "--rate"),
        ("--duration 0s", "from 10ms"),
        ("--duration 2", "unit"),
        ("--latency 100years", "to 10s"),
        ("--contenders smol", "thread-per-query"),
        ("--connections 2 --fan-out 3", "more --connections"),
        ("--latency 5ms,50ms --latency-p99 20ms", "below --latency"),
        ("--scenario hog --rate 10,20", "leave out --scenario"),
        ("--baseline no/such.json", "cannot be read"),
        ("--csv no/such/directory/runs.csv", "cannot write"),
        ("--scenario nonsense", "hog"),
        ("--latency 1ms -c Server=127.0.0.1,1", "demo server"),
        ("--report no/such/directory/report.html", "cannot write"),
    ] {
        let output = ending_with(2, &mut bench(options));
        assert!(text(&output.stderr).contains(cause), "{output:?}");
    }
}
