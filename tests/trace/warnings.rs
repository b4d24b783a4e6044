//! Lost wakers and long polls are named, and nothing else is.

use std::future::{pending, poll_fn};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, mpsc};
use std::task::{Poll, Waker};
use std::thread;
use std::time::Duration;

use unpolled::trace::{self, Status, Warning};
use unpolled::{Handle, time, yield_now};

use crate::{HOUR, assert_in_order, lend_waker, patient, recording, story, wait_until, watched};

const LIMIT: Duration = Duration::from_millis(10);

#[test]
fn a_task_that_keeps_no_waker_is_named_with_its_site() {
    for (workers, is_detached) in [(0, false), (0, true), (2, false), (2, true)] {
        let (runtime, raised) = watched(workers, patient());
        let forgetful = async {
            trace::name("forgetful");
            time::sleep(Duration::from_millis(1)).await;
            poll_fn(|_| Poll::<()>::Pending).await;
        };
        let (line, task) = (line!(), runtime.spawn(forgetful));
        let _kept = (!is_detached).then_some(task);
        // The waker that the timer called may outlive the poll, and then only a dump can tell.
        wait_until(|| {
            runtime.block_on(async { time::sleep(Duration::from_millis(1)).await });
            !runtime.dump().unwrap().warnings().is_empty()
        });

        let dump = runtime.dump().unwrap();
        let [
            Warning::LostWaker {
                task, spawn_site, ..
            },
        ] = dump.warnings()
        else {
            panic!("{dump}");
        };
        assert_eq!(
            (task.as_str(), spawn_site.file(), spawn_site.line()),
            ("forgetful", file!(), line)
        );
        if workers == 0 {
            assert_eq!(*raised.lock().unwrap(), dump.warnings());
            assert_eq!(runtime.trace().unwrap().warnings(), dump.warnings());
            assert_in_order(&story(&runtime), &["forgetful Pending with NO WAKER KEPT"]);
        }
    }
}

#[test]
fn a_block_on_that_can_never_return_says_so() {
    let (sender, receiver) = mpsc::channel();
    let options = patient().on_warning(move |warning| sender.send(warning.to_string()).unwrap());
    // This thread hangs until the process ends.
    thread::spawn(|| recording(0, options).block_on(pending::<()>()));
    assert_in_order(
        &receiver.recv().unwrap(),
        &["block_on (", file!(), "never be polled again"],
    );
}

#[test]
fn a_waker_that_is_dropped_later_shows_in_the_next_dump() {
    let (runtime, raised) = watched(0, patient());
    let (sender, receiver) = mpsc::channel();
    runtime.spawn(lend_waker(move |waker| sender.send(waker).unwrap()));
    runtime.tick(Duration::MAX);
    let status = || runtime.dump().unwrap().tasks()[0].status();
    assert_eq!(status(), Status::Waiting);
    drop(receiver);
    assert_eq!(status(), Status::Stuck);
    assert_eq!(*raised.lock().unwrap(), []);
}

#[test]
fn unpolled_finished_self_woken_and_thread_held_tasks_raise_no_alarm() {
    let (runtime, raised) = watched(0, patient());
    let (sender, receiver) = mpsc::channel();
    let _finished = runtime.spawn(async {});
    runtime.spawn(lend_waker(Waker::wake));
    runtime.spawn(lend_waker(move |waker| sender.send(waker).unwrap()));
    runtime.tick(Duration::MAX);
    runtime.spawn(pending::<()>());

    thread::scope(|scope| {
        let holder = scope.spawn(move || receiver.recv().unwrap());
        let dump = runtime.dump().unwrap();
        let tasks = dump
            .tasks()
            .iter()
            .map(|task| (task.name(), task.status(), task.polls()));
        let expected = [
            ("task 3", Status::Waiting, 1),
            ("task 4", Status::Queued, 0),
        ];
        assert_eq!(tasks.collect::<Vec<_>>(), expected);
        assert_eq!(dump.warnings(), []);
        drop(holder.join());
    });
    assert_eq!(*raised.lock().unwrap(), []);
}

