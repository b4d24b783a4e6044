//! Planted bugs that depend only on the order of tasks, each beside its fix. All pass in the
//! default order. `work(n)` stands for whatever takes a task `n` polls.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use futures::lock::Mutex as AsyncMutex;

use super::runtime::{spawn, yield_now};

/// A name, and a test that takes whether the bug is fixed.
pub type Bug = (&'static str, fn(bool) -> Pin<Box<dyn Future<Output = ()>>>);

pub const BUGS: [Bug; 9] = [
    ("use before setup", |f| Box::pin(use_before_setup(f))),
    ("lost update", |f| Box::pin(lost_update(f))),
    ("check, then act", |f| Box::pin(check_then_act(f))),
    ("lock order", |f| Box::pin(lock_order(f))),
    ("lost wake", |f| Box::pin(lost_wake(f))),
    ("early shutdown", |f| Box::pin(early_shutdown(f))),
    ("replies out of order", |f| Box::pin(reply_order(f))),
    ("changed and changed back", |f| Box::pin(changed_back(f))),
    ("lapped reader", |f| Box::pin(lapped_reader(f))),
];

async fn work(polls: u32) {
    for _ in 0..polls {
        yield_now().await;
    }
}

fn shared<T>(value: T) -> (Arc<T>, Arc<T>) {
    let value = Arc::new(value);
    (Arc::clone(&value), value)
}

async fn use_before_setup(is_fixed: bool) {
    let (port, seen) = shared(AtomicU32::new(0));
    let setup = spawn(async move { port.store(1433, SeqCst) });
    if is_fixed {
        setup.await.unwrap();
    }
    let user = spawn(async move {
        work(2).await;
        seen.load(SeqCst)
    });
    assert_eq!(user.await.unwrap(), 1433);
}

pub async fn lost_update(is_fixed: bool) {
    let counter = Arc::new(AtomicU32::new(0));
    let tasks = [0, 3].map(|delay| {
        let counter = Arc::clone(&counter);
        spawn(async move {
            work(delay).await;
            let before = counter.load(SeqCst);
            work(1).await;
            match is_fixed {
                true => _ = counter.fetch_add(1, SeqCst),
                false => counter.store(before + 1, SeqCst),
            }
        })
    });
    for task in tasks {
        task.await.unwrap();
    }
    assert_eq!(counter.load(SeqCst), 2);
}

async fn check_then_act(is_fixed: bool) {
    let seats = Arc::new(AsyncMutex::new(2_i32));
    let buyers = [0, 3, 6].map(|delay| {
        let seats = Arc::clone(&seats);
        spawn(async move {
            work(delay).await;
            let guard = seats.lock().await;
            if *guard > 0 {
                let kept = is_fixed.then_some(guard);
                work(1).await;
                match kept {
                    Some(mut seats) => *seats -= 1,
                    None => *seats.lock().await -= 1,
                }
            }
        })
    });
    for buyer in buyers {
        buyer.await.unwrap();
    }
    assert_eq!(*seats.lock().await, 0);
}

pub async fn lock_order(is_fixed: bool) {
    let accounts = Arc::new([AsyncMutex::new(()), AsyncMutex::new(())]);
    let transfers = [(0, 0), (4, usize::from(!is_fixed))].map(|(delay, first)| {
        let accounts = Arc::clone(&accounts);
        spawn(async move {
            work(delay).await;
            let _first = accounts[first].lock().await;
            work(1).await;
            let _second = accounts[1 - first].lock().await;
        })
    });
    for transfer in transfers {
        transfer.await.unwrap();
    }
}

async fn lost_wake(is_fixed: bool) {
    let (event, setter) = shared(Mutex::new((false, None::<Waker>)));
    spawn(async move {
        work(3).await;
        let waiter = std::mem::replace(&mut *setter.lock().unwrap(), (true, None)).1;
        waiter.into_iter().for_each(Waker::wake);
    });
    if event.lock().unwrap().0 {
        return;
    }
    work(1).await;
    let mut has_looked = !is_fixed;
    poll_fn(|cx| {
        let mut event = event.lock().unwrap();
        if !std::mem::take(&mut has_looked) && event.0 {
            return Poll::Ready(());
        }
        event.1 = Some(cx.waker().clone());
        Poll::Pending
    })
    .await;
}

async fn early_shutdown(is_fixed: bool) {
    let (jobs, queue) = async_channel::unbounded();
    let (stop, is_stopped) = shared(AtomicBool::new(false));
    let worker = spawn(async move {
        let mut done = 0;
        while (is_fixed || !is_stopped.load(SeqCst)) && queue.recv().await.is_ok() {
            done += 1;
            work(1).await;
        }
        done
    });
    for job in 0..3 {
        jobs.send(job).await.unwrap();
        work(3).await;
    }
    stop.store(true, SeqCst);
    drop(jobs);
    assert_eq!(worker.await.unwrap(), 3);
}

async fn reply_order(is_fixed: bool) {
    let (replies, inbox) = async_channel::unbounded();
    for request in 0..4 {
        let replies = replies.clone();
        spawn(async move {
            work(2 * request).await;
            replies.send(request).await.unwrap();
        });
    }
    let mut answers = [0; 4];
    for place in 0..4 {
        let reply = inbox.recv().await.unwrap();
        answers[if is_fixed { reply as usize } else { place }] = reply;
    }
    assert_eq!(answers, [0, 1, 2, 3]);
}

/// A reader takes an equal owner for an unchanged record. That needs three switches, in order.
async fn changed_back(is_fixed: bool) {
    let (record, written) = shared(Mutex::new(("ada", 0, "ada's notes")));
    let writer = spawn(async move {
        work(4).await;
        *written.lock().unwrap() = ("bob", 1, "bob's notes");
        work(1).await;
        *written.lock().unwrap() = ("ada", 2, "ada's notes");
    });
    let (owner, version, _) = *record.lock().unwrap();
    work(1).await;
    let notes = record.lock().unwrap().2;
    work(1).await;
    let now = *record.lock().unwrap();
    if now.0 == owner && (!is_fixed || now.1 == version) {
        assert!(notes.starts_with(owner));
    }
    writer.await.unwrap();
}

/// The reader must be held back for more than 30 polls between claiming a slot and reading it.
pub async fn lapped_reader(is_fixed: bool) {
    let (log, written) = shared(Mutex::new((0, [0; 32])));
    let writer = spawn(async move {
        for entry in 1..=40 {
            work(1).await;
            let mut log = written.lock().unwrap();
            (log.0, log.1[entry % 32]) = (entry, entry);
        }
    });
    let wanted = log.lock().unwrap().0;
    work(1).await;
    let (latest, ring) = *log.lock().unwrap();
    if !is_fixed || latest < wanted + 32 {
        assert_eq!(ring[wanted % 32], wanted);
    }
    writer.await.unwrap();
}
