//! Lesson 16: finding a hang.
//!
//! A debugger shows a hung async program as one thread, asleep in the poller. The tasks that wait
//! are on no thread's stack. So ask the runtime: with `await_stacks` it notes the chain of `.await`s
//! at which each task leaves its waker, and it speaks up when nothing is left to wake any of them.
//!
//! Before you run it, find the fault by reading. Then see how long it takes with the dump.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use async_lock::Mutex;
use unpolled::future::join;
use unpolled::trace::{self, Options, Warning};
use unpolled::{Runtime, spawn, time};

type Account = Arc<Mutex<i32>>;

async fn transfer(name: &str, from: Account, to: Account, amount: i32) {
    trace::name(name);
    let mut from = from.lock().await;
    time::sleep(Duration::from_millis(10)).await; // the fraud check
    let mut to = to.lock().await;
    *from -= amount;
    *to += amount;
}

async fn bank() {
    let (ann, bob) = (Account::default(), Account::default());
    let rent = spawn(transfer("rent", ann.clone(), bob.clone(), 500));
    let refund = spawn(transfer("refund", bob, ann, 20));
    _ = join(rent, refund).await;
}

fn main() -> std::io::Result<()> {
    // Left alone, a runtime that records prints its warnings. We take them, so as to end the lesson.
    let (warnings, warned) = mpsc::channel();
    let options = Options::new()
        .await_stacks(true)
        .hang_after(Duration::from_millis(500))
        .on_warning(move |warning| _ = warnings.send(warning.clone()));
    let runtime = Runtime::builder().trace(options).build()?;
    thread::spawn(move || runtime.block_on(bank()));

    let is_a_stall = |warning: &Warning| matches!(warning, Warning::Stalled { .. });
    let stall = warned.iter().find(is_a_stall);
    let report = stall.expect("the bank did not hang").to_string();
    println!("{report}");

    let mut lines = include_str!("16_find_a_hang.rs").lines();
    let guilty = 1 + lines.position(|line| line.contains("to.lock()")).unwrap();
    assert!(report.contains(&format!("16_find_a_hang.rs:{guilty}")));
    println!("\nBoth transfers wait at line {guilty}, each for the lock that the other holds.");
    Ok(())
}
