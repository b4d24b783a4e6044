//! Sentences on who won and by how much, computed from the figures.

use super::results::{Costs, Repeat, Results, Run, Verdict, distinct, range};
use super::setting::{Contender, Hog, Scenario, Setting};
use super::units;

/// Figures closer than this are a tie, even if the repeats agree.
const MARGIN: f64 = 1.05;

/// A figure by which contenders are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Throughput,
    Cpu,
    Memory,
    TailLatency,
}

impl Metric {
    /// In queries a second, microseconds or bytes. A run that failed has none.
    pub fn of(self, run: &Run) -> Option<f64> {
        let value = match self {
            Self::Throughput => Some(run.queries_per_second),
            Self::Cpu => run.cpu_us_per_query,
            Self::Memory => run.peak_rss_bytes.map(|bytes| bytes as f64),
            Self::TailLatency => run.latency_us.map(|latency| latency.p99 as f64),
        };
        value.filter(|&value| value > 0.0 && run.is_sound())
    }

    fn of_repeat(self, repeat: &Repeat) -> Option<f64> {
        match self {
            Self::Throughput => Some(repeat.queries_per_second),
            Self::Cpu => repeat.cpu_us_per_query,
            Self::Memory => None,
            Self::TailLatency => repeat.p99_us.map(|micros| micros as f64),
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
            Self::TailLatency => "p99 latency",
        }
    }
}

/// The best contender, against the best of the other side, or else against the runner-up.
struct Duel {
    metric: Metric,
    winner: Contender,
    loser: Contender,
    ratio: f64,
    /// The difference is small, or the repeats of the two overlap.
    tie: bool,
}

impl Duel {
    fn between(runs: &[&Run], metric: Metric) -> Option<Self> {
        let costs = runs
            .iter()
            .filter_map(|&run| Some((metric.cost(metric.of(run)?), run)));
        let mut ranked: Vec<(f64, &Run)> = costs.collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (&(least, winner), others) = ranked.split_first()?;
        let side = winner.contender.is_cooperative();
        let opponent = others
            .iter()
            .find(|(_, run)| run.contender.is_cooperative() != side);
        let &(cost, loser) = opponent.or(others.first())?;

        let span = |run: &Run| {
            let values = run.repeats.iter().filter_map(|r| metric.of_repeat(r));
            range(values.map(|value| metric.cost(value)))
        };
        let spans = span(winner).zip(span(loser));
        let overlap = spans
            .is_some_and(|((_, winners_worst), (losers_best, _))| winners_worst >= losers_best);
        Some(Self {
            metric,
            winner: winner.contender,
            loser: loser.contender,
            ratio: cost / least,
            tie: overlap || cost / least < MARGIN,
        })
    }

    fn clause(&self) -> String {
        let Self { winner, loser, .. } = self;
        let (ratio, metric) = (units::ratio(self.ratio), self.metric.name());
        match self.metric {
            Metric::Throughput => format!("{winner} has {ratio} the {metric} of {loser}"),
            _ => format!("{loser} has {ratio} the {metric} of {winner}"),
        }
    }
}

pub fn judge(results: &Results) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    for scenario in results.scenarios() {
        let runs = results.runs_of(scenario);
        let texts = match scenario {
            Scenario::Scale => ends_of_scale(&runs),
            Scenario::Rate | Scenario::Pinned => each_setting(&runs),
            Scenario::Connect => Vec::from_iter(cost_of_connecting(&runs)),
            Scenario::Work => crossover(&runs),
            Scenario::Hog => hogs(&runs),
            Scenario::Costs => bare_costs(&results.costs),
        };
        verdicts.extend(texts.into_iter().map(|text| Verdict { scenario, text }));
    }
    verdicts
}

