//! Reducing a failing schedule to the fewest and smallest departures that still fail.

use super::choices::Source;
use super::queue::LONGEST_HOLD;
use super::run::{Fault, MAX_STEPS, Run, Test};
use super::schedule::{Kind, Point, Schedule};
use super::strategy::{Lengths, Strategy};

/// The steps that shrinking may take in all, and the least that a run counts for. A budget of real
/// time would make the result depend on the machine.
const BUDGET: u64 = 5_000_000;
const RUN_COST: u64 = 2_500;
/// So many further schedules are made up, in case one of them fails for a simpler reason.
const FRESH_STARTS: u64 = 100;

/// Gives the simplest run like `found`, and whether the test repeats itself on that schedule.
pub(super) fn shrink(test: &Test<'_>, found: Run, index: u64, lengths: &Lengths) -> (Run, bool) {
    let replay = |schedule: &Schedule| test.run(Source::Fixed(schedule.clone()), MAX_STEPS);
    let repeats = |run: &Run, times| (0..times).all(|_| replay(&run.schedule).repeats(run));
    let is_real = matches!(found.fault, Some(Fault::RealSocket | Fault::RealThread));
    let is_endless = found.fault == Some(Fault::Endless);
    if is_real || !(is_endless || repeats(&found, 1)) {
        return (found, is_real);
    }
    let mut best = replay(&Schedule::default());
    if !best.ended_like(&found) {
        // An endless run is too dear to see out each time. One far longer than usual stands for it.
        let usual = best.steps.max(if is_endless { 0 } else { found.steps });
        let mut shrinker = Shrinker {
            test,
            found: &found,
            limit: MAX_STEPS.min(10 * usual + 5 * u64::from(LONGEST_HOLD)),
            budget: BUDGET,
        };
        best = replay(&shrinker.simplest(index, lengths));
    }
    if !best.ended_like(&found) {
        let repeats = repeats(&found, 1);
        return (found, repeats);
    }
    // A test that depends on chance may well fail twice, so a short one is tried more often.
    let repeats = repeats(&best, (10_000 / best.steps.max(1)).min(8));
    (best, repeats)
}

struct Shrinker<'a, 'test> {
    test: &'a Test<'test>,
    found: &'a Run,
    limit: u64,
    budget: u64,
}

impl Shrinker<'_, '_> {
    fn simplest(&mut self, index: u64, lengths: &Lengths) -> Schedule {
        let mut best = self.fewest(self.found.schedule.clone());
        for index in (index + 1..).take(FRESH_STARTS as usize) {
            // Leave some of the budget for the amounts.
            if best.0.len() <= 1 || self.budget < BUDGET / 8 {
                break;
            }
            let other = self.attempt(Source::Random(Strategy::new(index, lengths)));
            let other = other.map(|other| self.fewest(other));
            best = other.filter(|it| it.0.len() < best.0.len()).unwrap_or(best);
        }
        for point in Vec::from_iter(best.0.keys().copied()) {
            self.lessen(&mut best, point);
        }
        self.leave_out(best)
    }

    fn fewest(&mut self, schedule: Schedule) -> Schedule {
        let best = self.leave_out(schedule);
        // One long hold can often do the work of many short ones.
        let holds = best.0.keys().filter(|point| point.kind <= Kind::Timer);
        for &point in holds.filter(|_| best.0.len() > 1) {
            let mut longer = best.clone();
            longer.0.retain(|other, _| other.kind > Kind::Timer);
            longer.0.insert(point, LONGEST_HOLD);
            if let Some(simpler) = self.attempt(Source::Fixed(longer)) {
                return self.leave_out(simpler);
            }
        }
        best
    }

    /// Tries it without each half, each quarter and so on, until no one departure can go.
    fn leave_out(&mut self, mut best: Schedule) -> Schedule {
        let mut size = best.0.len() / 2;
        while size > 0 && self.budget > 0 {
            let (before, mut start) = (best.0.len(), 0);
            while start < best.0.len() && self.budget > 0 {
                let kept = (best.0.iter().take(start)).chain(best.0.iter().skip(start + size));
                let kept = Schedule(kept.map(|(&point, &amount)| (point, amount)).collect());
                match self.attempt(Source::Fixed(kept)) {
                    Some(fewer) => best = fewer,
                    None => start += size,
                }
            }
            let is_another_pass_due = size == 1 && best.0.len() < before;
            size = (size / 2).max(is_another_pass_due.into());
        }
        best
    }

    /// Bisects for the least amount at `point` that fails.
    fn lessen(&mut self, best: &mut Schedule, point: Point) {
        let mut passes = 0;
        while passes + 1 < best.amount(point) {
            let (mut less, middle) = (best.clone(), passes + (best.amount(point) - passes) / 2);
            less.0.insert(point, middle);
            match self.attempt(Source::Fixed(less)) {
                Some(less) => *best = less,
                None => passes = middle,
            }
        }
    }

    /// If that run fails as the first did, gives the departures which it came to.
    fn attempt(&mut self, source: Source) -> Option<Schedule> {
        let run = (self.budget > 0).then(|| self.test.run(source, self.limit))?;
        self.budget = self.budget.saturating_sub(run.steps.max(RUN_COST));
        run.ended_like(self.found).then_some(run.schedule)
    }
}
