//! The newest events, in order, and a count of those that had to make room.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use super::event::{Event, Kind, Step, Task};

/// The least time between two events, so that every span has a length even on a coarse clock.
pub(super) const GRAIN: Duration = Duration::from_nanos(2);

pub(super) struct Journal {
    pub(super) began: Instant,
    pub(super) events: VecDeque<Event>,
    pub(super) lost: u64,
    capacity: usize,
    latest: Duration,
}

impl Journal {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            began: Instant::now(),
            events: VecDeque::new(),
            lost: 0,
            capacity,
            latest: Duration::ZERO,
        }
    }

    pub(super) fn now(&mut self) -> Duration {
        self.latest = self.began.elapsed().max(self.latest + GRAIN);
        self.latest
    }

    /// Records a step that happens now, and gives the time.
    pub(super) fn step(&mut self, task: &Task, step: Step) -> Duration {
        let time = self.now();
        self.push(time, Kind::Task(Task::clone(task), step));
        time
    }

    pub(super) fn push(&mut self, time: Duration, kind: Kind) {
        if self.events.len() == self.capacity {
            self.lost += 1;
            if self.events.pop_front().is_none() {
                return;
            }
        }
        let thread = thread::current();
        self.events.push_back(Event { time, thread, kind });
    }

    /// Corrects the step recorded at `time`, unless it has been lost.
    pub(super) fn amend(&mut self, time: Duration, correct: Step) {
        if let Ok(index) = self.events.binary_search_by_key(&time, |event| event.time) {
            if let Kind::Task(_, step) = &mut self.events[index].kind {
                *step = correct;
            }
        }
    }

    /// Records that this thread goes to sleep, and gives the time from which that sleep counts.
    ///
    /// The worker on watch gets up every millisecond. If nothing has happened since, its sleep
    /// just goes on, or such naps would crowd everything else out.
    pub(super) fn park(&mut self, in_poller: bool) -> Duration {
        if let Some(last) = self.events.back() {
            if let Kind::Unparked {
                in_poller: was,
                since,
            } = last.kind
            {
                if was == in_poller && last.thread.id() == thread::current().id() {
                    self.events.pop_back();
                    return since;
                }
            }
        }
        let time = self.now();
        self.push(time, Kind::Parked { in_poller });
        time
    }
}
