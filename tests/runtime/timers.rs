//! Sleeps, timeouts and intervals, by the real clock and by a paused one.

use std::pin::pin;
use std::task::{Context, Waker};
use std::thread;
use std::time::{Duration, Instant};

use futures_lite::future::poll_once;
use unpolled::time::{interval, interval_at, now, sleep, sleep_until, timeout, timeout_at};
use unpolled::{Runtime, Tick, block_on, spawn, spawn_blocking};

use crate::support::*;

fn paused(test: impl Future<Output = ()> + Send + 'static) {
    guarded(|| {
        Runtime::builder()
            .paused_clock(true)
            .build()
            .unwrap()
            .block_on(test)
    });
}

#[test]
fn a_sleep_is_never_early() {
    as_task(|| async {
        for micros in (0..400).step_by(10) {
            let (began, duration) = (Instant::now(), Duration::from_micros(micros));
            sleep(duration).await;
            assert!(began.elapsed() >= duration);
        }
    });
}

#[test]
fn a_deadline_that_has_passed_is_ready_at_the_first_poll() {
    block_on(async {
        assert!(poll_once(sleep(Duration::ZERO)).await.is_some());
        assert!(poll_once(sleep_until(now())).await.is_some());
        assert_eq!(timeout(Duration::ZERO, async { 7 }).await, Ok(7));
        assert!(
            poll_once(timeout_at(now(), hold(())))
                .await
                .unwrap()
                .is_err()
        );
    });
}

#[test]
fn a_spurious_poll_does_not_end_a_sleep() {
    block_on(async {
        let mut long = sleep(NEVER);
        for _ in 0..10 {
            assert!(poll_once(&mut long).await.is_none());
        }
    });
}

#[test]
fn huge_durations_are_just_pending() {
    as_task(|| async {
        for huge in [Duration::MAX, Duration::MAX / 10, NEVER * 24 * 365 * 300] {
            let tasks = [
                spawn(sleep(huge)),
                spawn(async move { timeout(huge, hold(())).await.unwrap() }),
                spawn(async move {
                    let mut ticker = interval(huge);
                    ticker.tick().await;
                    ticker.tick().await;
                }),
            ];
            sleep(ms(2)).await;
            assert!(!tasks.iter().any(|task| task.is_finished()));
        }
    });
    on_each(|runtime| {
        runtime.spawn(sleep(Duration::MAX));
        // With only that timer, the poller's own timeout is huge.
        let job = runtime.spawn_blocking(|| thread::sleep(ms(5)));
        runtime.block_on(job).unwrap();
        assert!(runtime.shutdown_timeout(Duration::MAX).is_empty());
    });
}

#[test]
fn a_timer_from_another_thread_cuts_a_longer_sleep_short() {
    on_each(|runtime| {
        runtime.spawn(sleep(NEVER));
        let job = runtime.spawn_blocking(|| {
            thread::sleep(ms(5));
            futures_lite::future::block_on(sleep(ms(1)));
        });
        runtime.block_on(job).unwrap();
    });
}

#[test]
fn a_sleep_with_no_runtime_says_so() {
    let poll = || pin!(sleep(ms(1))).poll(&mut Context::from_waker(Waker::noop()));
    assert!(panic_message(poll).contains("a timer needs an unpolled runtime"));
}

#[test]
fn a_sleep_follows_its_future_to_another_task_and_another_runtime() {
    guarded(|| {
        let (first, second) = (
            Runtime::single_threaded().unwrap(),
            Runtime::single_threaded().unwrap(),
        );
        let mut moving = sleep(ms(5));
        assert!(first.block_on(poll_once(&mut moving)).is_none());
        assert!(second.block_on(poll_once(&mut moving)).is_none());
        second.block_on(second.spawn(moving)).unwrap();
    });
}

#[test]
fn timers_fire_in_order_and_cancelled_ones_do_not() {
    paused(async {
        let (mut random, began) = (fastrand::Rng::with_seed(1), now());
        let (sender, fired) = async_channel::unbounded();
        let mut expected = Vec::new();
        let mut doomed = Vec::new();
        for n in 0..3000 {
            let (delay, sender) = (ms(random.u64(2..100_000)), sender.clone());
            let task = spawn(async move {
                sleep(delay).await;
                assert_eq!(now() - began, delay);
                sender.try_send(delay).unwrap();
            });
            match n % 20 {
                0 => expected.push(delay),
                _ => doomed.push(task),
            }
        }
        sleep(ms(1)).await;
        doomed.iter().for_each(|task| task.abort());
        sleep(NEVER).await;
        expected.sort();
        assert_eq!(
            Vec::from_iter(std::iter::from_fn(|| fired.try_recv().ok())),
            expected
        );
    });
}

#[test]
fn reset_moves_the_deadline_of_a_task_that_already_waits() {
    paused(async {
        let (began, mut timer) = (now(), sleep(NEVER));
        assert!(poll_once(&mut timer).await.is_none());
        timer.reset(began + ms(5));
        pend_once().await;
        assert_eq!(now() - began, ms(5));
        (&mut timer).await;
        timer.reset(began + ms(9));
        timer.await;
        assert_eq!(now() - began, ms(9));
    });
}

#[test]
fn an_interval_does_not_drift_and_skips_what_it_missed() {
    paused(async {
        let (began, mut ticker) = (now(), interval(ms(10)));
        let mut seen = Vec::new();
        for work in [3, 3, 35, 0, 0] {
            let planned = ticker.tick().await - began;
            seen.push((planned.as_millis(), (now() - began).as_millis()));
            sleep(ms(work)).await;
        }
        assert_eq!(seen, [(0, 0), (10, 10), (20, 20), (30, 55), (60, 60)]);
    });
}

#[test]
fn an_interval_starts_when_told_and_counts_from_a_reset() {
    paused(async {
        let began = now();
        let mut ticker = interval_at(began + ms(7), ms(10));
        assert_eq!(ticker.tick().await - began, ms(7));
        assert!(timeout(ms(4), ticker.tick()).await.is_err());
        ticker.reset();
        for expected in [21, 31] {
            assert_eq!(ticker.tick().await, began + ms(expected));
            assert_eq!(now(), began + ms(expected));
        }
    });
}

#[test]
fn a_timeout_drops_its_future() {
    paused(async {
        let (began, drops) = (now(), Count::default());
        assert!(timeout(NEVER, hold(drops.on_drop())).await.is_err());
        assert_eq!((drops.get(), now() - began), (1, NEVER));
    });
}

#[test]
fn paused_time_waits_for_a_blocking_job() {
    paused(async {
        let began = now();
        for millis in [50, 0, 0, 0, 1] {
            let job = spawn_blocking(move || thread::sleep(ms(millis)));
            assert!(timeout(Duration::from_secs(100), job).await.is_ok());
        }
        assert_eq!(now(), began);
        spawn_blocking(|| thread::sleep(ms(5)));
        sleep(NEVER).await;
    });
}

#[test]
fn paused_time_jumps_under_tick_and_belongs_to_one_runtime() {
    let runtime = Runtime::builder().paused_clock(true).build().unwrap();
    let task = runtime.spawn(sleep(NEVER));
    assert_eq!(runtime.tick(NEVER), Tick::Finished);
    assert!(task.is_finished());
    assert!(runtime.block_on(async { now() }) > block_on(async { now() }) + NEVER / 2);
}
