//! When a difference between two runs counts.

use crate::bench::metric::Metric;
use crate::bench::results::Run;
use crate::bench::units::{self, MIB};

/// What the constants and functions below come to.
pub const RULE: &str = "A figure counts if both contenders had 3 repeats and 100 requests, the 99% \
    confidence interval of their ratio excludes a tie, and they differ by 10% and also by 10 \
    queries a second, 1 ms of latency, 2% of a core or 10 MiB. To win is to lead each rival in \
    some figure, and to trail in none.";

const FEWEST_REPEATS: usize = 3;
const FEWEST_REQUESTS: f64 = 100.0;
pub const MARGIN: f64 = 1.1;

/// Student's t for a two-sided 99% interval, by degrees of freedom from 1. A verdict looks at up to
/// four figures, so chance alone decides fewer than 5 in 100.
const T: [f64; 9] = [63.66, 9.925, 5.841, 4.604, 4.032, 3.707, 3.499, 3.355, 3.25];

/// The confidence interval of the ratio of `a` to `b`, by Welch's method on logarithms, as a noisy
/// machine scales figures more than it shifts them. None, if either has too few repeats.
pub fn interval(a: &[f64], b: &[f64]) -> Option<(f64, f64)> {
    let summary = |values: &[f64]| {
        let n = values.len() as f64;
        let mean = values.iter().map(|x| x.ln()).sum::<f64>() / n;
        let squares: f64 = values.iter().map(|x| (x.ln() - mean).powi(2)).sum();
        let variance_of_mean = (squares / (n - 1.0) / n).max(1e-18);
        let enough = values.len() >= FEWEST_REPEATS && mean.is_finite();
        enough.then_some((mean, variance_of_mean, n - 1.0))
    };
    let ((mean_a, var_a, df_a), (mean_b, var_b, df_b)) = (summary(a)?, summary(b)?);
    let df = (var_a + var_b).powi(2) / (var_a.powi(2) / df_a + var_b.powi(2) / df_b);
    let t = T
        .get(((df + 1e-6) as usize).max(1) - 1)
        .copied()
        .unwrap_or(2.576 + 6.0 / df);
    let (centre, reach) = (mean_a - mean_b, t * (var_a + var_b).sqrt());
    Some(((centre - reach).exp(), (centre + reach).exp()))
}

/// How the first of two runs does in one figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Better,
    Worse,
    Negligible,
    /// There is too little to go on, or a difference that noise could explain.
    Unknown,
}

/// The first run's figure over the second's, and what that comes to.
fn find(metric: Metric, first: &Run, second: &Run) -> Option<(f64, Finding)> {
    let (a, b) = (metric.of(first)?, metric.of(second)?);
    let least_that_matters = match metric {
        Metric::Throughput => 10.0,
        Metric::MedianLatency | Metric::TailLatency => 1000.0,
        Metric::Cpu => 0.02 * 1e6 / first.queries_per_second.min(second.queries_per_second),
        Metric::Memory => 10.0 * MIB,
    };
    let matters = a.max(b) >= MARGIN * a.min(b) && (a - b).abs() >= least_that_matters;
    let enough = first.requests().min(second.requests()) >= FEWEST_REQUESTS;
    let finding = match interval(&metric.repeats(first), &metric.repeats(second)).filter(|_| enough)
    {
        None => Finding::Unknown,
        Some(_) if !matters => Finding::Negligible,
        Some((low, high)) if (a > b && low <= 1.0) || (a < b && high >= 1.0) => Finding::Unknown,
        Some(_) if (a > b) == (metric == Metric::Throughput) => Finding::Better,
        Some(_) => Finding::Worse,
    };
    Some((a / b, finding))
}

/// One run against another, in each figure that decides.
pub struct Comparison(Vec<(Metric, f64, Finding)>);

impl Comparison {
    pub fn new(first: &Run, second: &Run) -> Self {
        // To save CPU or memory by leaving requests waiting is no merit.
        let unequal = first.fell_behind() != second.fell_behind();
        let fair = |metric: &&Metric| !(unequal && matches!(metric, Metric::Cpu | Metric::Memory));
        let metrics = Metric::deciding(&first.setting).iter().filter(fair);
        let found = |&metric| find(metric, first, second).map(|(ratio, it)| (metric, ratio, it));
        Self(metrics.filter_map(found).collect())
    }

    pub fn has(&self, finding: Finding) -> bool {
        self.0.iter().any(|found| found.2 == finding)
    }

    pub fn first_wins(&self) -> bool {
        self.has(Finding::Better) && !self.has(Finding::Worse)
    }

    /// "throughput and memory".
    pub fn figures(&self, finding: Finding) -> String {
        let found = self.0.iter().filter(|found| found.2 == finding);
        units::list(found.map(|found| found.0.name()))
    }

    /// "a has 2× the throughput and 50% of the memory of b.", if any figure counts.
    pub fn differences(&self, first: &str, second: &str) -> Option<String> {
        let counts = self
            .0
            .iter()
            .filter(|it| matches!(it.2, Finding::Better | Finding::Worse));
        let phrases =
            counts.map(|(metric, x, _)| format!("{} the {}", units::share(*x), metric.name()));
        let phrases = units::list(phrases);
        (!phrases.is_empty()).then(|| format!("{first} has {phrases} of {second}."))
    }

    /// What was found in every figure. It may begin with `first`, or with a capital.
    pub fn sentences(&self, first: &str, second: &str) -> String {
        let rest = [
            (Finding::Negligible, "is no practical difference in"),
            (Finding::Unknown, "are too few samples to compare"),
        ];
        let rest = rest.iter().filter(|(finding, _)| self.has(*finding));
        let rest = Vec::from_iter(rest.map(|(it, words)| format!("{words} {}", self.figures(*it))));
        match (self.differences(first, second), rest.join(", and there ")) {
            (Some(differences), rest) if rest.is_empty() => differences,
            (Some(differences), rest) => format!("{differences} There {rest}."),
            (None, rest) => format!("Between {first} and {second} there {rest}."),
        }
    }
}

#[cfg(test)]
mod tests {
    /// By hand: the logarithms' means differ by 1 with a standard error of 0.1 × √(2/3), and equal
    /// variances give 4 degrees of freedom.
    #[test]
    fn the_interval_is_students() {
        let [a, b] = [[0.9, 1.0, 1.1], [-0.1, 0.0, 0.1]].map(|logs| logs.map(f64::exp));
        let (low, high) = super::interval(&a, &b).unwrap();
        assert!(
            (low.ln() - 0.624).abs() < 1e-3 && (high.ln() - 1.376).abs() < 1e-3,
            "{low} {high}"
        );
    }
}
