//! Sentences on who won and by how much, computed from the figures.

mod contest;
mod rule;

use std::collections::BTreeMap;

use self::contest::Contest;
pub use self::rule::{Comparison, RULE};
use self::rule::{Finding, MARGIN, interval};
use super::costs::Sample;
use super::metric::Metric;
use super::results::{Costs, Outcome, Results, Run, Verdict, by_setting, distinct, range};
use super::setting::Contender::{self, SingleThreaded};
use super::setting::{Hog, Scenario, Side, Worker};
use super::sweep::Sweep;
use super::units;

pub fn judge(results: &Results) -> Vec<Verdict> {
    let of_scenario = |scenario| {
        let runs = results.runs_of(scenario);
        match scenario {
            Scenario::Hog => hogs(&runs),
            Scenario::Costs => bare_costs(&results.costs),
            Scenario::Connect => connecting(&runs),
            _ => Sweep::all(&runs).iter().flat_map(sweep).collect(),
        }
    };
    let scenarios = results.scenarios().into_iter();
    scenarios.flat_map(of_scenario).collect()
}

/// Headings, each with its lines. Empty unless there are more than one sweep has.
pub fn summary(verdicts: &[Verdict]) -> BTreeMap<&str, Vec<&str>> {
    let mut summary = BTreeMap::<&str, Vec<&str>>::new();
    if verdicts.len() > 3 {
        for (heading, line) in verdicts.iter().flat_map(|verdict| &verdict.summary) {
            summary.entry(heading).or_default().push(line);
        }
    }
    summary
}

fn remark(scenario: Scenario, text: String) -> Verdict {
    Verdict {
        scenario,
        case: None,
        outcome: None,
        winner: None,
        winning_contender: None,
        text,
        summary: None,
    }
}

/// The verdict on `runs`, which met in `case`.
fn decide(runs: &[&Run], case: String) -> Option<Verdict> {
    let first = runs.iter().find(|run| run.is_sound())?;
    let Some(contest) = Contest::new(runs.iter().copied()) else {
        let (name, rate) = (first.contender, units::number(first.queries_per_second));
        let text = format!("With {case}: {name} answers {rate} queries a second.");
        return Some(remark(first.setting.scenario, text));
    };
    let [leader, rival] = [contest.leader, contest.rival].map(|run| run.contender.name());
    let comparison = Comparison::new(contest.leader, contest.rival);
    let heading = format!("{} with", contest.headline());
    let findings = comparison.sentences(leader, rival);
    let mut text = format!(
        "{heading} {case}: {}",
        findings.replace("Between", "between")
    );
    for other in &contest.others {
        let name = other.contender.name();
        let comparison = Comparison::new(other, contest.leader);
        // Whoever asks for tokio wants to hear of a tie too.
        let sentences = match [name, leader].contains(&"tokio") {
            true => Some(comparison.sentences(name, leader)),
            false => comparison.differences(name, leader),
        };
        text.extend(sentences.map(|sentences| format!(" {sentences}")));
    }
    if contest.outcome == Outcome::TooFewSamples {
        text += " More --repeats or a longer --duration may tell.";
    }
    let line = match [Finding::Better, Finding::Worse].map(|it| comparison.figures(it)) {
        [better, _] if better.is_empty() => case.clone(),
        [better, worse] if worse.is_empty() => format!("{case}: {leader} leads in {better}"),
        [better, worse] => format!("{case}: {leader} leads in {better}, and {rival} in {worse}"),
    };
    Some(Verdict {
        case: Some(case),
        outcome: Some(contest.outcome),
        winner: contest.winning_side(),
        winning_contender: contest.winning_contender(),
        summary: Some((heading, line)),
        ..remark(first.setting.scenario, text)
    })
}

fn decide_setting(runs: &[&Run]) -> Option<Verdict> {
    decide(runs, runs[0].setting.to_string())
}

