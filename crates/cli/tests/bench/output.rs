//! The tables and the report.

use std::fs;
use std::process::Stdio;

use crate::{CONTENDERS, bench, ending_with, text};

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
        table.contains("With 3 connections, 10 ms server latency, "),
        "{table}"
    );
}

#[test]
fn the_report_is_one_offline_page_in_which_sql_stays_text() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("report.html");
    let mut command = bench("--scenario scale,rate,connect,work,hog --connections 2 --rate 200");
    command.args("--latency 1ms --duration 200ms --repeats 1".split(' '));
    command.args(["--contenders", "single-threaded,thread-per-connection"]);
    command
        .args(["--sql", "SELECT '<script>&' AS a", "--report"])
        .arg(&path);
    ending_with(0, &mut command);

    let page = fs::read_to_string(path).unwrap();
    assert_eq!(page.matches("<svg").count(), 9);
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
