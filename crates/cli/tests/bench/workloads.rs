//! The user's own workload, on the contenders that they would ship.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use crate::proxy::{self, Relay};
use crate::{CONTENDERS, bench, ending_with, json, number, runs, text};

fn everyone() -> String {
    let tokio = if cfg!(feature = "tokio") {
        ",tokio"
    } else {
        ""
    };
    format!("--contenders {},thread-pool{tokio}", CONTENDERS.join(","))
}

#[test]
fn a_request_sends_its_queries_at_once_and_then_computes() {
    let options = "--fan-out 8 --connections 9 --latency 50ms --work 20ms --duration 300ms";
    let results = json(
        0,
        &mut bench(&format!("{options} --repeats 1 {}", everyone())),
    );
    assert!(runs(&results).len() >= 5);
    for run in runs(&results) {
        assert!(run["connections"] == 8 && run["errors"] == 0, "{run}");
        assert!(number(&run["queries"]) % 8.0 == 0.0, "{run}");
        // One after another, they would take 400 ms.
        let latency = number(&run["latency_us"]["p50"]);
        assert!((60_000.0..400_000.0).contains(&latency), "{run}");
    }
}

#[test]
fn a_wrong_answer_to_any_query_of_a_request_is_an_error() {
    // The lab learns on two connections. Then each contender opens two, and the lab one more.
    let connection = proxy::start(|number, bytes| {
        if let Some(at) = proxy::find(bytes, "right").filter(|_| number % 3 == 0 && number > 0) {
            bytes[at] = b'l';
        }
        Relay::Pass
    });
    let options = "--fan-out 2 --connections 2 --duration 50ms --repeats 1";
    let mut command = bench(&format!("{options} {}", everyone()));
    let results = json(
        1,
        command.args(["-c", &connection, "--sql", "SELECT N'right'"]),
    );
    for run in runs(&results) {
        assert!(run["queries"] == 0 && number(&run["errors"]) > 0.0, "{run}");
    }
}

#[test]
fn a_latency_has_the_median_and_the_tail_that_were_asked_for() {
    let options = "--rate 200 --latency 5ms --latency-p99 1s --duration 1s --repeats 1 --sql";
    let mut command = bench(options);
    let results = json(
        0,
        command.args(["SELECT 1", "--contenders", "single-threaded"]),
    );
    let latency = &runs(&results)[0]["latency_us"];
    assert!((5e3..5e5).contains(&number(&latency["p50"])), "{latency}");
    assert!((7e5..2e6).contains(&number(&latency["p99"])), "{latency}");
}

#[test]
fn lists_make_a_sweep_with_a_sentence_on_the_lead() {
    let options = "--connections 2,1 --work 0us,100us --latency 1ms --duration 200ms --repeats 1";
    let results = json(
        0,
        bench(options).args(["--contenders", "single-threaded,thread-pool"]),
    );
    let steps = runs(&results).iter().step_by(2);
    let steps = steps.map(|run| ["work_us_per_request", "connections"].map(|it| number(&run[it])));
    assert_eq!(
        Vec::from_iter(steps),
        [[0.0, 1.0], [0.0, 2.0], [100.0, 1.0], [100.0, 2.0]]
    );
    let verdicts = results["verdicts"].to_string();
    let sentence = "as the number of connections rises: too few samples from 1 to 2.";
    assert_eq!(verdicts.matches(sentence).count(), 2, "{verdicts}");
}

#[cfg(target_os = "linux")]
#[test]
fn the_pool_and_the_workers_have_the_threads_that_were_asked_for() {
    let options = "--connections 20 --workers 3 --pool-size 5 --duration 50ms --repeats 1";
    let results = json(0, &mut bench(&format!("{options} {}", everyone())));
    for run in runs(&results) {
        // One more hands out the work, or sits in `block_on`.
        match run["contender"].as_str().unwrap() {
            "multi-threaded" | "tokio" => assert_eq!(run["threads"], 3 + 1),
            "thread-pool" => assert_eq!(run["threads"], 5 + 1),
            _ => assert_eq!(run["errors"], 0),
        }
    }
}

#[cfg(not(feature = "tokio"))]
#[test]
fn asking_for_tokio_without_it_says_how_to_get_it() {
    let output = ending_with(2, &mut bench("--contenders tokio"));
    assert!(text(&output.stderr).contains("--features tokio"));
}

#[test]
fn serving_less_than_the_rate_is_a_warning_even_if_all_is_sent_in_the_end() {
    let options = "--rate 200 --connections 1 --latency 10ms --duration 300ms --repeats 1";
    let output = ending_with(0, bench(options).args(["--contenders", "thread-pool"]));
    assert!(
        text(&output.stdout).contains("of the 200 offered"),
        "{output:?}"
    );
    assert!(
        text(&output.stderr).contains("could not keep up"),
        "{output:?}"
    );
}

#[test]
fn a_server_that_is_slow_on_a_sessions_first_query_leaves_no_backlog() {
    let warm = Mutex::new(HashSet::new());
    let connection = proxy::start(move |number, bytes| {
        if proxy::find(bytes, "cold").is_some() && number > 1 && warm.lock().unwrap().insert(number)
        {
            thread::sleep(Duration::from_secs(1));
        }
        Relay::Pass
    });
    let mut command = bench("--duration 1s --repeats 1 --contenders single-threaded");
    let results = json(
        0,
        command.args(["-c", &connection, "--sql", "SELECT N'cold'"]),
    );
    let run = &runs(&results)[0];
    assert!(number(&run["queries_per_second"]) <= 101.0, "{run}");
    assert!(number(&run["latency_us"]["max"]) < 7e5, "{run}");
}

#[cfg(all(feature = "tokio", target_os = "linux"))]
#[test]
fn tokios_timers_leave_files_to_spare() {
    for load in ["", "--rate 2000"] {
        let options = "--connections 80 --duration 100ms --repeats 1 --contenders tokio";
        let mut command = crate::processes::limited("-n 128", &format!("{options} {load}"));
        let results = json(0, &mut command);
        assert!(runs(&results)[0]["peak_rss_bytes"].is_number(), "{results}");
    }
}
