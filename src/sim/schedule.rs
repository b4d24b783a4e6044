//! A schedule is the list of its departures from the default order. That keeps it short, lets any
//! one be left out, and makes it independent of the generator that found it.
//!
//! Users paste its text into tests, so what `v1` means is fixed: see docs/simulation.md.

use std::collections::BTreeMap;
use std::fmt;

/// What a choice is about. By default none of these happens.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// A ready task lets others overtake it.
    Hold,
    /// So does a timer that is due.
    Timer,
    /// A task is polled again without a wake.
    Spurious,
    /// A `cancellable` future is dropped.
    Cancel,
    /// A read or write moves only some of its bytes.
    Split,
    /// A read or write has to wait.
    Delay,
    /// A stream is cut during a write.
    Cut,
}

/// Each kind and its letter, in the order of the enum.
pub(super) const KINDS: [(Kind, char); 7] = [
    (Kind::Hold, 'h'),
    (Kind::Timer, 't'),
    (Kind::Spurious, 'p'),
    (Kind::Cancel, 'c'),
    (Kind::Split, 's'),
    (Kind::Delay, 'd'),
    (Kind::Cut, 'x'),
];

/// A number for each kind.
pub(super) type PerKind = [u32; KINDS.len()];

/// A task's `nth` choice of one kind. Counting by task lets it outlast changes in the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point {
    pub(super) kind: Kind,
    /// Tasks count from 1, as they are spawned. The test's own future is 0, and so are all timers.
    pub(super) task: u32,
    pub(super) nth: u32,
}

/// By how much each choice departs from its default, which is 0.
#[derive(Clone, Default)]
pub(super) struct Schedule(pub(super) BTreeMap<Point, u32>);

impl Schedule {
    pub(super) fn amount(&self, point: Point) -> u32 {
        self.0.get(&point).copied().unwrap_or(0)
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let Some(list) = text.trim().strip_prefix("v1:") else {
            return Err("this release reads those that begin with `v1:`".into());
        };
        let items = list.split(',').map(str::trim).filter(|i| !i.is_empty());
        let wrong = |item| format!("{item:?} is not a departure, such as `h1.2.30`");
        let departures = items.map(|item| departure(item).ok_or_else(|| wrong(item)));
        departures.collect::<Result<_, _>>().map(Self)
    }
}

fn departure(text: &str) -> Option<(Point, u32)> {
    let (kind, _) = KINDS.into_iter().find(|kind| text.starts_with(kind.1))?;
    let numbers: Option<Vec<u32>> = text[1..].split('.').map(|n| n.parse().ok()).collect();
    let [task, nth, amount] = numbers?.try_into().ok()?;
    Some((Point { kind, task, nth }, amount))
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("v1:")?;
        for (index, (Point { kind, task, nth }, amount)) in self.0.iter().enumerate() {
            let (comma, letter) = (if index == 0 { "" } else { "," }, KINDS[*kind as usize].1);
            write!(f, "{comma}{letter}{task}.{nth}.{amount}")?;
        }
        Ok(())
    }
}