fn by_setting<'a>(runs: &'a [&'a Run]) -> Vec<&'a [&'a Run]> {
    runs.chunk_by(|a, b| a.setting == b.setting).collect()
}

fn each_setting(runs: &[&Run]) -> Vec<String> {
    by_setting(runs).into_iter().filter_map(contest).collect()
}

/// The fewest and the most connections, at each latency.
fn ends_of_scale(runs: &[&Run]) -> Vec<String> {
    let sweeps = runs.chunk_by(|a, b| a.setting.server_latency_us == b.setting.server_latency_us);
    let ends = sweeps.flat_map(|sweep| {
        let steps = by_setting(sweep);
        distinct([0, steps.len() - 1])
            .into_iter()
            .map(move |end| steps[end])
    });
    ends.filter_map(contest).collect()
}

/// Who won one setting.
fn contest(runs: &[&Run]) -> Option<String> {
    let setting = runs.first()?.setting;
    // At a fixed rate, all who keep up have the same throughput.
    let speed = setting
        .rate
        .map_or(Metric::Throughput, |_| Metric::TailLatency);
    let duels = [speed, Metric::Cpu, Metric::Memory].map(|metric| Duel::between(runs, metric));
    let (ties, wins): (Vec<&Duel>, Vec<&Duel>) = duels.iter().flatten().partition(|duel| duel.tie);
    if ties.is_empty() && wins.is_empty() {
        return alone(runs, &setting);
    }

    let sides = distinct(wins.iter().map(|duel| duel.winner.is_cooperative()));
    let across = |duel: &&Duel| duel.winner.is_cooperative() != duel.loser.is_cooperative();
    let headline = match sides[..] {
        [] => "it is a tie",
        _ if !wins.iter().all(across) => "only one side finished a run",
        [true] => "cooperative scheduling wins",
        [false] => "preemptive scheduling wins",
        _ => "each side wins something",
    };
    let mut clauses: Vec<String> = wins.iter().map(|duel| duel.clause()).collect();
    if !ties.is_empty() {
        let metrics: Vec<&str> = ties.iter().map(|duel| duel.metric.name()).collect();
        clauses.push(format!("too close to call: {}", metrics.join(", ")));
    }
    let mut text = format!("With {setting}, {headline}: {}.", clauses.join("; "));
    text.extend(price_of_new_threads(runs, &wins));
    Some(text)
}

fn alone(runs: &[&Run], setting: &Setting) -> Option<String> {
    let run = runs.iter().find(|run| run.is_sound())?;
    let rate = units::number(run.queries_per_second);
    let contender = run.contender;
    Some(format!(
        "With {setting}, only {contender} finished a run, at {rate} queries a second."
    ))
}

/// thread-per-query is rarely the best of its side, so a duel seldom names it.
fn price_of_new_threads(runs: &[&Run], wins: &[&Duel]) -> Option<String> {
    let on_cpu = wins.iter().find(|duel| duel.metric == Metric::Cpu)?;
    let cpu = |contender| Metric::Cpu.of(runs.iter().find(|run| run.contender == contender)?);
    let ratio = units::ratio(cpu(Contender::ThreadPerQuery)? / cpu(on_cpu.winner)?);
    let winner = on_cpu.winner;
    (![winner, on_cpu.loser].contains(&Contender::ThreadPerQuery))
        .then(|| format!(" A new thread for each query takes {ratio} the CPU of {winner}."))
}

fn cost_of_connecting(runs: &[&Run]) -> Option<String> {
    let clause = |fresh: &&Run| {
        let is_twin =
            |run: &&&Run| run.contender == fresh.contender && !run.setting.connection_per_query;
        let kept = Metric::Cpu.of(runs.iter().find(is_twin)?)?;
        let (from, to) = (units::time(kept), units::time(Metric::Cpu.of(fresh)?));
        Some(format!("from {from} to {to} for {}", fresh.contender))
    };
    let fresh = runs.iter().filter(|run| run.setting.connection_per_query);
    let clauses: Vec<String> = fresh.filter_map(clause).collect();
    (!clauses.is_empty()).then(|| {
        let changes = clauses.join(", ");
        format!("Connecting for each query takes its CPU {changes}.")
    })
}

/// Where threads overtake each executor, and stay ahead.
fn crossover(runs: &[&Run]) -> Vec<String> {
    let executors = runs.iter().map(|run| run.contender);
    let sentence = |executor: Contender| {
        let duel = |step: &[&Run]| {
            let mut field = step.to_vec();
            field.retain(|run| run.contender == executor || !run.contender.is_cooperative());
            let duel = Duel::between(&field, Metric::Throughput)?;
            let work = units::time(step[0].setting.work_us_per_row as f64);
            let across = duel.winner.is_cooperative() != duel.loser.is_cooperative();
            across.then_some((work, duel))
        };
        let duels: Vec<(String, Duel)> = by_setting(runs).into_iter().filter_map(duel).collect();
        let (most_work, last) = duels.last()?;
        let lost = |(_, duel): &&(String, Duel)| !duel.tie && duel.loser == executor;
        let outcome = match last.tie {
            true => "their throughput is too close to call".to_owned(),
            false => last.clause(),
        };
        Some(match duels.iter().rev().take_while(lost).last() {
            Some((work, _)) if work == most_work => {
                format!("Threads beat {executor} at {work} of work per row: {outcome}.")
            }
            Some((work, _)) => format!(
                "Threads beat {executor} from {work} of work per row. At {most_work}, {outcome}."
            ),
            None => {
                format!("Threads do not beat {executor} at {most_work} of work per row: {outcome}.")
            }
        })
    };
    let executors = distinct(executors.filter(|contender| contender.is_cooperative()));
    let sentences: Vec<String> = executors.into_iter().filter_map(sentence).collect();
    if sentences.is_empty() {
        return each_setting(runs);
    }
    sentences
}

fn hogs(runs: &[&Run]) -> Vec<String> {
    let sentence = |contender: Contender| {
        let clause = |run: &&Run| {
            let p99 = units::time(Metric::TailLatency.of(run)?);
            Some(format!(
                "{p99} if the hog {}",
                run.setting.hog.map(Hog::manner)?
            ))
        };
        let own = runs.iter().filter(|run| run.contender == contender);
        let clauses: Vec<String> = own.filter_map(clause).collect();
        (!clauses.is_empty()).then(|| format!("On {contender}, p99 is {}.", clauses.join(", ")))
    };
    let contenders = distinct(runs.iter().map(|run| run.contender));
    let mut sentences: Vec<String> = contenders.into_iter().filter_map(sentence).collect();

    // The two sides, when the programmer has done nothing about the hog.
    let mut careless = runs.to_vec();
    careless.retain(|run| {
        run.contender != Contender::MultiThreaded
            && matches!(run.setting.hog, Some(Hog::NeverYields | Hog::Preempted))
    });
    let duel = Duel::between(&careless, Metric::TailLatency).filter(|duel| !duel.tie);
    let headline = duel.map(|duel| format!("With a hog that never yields, {}.", duel.clause()));
    sentences.splice(..0, headline);
    sentences
}

fn bare_costs(costs: &[Costs]) -> Vec<String> {
    let sentence = |group: &[Costs]| {
        let task = group.iter().find(|c| c.contender.is_cooperative())?;
        let thread = group.iter().find(|c| !c.contender.is_cooperative())?;
        let clause = |figure: fn(&Costs) -> Option<f64>, what: &str| {
            let ratio = figure(thread)? / figure(task).filter(|&cost| cost > 0.0)?;
            Some(format!("{} {what}", units::ratio(ratio)))
        };
        let clauses = [
            Some(clause(|c| c.spawn_ns, "the time to spawn")?),
            clause(|c| c.switch_ns, "the time to switch"),
            clause(|c| c.idle_resident_bytes, "the resident memory while idle"),
        ];
        let clauses: Vec<String> = clauses.into_iter().flatten().collect();
        let beside = if task.pinned {
            "Pinned, beside"
        } else {
            "Beside"
        };
        let (executor, clauses) = (task.contender, clauses.join(", "));
        Some(format!(
            "{beside} a {executor} task, a thread takes {clauses}."
        ))
    };
    let groups = costs.chunk_by(|a, b| a.pinned == b.pinned);
    groups.filter_map(sentence).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::bench::results::Measured;
    use crate::bench::trial::Sample;
    use crate::bench::trouble::Trouble;
    use Contender::{SingleThreaded, ThreadPerConnection};

    /// A run with a repeat for each count of queries, in one second and with one second of CPU.
    fn run(contender: Contender, work_us_per_row: u64, queries: &[u64]) -> Run {
        let repeat = |&queries| {
            Ok(Measured {
                sample: Sample {
                    seconds: 1.0,
                    queries,
                    cpu: Some(Duration::from_secs(1)),
                    ..Sample::default()
                },
                server_cpu_cores: None,
            })
        };
        let setting = Setting {
            work_us_per_row,
            server_latency_us: None,
            ..Setting::new(Scenario::Scale, 8, Duration::ZERO)
        };
        Run::new(
            contender,
            setting,
            &Vec::from_iter(queries.iter().map(repeat)),
        )
    }

    fn outcome(tasks: &[u64], threads: &[u64]) -> String {
        let runs = [
            &run(SingleThreaded, 0, tasks),
            &run(ThreadPerConnection, 0, threads),
        ];
        contest(&runs).unwrap()
    }

    #[test]
    fn either_side_can_win() {
        assert_eq!(
            outcome(&[300], &[100]),
            "With 8 connections, cooperative scheduling wins: single-threaded has 3.0× the \
             throughput of thread-per-connection; thread-per-connection has 3.0× the CPU per query \
             of single-threaded."
        );
        assert!(outcome(&[100], &[150]).contains(
            "preemptive scheduling wins: thread-per-connection has 1.50× the throughput"
        ));
    }

    #[test]
    fn a_small_or_unsteady_lead_is_a_tie() {
        assert!(outcome(&[103], &[100]).contains("it is a tie"));
        assert!(outcome(&[90, 200, 210], &[100, 100, 100]).contains("it is a tie"));
    }

    #[test]
    fn a_run_that_failed_wins_nothing() {
        let mut failed = run(SingleThreaded, 0, &[900]);
        failed.failure = Some(Trouble::error("a wrong answer"));
        let text = contest(&[&failed, &run(ThreadPerConnection, 0, &[100])]).unwrap();
        assert!(
            text.contains("only thread-per-connection finished"),
            "{text}"
        );
    }

    #[test]
    fn the_crossover_is_where_threads_go_ahead_for_good() {
        let steps = [(1, 90, 100), (3, 200, 100), (10, 70, 100), (30, 50, 100)];
        let runs = steps.map(|(work, tasks, threads)| {
            [
                run(SingleThreaded, work, &[tasks]),
                run(ThreadPerConnection, work, &[threads]),
            ]
        });
        assert_eq!(
            crossover(&Vec::from_iter(runs.iter().flatten())),
            [
                "Threads beat single-threaded from 10 µs of work per row. At 30 µs, \
              thread-per-connection has 2.0× the throughput of single-threaded."
            ]
        );
    }
}
