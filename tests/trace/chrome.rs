//! The JSON, read by the rules that Perfetto applies: slices on a track must nest, and each end of
//! an arrow binds to the innermost slice around it.

use std::collections::BTreeMap;

use serde_json::Value;
use unpolled::trace::{self, Trace};
use unpolled::{tds, yield_now};

use crate::{patient, queries, recording, text};

#[derive(Debug)]
struct Slice {
    name: String,
    category: String,
    /// In nanoseconds.
    span: std::ops::Range<i64>,
}

type Track = (u64, u64);

struct Read {
    /// Outer slices come before those inside them.
    tracks: BTreeMap<Track, Vec<Slice>>,
    /// The names of the slices that each arrow joins.
    arrows: Vec<(String, String)>,
}

fn nanos(micros: &Value) -> i64 {
    (micros.as_f64().unwrap() * 1e3).round() as i64
}

fn track(event: &Value) -> Track {
    (
        event["pid"].as_u64().unwrap(),
        event["tid"].as_u64().unwrap(),
    )
}

fn read(trace: &Trace) -> Read {
    let mut json = Vec::new();
    trace.write_json(&mut json).unwrap();
    let json: Value = serde_json::from_slice(&json).unwrap();
    assert_eq!(json["otherData"]["lost_events"], trace.lost_events());

    let mut tracks = BTreeMap::<Track, Vec<Slice>>::new();
    let mut ends = BTreeMap::<u64, Vec<&Value>>::new();
    for event in json["traceEvents"].as_array().unwrap() {
        let name = event["name"].as_str().unwrap();
        match event["ph"].as_str().unwrap() {
            "M" if name == "thread_name" => {
                assert!(tracks.insert(track(event), Vec::new()).is_none())
            }
            "M" => {}
            "X" => tracks
                .get_mut(&track(event))
                .expect("a named track")
                .push(Slice {
                    name: name.to_owned(),
                    category: event["cat"].as_str().unwrap().to_owned(),
                    span: nanos(&event["ts"])..nanos(&event["ts"]) + nanos(&event["dur"]),
                }),
            "s" | "f" => ends
                .entry(event["id"].as_u64().unwrap())
                .or_default()
                .push(event),
            other => panic!("the phase {other} is not expected"),
        }
    }
    tracks.values_mut().for_each(|slices| assert_nested(slices));
    let arrows = ends.values().map(|ends| arrow(&tracks, ends)).collect();
    Read { tracks, arrows }
}

fn assert_nested(slices: &mut [Slice]) {
    slices.sort_by_key(|slice| (slice.span.start, -slice.span.end));
    let mut open: Vec<&Slice> = Vec::new();
    for slice in slices.iter() {
        assert!(!slice.span.is_empty(), "{slice:?}");
        open.retain(|outer| outer.span.end > slice.span.start);
        assert!(
            open.iter().all(|outer| outer.span.end >= slice.span.end),
            "{slice:?} {open:?}"
        );
        open.push(slice);
    }
}

fn arrow(tracks: &BTreeMap<Track, Vec<Slice>>, ends: &[&Value]) -> (String, String) {
    let [start, finish] = ends else {
        panic!("{ends:?}")
    };
    assert!(start["ph"] == "s" && finish["ph"] == "f" && finish["bp"] == "e");
    assert!(start["name"] == finish["name"] && start["cat"] == finish["cat"]);
    let [from, to] = [start, finish].map(|end| {
        let mut innermost_first = tracks[&track(end)].iter().rev();
        innermost_first
            .find(|slice| slice.span.contains(&nanos(&end["ts"])))
            .unwrap()
    });
    assert!(from.span.start < to.span.start);
    assert_eq!(to.category, "poll");
    assert_eq!(from.name, format!("{} {}", from.category, to.name));
    (from.name.clone(), to.name.clone())
}

#[test]
fn an_arrow_leads_from_each_spawn_and_wake_to_its_poll() {
    let ((), trace) = trace::record(async { unpolled::spawn(yield_now()).await.unwrap() });
    let mut arrows: Vec<_> = read(&trace)
        .arrows
        .into_iter()
        .map(|(from, _)| from)
        .collect();
    arrows.sort();
    assert_eq!(
        arrows,
        [
            "spawn block_on",
            "spawn task 1",
            "wake block_on",
            "wake task 1"
        ]
    );
}

#[test]
fn real_queries_give_every_poll_an_arrow_and_every_state_a_slice() {
    let (_server, config) = queries::server();
    for workers in [0, 3] {
        let runtime = recording(workers, patient());
        let tasks = (0..8).map(|_| runtime.spawn(tds::execute_query(&config, "SELECT 1")));
        runtime
            .block_on(futures::future::try_join_all(tasks))
            .unwrap();

        let trace = runtime.trace().unwrap();
        let Read { tracks, arrows } = read(&trace);
        let count =
            |wanted: fn(&Slice) -> bool| tracks.values().flatten().filter(|s| wanted(s)).count();
        assert!(arrows.len() >= count(|slice| slice.category == "poll"));
        assert_eq!(count(|slice| slice.name == "Fetching"), 8);
    }
}

#[test]
fn a_trace_cut_off_at_either_end_is_still_well_formed() {
    for capacity in 0..25 {
        let runtime = recording(0, patient().capacity(capacity));
        let trace = runtime.block_on(async {
            unpolled::spawn(yield_now()).await.unwrap();
            trace::state("Lamp", &["Off", "On"], 0);
            runtime.trace().unwrap()
        });
        assert_eq!(read(&trace).tracks.is_empty(), capacity == 0);
    }
}

#[test]
fn unruly_text_is_a_name_like_any_other() {
    let arrows = read(&text::unruly().0).arrows;
    assert!(arrows[0].1.starts_with("</script>"), "{arrows:?}");
}
