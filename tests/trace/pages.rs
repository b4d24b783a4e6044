//! Writes the pages that `viewer.test.cjs` opens in a browser.

use std::future::pending;
use std::path::Path;
use std::time::Duration;

use unpolled::trace::{self, Trace};
use unpolled::{time, yield_now};

use crate::{patient, recording, text};

/// At least 10,000 events: the end of a run of many tasks on four workers.
///
/// A thread that goes straight back to sleep takes back its last event, hence the spare capacity.
fn large() -> Trace {
    let runtime = recording(4, patient().capacity(10_010));
    let tasks = (0..300).map(|_| {
        runtime.spawn(async {
            for round in 0..5 {
                trace::state("Round", &["One", "Two", "Three", "Four", "Five"], round);
                time::sleep(Duration::from_millis(2)).await;
                yield_now().await;
            }
        })
    });
    runtime
        .block_on(futures::future::try_join_all(tasks))
        .unwrap();
    runtime.trace().unwrap()
}

/// A lost waker, a long poll, a panic, an abort, a blocking job and a shutdown.
fn troubled() -> Trace {
    let runtime = recording(0, patient().long_poll(Duration::from_millis(200)));
    runtime.block_on(async {
        unpolled::spawn(pending::<()>());
        unpolled::spawn(time::sleep(crate::HOUR));
        unpolled::spawn(yield_now()).abort();
        unpolled::spawn(async { std::thread::sleep(Duration::from_millis(250)) });
        _ = unpolled::spawn(async { std::panic::resume_unwind(Box::new(())) }).await;
        unpolled::spawn_blocking(|| {}).await.unwrap();
    });
    let handle = runtime.handle().clone();
    drop(runtime);
    handle.trace().unwrap()
}

/// A hundred tasks in one queue.
fn crowded() -> Trace {
    let all = async {
        futures::future::try_join_all((0..100).map(|_| unpolled::spawn(yield_now()))).await
    };
    trace::record(all).1
}

/// One worker blocks until the other has stolen the task that it spawned.
fn stolen() -> Trace {
    let runtime = recording(2, patient());
    let blocker = runtime.spawn(async {
        let (sender, receiver) = std::sync::mpsc::channel();
        unpolled::spawn(async move { sender.send(()).unwrap() });
        receiver.recv().unwrap();
    });
    runtime.block_on(blocker).unwrap();
    runtime.trace().unwrap()
}

fn unstolen() -> Trace {
    let runtime = recording(2, patient());
    runtime.block_on(async {});
    runtime.trace().unwrap()
}

async fn boil() {
    // <b>Markup</b> in the source is text too.
    time::sleep(Duration::from_millis(50)).await;
}

async fn make_tea() {
    boil().await;
    yield_now().await;
    futures_lite::future::zip(
        async { boil().await },
        time::sleep(Duration::from_millis(80)),
    )
    .await;
}

#[test]
#[ignore = "run by .ci/trace"]
fn pages_for_the_browser_are_written() {
    let folder = std::env::var_os("UNPOLLED_PAGES").expect("UNPOLLED_PAGES names a folder");
    let pages = [
        ("large.html", large(), 10_000..=10_010),
        ("troubled.html", troubled(), 30..=100),
        ("crowded.html", crowded(), 600..=1000),
        ("stolen.html", stolen(), 10..=100),
        ("unstolen.html", unstolen(), 3..=100),
        ("tea.html", trace::record(make_tea()).1, 10..=50),
        ("unruly.html", text::unruly().0, 5..=5),
        (
            "empty.html",
            recording(0, patient()).trace().unwrap(),
            0..=0,
        ),
    ];
    for (name, trace, events) in pages {
        assert!(events.contains(&trace.event_count()), "{name}: {trace:?}");
        trace.save(Path::new(&folder).join(name)).unwrap();
    }
}
