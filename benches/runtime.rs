//! unpolled beside tokio and smol, under criterion. The TCP cases give CPU time, not elapsed time.
//!
//! criterion finishes one contender before it starts the next, so a machine whose speed drifts skews
//! the comparison. With `UNPOLLED_RATIOS` set, the contenders take turns instead, and the result is
//! a table of ratios. Its value filters the cases by name or group.

mod contenders;

use std::collections::BTreeMap;
use std::time::Duration;

use contenders::cases::{CASES, CONTENDERS, Work, samplers};
use contenders::{echo, median};
use criterion::{Criterion, SamplingMode, Throughput};

fn under_criterion() {
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for threads in [1, 2] {
        for (name, work, count) in CASES {
            let mut group = criterion.benchmark_group(format!("{name} on {threads}"));
            group
                .throughput(Throughput::Elements(count))
                .sampling_mode(SamplingMode::Flat);
            for (contender, mut sample) in samplers(threads, work, count) {
                group.bench_function(contender, |bencher| bencher.iter_custom(&mut sample));
            }
        }
    }
    criterion.final_summary();
}

/// Where a runtime's memory and sockets happen to lie moves its figures by several percent for as
/// long as it lives, so each case sets all up afresh this many times, or `UNPOLLED_SET_UPS`.
const SET_UPS: usize = 7;

/// The nanoseconds per operation of each contender, in one round for each to go first.
fn rounds(threads: usize, work: Work, count: u64) -> [[f64; CONTENDERS]; CONTENDERS] {
    const SAMPLE: Duration = Duration::from_millis(12);
    let mut warm = samplers(threads, work, count).map(|(_, mut sample)| {
        sample(1);
        (SAMPLE.div_duration_f64(sample(1)).ceil() as u64, sample)
    });
    std::array::from_fn(|first| {
        let mut round = [0.0; CONTENDERS];
        for contender in (first..first + CONTENDERS).map(|turn| turn % CONTENDERS) {
            let (iterations, sample) = &mut warm[contender];
            round[contender] = sample(*iterations).as_nanos() as f64 / (*iterations * count) as f64;
        }
        round
    })
}

/// Prints the case's row, and gives the fastest peer's time divided by ours.
fn compare(name: &str, threads: usize, work: Work, count: u64) -> f64 {
    let set_ups = std::env::var("UNPOLLED_SET_UPS").map_or(SET_UPS, |n| n.parse().unwrap());
    let rounds = Vec::from_iter((0..set_ups).flat_map(|_| rounds(threads, work, count)));
    let middle = |of: &dyn Fn(&[f64; CONTENDERS]) -> f64| median(rounds.iter().map(of).collect());
    let times = (0..CONTENDERS).map(|n| format!("{:.0}", middle(&|round| round[n])));
    let ratios = (1..CONTENDERS).map(|n| middle(&|round| round[n] / round[0]));
    let ratio = ratios.fold(f64::INFINITY, f64::min);
    let times = Vec::from_iter(times).join(" | ");
    println!("| {name} | {threads} | {times} | {ratio:.2} |");
    ratio
}

fn taking_turns(filter: &str) {
    println!("| ns per operation | threads | unpolled | tokio | smol | smol static | ratio |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut groups = BTreeMap::<String, Vec<f64>>::new();
    for threads in [1, 2] {
        for (name, work, count) in CASES {
            let label = format!("{}: {name} on {threads}", work.group());
            if filter.split(',').any(|part| label.contains(part)) {
                let ratio = compare(name, threads, work, count);
                for group in ["all".to_owned(), format!("{} on {threads}", work.group())] {
                    groups.entry(group).or_default().push(ratio);
                }
            }
        }
    }
    println!("\n| group | geometric mean | worst |\n|---|--:|--:|");
    for (group, ratios) in groups {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let worst = ratios.into_iter().fold(f64::INFINITY, f64::min);
        println!("| {group} | {mean:.2} | {worst:.2} |");
    }
}

fn main() {
    echo::serve_if_asked();
    match std::env::var("UNPOLLED_RATIOS") {
        Ok(filter) => taking_turns(&filter),
        Err(_) => under_criterion(),
    }
}
