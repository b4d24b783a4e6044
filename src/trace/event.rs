//! What a trace is made of.

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Duration;

use super::{Origin, Outcome};
use crate::task::Site;

/// A task as events refer to it. It lasts as long as any of them, which keeps memory bounded.
pub(super) type Task = Arc<Identity>;

#[derive(Debug)]
pub(super) struct Identity {
    /// Counts all of a runtime's tasks. Unlike an address, it is never used again.
    pub(super) id: u64,
    /// Counts those of its kind, from 1.
    pub(super) number: u64,
    pub(super) origin: Origin,
    pub(super) site: Site,
    pub(super) name: OnceLock<String>,
}

impl Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name.get(), self.origin) {
            (Some(name), _) => f.write_str(name),
            (None, Origin::BlockOn) if self.number == 1 => f.write_str("block_on"),
            (None, Origin::BlockOn) => write!(f, "block_on {}", self.number),
            (None, Origin::SpawnBlocking) => write!(f, "job {}", self.number),
            (None, Origin::Spawn | Origin::SpawnLocal) => write!(f, "task {}", self.number),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Event {
    /// Since recording began. No two events have the same time.
    pub(super) time: Duration,
    pub(super) thread: Thread,
    pub(super) kind: Kind,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Task(Task, Step),
    Parked { in_poller: bool },
    Unparked { in_poller: bool, since: Duration },
}

/// What happens to a task.
#[derive(Clone, Debug)]
pub(super) enum Step {
    Spawned {
        by: Option<Task>,
    },
    /// The poll with this number, from 1, begins.
    Poll(u64),
    /// The task's last turn begins, in which it is dropped rather than polled.
    Drop,
    /// A poll or a drop ends. It is `long` if it held up its thread beyond the limit.
    Returned {
        end: End,
        took: Duration,
        long: bool,
    },
    Woken {
        cause: Cause,
        effect: Effect,
    },
    Stolen {
        victim: usize,
    },
    Registered {
        socket: u64,
    },
    State(Machine),
    Note(String),
}

impl Step {
    /// The other task that brought this step about.
    pub(super) fn agent(&self) -> Option<&Task> {
        match self {
            Self::Spawned { by } => by.as_ref(),
            Self::Woken {
                cause: Cause::Task(task) | Cause::Awaited(Wait::Join(Some(task))),
                ..
            } => Some(task),
            _ => None,
        }
    }
}

/// Where a poll leaves its task.
#[derive(Clone, Debug)]
pub(super) enum End {
    /// `Pending`, with a waker kept.
    Waits(Vec<Wait>),
    /// `Pending`, and woken already.
    Requeued,
    /// `Pending`, with no waker kept.
    Lost,
    /// Anything but `Pending`.
    Over(Outcome),
}

/// Where a task has left its waker.
#[derive(Clone, Debug)]
pub(super) enum Wait {
    Readable(u64),
    Writable(u64),
    /// With its deadline, on the trace's clock.
    Timer(Duration),
    /// `None` for a task of another runtime.
    Join(Option<Task>),
    /// With code that reports nothing to the trace.
    Elsewhere,
    /// In more places than are listed.
    More,
}

/// Who called a waker, and why.
#[derive(Clone, Debug)]
pub(super) enum Cause {
    /// What the task waited for has come about.
    Awaited(Wait),
    YieldNow,
    Budget,
    Abort,
    Shutdown,
    Itself,
    Task(Task),
    /// The event's thread, outside any task.
    Thread,
}

/// What came of a wake.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effect {
    Queued,
    AlreadyQueued,
    AfterThisPoll,
    AlreadyOver,
}

/// A hand-written future, in one of its states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Machine {
    pub(super) future: &'static str,
    pub(super) states: &'static [&'static str],
    pub(super) now: usize,
}

impl Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = format_args!("{}::{}", self.future, self.states[self.now]).to_string();
        f.write_str(&one_line(&path, 200))
    }
}

/// A duration to three or four digits, in the unit that suits it.
pub(super) struct Brief(pub(super) Duration);

impl Display for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs_f64() {
            seconds if seconds < 1e-5 => write!(f, "{:.1} µs", seconds * 1e6),
            seconds if seconds < 1e-3 => write!(f, "{:.0} µs", seconds * 1e6),
            seconds if seconds < 1.0 => write!(f, "{:.1} ms", seconds * 1e3),
            seconds => write!(f, "{seconds:.2} s"),
        }
    }
}

/// A user's text on one line of at most `limit` characters, with nothing that a terminal obeys.
pub(super) fn one_line(text: &dyn Display, limit: usize) -> String {
    let text = text.to_string();
    let spaced = text
        .split_whitespace()
        .flat_map(|word| " ".chars().chain(word.chars()));
    let mut visible = spaced.skip(1).map(|c| match c {
        // These reorder the text around them.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        c if c.is_control() => char::REPLACEMENT_CHARACTER,
        c => c,
    });
    let mut line: String = visible.by_ref().take(limit).collect();
    if visible.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}