/// The first and the last setting in full, and then how the lead goes between them.
fn sweep(sweep: &Sweep<'_>) -> Vec<Verdict> {
    let ends = distinct([0, sweep.steps.len() - 1]).into_iter();
    let mut verdicts = Vec::from_iter(ends.filter_map(|at| decide_setting(sweep.steps[at])));
    if let Some(mut text) = lead(sweep, |_| true) {
        // One thread runs out of CPU first, which the other executors would hide.
        let alone = lead(sweep, |it| it == SingleThreaded || !it.is_cooperative());
        let ran = sweep.runs().any(|run| run.contender == SingleThreaded);
        if let Some(alone) = alone.filter(|alone| ran && *alone != text) {
            text += &format!(" For single-threaded alone against the threads, {alone}");
        }
        let text = format!("With {}, {text}", sweep.constants());
        verdicts.push(Verdict {
            summary: Some(("Where the lead changes".to_owned(), text.clone())),
            ..remark(sweep.steps[0][0].setting.scenario, text)
        });
    }
    verdicts
}

/// "as the rate rises: a from 1 to 10; b at 100. The lead changes between 10 and 100."
fn lead(sweep: &Sweep<'_>, competes: fn(Contender) -> bool) -> Option<String> {
    let (axis, labels) = sweep.labels()?;
    let (mut steps, mut changes) = (Vec::new(), Vec::new());
    let mut last_known = None;
    for (label, runs) in labels.iter().zip(&sweep.steps) {
        let runs = runs.iter().copied().filter(|run| competes(run.contender));
        let Some(contest) = Contest::new(runs) else {
            continue;
        };
        let headline = contest.headline().to_lowercase();
        let winner = contest.winning_contender().map(|_| headline.clone());
        if contest.outcome != Outcome::TooFewSamples
            && let Some((before, earlier)) = last_known.replace((label, winner.clone()))
            && earlier != winner
        {
            changes.push(format!("between {before} and {label}"));
        }
        steps.push((headline, label));
    }
    let spans = steps.chunk_by(|a, b| a.0 == b.0).map(|span| match span {
        [(headline, first), .., (_, last)] => format!("{headline} from {first} to {last}"),
        _ => format!("{} at {}", span[0].0, span[0].1),
    });
    let spans = Vec::from_iter(spans).join("; ");
    let ending = match changes.is_empty() {
        true => "No change of lead was found".to_owned(),
        false => format!("The lead changes {}", units::list(changes.into_iter())),
    };
    (!steps.is_empty()).then(|| format!("as the {axis} rises: {spans}. {ending}."))
}

/// The runs on kept connections come first, and then the same contenders on new ones.
fn connecting(runs: &[&Run]) -> Vec<Verdict> {
    let added = |metric: Metric| {
        let pairs = runs[runs.len() / 2..].iter().zip(runs);
        let differences = pairs.filter_map(|(a, b)| Some((metric.of(a)? - metric.of(b)?).max(0.0)));
        let (least, most) = range(differences)?;
        let ends = distinct([least, most].map(units::time)).join(" to ");
        Some(format!("{ends} of {}", metric.name()))
    };
    let cost = added(Metric::Cpu).zip(added(Metric::MedianLatency));
    let cost = cost.map(|(cpu, time)| format!("Connecting and logging in add {cpu} and {time}."));
    let verdicts = by_setting(runs).filter_map(decide_setting);
    Vec::from_iter(verdicts.chain(cost.map(|text| remark(Scenario::Connect, text))))
}

