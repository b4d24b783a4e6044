//! Turns the trace points into events, and keeps track of the live tasks.
//!
//! One lock guards it all. That costs speed on many workers, and buys a single order of events in
//! which every cause comes before its effect.

use std::sync::Weak;
use std::thread::{self, ThreadId};
use std::time::Duration;

use super::event::{Cause, Effect, End, Kind, Machine, Step, Task, Wait};
use super::journal::Journal;
use super::live::{Status, Tasks};
use super::{Inspect, Options, Origin, Outcome, Reason, TaskKey, Warning};
use crate::task::Site;
use crate::util::contain_panic;
use crate::util::sync::Mutex;

/// The most that is kept for one task.
const MAX_WAITS: usize = 8;
const MAX_MACHINES: usize = 16;

pub(super) struct Recorder {
    pub(super) options: Options,
    pub(super) books: Mutex<Books>,
}

pub(super) struct Books {
    pub(super) journal: Journal,
    pub(super) tasks: Tasks,
    pub(super) workers: Vec<(ThreadId, usize)>,
}

impl Recorder {
    pub(super) fn new(options: Options) -> Self {
        let books = Mutex::new(Books {
            journal: Journal::new(options.capacity),
            tasks: Tasks::default(),
            workers: Vec::new(),
        });
        Self { options, books }
    }

    #[cold]
    pub(super) fn spawned(
        &self,
        key: TaskKey,
        cell: Weak<dyn Inspect>,
        site: Site,
        origin: Origin,
        by: Option<TaskKey>,
    ) {
        let Books { journal, tasks, .. } = &mut *self.books.lock();
        let by = by.and_then(|key| tasks.find(key));
        let live = tasks.add(key, cell, site, origin);
        live.since = journal.step(&live.task, Step::Spawned { by });
    }

    pub(super) fn begin_poll(&self, key: TaskKey) {
        let Books { journal, tasks, .. } = &mut *self.books.lock();
        if let Some(live) = tasks.live.get_mut(&key) {
            live.status = Status::Running;
            live.polls += 1;
            live.waits.clear();
            live.since = journal.step(&live.task, Step::Poll(live.polls));
        }
    }

    pub(super) fn end_poll(&self, key: TaskKey, outcome: Outcome) {
        let warnings = self.books.lock().end_poll(key, outcome, &self.options);
        // After the lock, so that the hook may take a dump.
        for warning in &warnings {
            contain_panic(|| (self.options.on_warning)(warning));
        }
    }

    /// The wake takes effect under the lock. So a task that the books show as waiting is neither
    /// woken nor about to be polled, which is what [`Live::wakers`](super::live::Live) relies on.
    pub(super) fn wake(
        &self,
        key: TaskKey,
        reason: Option<Reason>,
        by: Option<TaskKey>,
        notify: impl FnOnce() -> bool,
    ) -> bool {
        let mut books = self.books.lock();
        books.woken(key, reason, by);
        notify()
    }

    pub(super) fn waits_for(&self, key: TaskKey, reason: Reason) {
        self.edit_waits(key, reason, |waits, wait| match waits.len() {
            _ if waits.iter().any(|other| is_same(other, &wait)) => {}
            ..MAX_WAITS => waits.push(wait),
            _ => waits.push(Wait::More),
        });
    }

    /// The loser of a `select` is polled and then dropped, and the same poll goes on without it.
    pub(super) fn stops_waiting(&self, key: TaskKey, reason: Reason) {
        self.edit_waits(key, reason, |waits, wait| {
            waits.retain(|other| !is_same(other, &wait));
        });
    }

    /// Edits the list of what a task waits for, unless that has overflowed.
    fn edit_waits(&self, key: TaskKey, reason: Reason, edit: impl FnOnce(&mut Vec<Wait>, Wait)) {
        let mut books = self.books.lock();
        let (cause, live) = (books.cause(reason), books.tasks.live.get_mut(&key));
        if let (Cause::Awaited(wait), Some(live)) = (cause, live) {
            if live.waits.len() <= MAX_WAITS {
                edit(&mut live.waits, wait);
            }
        }
    }

    pub(super) fn state(&self, key: TaskKey, machine: Machine) {
        let Books { journal, tasks, .. } = &mut *self.books.lock();
        let Some(live) = tasks.live.get_mut(&key) else {
            return;
        };
        let machines = &mut live.machines;
        match machines.iter().position(|old| old.future == machine.future) {
            Some(index) if machines[index] != machine => machines[index] = machine,
            None if machines.len() < MAX_MACHINES => machines.push(machine),
            _ => return,
        }
        journal.step(&live.task, Step::State(machine));
    }

