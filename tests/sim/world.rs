//! Planted bugs that need more than an order of tasks: a spurious poll, timers, a cancellation, or
//! a stream's bytes. Each is beside its fix.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

use futures_lite::{AsyncReadExt, AsyncWriteExt};
use unpolled::time::{sleep, timeout};
use unpolled::{future::race, sim, spawn, spawn_blocking, spawn_local, yield_now};

use crate::ordering::Bug;

pub const BUGS: [Bug; 10] = [
    ("a poll taken for a wake", |f| Box::pin(poll_for_wake(f))),
    ("renewal at expiry", |f| Box::pin(renewal_at_expiry(f))),
    ("a blocking job's turn", |f| Box::pin(job_not_awaited(f))),
    ("data lost by cancelling", |f| Box::pin(cancelled_move(f))),
    ("a wake lost by cancelling", |f| Box::pin(cancelled_wait(f))),
    ("short read", |f| Box::pin(short_read(f))),
    ("short write", |f| Box::pin(short_write(f))),
    ("half a message timed out", |f| Box::pin(half_timed_out(f))),
    ("a cut taken for the end", |f| Box::pin(cut_for_end(f))),
    ("a detached assertion", |f| Box::pin(detached_assertion(f))),
];

const SECOND: Duration = Duration::from_secs(1);

async fn poll_for_wake(is_fixed: bool) {
    let (slot, mut has_waited) = (Rc::new(Cell::new(None)), false);
    let answer = poll_fn(|cx| {
        if std::mem::replace(&mut has_waited, true) {
            return match slot.get() {
                None if is_fixed => Poll::Pending,
                answer => Poll::Ready(answer),
            };
        }
        let (slot, waker) = (Rc::clone(&slot), cx.waker().clone());
        spawn_local(async move {
            sleep(SECOND).await;
            slot.set(Some(42));
            waker.wake();
        });
        Poll::Pending
    });
    assert_eq!(answer.await, Some(42));
}

/// Both timers are one task's, so no order of tasks shows this.
pub async fn renewal_at_expiry(is_fixed: bool) {
    let renewal = async {
        sleep(if is_fixed { SECOND / 2 } else { SECOND }).await;
        "renewed"
    };
    let expiry = async {
        sleep(SECOND).await;
        "expired"
    };
    assert_eq!(race(renewal, expiry).await, "renewed");
}

async fn job_not_awaited(is_fixed: bool) {
    let file = Arc::new(Mutex::new(""));
    let saved = Arc::clone(&file);
    let save = spawn_blocking(move || *saved.lock().unwrap() = "saved");
    if is_fixed {
        save.await.unwrap();
    }
    let load = spawn_blocking(move || *file.lock().unwrap());
    assert_eq!(load.await.unwrap(), "saved");
}

pub async fn cancelled_move(is_fixed: bool) {
    let (mut outbox, mut sent) = (VecDeque::from_iter(0..5), Vec::new());
    while !outbox.is_empty() {
        sim::cancellable(async {
            let early = (!is_fixed).then(|| outbox.pop_front()).flatten();
            yield_now().await;
            sent.extend(early.or_else(|| outbox.pop_front()));
        })
        .await;
    }
    assert_eq!(sent, [0, 1, 2, 3, 4]);
}

/// One waiter is woken for an item, and is dropped before it takes it.
async fn cancelled_wait(is_fixed: bool) {
    #[derive(Default)]
    struct Shelf(Cell<bool>, RefCell<[Option<Waker>; 2]>);
    struct Place(Rc<Shelf>, usize, bool);
    impl Shelf {
        fn wake_one(&self) {
            let first = self.1.borrow_mut().iter_mut().find_map(Option::take);
            first.into_iter().for_each(Waker::wake);
        }
    }
    impl Drop for Place {
        fn drop(&mut self) {
            let was_woken = self.0.1.borrow_mut()[self.1].take().is_none();
            if was_woken && self.2 {
                self.0.wake_one();
            }
        }
    }
    async fn take(place: Place) {
        poll_fn(|cx| match place.0.0.take() {
            true => Poll::Ready(()),
            false => {
                place.0.1.borrow_mut()[place.1] = Some(cx.waker().clone());
                Poll::Pending
            }
        })
        .await;
    }
    let shelf = Rc::new(Shelf::default());
    let place = |index| Place(Rc::clone(&shelf), index, is_fixed);
    spawn_local(sim::cancellable(take(place(0))));
    spawn_local(take(place(1)));
    sleep(SECOND).await;
    shelf.0.set(true);
    shelf.wake_one();
    sleep(SECOND).await;
    assert!(!shelf.0.get(), "the item lies there while a task waits");
}

async fn short_read(is_fixed: bool) {
    let (mut near, mut far) = sim::duplex();
    near.write_all(&1433_u32.to_be_bytes()).await.unwrap();
    let mut number = [0; 4];
    match is_fixed {
        true => far.read_exact(&mut number).await.unwrap(),
        false => _ = far.read(&mut number).await.unwrap(),
    }
    assert_eq!(u32::from_be_bytes(number), 1433);
}

async fn short_write(is_fixed: bool) {
    let (mut near, mut far) = sim::duplex();
    spawn(async move {
        match is_fixed {
            true => near.write_all(b"SELECT 1").await.unwrap(),
            false => _ = near.write(b"SELECT 1").await.unwrap(),
        }
    });
    let mut sql = String::new();
    far.read_to_string(&mut sql).await.unwrap();
    assert_eq!(sql, "SELECT 1");
}

/// The timeout is there to send a heartbeat, and throws away what `read_exact` has read so far.
async fn half_timed_out(is_fixed: bool) {
    let (mut near, mut far) = sim::duplex();
    spawn(async move { near.write_all(b"one message").await });
    let (mut message, beat) = ([0; 11], Duration::from_millis(10));
    if is_fixed {
        let mut read = pin!(far.read_exact(&mut message));
        while timeout(beat, &mut read).await.is_err() {}
    } else {
        while timeout(beat, far.read_exact(&mut message)).await.is_err() {}
    }
    assert_eq!(&message, b"one message");
}

async fn cut_for_end(is_fixed: bool) {
    let (mut near, mut far) = sim::duplex_with_cuts();
    spawn(async move { near.write_all(b"pay 1000\n").await });
    let mut order = String::new();
    if far.read_to_string(&mut order).await.is_ok() && (!is_fixed || order.ends_with('\n')) {
        assert_eq!(order.trim(), "pay 1000");
    }
}

async fn detached_assertion(is_fixed: bool) {
    let is_open = Rc::new(Cell::new(true));
    let seen = Rc::clone(&is_open);
    let writer = spawn_local(async move { assert!(seen.get(), "wrote to a closed log") });
    match is_fixed {
        true => writer.await.unwrap(),
        false => drop(writer),
    }
    yield_now().await;
    is_open.set(false);
}
