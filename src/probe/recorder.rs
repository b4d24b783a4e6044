//! Turns the trace points into events, and keeps track of the live tasks.
//!
//! One lock guards it all. That costs speed on many workers, and buys a single order of events in
//! which every cause comes before its effect. No waker, hook or destructor runs under it.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::Waker;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::event::{Cause, Effect, End, Identity, Kind, Machine, Outcome, Step, Task, Wait};
use super::journal::Journal;
use super::live::{LatestPoll, Live, Place, Spin, Status, Timer, TimerKey};
use super::options::Options;
use super::stack::{self, Capture, Stack, Stacks};
use super::tracer::worker_of;
use super::warning::Warning;
use super::{Origin, Reason, current, join};
use crate::task::Site;
use crate::util::contain_panic;
use crate::util::sync::Mutex;

/// After so many self-wakes in a row, a task's stack is taken at only one in so many.
const YIELDS_WITH_STACK: u64 = 256;

pub(crate) struct Recorder {
    pub(crate) options: Options,
    pub(crate) books: Mutex<Books>,
    /// Ends the thread that looks for hangs, and waits for it.
    pub(crate) stop_watchdog: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    began: Instant,
}

pub(crate) struct Books {
    pub(crate) journal: Journal,
    /// By the task's id.
    pub(crate) live: HashMap<u64, Live>,
    pub(crate) workers: Vec<(ThreadId, usize)>,
    /// When a task last ended.
    pub(crate) last_end: Duration,
    /// The last wake of a task that had ended, and where that waker was cloned.
    pub(crate) late_wake: Option<(Task, Stack)>,
    /// The warnings that the watchdog has raised.
    pub(crate) hangs: Vec<Warning>,
    stacks: Stacks,
    /// How many there have been: of `block_on`, of tasks, of blocking jobs.
    counts: [u64; 3],
    /// The last key given to a place or a timer.
    last_key: u64,
}

/// A task, with the recorder to which it reports.
#[derive(Clone)]
pub(crate) struct Tracked {
    recorder: Arc<Recorder>,
    pub(crate) identity: Task,
}

/// How a waker was called.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    ByValue,
    ByRef,
}

impl Recorder {
    pub(crate) fn new(options: Options) -> Self {
        let journal = Journal::new(options.capacity);
        Self {
            options,
            began: journal.began,
            stop_watchdog: Mutex::new(None),
            books: Mutex::new(Books {
                journal,
                live: HashMap::new(),
                workers: Vec::new(),
                last_end: Duration::ZERO,
                late_wake: None,
                hangs: Vec::new(),
                stacks: Stacks::default(),
                counts: [0; 3],
                last_key: 0,
            }),
        }
    }

    /// Call it without the lock, so that the hook may take a dump.
    pub(crate) fn warn(&self, warning: &Warning) {
        contain_panic(|| (self.options.on_warning)(warning));
    }