    pub(super) fn name(&self, key: TaskKey, name: String) {
        if let Some(task) = self.books.lock().tasks.find(key) {
            if !name.is_empty() {
                task.name.get_or_init(|| name);
            }
        }
    }

    pub(super) fn note(&self, key: TaskKey, text: String) {
        self.books.lock().step(key, Step::Note(text));
    }

    pub(super) fn registered(&self, key: TaskKey, socket: u64) {
        self.books.lock().step(key, Step::Registered { socket });
    }

    #[cold]
    pub(super) fn stole(&self, victim: usize, keys: &mut dyn Iterator<Item = TaskKey>) {
        let mut books = self.books.lock();
        keys.for_each(|key| books.step(key, Step::Stolen { victim }));
    }

    pub(super) fn worker_started(&self, index: usize) {
        let worker = (thread::current().id(), index);
        self.books.lock().workers.push(worker);
    }

    #[cold]
    pub(super) fn park(&self, in_poller: bool) -> Duration {
        self.books.lock().journal.park(in_poller)
    }

    #[cold]
    pub(super) fn unpark(&self, in_poller: bool, since: Duration) {
        let journal = &mut self.books.lock().journal;
        let time = journal.now();
        journal.push(time, Kind::Unparked { in_poller, since });
    }
}

impl Books {
    fn step(&mut self, key: TaskKey, step: Step) {
        if let Some(live) = self.tasks.live.get(&key) {
            self.journal.step(&live.task, step);
        }
    }

    fn end_poll(&mut self, key: TaskKey, outcome: Outcome, options: &Options) -> Vec<Warning> {
        let Some(live) = self.tasks.live.get_mut(&key) else {
            return Vec::new();
        };
        if outcome == Outcome::Cancelled {
            self.journal.amend(live.since, Step::Drop);
        }
        let now = self.journal.now();
        let took = now - std::mem::replace(&mut live.since, now);
        let long = options.is_long(&live.task, took);
        let end = match (outcome == Outcome::Pending).then(|| live.wakers()) {
            None => End::Over(outcome),
            Some(None) => {
                live.status = Status::Queued;
                End::Requeued
            }
            Some(Some(0)) => {
                live.status = Status::Stuck;
                End::Lost
            }
            Some(Some(_)) => {
                live.status = Status::Waiting;
                if live.waits.is_empty() {
                    live.waits.push(Wait::Elsewhere);
                }
                End::Waits(live.waits.clone())
            }
        };
        let kind = Kind::Task(Task::clone(&live.task), Step::Returned { end, took, long });
        let warnings = Warning::of(&kind);
        self.journal.push(now, kind);
        if outcome != Outcome::Pending {
            self.tasks.end(key);
        }
        warnings
    }

    fn woken(&mut self, key: TaskKey, reason: Option<Reason>, by: Option<TaskKey>) {
        let cause = match (reason, by) {
            (Some(reason), _) => self.cause(reason),
            (None, Some(by)) if by == key => Cause::Itself,
            (None, by) => by
                .and_then(|by| self.tasks.find(by))
                .map_or(Cause::Thread, Cause::Task),
        };
        let Some(live) = self.tasks.live.get_mut(&key) else {
            if let Some(task) = self.tasks.find(key) {
                let effect = Effect::AlreadyOver;
                self.journal.step(&task, Step::Woken { cause, effect });
            }
            return;
        };
        let effect = match live.status {
            Status::Queued => Effect::AlreadyQueued,
            Status::Running => Effect::AfterThisPoll,
            Status::Waiting | Status::Stuck => Effect::Queued,
        };
        let time = self.journal.step(&live.task, Step::Woken { cause, effect });
        if effect == Effect::Queued {
            (live.status, live.since) = (Status::Queued, time);
        }
    }

    fn cause(&self, reason: Reason) -> Cause {
        Cause::Awaited(match reason {
            Reason::Readable(socket) => Wait::Readable(socket),
            Reason::Writable(socket) => Wait::Writable(socket),
            Reason::Timer(due) => Wait::Timer(due.saturating_duration_since(self.journal.began)),
            Reason::Join(key) => Wait::Join(self.tasks.find(key)),
            Reason::YieldNow => return Cause::YieldNow,
            Reason::Budget => return Cause::Budget,
            Reason::Abort => return Cause::Abort,
            Reason::Shutdown => return Cause::Shutdown,
        })
    }
}

/// One poll of a task may poll the same future more than once.
fn is_same(a: &Wait, b: &Wait) -> bool {
    match (a, b) {
        (Wait::Readable(a), Wait::Readable(b)) | (Wait::Writable(a), Wait::Writable(b)) => a == b,
        (Wait::Timer(a), Wait::Timer(b)) => a == b,
        (Wait::Join(Some(a)), Wait::Join(Some(b))) => a.id == b.id,
        _ => false,
    }
}
