//! How `explore` makes up the choices of its nth run.
//!
//! Uniform picks interleave tasks finely, but almost never hold one back for long. Fixed priorities
//! do that, and a few demotions at random steps let them interleave as well (PCT: Burckhardt and
//! others, 2010). Each order of priorities is followed by its reverse, so of any two tasks, each
//! gets to outrun the other.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::schedule::{KINDS, Kind, PerKind, Point};

/// About how many choices of each kind a run comes to.
#[derive(Default)]
pub(super) struct Lengths([f32; KINDS.len()]);

impl Lengths {
    pub(super) fn learn(&mut self, latest: &PerKind) {
        for (mean, &latest) in self.0.iter_mut().zip(latest) {
            *mean += (latest as f32 - *mean) / 4.0;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Default,
    Uniform,
    Priority,
    ReversePriority,
}

pub(super) struct Strategy {
    rng: Rng,
    order: Order,
    /// Four runs in a row share this, and so their priorities.
    round: u64,
    /// One choice in so many departs, or none if 0. For `Hold`, that is a demotion.
    odds: PerKind,
    demoted: BTreeMap<u32, i64>,
    lowest: i64,
}

impl Strategy {
    pub(super) fn new(index: u64, lengths: &Lengths) -> Self {
        let (mut rng, round) = (Rng::with_seed(index), index / 4);
        let order = match index % 8 {
            0 | 4 => Order::Priority,
            2 | 6 => Order::ReversePriority,
            7 => Order::Default,
            _ => Order::Uniform,
        };
        // One kind of departure can hide another's bug, as a spurious poll hides a lost wake. So
        // in a given run each is absent, or comes about once, or comes often.
        let odds = KINDS.map(|(kind, _)| {
            let once = lengths.0[kind as usize] as u32 + 2;
            match (kind, rng.u8(..4)) {
                (Kind::Hold, _) => once.checked_div((round % 3) as u32).unwrap_or(0),
                (Kind::Spurious, 0 | 1) | (_, 0) => 0,
                (_, 1 | 2) => once,
                _ => 1 + mostly_small(&mut rng, once),
            }
        });
        Self {
            rng,
            order,
            round,
            odds,
            demoted: BTreeMap::new(),
            lowest: 0,
        }
    }

    /// From 0, the default, to `most`.
    pub(super) fn amount(&mut self, kind: Kind, most: u32) -> u32 {
        match self.departs(kind) {
            false => 0,
            true if self.rng.bool() => self.rng.u32(1..=most),
            true => mostly_small(&mut self.rng, most),
        }
    }

    /// The priority of a task or timer that has become ready.
    pub(super) fn priority(&self, point: Point) -> i64 {
        let id = match point.kind {
            Kind::Timer => !point.nth,
            _ => point.task,
        };
        let drawn = match self.round {
            0 => id, // the newest first, which is the furthest from the default
            round => Rng::with_seed(round << 32 | u64::from(id)).u32(..),
        };
        let is_reversed = self.order == Order::ReversePriority;
        let first = i64::from(if is_reversed { !drawn } else { drawn });
        self.demoted.get(&id).copied().unwrap_or(first)
    }

    /// The index of the one to run, among those that are ready with these priorities.
    pub(super) fn pick(&mut self, ready: impl ExactSizeIterator<Item = (Point, i64)>) -> usize {
        match self.order {
            Order::Default => 0,
            Order::Uniform => self.rng.u32(..ready.len() as u32) as usize,
            Order::Priority | Order::ReversePriority => {
                let best = ready.enumerate().max_by_key(|(_, (_, priority))| *priority);
                let (index, (point, _)) = best.expect("something is ready");
                if point.kind == Kind::Hold && self.departs(Kind::Hold) {
                    self.lowest -= 1;
                    self.demoted.insert(point.task, self.lowest);
                }
                index
            }
        }
    }

    fn departs(&mut self, kind: Kind) -> bool {
        let odds = self.odds[kind as usize];
        odds > 0 && self.rng.u32(..odds) == 0
    }
}

/// From 1 to `most`, with each power of two about as likely a bound as any other.
fn mostly_small(rng: &mut Rng, most: u32) -> u32 {
    let bound = most >> rng.u32(..=most.ilog2());
    rng.u32(1..=bound)
}
