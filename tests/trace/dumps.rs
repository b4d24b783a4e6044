//! A dump tells what every live task is doing, and disturbs none.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use futures_lite::future;
use unpolled::{time, trace, yield_now};

use crate::{HOUR, assert_in_order, patient, recording};

#[test]
fn every_live_task_is_listed_with_its_site_state_and_wait() {
    let runtime = recording(0, patient().capacity(0));
    let (_sender, receiver) = async_channel::bounded::<()>(1);
    let (line, sleeper) = (line!(), runtime.spawn(time::sleep(HOUR)));
    runtime.spawn(sleeper);
    runtime.spawn(async move {
        trace::name("listener");
        trace::state("Done", &["Going", "Gone"], 1);
        trace::state("Radio", &["Off", "Listening", "Heard"], 1);
        time::timeout(HOUR, receiver.recv()).await
    });
    runtime.spawn(async {});
    runtime.tick(Duration::MAX);
    runtime.spawn(async {});

    let dump = runtime.dump().unwrap();
    assert_eq!(dump.tasks()[0].spawn_site().line(), line);
    assert_in_order(
        &dump.to_string(),
        &[
            "4 live tasks",
            &format!("\ntask 1 ({}:{line}:", file!()),
            "since poll 1\n    waits for the timer due at 360",
            "\ntask 2 (",
            "since poll 1\n    waits for task 1 to end\nlistener (",
            "since poll 1\n    last reported Radio::Listening\n    waits for the timer",
            "\n    waits for whoever holds its waker",
            "\ntask 5 (",
            "not yet polled",
        ],
    );
}

#[test]
fn dumps_under_load_change_no_result_and_add_no_poll() {
    for workers in [0, 2] {
        let runtime = recording(workers, patient().capacity(100));
        let is_over = AtomicBool::new(false);
        let (dumped, dumps) = async_channel::bounded(1);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    assert_eq!(runtime.dump().unwrap().warnings(), []);
                    assert!(runtime.trace().unwrap().event_count() <= 100);
                    _ = dumped.try_send(());
                    thread::yield_now();
                }
            });
            let results = runtime.block_on(async {
                let mut tasks = Vec::new();
                for number in 0..20 {
                    tasks.push(unpolled::spawn(count_polls(number)));
                    dumps.recv().await.unwrap();
                }
                futures::future::try_join_all(tasks).await
            });
            is_over.store(true, Relaxed);
            assert_eq!(
                results.unwrap(),
                (0..20).map(|n| (n, 501)).collect::<Vec<_>>()
            );
        });
    }
}

async fn count_polls(number: u32) -> (u32, u32) {
    let mut work = std::pin::pin!(async {
        for _ in 0..500 {
            yield_now().await;
        }
    });
    let mut polls = 0;
    future::poll_fn(|cx| {
        polls += 1;
        work.as_mut().poll(cx)
    })
    .await;
    (number, polls)
}
