//! Sentences on who won and by how much, computed from the figures.

mod duel;

use serde::{Deserialize, Serialize};

pub use self::duel::Metric;
use self::duel::{Duel, MARGIN, champion};
use super::results::{Costs, Results, Run, by_latency, by_setting, distinct, range};
use super::setting::{Contender, Hog, Scenario, Side, Worker};
use super::units;

#[derive(Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub scenario: Scenario,
    /// What the two sides were compared on. A remark that compares no sides has none.
    pub case: Option<String>,
    pub winner: Option<Side>,
    pub text: String,
}

impl Verdict {
    fn remark(scenario: Scenario, text: String) -> Self {
        Self {
            scenario,
            case: None,
            winner: None,
            text,
        }
    }

    fn deciding(self, case: impl ToString, winner: Option<Side>) -> Self {
        Self {
            case: Some(case.to_string()),
            winner,
            ..self
        }
    }
}

pub fn judge(results: &Results) -> Vec<Verdict> {
    let of_scenario = |scenario| {
        let runs = results.runs_of(scenario);
        match scenario {
            Scenario::Scale => ends_of_scale(&runs),
            Scenario::Rate | Scenario::Pinned => by_setting(&runs).filter_map(contest).collect(),
            Scenario::Connect => connecting(&runs),
            Scenario::Work => crossover(&runs),
            Scenario::Hog => hogs(&runs),
            Scenario::Costs => bare_costs(&results.costs),
        }
    };
    let scenarios = results.scenarios().into_iter();
    scenarios.flat_map(of_scenario).collect()
}

/// The cases that each side won, and those that neither did. Empty unless there are several.
pub fn summary(verdicts: &[Verdict]) -> Vec<(Option<Side>, Vec<&str>)> {
    if verdicts.iter().filter(|v| v.case.is_some()).count() < 3 {
        return Vec::new();
    }
    let won_by = |winner| {
        let won = verdicts.iter().filter(|verdict| verdict.winner == winner);
        let cases: Vec<&str> = won.filter_map(|v| v.case.as_deref()).collect();
        (!cases.is_empty()).then_some((winner, cases))
    };
    let winners = [Some(Side::Cooperative), Some(Side::Preemptive), None];
    winners.into_iter().filter_map(won_by).collect()
}

pub fn headline(winner: Option<Side>) -> &'static str {
    match winner {
        Some(Side::Cooperative) => "Cooperative tasks win",
        Some(Side::Preemptive) => "Preemptive threads win",
        None => "Neither side wins",
    }
}

/// The fewest and the most connections, at each latency.
fn ends_of_scale(runs: &[&Run]) -> Vec<Verdict> {
    let ends = by_latency(runs).flat_map(|sweep| {
        let mut steps = by_setting(sweep);
        [steps.next(), steps.next_back()]
    });
    ends.flatten().filter_map(contest).collect()
}

/// Who won one setting. Each side has one champion for all the figures: a program cannot have the
/// speed of one design and the memory of another.
fn contest(runs: &[&Run]) -> Option<Verdict> {
    let setting = runs.first()?.setting;
    // At a fixed rate, all who keep up have the same throughput.
    let speed = match setting.rate {
        Some(_) => Metric::TailLatency,
        None => Metric::Throughput,
    };
    let metrics = [speed, Metric::Cpu, Metric::Memory];
    let remark = |text| Verdict::remark(setting.scenario, text);
    let [Some(tasks), Some(threads)] = Side::BOTH.map(|side| champion(runs, side, speed)) else {
        let mut sound = runs.iter().filter(|run| run.is_sound());
        let (first, second) = (sound.next()?, sound.next());
        let text = match second {
            Some(second) => comparison(first, second, &metrics),
            None => {
                let rate = units::number(first.queries_per_second);
                format!("{} answers {rate} queries a second.", first.contender)
            }
        };
        return Some(remark(format!("With {setting}: {text}")));
    };

    let sides = metrics.map(|metric| Duel::new(tasks, threads, metric)?.winning_side());
    let winner = match distinct(sides.into_iter().flatten())[..] {
        [side] => Some(side),
        _ => None,
    };
    let figures = match winner {
        Some(Side::Preemptive) => comparison(threads, tasks, &metrics),
        _ => comparison(tasks, threads, &metrics),
    };
    let mut text = format!("{} with {setting}: {figures}", headline(winner));
    let per_query = runs
        .iter()
        .find(|run| run.contender == Contender::ThreadPerQuery);
    if let Some(run) = per_query.filter(|run| run.contender != threads.contender) {
        text.extend(price_of_new_threads(run, tasks));
    }
    Some(remark(text).deciding(setting, winner))
}

