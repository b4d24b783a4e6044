//! What each exercise must do. A check passes by returning.

use std::cell::Cell;
use std::future::{pending, poll_fn, ready};
use std::pin::pin;
use std::rc::Rc;
use std::sync::{LazyLock, mpsc};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use async_channel::{Receiver, Sender};
use cpu_time::ThreadTime;
use futures_lite::AsyncWriteExt;
use futures_lite::future::poll_once;
use unpolled::future::join;
use unpolled::time::{now, sleep};
use unpolled::{Runtime, sim, spawn_local, yield_now};

/// A name, and its check. The runtime has a paused clock, and is watched for hangs.
pub type Exercise = (&'static str, fn(&Runtime));

/// In the order of the course.
pub const ALL: [Exercise; 11] = [
    ("pause", |runtime| runtime.block_on(pause())),
    ("oneshot", |runtime| runtime.block_on(oneshot())),
    ("gate", |runtime| runtime.block_on(gate())),
    ("checksums", |runtime| runtime.block_on(checksums())),
    ("try_join", |runtime| runtime.block_on(try_join())),
    ("timeout", |runtime| runtime.block_on(timeout())),
    ("cache", |runtime| runtime.block_on(cache())),
    ("frames", |_| on_every_schedule(frames)),
    ("pipeline", |runtime| runtime.block_on(pipeline())),
    ("connect_once", |_| on_every_schedule(connect_once)),
    ("executor", |_| executor()),
];

const SECOND: Duration = Duration::from_secs(1);

fn on_every_schedule<F: Future<Output = ()>>(check: fn() -> F) {
    if let Err(failure) = sim::explore(1000, check) {
        panic!("{failure}");
    }
}

async fn count_polls(future: impl Future<Output = ()>) -> u32 {
    let (mut future, mut polls) = (pin!(future), 0);
    poll_fn(|cx| {
        polls += 1;
        future.as_mut().poll(cx).map(|()| polls)
    })
    .await
}

async fn after<T>(seconds: u32, value: T) -> T {
    sleep(seconds * SECOND).await;
    value
}

async fn pause() {
    let polls = count_polls(super::pause::Pause(3)).await;
    assert_eq!(polls, 4, "it should be pending three times, and then ready");
}

async fn oneshot() {
    let (sender, mut receiver) = super::oneshot::channel();
    assert_eq!(poll_once(&mut receiver).await, None, "nothing was sent");
    let second_task = spawn_local(receiver);
    sender.send(after(1, 7).await);
    assert_eq!(second_task.await.unwrap(), 7);
}

async fn gate() {
    let gate = Rc::new(super::gate::Gate::default());
    let mut waiters = Vec::new();
    for _ in 0..3 {
        let gate = Rc::clone(&gate);
        let mut wait = Box::pin(async move { gate.wait().await });
        // A future may be polled with no wake, and may then go to another task.
        for _ in 0..2 {
            let early = poll_once(&mut wait).await;
            assert!(early.is_none(), "a poll got through a gate that is shut");
        }
        waiters.push(spawn_local(count_polls(wait)));
    }
    sleep(Duration::from_millis(1234)).await;
    let opened = now();
    gate.open();
    for waiter in waiters {
        let polls = waiter.await.unwrap();
        assert_eq!(polls, 2, "one poll should wait, and one go through");
    }
    gate.wait().await;
    assert!(now() == opened, "a task waited on at the open gate");
}

async fn checksums() {
    type Call = mpsc::Sender<()>;
    static BYSTANDER: LazyLock<(Sender<Call>, Receiver<Call>)> =
        LazyLock::new(async_channel::unbounded);
    /// Gives 0 unless another task runs meanwhile. The first file is the slowest.
    fn digest(file: &str) -> usize {
        let (call, answer) = mpsc::channel();
        _ = BYSTANDER.0.try_send(call);
        if answer.recv_timeout(SECOND * 3 / 4).is_err() {
            BYSTANDER.0.close();
            return 0;
        }
        thread::sleep(Duration::from_millis(20) * (8 - file.len() as u32));
        file.len()
    }
    spawn_local(async {
        while let Ok(call) = BYSTANDER.1.recv().await {
            _ = call.send(());
        }
    });
    let files = ["a.txt", "bc.txt", "def.txt"].map(String::from).to_vec();
    let sums = spawn_local(super::checksums::checksums(files, digest));
    let sums = sums.await.unwrap();
    assert!(!sums.contains(&0), "no task could run while `digest` did");
    assert_eq!(sums, [5, 6, 7], "the sums should be in the files' order");
}

async fn try_join() {
    use super::try_join::try_join;
    type Answer = Result<u32, &'static str>;

    let (sender, receiver) = async_channel::bounded(1);
    let a = async { receiver.recv().await.map_err(|_| "closed") };
    let b = async { sender.send(1).await.map_err(|_| "closed") };
    assert_eq!(try_join(a, b).await, Ok((1, ())));

    let failure: Answer = Err("failed");
    for (a, b, expected, seconds) in [
        ((1, Ok(1)), (3, Ok(2)), Ok((1, 2)), 3),
        ((3, Ok(1)), (1, Ok(2)), Ok((1, 2)), 3),
        ((1, failure), (3, Ok(2)), Err("failed"), 1),
        ((3, Ok(1)), (1, failure), Err("failed"), 1),
    ] {
        let began = now();
        let output = try_join(after(a.0, a.1), after(b.0, b.1)).await;
        let case = format!("with (seconds, output) of {a:?} and {b:?}");
        assert_eq!(output, expected, "{case}");
        assert_eq!(now() - began, seconds * SECOND, "the time taken {case}");
    }
}

async fn timeout() {
    use super::timeout::timeout;

    let began = now();
    assert_eq!(timeout(SECOND, pending::<()>()).await, None);
    assert_eq!((now() - began).as_secs(), 1, "whole seconds waited");
    assert_eq!(timeout(2 * SECOND, after(1, 7)).await, Some(7));
    let in_steps = async { after(2, after(2, 7).await).await };
    let output = timeout(3 * SECOND, in_steps).await;
    assert_eq!(output, None, "a poll should not start the time afresh");
    let size = size_of_val(&timeout(SECOND, ready([0_u8; 1000])));
    assert!(size > 1000, "the time is right. Now get rid of the box");
}

async fn cache() {
    let cache = Rc::new(super::cache::Cache::default());
    let get = |key| {
        let cache = Rc::clone(&cache);
        let look_up = async |key: u32| after(1, key.to_string()).await;
        spawn_local(async move { cache.get(key, look_up).await })
    };
    let began = now();
    let (one, two) = join(get(1), get(2)).await;
    assert_eq!([one.unwrap(), two.unwrap()], ["1", "2"]);
    assert_eq!(now() - began, SECOND, "one look-up waited for the other");
    assert_eq!(get(1).await.unwrap(), "1");
    assert_eq!(now() - began, SECOND, "a known key was looked up again");
}

async fn frames() {
    const SENT: [u32; 3] = [1, 2, 3];
    let (mut theirs, ours) = sim::duplex();
    spawn_local(async move {
        let bytes = SENT.map(u32::to_be_bytes);
        theirs.write_all(bytes.as_flattened()).await.unwrap();
    });
    let mut frames = super::frames::Frames::new(ours);
    let mut received = Vec::new();
    while received.len() <= SENT.len() {
        match sim::cancellable(frames.next()).await {
            Some(Ok(number)) => received.push(number),
            Some(Err(_)) => break,
            None => yield_now().await,
        }
    }
    assert_eq!(received, SENT, "the numbers received, and those sent");
}

async fn pipeline() {
    for (count, expected) in [(3, 14), (100, 338_350)] {
        let (sender, squares) = async_channel::bounded(4);
        let sum = super::pipeline::sum_of_squares(count, sender, squares).await;
        assert_eq!(sum, expected, "the sum of {count} squares");
    }
}

/// An async lock that lets other tasks run just before it is taken, as other workers always may.
#[derive(Default)]
pub struct RwLock<T>(async_lock::RwLock<T>);

impl<T> RwLock<T> {
    pub async fn read(&self) -> async_lock::RwLockReadGuard<'_, T> {
        yield_now().await;
        self.0.read().await
    }

    pub async fn write(&self) -> async_lock::RwLockWriteGuard<'_, T> {
        yield_now().await;
        self.0.write().await
    }
}

