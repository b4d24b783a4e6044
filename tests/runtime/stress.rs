//! Random mixes of everything, ended by a shutdown at a random moment.
//!
//! `UNPOLLED_STRESS_SECONDS` runs it for longer, and `UNPOLLED_STRESS_SEED` gives the first seed.

use std::pin::Pin;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures_lite::{AsyncReadExt, AsyncWriteExt};
use unpolled::time::{sleep, timeout};
use unpolled::{JoinError, Runtime, spawn, spawn_blocking, yield_now};

use crate::support::*;

/// Counts the values that futures, jobs and outputs hold, as they are made and dropped.
#[derive(Clone, Default)]
struct Ledger {
    made: Count,
    dropped: Count,
}

impl Ledger {
    fn token(&self) -> OnDrop {
        self.made.add();
        self.dropped.on_drop()
    }
}

fn pause(random: &mut Rng) -> Duration {
    Duration::from_micros(random.u64(..300))
}

fn is_fault(error: &JoinError) -> bool {
    error.is_panic() && !error.to_string().ends_with("on purpose")
}

/// Passes a child's fault up.
fn settle(result: Result<OnDrop, JoinError>) {
    assert!(!result.is_err_and(|error| is_fault(&error)));
}

fn actor(
    mut random: Rng,
    depth: u32,
    ledger: Ledger,
) -> Pin<Box<dyn Future<Output = OnDrop> + Send>> {
    let token = ledger.token();
    Box::pin(async move {
        for _ in 0..random.u32(1..6) {
            match random.u32(..12) {
                0 | 1 => yield_now().await,
                2 => sleep(pause(&mut random)).await,
                3 => _ = timeout(pause(&mut random), hold(ledger.token())).await,
                4 if random.bool() => fail(),
                4 => {
                    let output = ledger.token();
                    settle(spawn_blocking(|| output).await);
                }
                5 => exchange(random.u8(1..)).await,
                _ if depth > 0 => {
                    let child = spawn(actor(random.fork(), depth - 1, ledger.clone()));
                    match random.u32(..5) {
                        0 => drop(child),
                        1 => _ = timeout(pause(&mut random), child).await.map(settle),
                        2 => {
                            yield_now().await;
                            child.abort();
                            settle(child.await);
                        }
                        _ => settle(child.await),
                    }
                }
                _ => {}
            }
        }
        token
    })
}

/// Bytes cross a connection, unless a shutdown cancels the writer first.
async fn exchange(length: u8) {
    let (mut near, mut far) = tcp_pair().await;
    // A reset instead of a closing handshake, or a long run would use up the ports.
    socket2::SockRef::from(&far)
        .set_linger(Some(Duration::ZERO))
        .unwrap();
    let writer = spawn(async move { near.write_all(&vec![length; length.into()]).await });
    let mut heard = Vec::new();
    far.read_to_end(&mut heard).await.unwrap();
    assert!(writer.await.is_err() || heard == vec![length; length.into()]);
}

fn round(seed: u64) {
    let (mut random, ledger, faults) = (Rng::with_seed(seed), Ledger::default(), Count::default());
    let found = faults.clone();
    let check = move |error: JoinError| {
        if is_fault(&error) {
            found.add();
        }
    };
    let builder = match random.usize(..5) {
        0 => Runtime::builder(),
        workers => Runtime::builder().workers(workers),
    };
    let builder = builder
        .oneshot_io(random.bool())
        .blocking_keep_alive(pause(&mut random));
    let runtime = builder.on_detached_panic(check.clone()).build().unwrap();

    let outsiders = [0, 1].map(|_| {
        let (mut random, ledger, handle) =
            (random.fork(), ledger.clone(), runtime.handle().clone());
        let check = check.clone();
        thread::spawn(move || {
            let tasks = (0..12).map(|_| handle.spawn(actor(random.fork(), 3, ledger.clone())));
            for task in Vec::from_iter(tasks) {
                if random.u32(..4) == 0 {
                    task.abort();
                }
                // It resolves even if the runtime goes first.
                let _ = futures_lite::future::block_on(task).map_err(&check);
            }
        })
    });
    // Half the rounds run to their end with no shutdown to hide a lost wake.
    let runs_out = random.bool();
    runtime.block_on(async {
        sleep(pause(&mut random) * 5).await;
        while runs_out && !outsiders.iter().all(|thread| thread.is_finished()) {
            sleep(ms(20)).await;
        }
    });
    drop(runtime);
    outsiders
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
    assert_eq!(ledger.made.get(), ledger.dropped.get(), "seed {seed}");
    assert_eq!(faults.get(), 0, "seed {seed}");
}

#[test]
fn drop_counts_balance_under_a_random_mix() {
    let setting = |name| std::env::var(name).map_or(0, |text| text.parse().unwrap());
    let first = setting("UNPOLLED_STRESS_SEED");
    let end = Instant::now() + Duration::from_secs(setting("UNPOLLED_STRESS_SECONDS"));
    for seed in (first..).take_while(|seed| seed - first < 100 || Instant::now() < end) {
        println!("seed {seed}");
        guarded(move || round(seed));
    }
}
