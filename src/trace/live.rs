//! What is known of each task that has not ended, and how its wakers are counted.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use super::event::{Identity, Machine, Task, Wait};
use super::{Inspect, Origin, TaskKey};
use crate::task::Site;

/// How many ended tasks can still be named, by a late wake or by the wake of their joiner.
const REMEMBERED: usize = 64;

/// What a live task is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It is new or has been woken, and will be polled.
    Queued,
    /// It is being polled.
    Running,
    /// It returned `Pending`, and something holds its waker.
    Waiting,
    /// It returned `Pending`, and nothing holds its waker. It will never be polled again.
    Stuck,
}

pub(super) struct Live {
    pub(super) task: Task,
    /// This also keeps the task's address from being used again.
    cell: Weak<dyn Inspect>,
    pub(super) status: Status,
    /// When it took on that status.
    pub(super) since: Duration,
    pub(super) polls: u64,
    /// Where its latest poll left its waker.
    pub(super) waits: Vec<Wait>,
    pub(super) machines: Vec<Machine>,
}

impl Live {
    /// How many of the task's wakers exist, or `None` if it has been woken.
    ///
    /// The caller holds the recorder's lock, so no wake takes effect and no poll begins meanwhile.
    /// The count may be too high, by a reference on its way out, but is never too low: zero is
    /// certain, and final, since a waker can only be cloned from another.
    pub(super) fn wakers(&self) -> Option<usize> {
        let cell = self.cell.upgrade()?;
        let count = || {
            let others = Arc::strong_count(&cell) - 1;
            // A handle or a poll clears its flag and then drops its reference. So if the count
            // no longer has the reference, the flag must be seen clear too.
            fence(Ordering::Acquire);
            Some(others.saturating_sub(cell.runtime_references()?))
        };
        // The one reference that the runtime adds, as a task first goes idle, may come between
        // the two readings and make a count too low. It cannot spoil two counts.
        Some(count()?.max(count()?))
    }
}

#[derive(Default)]
pub(super) struct Tasks {
    pub(super) live: HashMap<TaskKey, Live>,
    /// The newest is last.
    ended: VecDeque<(TaskKey, Task, Weak<dyn Inspect>)>,
    /// How many there have been: of `block_on`, of tasks, of blocking jobs.
    counts: [u64; 3],
}

impl Tasks {
    pub(super) fn add(
        &mut self,
        key: TaskKey,
        cell: Weak<dyn Inspect>,
        site: Site,
        origin: Origin,
    ) -> &mut Live {
        let kind = match origin {
            Origin::BlockOn => 0,
            Origin::Spawn | Origin::SpawnLocal => 1,
            Origin::SpawnBlocking => 2,
        };
        self.counts[kind] += 1;
        let identity = Identity {
            id: self.counts.iter().sum(),
            number: self.counts[kind],
            origin,
            site,
            name: OnceLock::new(),
        };
        self.live.entry(key).or_insert(Live {
            task: Arc::new(identity),
            cell,
            status: Status::Queued,
            since: Duration::ZERO,
            polls: 0,
            waits: Vec::new(),
            machines: Vec::new(),
        })
    }

    pub(super) fn end(&mut self, key: TaskKey) {
        if let Some(live) = self.live.remove(&key) {
            if self.ended.len() == REMEMBERED {
                self.ended.pop_front();
            }
            self.ended.push_back((key, live.task, live.cell));
        }
    }

    /// The task at this address, if it is live or has only just ended.
    pub(super) fn find(&self, key: TaskKey) -> Option<Task> {
        let ended = || self.ended.iter().rev().find(|ended| ended.0 == key);
        let live = self.live.get(&key).map(|live| &live.task);
        live.or_else(|| ended().map(|ended| &ended.1)).cloned()
    }
}