    #[cold]
    pub(super) fn spawned(self: &Arc<Self>, site: Site, origin: Origin) -> Tracked {
        let by = self.own(current::task());
        let books = &mut *self.books.lock();
        let kind = match origin {
            Origin::BlockOn => 0,
            Origin::Spawn | Origin::SpawnLocal => 1,
            Origin::SpawnBlocking => 2,
        };
        books.counts[kind] += 1;
        let (id, number) = (books.counts.iter().sum(), books.counts[kind]);
        let identity = Arc::new(Identity::new(id, number, origin, site));
        books.did_something(by.as_ref());
        let since = books.journal.step(&identity, Step::Spawned { by });
        let mut live = Live::new(Task::clone(&identity), since);
        live.queued_on = worker_of(self);
        books.live.insert(id, live);
        let recorder = Arc::clone(self);
        Tracked { recorder, identity }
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

    /// That task, unless it is another runtime's.
    fn own(&self, task: Option<Tracked>) -> Option<Task> {
        let task = task.filter(|task| std::ptr::eq(&*task.recorder, self))?;
        Some(task.identity)
    }

    fn cause(&self, reason: Reason) -> Cause {
        Cause::Awaited(match reason {
            Reason::Readable(socket) => Wait::Readable(socket),
            Reason::Writable(socket) => Wait::Writable(socket),
            Reason::Timer(due) => Wait::Timer(due.saturating_duration_since(self.began)),
            Reason::YieldNow => return Cause::YieldNow,
            Reason::Budget => return Cause::Budget,
            Reason::Shutdown => return Cause::Shutdown,
        })
    }
}

impl Books {
    /// A task that affects another is not spinning.
    fn did_something(&mut self, task: Option<&Task>) {
        if let Some(live) = task.and_then(|task| self.live.get_mut(&task.id)) {
            live.spin = Spin::default();
        }
    }
}

/// Polls.
impl Tracked {
    pub(super) fn begin_poll(&self, real: &Waker) {
        let _replaced = self.edit(|live, journal| {
            let is_in_a_run_queue = matches!(live.task.origin, Origin::Spawn | Origin::SpawnLocal);
            // A worker queues a task with itself, so one that another polls has been stolen.
            if let (Some(victim), Some(thief)) = (live.queued_on.take(), worker_of(&self.recorder))
            {
                if is_in_a_run_queue && victim != thief {
                    journal.step(&live.task, Step::Stolen { victim });
                }
            }
            live.polls += 1;
            live.latest = LatestPoll::default();
            let now = journal.step(&live.task, Step::Poll(live.polls));
            live.set_status(Status::Running, now);
            let is_known = live
                .real_waker
                .as_ref()
                .is_some_and(|old| old.will_wake(real));
            (!is_known).then(|| live.real_waker.replace(real.clone()))
        });
    }

    pub(super) fn begin_drop(&self) {
        self.edit(|live, journal| {
            // Its destructors may wake it, which must not queue it.
            live.latest = LatestPoll::default();
            live.latest.is_woken = true;
            live.set_status(Status::Running, journal.step(&live.task, Step::Drop));
        });
    }

    /// Ends a poll that gave `Pending` or, with an outcome, the task.
    pub(super) fn end_poll(&self, outcome: Option<Outcome>) {
        let mut guard = self.recorder.books.lock();
        let books = &mut *guard;
        let Some(live) = books.live.get_mut(&self.identity.id) else {
            return;
        };
        let now = books.journal.now();
        let took = (now - live.since).saturating_sub(live.latest.overhead);
        let long = self.recorder.options.is_long(&live.task, took);
        let (end, stacks) = match outcome {
            Some(outcome) => (End::Over(outcome), Vec::new()),
            None => (self.pending(live, now, took), live.stopped_at()),
        };
        let step = Step::Returned {
            end,
            took,
            long,
            stacks: stacks.into(),
        };
        let kind = Kind::Task(Task::clone(&live.task), step);
        let warnings = Warning::of(&kind);
        books.journal.push(now, kind);
        let ended = outcome.map(|_| {
            books.last_end = now;
            books.live.remove(&self.identity.id)
        });
        drop(guard);
        drop(ended);
        for warning in &warnings {
            self.recorder.warn(warning);
        }
    }

