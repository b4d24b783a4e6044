//! What counts as a failure, and what its report says.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use futures_lite::{AsyncReadExt, AsyncWriteExt, io::split};
use unpolled::time::{now, sleep};
use unpolled::{net, sim, spawn, spawn_blocking, spawn_local, trace, yield_now};

use crate::{ordering, world};

#[track_caller]
fn report<F: Future<Output = ()>>(test: impl Fn() -> F, parts: &[&str]) -> String {
    let report = sim::explore(1000, test).unwrap_err().to_string();
    println!("{report}\n");
    for part in parts {
        assert!(report.contains(part), "no {part:?} in: {report}");
    }
    report
}

#[test]
fn a_long_hold_is_one_departure() {
    let words = "was ready for poll 2, and was held back for 32 steps";
    report(
        || ordering::lapped_reader(false),
        &[words, "\"v1:h0.2.32\""],
    );
}

#[test]
fn a_deadlock_names_the_line_at_which_each_task_waits() {
    let line = include_str!("ordering.rs").lines();
    let line = line
        .take_while(|text| !text.contains("let _second"))
        .count()
        + 1;
    let place = format!("ordering.rs:{line}");
    report(|| ordering::lock_order(false), &["it stalled", &place]);
}

#[test]
fn the_same_call_gives_the_same_report() {
    let [first, second] = [(); 2].map(|()| report(|| ordering::lock_order(false), &[]));
    assert_eq!(first, second);
}

#[test]
fn the_trace_has_the_departures_and_the_panic() {
    let failure = sim::explore(1000, || world::cancelled_move(false)).unwrap_err();
    let story = failure.trace().to_string();
    assert!(story.contains("dropped the future at"), "{story}");
    assert!(
        story.contains("assertion `left == right` failed"),
        "{story}"
    );
    let mut page = Vec::new();
    failure.trace().write_html(&mut page).unwrap();
    assert!(
        String::from_utf8(page)
            .unwrap()
            .contains("dropped the future at")
    );
}

#[test]
fn a_panic_fails_the_run_whoever_has_the_handle() {
    async fn fail() {
        trace::name("checker");
        panic!("oh no");
    }
    let parts = &["checker (", "panicked at", "oh no", "in the default order"];
    report(fail, parts);
    report(|| async { drop(spawn(fail())) }, parts);
    report(|| async { _ = spawn(fail()).await }, parts);
    report(
        || async { _ = spawn_blocking(|| panic!("oh no")).await },
        &["job 1 (", "oh no"],
    );
    report(
        || async { std::panic::resume_unwind(Box::new("oh no")) },
        &["oh no"],
    );
    report(|| -> std::future::Ready<()> { panic!("oh no") }, &["oh no"]);
}

#[test]
fn a_panic_in_the_last_drops_fails_the_run() {
    struct Fuse;
    impl Drop for Fuse {
        fn drop(&mut self) {
            panic!("oh no");
        }
    }
    let test = || async {
        spawn(async {
            let _fuse = Fuse;
            pending::<()>().await;
        });
    };
    report(test, &["a destructor panicked", "oh no"]);
}

#[test]
fn a_loop_that_one_schedule_makes_endless_is_stopped_and_shrunk() {
    let test = || async {
        let turn = Rc::new(Cell::new(0));
        let other = Rc::clone(&turn);
        spawn_local(async move { other.set(other.get() + 1) });
        yield_now().await;
        turn.set(turn.get() * 2);
        while turn.get() != 2 {
            yield_now().await;
        }
    };
    report(test, &["limit of 1000000 steps", "\"v1:h1.1.1\""]);
}

#[test]
fn spinning_tickers_and_leftovers_are_not_accused() {
    let explored = sim::explore(50, || async {
        let (began, is_set) = (now(), Rc::new(Cell::new(false)));
        let setter = Rc::clone(&is_set);
        spawn_local(async move { setter.set(true) });
        while !is_set.get() {
            yield_now().await;
        }
        spawn(pending::<()>());
        spawn(async {
            loop {
                sleep(Duration::from_secs(600)).await;
            }
        });
        sleep(Duration::from_secs(3600)).await;
        assert_eq!(now() - began, Duration::from_secs(3600));
        let job = spawn_blocking(|| unpolled::block_on(async { 7 }));
        assert_eq!(job.await.unwrap(), 7);
    });
    explored.unwrap();
}

