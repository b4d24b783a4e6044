//! How `explore` makes up the choices of its nth run.
//!
//! Uniform picks interleave tasks finely, but a short task is over before a long one has got far.
//! Weighting each by the polls that it has left spreads it over the whole run. Neither holds a task
//! back for long. Fixed priorities do, and a few demotions along the way make them interleave as
//! well (PCT: Burckhardt and others, 2010). Each order of priorities is followed by its reverse,
//! so of any two tasks, each gets to outrun the other.

use fastrand::Rng;

use super::schedule::{KINDS, Kind, PerKind, Point, Schedule};

/// Each round moves each demotion on by this share of the run. Irrational steps cover the
/// combinations of places more evenly than chance does. The third is in one round of four.
const STRIDES: [f64; 3] = [0.754_877_666, 0.569_840_291, 0.414_213_562];

/// What the runs so far have shown of the test.
#[derive(Default)]
pub(super) struct Lengths {
    runs: f32,
    /// About how many choices of each kind a run comes to.
    means: [f32; KINDS.len()],
    /// The most polls that each task has had.
    polls: Vec<u32>,
    /// About the most steps of a run at which there is more than one thing to pick.
    picks: u32,
}

impl Lengths {
    /// Takes the choices that each task of a run came to, its picks, and its departures.
    pub(super) fn learn(&mut self, counts: &[PerKind], picks: u32, taken: &Schedule) {
        self.runs = (self.runs + 1.0).min(8.0);
        for (kind, mean) in self.means.iter_mut().enumerate() {
            let latest: u32 = counts.iter().map(|count| count[kind]).sum();
            *mean += (latest as f32 - *mean) / self.runs;
        }
        // Spurious polls would make the test seem longer than it is.
        if taken.0.keys().any(|point| point.kind == Kind::Spurious) {
            return;
        }
        self.polls.resize(self.polls.len().max(counts.len()), 0);
        for (most, count) in self.polls.iter_mut().zip(counts) {
            *most = count[Kind::Hold as usize].max(*most);
        }
        self.picks = picks.max(self.picks - self.picks / 32);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Default,
    Uniform,
    Weighted,
    /// The two runs of a round share priorities and demotions, and one has the former reversed.
    Priority {
        round: u64,
        is_reversed: bool,
    },
}

pub(super) struct Strategy {
    rng: Rng,
    order: Order,
    /// One choice in so many departs, or none if 0.
    odds: PerKind,
    polls: Vec<u32>,
    /// The picks at which the highest priority becomes the lowest.
    demotions: Vec<u32>,
    /// Those that have had that, the lowest last.
    demoted: Vec<u32>,
}

impl Strategy {
    pub(super) fn new(index: u64, lengths: &Lengths) -> Self {
        let mut rng = Rng::with_seed(index);
        let round = index / 8 * 3 + (index % 8 / 2).saturating_sub(1);
        let priority = |is_reversed| Order::Priority { round, is_reversed };
        let order = match (index % 8, index / 8 % 3) {
            (3, 1) => Order::Default,
            (3, 2) => Order::Uniform,
            (1 | 3, _) => Order::Weighted,
            (slot, _) => priority(matches!(slot, 2 | 5 | 7)),
        };
        // One kind of departure can hide another's bug, as a spurious poll hides a lost wake. So
        // in a given run each is absent, or comes about once, or comes often.
        let odds = KINDS.map(|(kind, _)| {
            let once = lengths.means[kind as usize] as u32 + 2;
            match (kind, rng.u8(..4)) {
                (_, 0) => 0,
                (Kind::Spurious, _) if round == 0 || rng.bool() => 0,
                (_, 1 | 2) => once,
                _ => 1 + mostly_small(&mut rng, once),
            }
        });
        // The first round has none: it is what tells how long a run is.
        let strides = STRIDES.iter().take(if round % 4 == 3 { 3 } else { 2 });
        let place = |stride: &f64| (round as f64 * stride).fract() * f64::from(lengths.picks);
        Self {
            demotions: strides.map(|stride| place(stride).ceil() as u32).collect(),
            demoted: Vec::new(),
            polls: lengths.polls.clone(),
            rng,
            order,
            odds,
        }
    }

    /// From 0, the default, to `most`.
    pub(super) fn amount(&mut self, kind: Kind, most: u32) -> u32 {
        let odds = self.odds[kind as usize];
        match odds > 0 && self.rng.u32(..odds) == 0 {
            false => 0,
            true if self.rng.bool() => self.rng.u32(1..=most),
            true => mostly_small(&mut self.rng, most),
        }
    }

    /// The weight or the priority of a task or timer that has become ready.
    pub(super) fn rank(&self, point: Point) -> u32 {
        let Order::Priority { round, is_reversed } = self.order else {
            let is_weighted = self.order == Order::Weighted && point.kind == Kind::Hold;
            let polls = self.polls.get(point.task as usize).filter(|_| is_weighted);
            return 1 + polls.map_or(0, |polls| polls.saturating_sub(point.nth));
        };
        let drawn = match round {
            0 => id(point), // the newest first, which is the furthest from the default
            _ => Rng::with_seed(round << 32 | u64::from(id(point))).u32(..),
        };
        if is_reversed { !drawn } else { drawn }
    }

    /// The `nth` pick of the run: the index of one of those that are ready, with their ranks.
    pub(super) fn pick<I>(&mut self, nth: u32, mut ready: I) -> Option<usize>
    where
        I: Iterator<Item = (Point, u32)> + Clone,
    {
        match self.order {
            Order::Default => None,
            Order::Uniform | Order::Weighted => {
                let total: u64 = ready.clone().map(|(_, weight)| u64::from(weight)).sum();
                let (drawn, mut sum) = (self.rng.u64(..total), 0);
                ready.position(|(_, weight)| {
                    sum += u64::from(weight);
                    drawn < sum
                })
            }
            Order::Priority { .. } => {
                if self.demotions.contains(&nth) {
                    self.demoted.push(self.highest(ready.clone())?.1);
                }
                self.highest(ready).map(|(index, _)| index)
            }
        }
    }

    /// The index and the id of the one with the highest priority.
    fn highest(&self, ready: impl Iterator<Item = (Point, u32)>) -> Option<(usize, u32)> {
        let demotion = |point| self.demoted.iter().rposition(|&it| it == id(point));
        let order = |&(_, (point, priority)): &(usize, (Point, u32))| (demotion(point), !priority);
        let (index, (point, _)) = ready.enumerate().min_by_key(order)?;
        Some((index, id(point)))
    }
}

/// Tells apart the tasks and the timers.
fn id(point: Point) -> u32 {
    match point.kind {
        Kind::Timer => !point.nth,
        _ => point.task,
    }
}

/// From 1 to `most`, with each power of two about as likely a bound as any other.
fn mostly_small(rng: &mut Rng, most: u32) -> u32 {
    let bound = most >> rng.u32(..=most.ilog2());
    rng.u32(1..=bound)
}