/// "a has 2× the throughput and 50% of the memory of b."
fn comparison(first: &Run, second: &Run, metrics: &[Metric]) -> String {
    let duels = metrics.iter().filter_map(|&m| Duel::new(first, second, m));
    let (clear, close): (Vec<Duel>, Vec<Duel>) = duels.partition(|duel| duel.winner.is_some());
    let (first, second) = (first.contender, second.contender);
    let close_ones = units::list(close.iter().map(|duel| duel.metric.name()));
    if clear.is_empty() {
        return format!("{first} and {second} are too close to call in {close_ones}.");
    }
    let figures = units::list(clear.iter().map(Duel::phrase));
    let mut text = format!("{first} has {figures} of {second}.");
    if !close.is_empty() {
        text += &format!(" They are too close to call in {close_ones}.");
    }
    text
}

/// thread-per-query is rarely its side's champion, so it gets a sentence of its own.
fn price_of_new_threads(per_query: &Run, tasks: &Run) -> Option<String> {
    let cpu = Duel::new(per_query, tasks, Metric::Cpu)?.phrase();
    let lag = per_query.few_in_flight().map(|count| {
        let count = units::grouped(count);
        format!(", and starts threads so slowly that only about {count} queries are in flight")
    });
    let (executor, lag) = (tasks.contender, lag.unwrap_or_default());
    Some(format!(" thread-per-query has {cpu} of {executor}{lag}."))
}

fn connecting(runs: &[&Run]) -> Vec<Verdict> {
    let (fresh, kept): (Vec<&Run>, Vec<&Run>) = runs
        .iter()
        .partition(|run| run.setting.connection_per_query);
    let added = |metric: Metric| {
        let pairs = fresh.iter().zip(&kept);
        let differences = pairs.filter_map(|(a, b)| Some((metric.of(a)? - metric.of(b)?).max(0.0)));
        let (least, most) = range(differences)?;
        let ends = distinct([least, most].map(units::time)).join(" to ");
        Some(format!("{ends} of {}", metric.name()))
    };
    let costs = [Metric::Cpu, Metric::MedianLatency].map(added);
    let costs = units::list(costs.into_iter().flatten());
    let cost = (!costs.is_empty()).then(|| format!("Connecting and logging in add {costs}."));
    let cost = cost.map(|text| Verdict::remark(Scenario::Connect, text));
    cost.into_iter().chain(contest(&fresh)).collect()
}

/// Where threads overtake each executor, and stay ahead.
fn crossover(runs: &[&Run]) -> Vec<Verdict> {
    let verdict = |executor: Contender| {
        let steps = by_setting(runs).filter_map(|step| {
            let tasks = step.iter().find(|run| run.contender == executor)?;
            let threads = champion(step, Side::Preemptive, Metric::Throughput)?;
            let work = units::time(tasks.setting.work_us_per_row as f64);
            let duel = Duel::new(threads, tasks, Metric::Throughput)?;
            Some((work, threads.contender, duel))
        });
        let steps: Vec<(String, Contender, Duel)> = steps.collect();
        let (most, threads, last) = steps.last()?;
        let won = |step: &&(_, _, Duel)| step.2.winning_side() == Some(Side::Preemptive);
        let (work, opening) = match steps.iter().rev().take_while(won).last() {
            Some((work, ..)) => (work, format!("Threads overtake {executor} at {work}")),
            None => (
                most,
                format!("Threads do not overtake {executor} by {most}"),
            ),
        };
        let ending = match last.winner {
            Some(_) => format!("{threads} has {} of {executor}", last.phrase()),
            None => format!("it and {threads} are too close to call"),
        };
        let text = format!("{opening} of work per row. At {most}, {ending}.");
        let case = format!("{work} of work per row, against {executor}");
        Some(Verdict::remark(Scenario::Work, text).deciding(case, last.winning_side()))
    };
    let executors = Contender::ALL.into_iter().filter(|c| c.is_cooperative());
    let verdicts: Vec<Verdict> = executors.filter_map(verdict).collect();
    if verdicts.is_empty() {
        return by_setting(runs).filter_map(contest).collect();
    }
    verdicts
}

fn hogs(runs: &[&Run]) -> Vec<Verdict> {
    let remark = |text| Verdict::remark(Scenario::Hog, text);
    // The two sides, when the programmer has done nothing about the hog.
    let careless = || {
        let stuck = (Contender::SingleThreaded, Some(Hog::NeverYields));
        let tasks = runs
            .iter()
            .find(|run| (run.contender, run.setting.hog) == stuck)?;
        let threads = champion(runs, Side::Preemptive, Metric::TailLatency)?;
        let winner = Duel::new(tasks, threads, Metric::TailLatency)?.winning_side();
        let figures = comparison(tasks, threads, &[Metric::TailLatency]);
        let case = "a hog that never yields";
        let verdict = remark(format!("{} beside {case}: {figures}", headline(winner)));
        Some(verdict.deciding(format!("{case}, against single-threaded"), winner))
    };
    let remedies = |contender: Contender| {
        let clause = |run: &&Run| {
            let p99 = units::time(Metric::TailLatency.of(run)?);
            Some(format!("{p99} if it {}", run.setting.hog?.manner()))
        };
        let own = runs.iter().filter(|run| run.contender == contender);
        let clauses = units::list(own.filter_map(clause));
        (!clauses.is_empty())
            .then(|| format!("Beside the hog, {contender} has a p99 of {clauses}."))
    };
    let remedies = Contender::ALL.into_iter().filter_map(remedies).map(remark);
    careless().into_iter().chain(remedies).collect()
}