    fn pending(&self, live: &mut Live, now: Duration, took: Duration) -> End {
        let LatestPoll { is_woken, .. } = live.latest;
        let passed_a_message = live.latest.used_up_a_waker && live.wakers() > 0;
        if is_woken && !passed_a_message {
            live.spin.add(now, took);
        } else {
            live.spin = Spin::default();
        }
        if is_woken {
            live.set_status(Status::Queued, now);
            live.queued_on = worker_of(&self.recorder);
            return End::Requeued;
        }
        if live.wakers() == 0 {
            live.set_status(Status::Stuck, now);
            return End::Lost;
        }
        live.set_status(Status::Waiting, now);
        let mut waits = Vec::new();
        for (wait, _) in &live.latest.waits {
            if !waits.contains(wait) {
                waits.push(wait.clone());
            }
        }
        let newest_place = live.places.values().next_back();
        if waits.is_empty() || newest_place.is_some_and(|place| place.poll == live.polls) {
            waits.push(Wait::Elsewhere);
        }
        waits.extend(live.latest.has_more.then_some(Wait::More));
        End::Waits(waits)
    }
}

/// Wakes.
impl Tracked {
    /// One of its wakers is called. `place` is where that was cloned.
    pub(super) fn wake(&self, reason: Option<Reason>, call: Call, place: Option<&Stack>) {
        let recorder = &self.recorder;
        let by = recorder.own(current::task());
        let cause = match (join::ended(), reason, by) {
            (ended @ Some(_), ..) => Cause::Awaited(Wait::Join(recorder.own(ended))),
            (_, Some(reason), _) => recorder.cause(reason),
            (_, _, Some(by)) if by == self.identity => Cause::Itself,
            (_, _, by) => by.map_or(Cause::Thread, Cause::Task),
        };
        let is_yield = matches!(cause, Cause::Itself | Cause::YieldNow | Cause::Budget);
        let place = match place {
            None if is_yield => self.yields(),
            place => place.cloned(),
        };
        if let Some(real) = self.woken(cause, call, place) {
            real.wake();
        }
    }

    /// The handle goes on to queue the task itself.
    pub(super) fn aborted(&self) {
        self.woken(Cause::Abort, Call::ByRef, None);
    }

    /// Gives the executor's waker if this is the first wake since the latest poll began. A later
    /// one needs no passing on: the poll that is due begins under this lock, and so comes after it.
    fn woken(&self, cause: Cause, call: Call, mut place: Option<Stack>) -> Option<Waker> {
        let books = &mut *self.recorder.books.lock();
        if let Cause::Task(by) = &cause {
            books.did_something(Some(by));
        }
        let now = books.journal.now();
        let mut record = |cause, effect| {
            let step = Step::Woken { cause, effect };
            (books.journal).push(now, Kind::Task(Task::clone(&self.identity), step));
        };
        let Some(live) = books.live.get_mut(&self.identity.id) else {
            record(cause, Effect::AlreadyOver);
            if let Some(place) = place {
                books.late_wake = Some((Task::clone(&self.identity), place));
            }
            return None;
        };
        match &cause {
            Cause::Itself => live.latest.used_up_a_waker |= call == Call::ByValue,
            Cause::YieldNow => {}
            _ => live.spin = Spin::default(),
        }
        if let Cause::Awaited(wait) = &cause {
            place = live.answer(wait, now).or(place);
        }
        if place.is_some() {
            live.last_wake = place;
        }
        let (effect, is_first) = match live.status {
            Status::Queued => (Effect::AlreadyQueued, false),
            Status::Running => {
                let was_woken = std::mem::replace(&mut live.latest.is_woken, true);
                (Effect::AfterThisPoll, !was_woken)
            }
            Status::Waiting | Status::Stuck => {
                live.set_status(Status::Queued, now);
                live.queued_on = worker_of(&self.recorder);
                (Effect::Queued, true)
            }
        };
        record(cause, effect);
        is_first.then(|| live.real_waker.clone())?
    }

    /// Gives the place at which the task wakes itself.
    fn yields(&self) -> Option<Stack> {
        if !self.recorder.options.await_stacks {
            return None;
        }
        let in_a_row = self.edit(|live, _| live.spin.polls)?;
        if in_a_row > YIELDS_WITH_STACK && in_a_row % YIELDS_WITH_STACK != 0 {
            return None;
        }
        self.here(|live, stack, _| {
            live.latest.yielded.clone_from(&stack);
            stack
        })?
    }
}

/// Waits.
impl Tracked {
    /// Its waker is being cloned. Gives the place, and a key for `waker_is_gone`.
    pub(super) fn leaves_waker(&self) -> Option<(u64, Stack)> {
        if !self.recorder.options.await_stacks {
            return None;
        }
        self.here(|live, stack, key| {
            let (stack, poll) = (stack?, live.polls);
            let place = (key, Stack::clone(&stack));
            live.places.insert(key, Place { stack, poll });
            Some(place)
        })?
    }

