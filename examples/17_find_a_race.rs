//! Lesson 17: finding a race.
//!
//! One thread is enough for a race: at any `.await`, another task may run. Which one does is up to
//! the executor, and a test sees the same order every time. `sim::explore` runs the test on many
//! orders, and cuts one that fails down to the few choices that matter.

use std::sync::Arc;

use async_lock::Mutex;
use unpolled::{sim, spawn, yield_now};

type Seats = Arc<Mutex<i32>>;

/// Every access is under the lock, and still it is wrong: the lock is let go between the two.
async fn book(seats: Seats) {
    if *seats.lock().await > 0 {
        yield_now().await; // takes the payment
        *seats.lock().await -= 1;
    }
}

async fn book_under_one_guard(seats: Seats) {
    let mut seats = seats.lock().await;
    if *seats > 0 {
        yield_now().await;
        *seats -= 1;
    }
}

/// Two customers want the last seat, and the second comes a little later.
async fn test<F: Future<Output = ()> + Send + 'static>(book: fn(Seats) -> F) {
    let seats = Arc::new(Mutex::new(1));
    let first = spawn(book(Arc::clone(&seats)));
    yield_now().await;
    let second = spawn(book(Arc::clone(&seats)));
    first.await.unwrap();
    second.await.unwrap();
    assert_eq!(*seats.lock().await, 0, "the seat was sold twice");
}

fn main() {
    for _ in 0..100 {
        unpolled::block_on(test(book));
    }
    println!("As a plain test, it passed 100 times in 100.\n");

    let failure = sim::explore(1000, || test(book)).expect_err("no schedule failed");
    println!("{failure}\n");

    // The schedule is a short text. Paste it into a test, and the race happens every time.
    assert!(sim::replay(failure.schedule(), || test(book)).is_err());

    sim::explore(1000, || test(book_under_one_guard)).unwrap();
    println!("With the check and the sale under one guard, 1,000 schedules pass.");
}
