//! What is kept has a bound, and what is not kept is counted. `memory.rs` counts the bytes.

use std::time::Duration;

use unpolled::trace::{self, Trace};
use unpolled::{time, yield_now};

use crate::{HOUR, assert_in_order, patient, recording, story, wait_until};

/// A spawn, three events for each yield, and a last poll's two.
const EVENTS: usize = 1 + 3 * 100 + 2;

fn yields(capacity: usize) -> Trace {
    let runtime = recording(0, patient().capacity(capacity));
    runtime.block_on(async {
        for _ in 0..100 {
            yield_now().await;
        }
    });
    runtime.trace().unwrap()
}

#[test]
fn every_event_is_either_kept_or_counted() {
    for capacity in [0, 1, 2, 50, EVENTS - 1, EVENTS, usize::MAX] {
        let (trace, kept) = (yields(capacity), capacity.min(EVENTS));
        assert_eq!(
            (trace.event_count(), trace.lost_events()),
            (kept, (EVENTS - kept) as u64)
        );
    }
}

#[test]
fn the_newest_events_are_kept_and_the_story_owns_up_to_the_rest() {
    let story = yields(2).to_string();
    assert_in_order(
        &story,
        &["(301 earlier events were lost)\n", "poll 101\n", "Ready"],
    );
    assert_eq!(story.lines().count(), 4);
}

#[test]
fn idle_workers_do_not_crowd_out_what_happened() {
    let runtime = recording(2, patient().capacity(200));
    let (release, released) = std::sync::mpsc::channel::<()>();
    // While one worker is busy, the other keeps watch, and gets up every millisecond.
    runtime.spawn(async move {
        trace::note("early");
        released.recv()
    });
    wait_until(|| story(&runtime).contains("// early"));
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!(runtime.trace().unwrap().lost_events(), 0);
    drop(release);
}

#[test]
fn a_task_that_waits_for_many_things_lists_the_first_eight() {
    let runtime = recording(0, patient());
    let sleeps = (1..=20).map(|hours| time::sleep(hours * HOUR));
    runtime.spawn(futures::future::join_all(sleeps));
    runtime.tick(Duration::MAX);
    let dump = runtime.dump().unwrap().to_string();
    assert_eq!(dump.matches("waits for the timer").count(), 8, "{dump}");
    assert!(dump.ends_with("waits for more"), "{dump}");
}

#[test]
fn a_state_that_repeats_or_does_not_exist_is_ignored() {
    let ((), trace) = trace::record(async {
        for now in [0, 0, 1, 1, 2, usize::MAX] {
            trace::state("Lamp", &["Off", "On"], now);
        }
        trace::state("Void", &[], 0);
    });
    let story = trace.to_string();
    assert_in_order(&story, &["Lamp::Off", "Lamp::On"]);
    assert_eq!(story.matches("::").count(), 2, "{story}");
}
