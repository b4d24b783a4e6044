//! Lesson 2: who calls `wake`, and what happens when nobody does.
//!
//! An executor polls a future again only after its `Waker` has been called. So a future that
//! returns `Pending` must leave the waker of *that* poll with whatever will let it go on.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use unpolled::Runtime;
use unpolled::trace::{Options, Status};

/// A waker from scratch. It is any shared value with a `wake` method; this one unparks a thread.
struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// A whole executor: poll, sleep until woken, repeat.
fn block_on<F: Future>(future: F) -> F::Output {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

/// Which waker a future keeps. Only the last is right.
#[derive(Clone, Copy, Debug)]
enum Keep {
    Nothing,
    First,
    Latest,
}

/// A future that resolves once the bell has rung.
#[derive(Clone)]
struct Bell(Keep, Arc<Mutex<Shared>>);

/// One lock covers both, or a ring could come between the look at `rung` and the keeping.
#[derive(Default)]
struct Shared {
    rung: bool,
    waker: Option<Waker>,
}

impl Bell {
    fn ring(&self) {
        let mut shared = self.1.lock().unwrap();
        shared.rung = true;
        let waker = shared.waker.take();
        drop(shared);
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl Future for Bell {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut shared = self.1.lock().unwrap();
        if shared.rung {
            return Poll::Ready(());
        }
        match self.0 {
            Keep::Nothing => {}
            Keep::First => _ = shared.waker.get_or_insert_with(|| cx.waker().clone()),
            Keep::Latest => shared.waker = Some(cx.waker().clone()),
        }
        Poll::Pending
    }
}

/// One task polls the bell once and hands it to a second. Does the second hear it ring?
fn is_heard(keep: Keep) -> bool {
    println!("\nA future that keeps: {keep:?}");
    let quiet = Options::new().on_warning(|_| {}); // the dump below has the warning too
    let runtime = Runtime::builder().trace(quiet).build().unwrap();
    let bell = Bell(keep, Arc::default());

    let mut future = bell.clone();
    runtime.block_on(poll_fn(|cx| {
        Poll::Ready(Pin::new(&mut future).poll(cx).is_ready())
    }));
    let listener = runtime.spawn(future);
    runtime.tick(Duration::MAX); // polls all that can be polled

    let dump = runtime.dump().unwrap();
    println!("{dump}");
    bell.ring();
    runtime.tick(Duration::MAX);

    let heard = listener.is_finished();
    println!(
        "The bell rang, and the task {}.",
        if heard { "finished" } else { "hangs" }
    );
    assert_eq!(
        dump.tasks()[0].status() == Status::Stuck,
        !heard,
        "the dump foretold it"
    );
    heard
}

fn main() {
    let bell = Bell(Keep::Latest, Arc::default());
    let ringer = bell.clone();
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(10));
        ringer.ring();
    });
    block_on(bell);
    println!("Our own executor slept until another thread called its waker.");

    assert!(!is_heard(Keep::Nothing)); // a lost waker: there is nobody to wake
    assert!(!is_heard(Keep::First)); // a stale waker: the wrong task is woken
    assert!(is_heard(Keep::Latest));
}