fn hogs(runs: &[&Run]) -> Vec<Verdict> {
    // The two sides, when the programmer has done nothing about the hog.
    let stuck =
        |run: &Run| (run.contender, run.setting.hog) == (SingleThreaded, Some(Hog::NeverYields));
    let mut careless = runs.to_vec();
    careless.retain(|run| stuck(run) || !run.contender.is_cooperative());
    let met = distinct(careless.iter().map(|run| run.contender.side())).len() == 2;
    let case = "a hog that never yields, and all tasks on one thread".to_owned();
    let remedies = |contender: Contender| {
        let clause = |run: &&Run| {
            let p99 = units::time(Metric::TailLatency.of(run)?);
            Some(format!("{p99} if it {}", run.setting.hog?.manner()))
        };
        let own = runs.iter().filter(|run| run.contender == contender);
        let clauses = units::list(own.filter_map(clause));
        let text = format!("Beside the hog, {contender} has a p99 of {clauses}.");
        (!clauses.is_empty()).then(|| remark(Scenario::Hog, text))
    };
    let contenders = distinct(runs.iter().map(|run| run.contender)).into_iter();
    let verdict = decide(&careless, case).filter(|_| met);
    Vec::from_iter(verdict.into_iter().chain(contenders.filter_map(remedies)))
}

