//! Two runs compared, and when a difference counts.

use crate::bench::results::{Repeat, Run, range};
use crate::bench::setting::Side;
use crate::bench::units;

/// Figures closer than this are a tie, even if the repeats agree.
pub const MARGIN: f64 = 1.1;
/// Memory has no noise to hide a trifling lead, such as a few stacks, so it needs a larger one.
const MEMORY_MARGIN: f64 = 1.5;

/// A figure by which contenders are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Throughput,
    Cpu,
    Memory,
    MedianLatency,
    TailLatency,
}

impl Metric {
    /// In queries a second, microseconds or bytes. A run that failed has none.
    pub fn of(self, run: &Run) -> Option<f64> {
        let value = match self {
            Self::Throughput => Some(run.queries_per_second),
            Self::Cpu => run.cpu_us_per_query,
            Self::Memory => run.peak_rss_bytes.map(|bytes| bytes as f64),
            Self::MedianLatency => run.latency_us.map(|latency| latency.p50 as f64),
            Self::TailLatency => run.latency_us.map(|latency| latency.p99 as f64),
        };
        value.filter(|&value| value > 0.0 && run.is_sound())
    }

    fn of_repeat(self, repeat: &Repeat) -> Option<f64> {
        match self {
            Self::Throughput => Some(repeat.queries_per_second),
            Self::Cpu => repeat.cpu_us_per_query,
            Self::TailLatency => repeat.p99_us.map(|micros| micros as f64),
            Self::Memory | Self::MedianLatency => None,
        }
    }

    /// The figure turned so that less is better.
    fn cost(self, value: f64) -> f64 {
        match self {
            Self::Throughput => value.recip(),
            _ => value,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Throughput => "throughput",
            Self::Cpu => "CPU per query",
            Self::Memory => "memory",
            Self::MedianLatency => "median latency",
            Self::TailLatency => "p99 latency",
        }
    }
}

/// One run against another, by one figure.
pub struct Duel<'a> {
    pub metric: Metric,
    /// Nobody, if the difference is small or the repeats of the two overlap.
    pub winner: Option<&'a Run>,
    /// The first run's figure over the second's.
    ratio: f64,
}

impl<'a> Duel<'a> {
    pub fn new(first: &'a Run, second: &'a Run, metric: Metric) -> Option<Self> {
        let ratio = metric.of(first)? / metric.of(second)?;
        let [better, worse] = match metric.cost(ratio) < 1.0 {
            true => [first, second],
            false => [second, first],
        };
        let costs = |run: &Run| {
            let values = run.repeats.iter().filter_map(|r| metric.of_repeat(r));
            range(values.map(|value| metric.cost(value)))
        };
        let overlap = costs(better)
            .zip(costs(worse))
            .is_some_and(|((_, betters_worst), (worses_best, _))| betters_worst >= worses_best);
        let margin = match metric {
            Metric::Memory => MEMORY_MARGIN,
            _ => MARGIN,
        };
        let clear = !overlap && ratio.max(ratio.recip()) >= margin;
        Some(Self {
            metric,
            winner: clear.then_some(better),
            ratio,
        })
    }

    pub fn winning_side(&self) -> Option<Side> {
        self.winner.map(|run| run.contender.side())
    }

    /// What the first run has: "2.1× the throughput", "27% of the memory".
    pub fn phrase(&self) -> String {
        format!("{} the {}", units::share(self.ratio), self.metric.name())
    }
}

/// Who stands for a side: the better of its two by `speed`, or else the one that takes less CPU.
pub fn champion<'a>(runs: &[&'a Run], side: Side, speed: Metric) -> Option<&'a Run> {
    let own = runs.iter().copied();
    own.filter(|run| run.contender.side() == side && run.is_sound())
        .reduce(|first, second| {
            let winner = |metric| Duel::new(first, second, metric)?.winner;
            winner(speed).or(winner(Metric::Cpu)).unwrap_or(match side {
                // The usual choice of each side.
                Side::Cooperative => first,
                Side::Preemptive => second,
            })
        })
}
