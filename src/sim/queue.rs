//! The simulation's run queue: first in, first out, unless the schedule holds something back.
//!
//! Every order can be told as how often each entry was overtaken, so that is all a schedule keeps.

use std::collections::VecDeque;

use super::choices::{Choices, Source};
use super::schedule::{Kind, Point};

/// A made-up run holds nothing back for longer, so that a task may spin until another has run.
pub(super) const LONGEST_HOLD: u32 = 1000;
/// It picks among so many of the oldest entries, which bounds the cost of a step.
const WINDOW: usize = 256;

pub(super) struct Entry<T> {
    pub(super) work: T,
    pub(super) point: Point,
    pub(super) overtaken: u32,
    /// Its weight or priority or, on a fixed schedule, how often it is to be overtaken.
    rank: u32,
}

pub(super) struct Queue<T>(VecDeque<Entry<T>>);

impl<T> Queue<T> {
    pub(super) fn new() -> Self {
        Self(VecDeque::new())
    }

    pub(super) fn push(&mut self, work: T, point: Point, choices: &Choices) {
        let rank = match &choices.source {
            Source::Fixed(schedule) => schedule.amount(point),
            Source::Random(strategy) => strategy.rank(point),
        };
        self.0.push_back(Entry {
            work,
            point,
            overtaken: 0,
            rank,
        });
    }

    pub(super) fn pop(&mut self, choices: &mut Choices) -> Option<Entry<T>> {
        // Whatever overtakes an entry overtakes the oldest too.
        let may_hold = self.0.front()?.overtaken < LONGEST_HOLD && choices.may_depart();
        let is_pick = may_hold && self.0.len() > 1;
        choices.picks += u32::from(is_pick);
        let mut ready = self.0.iter();
        let index = match &mut choices.source {
            Source::Fixed(_) => ready.position(|entry| entry.overtaken >= entry.rank),
            Source::Random(strategy) if is_pick => {
                let ready = ready.take(WINDOW).map(|entry| (entry.point, entry.rank));
                strategy.pick(choices.picks, ready)
            }
            Source::Random(_) => None,
        };
        let index = index.unwrap_or(0);
        (self.0.range_mut(..index)).for_each(|entry| entry.overtaken += 1);
        self.0.remove(index).inspect(|entry| entry.note(choices))
    }

    /// Takes what is left as a run ends.
    pub(super) fn drain(&mut self, choices: &mut Choices) -> Vec<Entry<T>> {
        self.0.drain(..).inspect(|e| e.note(choices)).collect()
    }
}

impl<T> Entry<T> {
    fn note(&self, choices: &mut Choices) {
        choices.take(self.point, self.overtaken, |_| self.words());
    }

    pub(super) fn words(&self) -> String {
        let (nth, count) = (self.point.nth, self.overtaken);
        let held = format!(
            "held back for {count} step{}",
            if count == 1 { "" } else { "s" }
        );
        match self.point.kind {
            Kind::Timer => format!("timer {nth}, counted as they fall due, was {held}"),
            _ => format!("was ready for poll {nth}, and was {held}"),
        }
    }
}