#[test]
fn every_run_drops_all_its_tasks() {
    let (runs, held) = (Cell::new(0), Rc::new(()));
    let explored = sim::explore(100, || async {
        runs.set(runs.get() + 1);
        assert_eq!(Rc::strong_count(&held), 1);
        let held = Rc::clone(&held);
        spawn_local(async move {
            sleep(Duration::MAX).await;
            drop(held);
        });
    });
    explored.unwrap();
    assert_eq!(runs.get(), 100);
}

#[test]
fn a_test_that_does_not_repeat_itself_is_said_not_to() {
    let runs = Cell::new(0);
    let test = || async { assert_ne!(runs.replace(runs.get() + 1), 5) };
    report(test, &["run 6 failed", "does not repeat itself"]);
}

#[test]
fn a_real_socket_or_thread_is_named() {
    let listens = || async { drop(net::TcpListener::bind("127.0.0.1:0").await) };
    report(listens, &["real socket"]);
    let waits_for_a_thread = || async {
        let (sender, receiver) = async_channel::bounded(1);
        let send = async { std::thread::spawn(move || sender.try_send(())).join() };
        _ = unpolled::future::join(receiver.recv(), send).await;
    };
    report(waits_for_a_thread, &["real thread"]);
}

#[test]
fn a_text_that_is_no_schedule_is_refused() {
    let texts = [
        "",
        "v2:h1.1.1",
        "v1:h1.1",
        "v1:é1.1.1",
        "v1:h1.1.99999999999",
        "v1:h1.1.1.1",
    ];
    for text in texts {
        let failure = sim::replay(text, || async { unreachable!() }).unwrap_err();
        assert!(failure.to_string().contains("cannot be read"), "{failure}");
    }
    let huge = " v1:h4294967295.1.4294967295, h0.1.4294967295\n";
    sim::replay(huge, yield_now).unwrap();
}

/// These texts are in users' tests. Each must keep its meaning.
#[test]
fn schedules_of_version_1_mean_what_they_did() {
    let fails = |schedule, bug: usize| sim::replay(schedule, || world::BUGS[bug].1(false)).is_err();
    for (schedule, bug) in [
        ("v1:p0.1.1", 0),
        ("v1:t0.1.2", 1),
        ("v1:h1.1.1", 2),
        ("v1:c0.1.1", 3),
        ("v1:c1.2.1", 4),
        ("v1:s0.2.1", 5),
        ("v1:s0.1.1,d0.2.12", 7),
        ("v1:x1.1.15", 8),
    ] {
        assert!(fails(schedule, bug), "{schedule}");
    }
    for (schedule, bug) in [("v1:t0.1.1", 1), ("v1:c1.1.1", 4), ("v1:x1.1.16", 8)] {
        assert!(!fails(schedule, bug), "{schedule}");
    }
}

#[test]
fn a_duplex_carries_more_than_it_holds_both_ways() {
    let bytes = Vec::from_iter((0..200_000_u32).map(|n| (n % 251) as u8));
    let echo = || async {
        let (near, far) = sim::duplex();
        let ((mut from, mut to), (input, output)) = (split(near), split(far));
        spawn(futures_lite::io::copy(input, output));
        let (began, mut back) = (now(), Vec::new());
        let send = async { to.write_all(&bytes).await.and(to.close().await) };
        let (sent, read) = unpolled::future::join(send, from.read_to_end(&mut back)).await;
        sent.and(read).unwrap();
        assert!(back == bytes);
        now() - began
    };
    unpolled::block_on(echo());
    sim::explore(30, || async {
        assert!(echo().await <= Duration::from_millis(200))
    })
    .unwrap();
}
