//! unpolled beside tokio and smol, under criterion. The TCP cases give CPU time, not elapsed time.
//!
//! criterion finishes one contender before it starts the next, so a machine whose speed drifts skews
//! the comparison. With `UNPOLLED_RATIOS` set, the contenders take turns instead, and the result is
//! a table of ratios. Its value filters the cases by name.

mod contenders;

use std::time::Duration;

use contenders::cases::{CASES, Work, samplers};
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
/// long as it lives, so each case sets all three up afresh this many times.
const SET_UPS: usize = 15;

/// The nanoseconds per operation of each contender, in a few rounds on one set-up.
fn rounds(threads: usize, work: Work, count: u64) -> [[f64; 3]; 3] {
    const SAMPLE: Duration = Duration::from_millis(20);
    let mut warm = samplers(threads, work, count).map(|(_, mut sample)| {
        sample(1);
        (SAMPLE.div_duration_f64(sample(1)).ceil() as u64, sample)
    });
    std::array::from_fn(|first| {
        let mut round = [0.0; 3];
        for contender in (first..first + 3).map(|turn| turn % 3) {
            let (iterations, sample) = &mut warm[contender];
            round[contender] = sample(*iterations).as_nanos() as f64 / (*iterations * count) as f64;
        }
        round
    })
}

fn taking_turns(filter: &str) {
    println!(
        "| ns per operation | threads | unpolled | tokio | smol | tokio ÷ unpolled | smol ÷ unpolled |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut logarithms = Vec::new();
    for threads in [1, 2] {
        for (name, work, count) in CASES {
            if !filter
                .split(',')
                .any(|part| format!("{name} on {threads}").contains(part))
            {
                continue;
            }
            let rounds: Vec<[f64; 3]> = (0..SET_UPS)
                .flat_map(|_| rounds(threads, work, count))
                .collect();
            let [ours, tokio, smol] =
                [0, 1, 2].map(|n| median(rounds.iter().map(|round| round[n]).collect()));
            let [to_tokio, to_smol] =
                [1, 2].map(|n| median(rounds.iter().map(|round| round[n] / round[0]).collect()));
            println!(
                "| {name} | {threads} | {ours:.0} | {tokio:.0} | {smol:.0} | {to_tokio:.2} | {to_smol:.2} |"
            );
            if !matches!(work, Work::Blocking | Work::Tcp { .. }) {
                logarithms.push(to_tokio.min(to_smol).ln());
            }
        }
    }
    if logarithms.is_empty() {
        return;
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    println!(
        "\nAgainst the faster peer, the geometric mean of spawn, yield, ping-pong and timers: {mean:.2}"
    );
}

fn main() {
    echo::serve_if_asked();
    match std::env::var("UNPOLLED_RATIOS") {
        Ok(filter) => taking_turns(&filter),
        Err(_) => under_criterion(),
    }
}