async fn connect_once() {
    let shared = Rc::new((super::connect_once::Shared::default(), Cell::new(0)));
    let mut users = Vec::new();
    for _ in 0..3 {
        let shared = Rc::clone(&shared);
        users.push(spawn_local(async move {
            let (connection, opened) = &*shared;
            let connect = async || after(1, opened.replace(opened.get() + 1)).await;
            connection.get(connect).await
        }));
        yield_now().await;
    }
    for user in users {
        assert_eq!(user.await.unwrap(), 0, "a second connection was opened");
    }
    assert_eq!(shared.1.get(), 1, "the connections that were opened");
}

fn executor() {
    let finished = Cell::new(0);
    let woken_once = async |receiver: Receiver<()>| {
        let polls = count_polls(async { receiver.recv().await.unwrap() }).await;
        assert!(polls <= 2, "a future was woken once, and got {polls} polls");
        finished.set(finished.get() + 1);
        // This wake is for a future that is about to resolve.
        poll_fn(|cx| Poll::Ready(cx.waker().clone())).await.wake();
    };
    let [(near, from_near), (far, from_afar)] = [1, 1].map(async_channel::bounded);
    let began = ThreadTime::now();
    super::executor::run(vec![
        Box::pin(woken_once(from_near)),
        Box::pin(woken_once(from_afar)),
        Box::pin(async {
            for _ in 0..3 {
                yield_now().await;
            }
            near.send(()).await.unwrap();
            thread::spawn(move || {
                thread::sleep(SECOND / 2);
                far.send_blocking(())
            });
        }),
    ]);
    assert_eq!(finished.get(), 2, "every future should run to its end");
    let slept = began.elapsed() < SECOND / 10;
    assert!(slept, "it kept a core busy while it had nothing to poll");
    super::executor::run(Vec::new());
}