/// Wakers are cloned, called and dropped, and handles dropped, while polls end and dumps are taken.
#[test]
fn races_between_wakes_polls_dumps_and_shutdown_raise_no_alarm() {
    for workers in [0, 3].repeat(10) {
        let (runtime, raised) = watched(workers, patient().capacity(0));
        let (handle, is_over) = (runtime.handle().clone(), AtomicBool::new(false));
        let (sender, receiver) = mpsc::channel::<Waker>();
        thread::scope(|scope| {
            scope.spawn(move || receiver.iter().for_each(Waker::wake));
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    assert_eq!(handle.dump().unwrap().warnings(), []);
                    thread::yield_now();
                }
            });
            let tasks = (0..50).map(|_| runtime.spawn(restless(sender.clone())));
            let awaited: Vec<_> = tasks.step_by(2).collect();
            for task in awaited {
                runtime.block_on(task).unwrap();
            }
            drop((runtime, sender));
            is_over.store(true, Relaxed);
        });
        assert_eq!(*raised.lock().unwrap(), []);
    }
}

async fn restless(ringer: mpsc::Sender<Waker>) {
    // These are still waiting at shutdown, with wakers that the runtime cannot call.
    let (sender, receiver) = async_channel::bounded::<()>(1);
    unpolled::spawn(async move { (receiver.recv().await, sender) });
    for _ in 0..5 {
        lend_waker(|waker| ringer.send(waker).unwrap()).await;
        unpolled::spawn(yield_now()).await.unwrap();
        let doomed = unpolled::spawn(time::sleep(HOUR));
        yield_now().await;
        doomed.abort();
    }
}

#[test]
fn a_long_poll_is_reported_with_its_task_site_and_duration() {
    for workers in [0, 2] {
        let (runtime, raised) = watched(workers, patient().long_poll(LIMIT));
        let (line, hog) = (line!(), runtime.spawn(async { thread::sleep(3 * LIMIT) }));
        runtime.block_on(hog).unwrap();

        let raised = raised.lock().unwrap();
        let of_the_hog = raised.iter().find_map(|warning| match warning {
            Warning::LongPoll {
                task,
                spawn_site,
                duration,
                ..
            } if task == "task 1" => Some((
                spawn_site.line(),
                *duration >= 3 * LIMIT,
                warning.to_string(),
            )),
            _ => None,
        });
        let (site, is_long_enough, text) = of_the_hog.unwrap();
        assert_eq!((site, is_long_enough), (line, true));
        assert_in_order(
            &text,
            &["task 1 (", file!(), "s in one poll", "spawn_blocking"],
        );
        assert_in_order(&story(&runtime), &["task 1 Ready; LONG POLL"]);
    }
}

#[test]
fn a_dump_names_a_poll_that_is_still_blocking_but_not_a_blocking_job() {
    let runtime = recording(1, patient().long_poll(LIMIT));
    let ((release_job, job), (release_task, task)) = (mpsc::channel::<()>(), mpsc::channel::<()>());
    runtime.spawn_blocking(move || job.recv());
    wait_until(|| runtime.dump().unwrap().tasks()[0].status() == Status::Running);
    runtime.spawn(async move { task.recv() });
    wait_until(|| !runtime.dump().unwrap().warnings().is_empty());

    let dump = runtime.dump().unwrap();
    assert!(
        matches!(dump.warnings(), [Warning::LongPoll { task, .. }] if task == "task 1"),
        "{dump}"
    );
    drop((release_job, release_task));
}

#[test]
fn a_hook_may_take_a_dump_or_panic() {
    let (sender, receiver) = mpsc::channel();
    let own = Arc::new(OnceLock::<Handle>::new());
    let seen_by_hook = Arc::downgrade(&own);
    let runtime = recording(
        0,
        patient().on_warning(move |_| {
            let dump = seen_by_hook.upgrade().unwrap().get().unwrap().dump();
            sender.send(dump.unwrap()).unwrap();
            std::panic::resume_unwind(Box::new(()));
        }),
    );
    own.set(runtime.handle().clone()).unwrap();
    runtime.spawn(pending::<()>());
    assert_eq!(runtime.block_on(runtime.spawn(async { 7 })).unwrap(), 7);
    assert_in_order(
        &receiver.recv().unwrap().to_string(),
        &["task 1 (", "STUCK since poll 1"],
    );
}
