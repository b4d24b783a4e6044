//! Lesson 8: a long computation, with and without `yield_now`.
//!
//! Scheduling is cooperative: nothing interrupts a poll. A loop that never returns `Pending` blocks
//! its thread as surely as a sleep does. `yield_now` is a `Pending` that asks to be polled again.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use unpolled::{time, yield_now};

async fn count_primes(polite: bool) -> usize {
    let mut primes = 0;
    for n in 2..500_000_u32 {
        primes += usize::from((2..=n.isqrt()).all(|divisor| n % divisor != 0));
        // A yield is cheap but not free, so not on every round. Aim for about one a millisecond.
        if polite && n % 1000 == 0 {
            yield_now().await;
        }
    }
    primes
}

/// Gives the count, and how many turns a bystander got meanwhile.
async fn beside_a_bystander(polite: bool) -> (usize, u32) {
    let turns = Rc::new(Cell::new(0));
    let counter = Rc::clone(&turns);
    unpolled::spawn_local(async move {
        loop {
            time::sleep(Duration::from_millis(1)).await;
            counter.set(counter.get() + 1);
        }
    });
    let began = Instant::now();
    let primes = count_primes(polite).await;
    let (how, turns) = (if polite { "with" } else { "without" }, turns.get());
    println!(
        "{how:>7} yield_now: {primes} primes in {:.0?}, while a 1 ms timer got {turns} turns",
        began.elapsed()
    );
    (primes, turns)
}

fn main() {
    let (primes, turns) = unpolled::block_on(beside_a_bystander(false));
    assert_eq!((primes, turns), (41_538, 0));

    let (primes, turns) = unpolled::block_on(beside_a_bystander(true));
    assert_eq!(primes, 41_538);
    assert!(turns > 0);
}