/// These have no load to matter in, so the ratios and their intervals decide alone.
fn bare_costs(costs: &[Costs]) -> Vec<Verdict> {
    let verdict = |group: &[Costs]| {
        let task = group.iter().find(|c| c.worker != Worker::Thread)?;
        let thread = group.iter().find(|c| c.worker == Worker::Thread)?;
        let (mut phrases, mut leads, mut trails) = (Vec::new(), false, false);
        let mut compare = |what: &str, figure: fn(&Sample) -> Option<f64>| {
            let ratio = thread.median(figure)? / task.median(figure).filter(|&x| x > 0.0)?;
            phrases.push(format!("{} the {what}", units::share(ratio)));
            let interval = interval(&thread.values(figure), &task.values(figure));
            leads |= ratio >= MARGIN && interval.is_some_and(|(low, _)| low > 1.0);
            trails |= ratio < 1.0;
            Some(())
        };
        compare("time to spawn", |s| Some(s.spawn_ns))?;
        compare("time to switch", |s| Some(s.switch_ns));
        compare("resident memory while idle", |s| s.idle_resident_bytes);
        let won = leads && !trails;
        let (outcome, heading) = match won {
            true => (Outcome::Win, "Cooperative tasks win with"),
            false => (Outcome::TooFewSamples, "Too few samples with"),
        };
        let place = if task.pinned { "one core" } else { "any core" };
        let case = format!("the bare costs of spawning, switching and waiting, on {place}");
        let (figures, worker) = (units::list(phrases.into_iter()), task.worker);
        let text = format!("{heading} {case}: a thread takes {figures} of a {worker}.");
        Some(Verdict {
            summary: Some((heading.to_owned(), case.clone())),
            case: Some(case),
            outcome: Some(outcome),
            winner: won.then_some(Side::Cooperative),
            winning_contender: won.then_some(worker.contender()),
            ..remark(Scenario::Costs, text)
        })
    };
    let groups = costs.chunk_by(|a, b| a.pinned == b.pinned);
    groups.filter_map(verdict).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::bench::setting::Setting;
    use crate::bench::trial;
    use Contender::{MultiThreaded, ThreadPerConnection};

    /// A run of one-second repeats, each given as its queries, µs of CPU per query and µs of latency.
    fn run(contender: Contender, connections: usize, repeats: &[[f64; 3]]) -> Run {
        let repeat = |&[queries, cpu, latency]: &[f64; 3]| trial::Sample {
            seconds: 1.0,
            queries: queries as u64,
            cpu: Some(Duration::from_secs_f64(queries * cpu / 1e6)),
            latencies: vec![(latency as u64, 1)].into(),
            ..Default::default()
        };
        let setting = Setting::new(Scenario::Scale, connections, Duration::ZERO);
        let repeats = Vec::from_iter(repeats.iter().map(repeat).map(Ok));
        Run::new(contender, setting, &repeats)
    }

    fn duel(tasks: &[[f64; 3]], threads: &[[f64; 3]]) -> Verdict {
        let threads = run(ThreadPerConnection, 8, threads);
        decide(&[&run(SingleThreaded, 8, tasks), &threads], "this".into()).unwrap()
    }

    #[test]
    fn either_side_can_win_and_a_trade_off_is_no_win() {
        let (fast, slow) = ([[9000.0, 20.0, 900.0]; 3], [[3000.0, 40.0, 900.0]; 3]);
        assert_eq!(
            duel(&fast, &slow).text,
            "Cooperative tasks win with this: single-threaded has 3.0× the throughput and 50% of \
             the CPU per query of thread-per-connection. There is no practical difference in p99 \
             latency."
        );
        assert_eq!(duel(&slow, &fast).winner, Some(Side::Preemptive));
        let costly = [[9000.0, 90.0, 900.0]; 3];
        assert_eq!(duel(&costly, &slow).outcome, Some(Outcome::TradeOff));
    }

    #[test]
    fn few_repeats_few_requests_or_an_unsteady_lead_are_too_few_samples() {
        let unsteady = [900.0, 2000.0, 2100.0].map(|queries| [queries, 20.0, 900.0]);
        for verdict in [
            duel(&[[9000.0, 20.0, 900.0]; 2], &[[1000.0, 20.0, 900.0]; 2]),
            duel(&[[30.0, 20.0, 900.0]; 3], &[[3.0, 20.0, 900.0]; 3]),
            duel(&unsteady, &[[1000.0, 20.0, 900.0]; 3]),
        ] {
            assert!(verdict.text.starts_with("Too few samples"), "{verdict:?}");
        }
    }

    #[test]
    fn a_thousandth_of_a_core_or_a_little_latency_is_no_practical_difference() {
        let verdict = duel(&[[100.0, 20.0, 300.0]; 3], &[[108.0, 30.0, 900.0]; 3]);
        assert_eq!(verdict.outcome, Some(Outcome::NoPracticalDifference));
    }

    #[test]
    fn a_side_wins_only_by_beating_every_rival() {
        let at = |contender, cpu| run(contender, 8, &[[5000.0, cpu, 900.0]; 3]);
        let (one, many) = (at(SingleThreaded, 90.0), at(MultiThreaded, 50.0));
        let verdict = decide_setting(&[&one, &many, &at(ThreadPerConnection, 52.0)]);
        assert_eq!(verdict.unwrap().winner, None);
    }

    #[test]
    fn a_contender_against_itself_wins_at_most_5_in_100() {
        let mut random = fastrand::Rng::with_seed(1);
        for (repeats, noise) in [(3, 0.1), (3, 1.0), (5, 0.3), (20, 1.0)] {
            // Skewed, as a busy machine's delays are.
            let mut noisy = |x: f64| x * (1.0 - noise * (1.0 - random.f64()).ln());
            let mut side =
                || Vec::from_iter((0..repeats).map(|_| [9e3, 50.0, 2e4].map(&mut noisy)));
            let wins = (0..100).filter(|_| duel(&side(), &side()).winner.is_some());
            assert!(wins.count() <= 5, "{repeats} repeats, noise {noise}");
        }
    }

    #[test]
    fn a_sweep_says_where_the_lead_changes() {
        let runs = [(1, 90.0), (10, 80.0), (100, 20.0)].map(|(connections, cpu)| {
            [(SingleThreaded, cpu), (ThreadPerConnection, 50.0)]
                .map(|(contender, cpu)| run(contender, connections, &[[5000.0, cpu, 900.0]; 3]))
        });
        let runs = Vec::from_iter(runs.iter().flatten());
        assert_eq!(
            sweep(&Sweep::all(&runs)[0])[2].text,
            "With 0 ms server latency, as the number of connections rises: preemptive threads win \
             from 1 to 10; cooperative tasks win at 100. The lead changes between 10 and 100."
        );
    }
}
