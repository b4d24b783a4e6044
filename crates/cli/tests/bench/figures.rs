//! The figures mean what they say.

use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use crate::proxy::{self, Relay};
use crate::{CONTENDERS, bench, json, number, runs};

#[test]
fn every_contender_is_measured_under_the_same_load() {
    let options = "--connections 4 --latency 20ms --duration 400ms --repeats 2";
    let results = json(0, &mut bench(options));
    assert!(number(&results["machine"]["cores"]) >= 1.0);
    assert_eq!(runs(&results).len(), CONTENDERS.len());
    for (run, contender) in runs(&results).iter().zip(CONTENDERS) {
        assert_eq!(run["contender"], contender);
        assert_eq!(run["connections"], 4);
        assert_eq!(run["errors"], 0);
        assert_eq!(run["repeats"].as_array().unwrap().len(), 2);
        // Four connections cannot get more than 50 answers a second each.
        let most = 200.0 * number(&run["seconds"]) + 8.0;
        assert!((1.0..=most).contains(&number(&run["queries"])), "{run}");
        assert!(run["cpu_us_per_query"].is_number(), "{run}");
        assert!(number(&run["peak_rss_bytes"]) > 1e5, "{run}");
        let latency = ["p50", "p99", "p999", "max"].map(|name| number(&run["latency_us"][name]));
        assert!(latency[0] >= 20_000.0 && latency.is_sorted(), "{run}");
    }
}

/// The server is silent from second 2 to second 3 of the ten that are measured, after one second
/// of warm-up. A tenth of the queries wait, evenly from 1 s down to nothing.
#[test]
fn a_server_that_stalls_one_second_in_ten_gives_a_p99_near_900_ms() {
    let stalled_p99 = |contender: &str| {
        let began = OnceLock::new();
        let connection = proxy::start(move |number, _| {
            // The first connection only learns the right answers.
            if number > 0 {
                let elapsed = began.get_or_init(Instant::now).elapsed();
                if elapsed.as_secs() == 3 {
                    thread::sleep(Duration::from_secs(4) - elapsed);
                }
            }
            Relay::Pass
        });
        let mut command = bench("--rate 100 --connections 2 --duration 10s --repeats 1");
        let results = json(
            0,
            command.args(["--contenders", contender, "-c", &connection]),
        );
        number(&runs(&results)[0]["latency_us"]["p99"]) / 1e6
    };
    thread::scope(|scope| {
        for contender in CONTENDERS {
            scope.spawn(move || {
                let p99 = stalled_p99(contender);
                println!("{contender}: p99 {p99} s");
                assert!((0.8..2.0).contains(&p99), "{contender}: {p99}");
            });
        }
    });
}

#[test]
fn work_per_row_is_paid_for_in_cpu() {
    let mut command = bench("--scenario work --connections 2 --duration 300ms --repeats 1");
    let results = json(0, command.args(["--contenders", "single-threaded"]));
    let heaviest = runs(&results).last().unwrap();
    assert_eq!(heaviest["work_us_per_row"], 300);
    // Every query has a row or more.
    assert!(number(&heaviest["cpu_us_per_query"]) > 250.0, "{heaviest}");
}

#[test]
fn a_hog_that_never_yields_holds_up_its_thread() {
    let options = "--scenario hog --contenders single-threaded --rate 200 --repeats 1";
    let results = json(0, &mut bench(options));
    let hogs: Vec<_> = runs(&results).iter().map(|run| &run["hog"]).collect();
    assert_eq!(hogs, ["never-yields", "yields", "spawn-blocking"]);
    assert!(number(&runs(&results)[0]["latency_us"]["max"]) > 25_000.0);
}

#[test]
fn a_connection_per_query_really_connects_each_time() {
    let (seen, numbers) = std::sync::mpsc::channel();
    let connection = proxy::start(move |number, _| {
        let _ = seen.send(number);
        Relay::Pass
    });
    let mut command = bench("--scenario connect --connections 2 --duration 400ms --repeats 1");
    let results = json(0, command.args(["-c", &connection]));
    let fresh = runs(&results)
        .iter()
        .filter(|run| run["connection_per_query"] == true);
    let queries: f64 = fresh.map(|run| number(&run["queries"])).sum();
    assert!(queries > 0.0 && numbers.try_iter().max().unwrap() as f64 >= queries);
}

#[test]
fn idle_memory_is_read_while_every_worker_is_parked() {
    let results = json(0, &mut bench("--scenario costs --repeats 1"));
    let costs = results["costs"].as_array().unwrap();
    assert!(costs.len() >= 3);
    for worker in costs {
        assert_eq!(worker["parked"], 2000, "{worker}");
        assert!(number(&worker["spawn_ns"]) > 0.0 && number(&worker["switch_ns"]) > 0.0);
    }
    // A thread cannot wait on less than a page of stack.
    assert!(number(&costs[2]["idle_resident_bytes"]) >= 4000.0);
}
