//! What tracing costs. Run it with and without the feature:
//!
//! ```text
//! cargo bench -p unpolled --bench trace
//! cargo bench -p unpolled --bench trace --features trace
//! ```

use std::time::{Duration, Instant};

use unpolled::{Builder, Runtime, spawn, time, yield_now};

const OPERATIONS: u32 = 20_000;
const ROUNDS: usize = 15;

async fn yields() {
    for _ in 0..OPERATIONS {
        yield_now().await;
    }
}

async fn spawns() {
    for number in 0..OPERATIONS {
        assert_eq!(spawn(async move { number }).await.unwrap(), number);
    }
}

async fn timers() {
    for _ in 0..OPERATIONS {
        let limited = time::timeout(Duration::from_secs(3600), yield_now());
        limited.await.unwrap();
    }
}

/// Two tasks take turns through channels. Each operation is one wait, with a clone of the waker.
async fn messages() {
    let ((ping, pinged), (pong, ponged)) = (async_channel::bounded(1), async_channel::bounded(1));
    spawn(async move {
        while pinged.recv().await.is_ok() {
            pong.send(()).await.unwrap();
        }
    });
    for _ in 0..OPERATIONS / 2 {
        ping.send(()).await.unwrap();
        ponged.recv().await.unwrap();
    }
}

/// Two tasks that never wait, and so contend for the recorder if they have a worker each.
async fn two_yielders() {
    let half = || async {
        for _ in 0..OPERATIONS / 2 {
            yield_now().await;
        }
    };
    for task in [spawn(half()), spawn(half())] {
        task.await.unwrap();
    }
}

/// The median over the rounds, in nanoseconds for each operation.
fn measure<F>(builder: Builder, work: fn() -> F) -> f64
where
    F: Future<Output = ()> + Send + 'static,
{
    let runtime = builder.build().unwrap();
    let mut times = [(); ROUNDS].map(|()| {
        let began = Instant::now();
        runtime.block_on(runtime.spawn(work())).unwrap();
        began.elapsed()
    });
    times.sort();
    times[ROUNDS / 2].as_secs_f64() * 1e9 / f64::from(OPERATIONS)
}

fn row(mode: &str, builder: fn() -> Builder) {
    println!(
        "{mode:<16} {:>8.1} {:>15.1} {:>18.1} {:>13.1} {:>17.1}",
        measure(builder(), yields),
        measure(builder(), spawns),
        measure(builder(), timers),
        measure(builder(), messages),
        measure(builder().workers(2), two_yielders),
    );
}

fn main() {
    println!(
        "ns each             yield  spawn and join  timeout and yield  channel wait  yield, 2 workers"
    );
    #[cfg(not(feature = "trace"))]
    row("compiled out", Runtime::builder);
    #[cfg(feature = "trace")]
    {
        row("compiled in, off", Runtime::builder);
        row("recording", || {
            Runtime::builder().trace(unpolled::trace::Options::new())
        });
        row("await stacks", || {
            Runtime::builder().trace(unpolled::trace::Options::new().await_stacks(true))
        });
    }
}