    pub(super) fn waker_is_gone(&self, key: u64) {
        self.edit(|live, _| {
            if let Some(place) = live.places.remove(&key).filter(|at| at.poll == live.polls) {
                live.latest.dropped = Some(place.stack);
            }
        });
    }

    #[cold]
    pub(super) fn waits_for_socket(&self, reason: Reason) {
        if let Some((wait, socket)) = socket_wait(reason) {
            self.here(|live, stack, _| {
                live.sockets.insert(socket);
                live.add_wait(wait, stack);
            });
        }
    }

    #[cold]
    pub(super) fn stops_waiting_for_socket(&self, reason: Reason) {
        if let Some((wait, socket)) = socket_wait(reason) {
            self.edit(|live, _| {
                live.sockets.remove(&socket);
                live.remove_wait(&wait);
            });
        }
    }

    #[cold]
    pub(super) fn waits_for_timer(&self, deadline: Instant) -> TimerKey {
        let due = deadline.saturating_duration_since(self.recorder.began);
        let may_lapse = current::with_poll(|poll| poll.may_lapse) == Some(true);
        let key = self.here(|live, stack, key| {
            live.add_wait(Wait::Timer(due), stack.clone());
            let timer = Timer {
                stack,
                poll: live.polls,
                fired: None,
                may_lapse,
            };
            live.timers.insert((due, key), timer);
            key
        });
        (due, key.unwrap_or_default())
    }

    pub(super) fn timer_is_gone(&self, key: TimerKey) {
        self.edit(|live, _| live.remove_timer(key));
    }

    pub(super) fn waits_for_end_of(&self, other: &Self) {
        let wait = Wait::Join(self.recorder.own(Some(other.clone())));
        self.here(|live, stack, _| live.add_wait(wait, stack));
    }

    pub(super) fn stops_waiting_for_end_of(&self, other: &Self) {
        let wait = Wait::Join(self.recorder.own(Some(other.clone())));
        self.edit(|live, _| live.remove_wait(&wait));
    }
}

impl Tracked {
    #[cold]
    pub(crate) fn step(&self, step: Step) {
        self.edit(|live, journal| {
            live.spin = Spin::default();
            journal.step(&live.task, step);
        });
    }

    #[cold]
    pub(crate) fn state(&self, machine: Machine) {
        self.edit(|live, journal| {
            if live.report(machine) {
                journal.step(&live.task, Step::State(machine));
            }
        });
    }

    /// Changes what is known of the task, unless it has ended.
    fn edit<R>(&self, edit: impl FnOnce(&mut Live, &mut Journal) -> R) -> Option<R> {
        let Books { live, journal, .. } = &mut *self.recorder.books.lock();
        Some(edit(live.get_mut(&self.identity.id)?, journal))
    }

    /// The same, with a fresh key and with the task's await stack, if that is to be had.
    fn here<R>(&self, edit: impl FnOnce(&mut Live, Option<Stack>, u64) -> R) -> Option<R> {
        let capture = self.capture();
        let books = &mut *self.recorder.books.lock();
        let live = books.live.get_mut(&self.identity.id)?;
        let stack = capture.map(|capture| {
            live.latest.overhead += capture.took;
            books.stacks.share(capture)
        });
        books.last_key += 1;
        Some(edit(live, stack, books.last_key))
    }

    fn capture(&self) -> Option<Capture> {
        let is_polled = || self.recorder.own(current::task()).as_ref() == Some(&self.identity);
        let base = current::with_poll(|poll| poll.base)?;
        (self.recorder.options.await_stacks && is_polled()).then(|| stack::capture(base))
    }
}

/// The wait, and its entry in `Live::sockets`.
fn socket_wait(reason: Reason) -> Option<(Wait, (u64, bool))> {
    match reason {
        Reason::Readable(socket) => Some((Wait::Readable(socket), (socket, false))),
        Reason::Writable(socket) => Some((Wait::Writable(socket), (socket, true))),
        _ => None,
    }
}
