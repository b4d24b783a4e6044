//! Lesson 14: what is held across an `.await`, and `Send`.
//!
//! A variable that is alive at an `.await` is a field of the future. Any other lives on the stack,
//! for one poll. So it is those fields that decide a future's size, and whether it is `Send`: free
//! to go to another thread between two polls, as a task does when a worker steals it.
//!
//! Take the `// error:` off the front of a line below, and the compiler names the variable.

use std::hint::black_box;
use std::rc::Rc;
use std::sync::Mutex;
use std::task::{Context, Waker};
use std::thread;

use unpolled::{block_on, spawn, spawn_local, yield_now};

/// An `Rc` counts without atomics, so it must stay on its thread.
async fn holds() -> usize {
    let (buffer, shared) = ([0_u8; 4096], Rc::new(1));
    yield_now().await;
    black_box(&buffer).len() + *shared
}

async fn lets_go() -> usize {
    let sum = {
        let (buffer, shared) = ([0_u8; 4096], Rc::new(1));
        black_box(&buffer).len() + *shared
    };
    yield_now().await;
    sum
}

/// A guard must be unlocked by the thread that locked it, so it is not `Send` either. That error
/// does you a favour: another task that wanted the lock would block the thread that must free it.
#[allow(clippy::await_holding_lock)]
async fn holds_a_guard(count: &Mutex<u32>) {
    let mut guard = count.lock().unwrap();
    yield_now().await;
    *guard += 1;
}

fn main() {
    let sizes = (size_of_val(&holds()), size_of_val(&lets_go()));
    println!("With the buffer alive at the await: {} bytes.", sizes.0);
    println!("With its block closed before it: {} bytes.", sizes.1);
    assert!(sizes.0 > 4096 && sizes.1 < 100);

    static COUNT: Mutex<u32> = Mutex::new(0);
    block_on(async {
        assert_eq!(spawn(lets_go()).await.unwrap(), 4097);
        // error: spawn(holds());
        // error: spawn(holds_a_guard(&COUNT));

        // A task that never leaves its thread may hold anything.
        assert_eq!(spawn_local(holds()).await.unwrap(), 4097);
        spawn_local(holds_a_guard(&COUNT)).await.unwrap();
    });

    // What a work-stealing executor does: one poll here, and the next on another thread.
    let mut future = Box::pin(async {
        let before = thread::current().id();
        yield_now().await;
        (before, thread::current().id())
    });
    let first = future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()));
    assert!(first.is_pending());
    let (before, after) = thread::spawn(|| block_on(future)).join().unwrap();
    println!("One async block began on {before:?}, and ended on {after:?}.");
    assert_ne!(before, after);
}
