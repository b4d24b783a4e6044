//! A runtime stepped from someone else's loop.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use unpolled::time::{sleep, sleep_until};
use unpolled::{Runtime, Tick, spawn, yield_now};

use crate::support::*;

#[test]
fn a_tick_tells_runnable_waiting_and_finished_apart() {
    let runtime = Runtime::single_threaded().unwrap();
    assert_eq!(runtime.tick(NEVER), Tick::Finished);
    let (sender, receiver) = async_channel::bounded(1);
    runtime.spawn(async move {
        spawn(async move { receiver.recv().await });
        yield_now().await;
        yield_now().await;
    });
    // With no budget, a tick is one poll: the parent, the child, and the parent twice more.
    for _ in 0..3 {
        assert_eq!(runtime.tick(Duration::ZERO), Tick::Runnable);
    }
    assert!(matches!(
        runtime.tick(Duration::ZERO),
        Tick::Waiting { deadline: None, .. }
    ));
    sender.try_send(()).unwrap();
    assert_eq!(runtime.tick(NEVER), Tick::Finished);
}

#[test]
fn a_waiting_tick_gives_the_next_deadline_that_is_not_cancelled() {
    let (runtime, soon) = (Runtime::single_threaded().unwrap(), Instant::now() + NEVER);
    let tasks = [soon, soon + NEVER].map(|at| (at, runtime.spawn(sleep_until(at))));
    for (at, task) in tasks {
        assert!(
            matches!(runtime.tick(NEVER), Tick::Waiting { deadline, .. } if deadline == Some(at))
        );
        task.abort();
    }
    assert_eq!(runtime.tick(NEVER), Tick::Finished);
}

#[test]
fn a_tick_begins_no_poll_past_its_budget_and_a_query_still_finishes() {
    use futures_lite::{AsyncReadExt, AsyncWriteExt};
    guarded(|| {
        let (runtime, polls) = (Runtime::single_threaded().unwrap(), Count::default());
        for polls in vec![polls.clone(); 5] {
            runtime.spawn(async move {
                loop {
                    polls.add();
                    thread::sleep(ms(1));
                    yield_now().await;
                }
            });
        }
        let query = runtime.spawn(async {
            let (mut near, mut far) = tcp_pair().await;
            let answer = spawn(async move { far.read(&mut [0; 8]).await });
            sleep(ms(3)).await;
            near.write_all(b"ask").await.unwrap();
            answer.await.unwrap().unwrap()
        });
        while !query.is_finished() {
            let before = polls.get();
            assert_eq!(runtime.tick(ms(2)), Tick::Runnable);
            assert!(polls.get() - before <= 2);
        }
        assert_eq!(runtime.block_on(query).unwrap(), 3);
    });
}

#[test]
fn the_wake_hook_is_called_for_other_threads_and_not_for_the_runtimes_own_tasks() {
    let (post, events) = mpsc::channel();
    let builder = Runtime::builder().on_wake(move || post.send(()).unwrap());
    let runtime = builder.build().unwrap();
    let (sender, receiver) = async_channel::unbounded();
    runtime.spawn(async move {
        while receiver.recv().await.is_ok() {
            spawn(yield_now()).await.unwrap();
        }
    });
    for _ in 0..3 {
        assert_eq!(events.try_iter().count(), 1);
        assert!(matches!(runtime.tick(NEVER), Tick::Waiting { .. }));
        assert_eq!(events.try_iter().count(), 0);
        thread::scope(|scope| _ = scope.spawn(|| sender.try_send(())));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_host_asleep_on_the_descriptor_wakes_for_each_cause_and_does_not_spin() {
    use futures_lite::AsyncReadExt;
    use rustix::event::{PollFd, PollFlags, poll};

    fn host(runtime: Runtime) {
        let task = runtime.spawn(async {
            let (near, mut far) = tcp_pair().await;
            let (sender, receiver) = async_channel::bounded(1);
            thread::spawn(move || {
                thread::sleep(ms(30));
                near.try_write(b"!").unwrap();
                thread::sleep(ms(30));
                sender.try_send(()).unwrap();
                thread::sleep(ms(60));
            });
            assert_eq!(far.read(&mut [0; 8]).await.unwrap(), 1);
            receiver.recv().await.unwrap();
            sleep(ms(30)).await;
            assert_eq!(far.read(&mut [0; 8]).await.unwrap(), 0);
        });
        let mut ticks = 0;
        while let Tick::Waiting { deadline, .. } = runtime.tick(NEVER) {
            let timeout = deadline.map(|at| at.saturating_duration_since(Instant::now()));
            let timeout = timeout.map(|timeout| timeout.try_into().unwrap());
            poll(
                &mut [PollFd::new(&runtime, PollFlags::IN)],
                timeout.as_ref(),
            )
            .unwrap();
            ticks += 1;
        }
        // The ticks did it all, and slept at least once: a loaded machine may merge the causes.
        assert!(task.is_finished());
        runtime.block_on(task).unwrap();
        assert!((1..=12).contains(&ticks), "{ticks}");
    }
    for oneshot in [false, true] {
        guarded(move || host(Runtime::builder().oneshot_io(oneshot).build().unwrap()));
    }
}

#[test]
fn a_task_can_tick_another_runtime_but_not_its_own() {
    guarded(|| {
        let [outer, inner] = [0, 1].map(|_| Runtime::single_threaded().unwrap());
        outer.block_on(async {
            let here = spawn(async { 1 });
            let there =
                inner.spawn(async { here.await.unwrap() + spawn(async { 6 }).await.unwrap() });
            while inner.tick(NEVER) != Tick::Finished {
                yield_now().await;
            }
            assert_eq!(there.await.unwrap(), 7);
            assert!(panic_message(|| outer.tick(NEVER)).contains("its own tasks"));
        });
        let workers = Runtime::multi_threaded(1).unwrap();
        assert!(panic_message(|| workers.tick(NEVER)).contains("single-threaded"));
    });
}

#[test]
fn a_host_hears_of_a_timer_that_a_job_sets_after_the_last_task() {
    guarded(|| {
        let ((post, events), (open, gate)) = (mpsc::channel(), mpsc::channel());
        let builder = Runtime::builder().on_wake(move || _ = post.send(()));
        let runtime = builder.build().unwrap();
        let job = runtime.spawn_blocking(move || {
            gate.recv().unwrap();
            futures_lite::future::block_on(sleep(ms(200)));
        });
        assert_eq!(runtime.tick(NEVER), Tick::Finished);
        open.send(()).unwrap();
        events.recv().unwrap();
        while let Tick::Waiting { deadline, .. } = runtime.tick(NEVER) {
            thread::sleep(deadline.unwrap().saturating_duration_since(Instant::now()));
        }
        wait_until(|| job.is_finished());
    });
}

#[test]
fn a_host_that_has_entered_can_spawn_and_make_sockets_until_it_leaves() {
    use unpolled::{Handle, net::TcpListener, spawn_local};
    let [first, second] = [0, 1].map(|_| Runtime::single_threaded().unwrap());
    let entered = first.handle().enter();
    let inner = (second.handle().enter(), spawn(async {})).1;
    let tasks = [spawn(sleep(ms(1))), spawn_local(async {})];
    TcpListener::from_std(std::net::TcpListener::bind("127.0.0.1:0").unwrap()).unwrap();
    for task in tasks {
        first.block_on(task).unwrap();
    }
    assert!(!inner.is_finished());
    drop(entered);
    assert!(Handle::try_current().is_none());
    second.block_on(async {
        let _entered = first.handle().enter();
        assert!(panic_message(|| first.block_on(async {})).contains("inside async code"));
    });
}
