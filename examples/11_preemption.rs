//! Lesson 11: concurrency, parallelism and preemption.
//!
//! Two jobs that only compute are run in four ways, and each `#` is a millisecond in which one ran.
//! They are *concurrent* if both are under way, and *parallel* if both run in the same instant.
//! They are *preempted* if they are made to take turns without offering to. On a busy machine,
//! other programs leave gaps in all four pictures.

use std::error::Error;
use std::thread;
use std::time::{Duration, Instant};

use unpolled::{Runtime, yield_now};

/// When each of a job's steps ended.
type Steps = Vec<Instant>;

/// 4 ms of work. A job is six of these.
fn compute(steps: &mut Steps) {
    for _ in 0..200 {
        let began = Instant::now();
        while began.elapsed() < Duration::from_micros(20) {}
        steps.push(Instant::now());
    }
}

async fn job(yields: bool) -> Steps {
    let mut steps = Steps::new();
    for _ in 0..6 {
        compute(&mut steps);
        if yields {
            yield_now().await;
        }
    }
    steps
}

fn as_tasks(runtime: &Runtime, yields: bool) -> [Steps; 2] {
    let tasks = [job(yields), job(yields)].map(|job| runtime.spawn(job));
    tasks.map(|task| runtime.block_on(task).unwrap())
}

fn as_threads_on_one_core() -> [Steps; 2] {
    let core = core_affinity::get_core_ids().and_then(|cores| cores.first().copied());
    let job = move || {
        if !core.is_some_and(core_affinity::set_for_current) {
            println!("(this system will not keep a thread on one core)");
        }
        let mut steps = Steps::new();
        (0..6).for_each(|_| compute(&mut steps));
        steps
    };
    [thread::spawn(job), thread::spawn(job)].map(|thread| thread.join().unwrap())
}

/// Draws the jobs, and tells whether each began before the other had ended.
fn show(title: &str, [a, b]: [Steps; 2]) -> bool {
    println!("\n{title}");
    let began = a[0].min(b[0]);
    for (name, steps) in [("a", &a), ("b", &b)] {
        let mut counts = [0; 72];
        for step in steps {
            if let Some(count) = counts.get_mut((*step - began).as_millis() as usize) {
                *count += 1;
            }
        }
        // A whole millisecond has 50 steps.
        let marks = counts.map(|count| if count > 25 { '#' } else { ' ' });
        println!("  {name} |{}", String::from_iter(marks).trim_end());
    }
    a.first() < b.last() && b.first() < a.last()
}

fn main() -> Result<(), Box<dyn Error>> {
    let one = Runtime::single_threaded()?;
    let title = "Tasks on one thread that never yield: one after the other.";
    assert!(!show(title, as_tasks(&one, false)));

    let title = "Tasks on one thread that yield: concurrent, by cooperation, and no sooner done.";
    assert!(show(title, as_tasks(&one, true)));

    // The last two are up to the operating system.
    let title = "Tasks on two workers: parallel, if two cores are free, and done in half the time.";
    show(title, as_tasks(&Runtime::multi_threaded(2)?, false));

    let title = "Threads on one core that never yield: concurrent, by preemption.";
    show(title, as_threads_on_one_core());
    Ok(())
}