fn bare_costs(costs: &[Costs]) -> Vec<Verdict> {
    let verdict = |group: &[Costs]| {
        let task = group.iter().find(|c| c.worker != Worker::Thread)?;
        let thread = group.iter().find(|c| c.worker == Worker::Thread)?;
        let ratio = |figure: fn(&Costs) -> Option<f64>, what: &'static str| {
            Some((figure(thread)? / figure(task).filter(|&x| x > 0.0)?, what))
        };
        let ratios = [
            Some(ratio(|c| c.spawn_ns, "time to spawn")?),
            ratio(|c| c.switch_ns, "time to switch"),
            ratio(|c| c.idle_resident_bytes, "resident memory while idle"),
        ];
        let ratios = || ratios.iter().flatten();
        let phrases = ratios().map(|(ratio, what)| format!("{} the {what}", units::share(*ratio)));
        let place = if task.pinned { "one core" } else { "any core" };
        let (figures, worker) = (units::list(phrases), task.worker);
        let text = format!("On {place}, a thread takes {figures} of a {worker}.");
        let cheaper = ratios().all(|(ratio, _)| *ratio >= MARGIN);
        Some(Verdict::remark(Scenario::Costs, text).deciding(
            format!("the bare costs of spawning, switching and waiting, on {place}"),
            cheaper.then_some(Side::Cooperative),
        ))
    };
    let groups = costs.chunk_by(|a, b| a.pinned == b.pinned);
    groups.filter_map(verdict).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::bench::results::Measured;
    use crate::bench::setting::Setting;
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

    fn outcome(tasks: &[u64], threads: &[u64]) -> Verdict {
        let runs = [
            &run(SingleThreaded, 0, tasks),
            &run(ThreadPerConnection, 0, threads),
        ];
        contest(&runs).unwrap()
    }

    #[test]
    fn either_side_can_win() {
        assert_eq!(
            outcome(&[300], &[100]).text,
            "Cooperative tasks win with 8 connections: single-threaded has 3.0× the throughput and \
             33% of the CPU per query of thread-per-connection."
        );
        let lost = outcome(&[100], &[150]);
        assert_eq!(lost.winner, Some(Side::Preemptive));
        assert_eq!(
            lost.text,
            "Preemptive threads win with 8 connections: thread-per-connection has 1.50× the \
             throughput and 67% of the CPU per query of single-threaded."
        );
    }

    #[test]
    fn a_small_or_unsteady_lead_is_a_tie() {
        assert_eq!(outcome(&[108], &[100]).winner, None);
        assert_eq!(outcome(&[90, 200, 210], &[100, 100, 100]).winner, None);
    }

    #[test]
    fn a_little_less_memory_wins_nothing() {
        let winner = |threads_memory| {
            let sides = [(SingleThreaded, 100), (ThreadPerConnection, threads_memory)];
            let runs = sides.map(|(contender, memory)| Run {
                peak_rss_bytes: Some(memory),
                ..run(contender, 0, &[100])
            });
            contest(&runs.each_ref()).unwrap().winner
        };
        assert_eq!((winner(120), winner(200)), (None, Some(Side::Cooperative)));
    }

    #[test]
    fn a_side_is_judged_by_one_contender_throughout() {
        let runs = [
            (SingleThreaded, 900, 40),
            (Contender::ThreadPerQuery, 100, 30),
            (ThreadPerConnection, 450, 160),
        ];
        let runs = runs.map(|(contender, queries, memory)| Run {
            peak_rss_bytes: Some(memory),
            ..run(contender, 0, &[queries])
        });
        let verdict = contest(&runs.each_ref()).unwrap();
        assert_eq!(verdict.winner, Some(Side::Cooperative));
        assert!(verdict.text.ends_with(
            "25% of the memory of thread-per-connection. thread-per-query has 9.0× the CPU per \
             query of single-threaded."
        ));
    }

    #[test]
    fn a_run_that_failed_wins_nothing() {
        let mut failed = run(SingleThreaded, 0, &[900]);
        failed.failure = Some(Trouble::error("a wrong answer"));
        assert_eq!(
            contest(&[&failed, &run(ThreadPerConnection, 0, &[100])])
                .unwrap()
                .text,
            "With 8 connections: thread-per-connection answers 100 queries a second."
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
            crossover(&Vec::from_iter(runs.iter().flatten()))[0].text,
            "Threads overtake single-threaded at 10 µs of work per row. At 30 µs, \
             thread-per-connection has 2.0× the throughput of single-threaded."
        );
    }
}
