//! A list of the live tasks, and what each is doing.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::event::{Brief, Wait};
use super::live::Live;
use super::{Status, Warning};
use crate::task::Schedule;
use crate::{Handle, Runtime};

/// Every live task of a runtime at one moment, oldest first. `Display` gives a report.
///
/// ```
/// use std::time::Duration;
/// use unpolled::{Runtime, trace};
///
/// let runtime = Runtime::builder().trace(trace::Options::new()).build()?;
/// runtime.spawn(unpolled::time::sleep(Duration::from_secs(60)));
/// runtime.tick(Duration::MAX);
///
/// let dump = runtime.dump().expect("it records");
/// assert_eq!(dump.tasks()[0].status(), trace::Status::Waiting);
/// assert!(dump.to_string().contains("waits for the timer"));
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Dump {
    time: Duration,
    tasks: Vec<LiveTask>,
    warnings: Vec<Warning>,
}

/// One task in a [`Dump`]. Blocking jobs and the future given to `block_on` count as tasks.
#[derive(Clone, Debug)]
pub struct LiveTask {
    name: String,
    site: &'static Location<'static>,
    status: Status,
    duration: Duration,
    polls: u64,
    waits: Vec<Wait>,
    states: Vec<String>,
}

impl Dump {
    /// The tasks.
    pub fn tasks(&self) -> &[LiveTask] {
        &self.tasks
    }

    /// The tasks that are stuck, and the polls under way that have gone on too long.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

impl LiveTask {
    fn new(live: &Live, now: Duration) -> Self {
        let mut status = live.status;
        let mut waits = Vec::new();
        if status == Status::Waiting {
            waits.clone_from(&live.waits);
            let is_complete = !matches!(waits.last(), Some(Wait::Elsewhere | Wait::More));
            match live.wakers() {
                // Its wakers were dropped after the poll, and none was called.
                Some(0) => (status, waits) = (Status::Stuck, Vec::new()),
                Some(wakers) if wakers > waits.len() && is_complete => waits.push(Wait::Elsewhere),
                _ => {}
            }
        }
        let unfinished = live.machines.iter().filter(|m| m.now + 1 < m.states.len());
        Self {
            name: live.task.to_string(),
            site: live.task.site,
            status,
            duration: now.saturating_sub(live.since),
            polls: live.polls,
            waits,
            states: unfinished.map(ToString::to_string).collect(),
        }
    }

    /// What [`name`](super::name) called it, or else `task 1`, `job 1`, `block_on` and so on.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it was spawned.
    pub fn spawn_site(&self) -> &'static Location<'static> {
        self.site
    }

    /// What it is doing.
    pub fn status(&self) -> Status {
        self.status
    }

    /// How many polls of it have begun.
    pub fn polls(&self) -> u64 {
        self.polls
    }
}

impl fmt::Display for LiveTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (polls, time) = (self.polls, Brief(self.duration));
        write!(f, "{} ({}): ", self.name, self.site)?;
        match self.status {
            Status::Queued if polls == 0 => write!(f, "queued for {time}, not yet polled")?,
            Status::Queued => write!(f, "woken after poll {polls}, queued for {time}")?,
            Status::Running => write!(f, "in poll {polls} for {time}")?,
            Status::Waiting => write!(f, "waiting for {time}, since poll {polls}")?,
            Status::Stuck => write!(f, "STUCK since poll {polls}, {time} ago")?,
        }
        for state in &self.states {
            write!(f, "\n    last reported {state}")?;
        }
        for wait in &self.waits {
            write!(f, "\n    waits for {wait}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.tasks.len() == 1 { "" } else { "s" };
        write!(
            f,
            "{} live task{plural} at {}",
            self.tasks.len(),
            Brief(self.time)
        )?;
        for task in &self.tasks {
            write!(f, "\n{task}")?;
        }
        for warning in &self.warnings {
            write!(f, "\nwarning: {warning}")?;
        }
        Ok(())
    }
}

impl Handle {
    /// Lists the live tasks, if the runtime [records](crate::Builder::trace).
    ///
    /// It polls and wakes nothing, and works from any thread, even while the runtime hangs.
    pub fn dump(&self) -> Option<Dump> {
        let recorder = self.executor.tracer().recorder()?;
        let mut books = recorder.books.lock();
        let time = books.journal.now();
        let mut lives: Vec<&Live> = books.tasks.live.values().collect();
        lives.sort_unstable_by_key(|live| live.task.id);
        let (mut tasks, mut warnings) = (Vec::new(), Vec::new());
        for live in lives {
            let task = LiveTask::new(live, time);
            match task.status {
                Status::Stuck => warnings.push(Warning::lost_waker(&live.task)),
                Status::Running if recorder.options.is_long(&live.task, task.duration) => {
                    warnings.push(Warning::long_poll(&live.task, task.duration));
                }
                _ => {}
            }
            tasks.push(task);
        }
        Some(Dump {
            time,
            tasks,
            warnings,
        })
    }
}

impl Runtime {
    /// Like [`Handle::dump`].
    pub fn dump(&self) -> Option<Dump> {
        self.handle().dump()
    }
}
