//! The tables and the report.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::{CONTENDERS, TOOL, bench, ending_with, json, text};

#[test]
fn the_table_fits_100_columns_and_has_a_verdict() {
    let output = ending_with(
        0,
        &mut bench("--connections 3 --duration 400ms --repeats 1"),
    );
    let table = text(&output.stdout);
    assert!(
        table.lines().all(|line| line.chars().count() <= 100),
        "{table}"
    );
    for contender in CONTENDERS {
        assert!(
            table.lines().any(|line| line.starts_with(contender)),
            "{table}"
        );
    }
    assert!(
        table.contains("Too few samples with 3 connections, 10 ms server latency: "),
        "{table}"
    );
}

#[test]
fn the_report_is_one_offline_page_in_which_sql_stays_text() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("report.html");
    let mut command = bench("--scenario scale,rate,connect,work,hog --connections 2 --rate 200");
    command.args("--latency 1ms --duration 400ms --repeats 1".split(' '));
    command.args(["--contenders", "single-threaded,thread-per-connection"]);
    command
        .args(["--sql", "SELECT '<script>&' AS a", "--report"])
        .arg(&path);
    ending_with(0, &mut command);

    let page = fs::read_to_string(path).unwrap();
    assert_eq!(page.matches("<svg").count(), 17);
    for method in [
        "from a cache",
        "1 repeat of",
        "99% confidence",
        env!("CARGO_PKG_VERSION"),
    ] {
        assert!(page.contains(method), "{method}");
    }
    assert!(page.contains("SELECT '&lt;script&gt;&amp;' AS a"));
    for foreign in ["<script", "src=", "href=", "url(", "NaN"] {
        assert!(!page.contains(foreign), "{foreign}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_the_report_is_still_written() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("report.html");
    let mut command = bench("--connections 1 --duration 50ms --repeats 1 --report");
    command
        .arg(&path)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && !text(&output.stderr).contains("pipe"),
        "{output:?}"
    );
    assert!(fs::read_to_string(path).unwrap().ends_with("</html>\n"));
}

#[test]
fn the_json_keeps_its_fields() {
    let options = "--scenario rate,costs --rate 100 --connections 2 --duration 400ms --repeats 1";
    let results = json(0, &mut bench(options));
    let promised = [
        ("", "version machine host sql runs costs verdicts warnings"),
        ("/machine", "cpu cores memory_bytes os kernel arch"),
        (
            "/runs/0",
            "contender scenario connections server_latency_us rate connection_per_query \
             work_us_per_row hog pinned seconds queries errors unsent queries_per_second \
             cpu_us_per_query latency_us peak_rss_bytes virtual_bytes threads context_switches \
             voluntary_context_switches forced_context_switches server_cpu_cores \
             server_was_bottleneck repeats failure server_latency_p99_us fan_out \
             work_us_per_request workers pool_size",
        ),
        ("/runs/0/latency_us", "p50 p99 p999 max"),
        (
            "/runs/0/repeats/0",
            "queries_per_second cpu_us_per_query p50_us p99_us peak_rss_bytes",
        ),
        (
            "/costs/0",
            "worker pinned spawn_ns switch_ns idle_resident_bytes idle_virtual_bytes parked \
             repeats failure",
        ),
        (
            "/verdicts/0",
            "scenario case outcome winner winning_contender text",
        ),
    ];
    for (path, fields) in promised {
        let object = results.pointer(path).and_then(Value::as_object).unwrap();
        let mut fields = Vec::from_iter(fields.split(' '));
        let mut found = Vec::from_iter(object.keys());
        fields.sort();
        found.sort();
        assert_eq!(found, fields, "{path}");
    }
}

#[test]
fn the_demo_ends_with_a_race_of_all_four() {
    let output = ending_with(0, Command::new(TOOL).env_remove("UNPOLLED_CONNECTION"));
    let (_, race) = text(&output.stdout)
        .split_once("Tasks race threads")
        .unwrap();
    for contender in CONTENDERS {
        assert!(
            race.lines().any(|line| line.starts_with(contender)),
            "{race}"
        );
    }
}
