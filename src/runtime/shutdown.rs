//! Taking a runtime apart.

use std::fmt;
use std::panic::Location;
use std::time::{Duration, Instant};

use super::{Runtime, context};
use crate::task::Site;
use crate::util::sync::real_now;

/// How long a drop waits for a worker to return from a poll.
const POLL_PATIENCE: Duration = Duration::from_secs(5);
/// How long a drop waits for anything while its thread panics, so that the process can exit.
const PANIC_PATIENCE: Duration = Duration::from_secs(1);

/// What [`Runtime::shutdown_timeout`] gave up waiting for. Those threads end when their work does.
#[derive(Clone, Debug)]
pub struct Leftovers {
    tasks: Vec<Site>,
    blocking_jobs: Vec<Site>,
}

impl Leftovers {
    /// Whether the shutdown was complete.
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty() && self.blocking_jobs.is_empty()
    }

    /// Where the tasks were spawned that were still in the middle of a poll.
    pub fn tasks(&self) -> &[&'static Location<'static>] {
        &self.tasks
    }

    /// Where the blocking jobs were spawned that had not finished.
    pub fn blocking_jobs(&self) -> &[&'static Location<'static>] {
        &self.blocking_jobs
    }
}

impl fmt::Display for Leftovers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tasks = self.tasks.iter().map(|site| ("task", site));
        let jobs = self.blocking_jobs.iter().map(|site| ("blocking job", site));
        let mut lead = "left unfinished:";
        for (kind, site) in tasks.chain(jobs) {
            write!(f, "{lead} the {kind} spawned at {site}")?;
            lead = ",";
        }
        if self.is_empty() {
            write!(f, "nothing left unfinished")
        } else {
            Ok(())
        }
    }
}

impl Runtime {
    /// Shuts down as a drop does, but waits no longer than `timeout`, and names what was left.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let runtime = unpolled::Runtime::single_threaded()?;
    /// runtime.spawn_blocking(|| std::thread::sleep(Duration::from_secs(60)));
    /// let left = runtime.shutdown_timeout(Duration::from_millis(10));
    /// assert_eq!(left.blocking_jobs().len(), 1);
    /// # std::io::Result::Ok(())
    /// ```
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Leftovers {
        let deadline = real_now().checked_add(timeout);
        self.shut_down(deadline, deadline)
    }

    fn shut_down(&mut self, for_polls: Option<Instant>, for_jobs: Option<Instant>) -> Leftovers {
        self.is_shut_down = true;
        let handle = &self.handle;
        // Destructors may spawn. They find this runtime, which cancels the new task at once.
        let _entered = context::enter(handle.clone(), true);
        // 1. Refuse new tasks, or the sweep would never be the last.
        handle.executor.close();
        // 2. Let the polls under way end, so that their tasks are in the sweep.
        self.workers.join(for_polls);
        // 3. Drop every future. That breaks the cycles from task to waker to task, closes their
        //    sockets, and resolves their handles.
        let tasks = handle.executor.cancel_all();
        // 4. Wake the outsiders that wait on our sockets and timers, as nobody will turn the reactor.
        handle.reactor().close();
        // 5. The blocking jobs come last, since they may have been waiting for any of the above.
        let blocking_jobs = handle.pool.close(for_jobs);
        Leftovers {
            tasks,
            blocking_jobs,
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if self.is_shut_down {
            return;
        }
        if std::thread::panicking() {
            let deadline = Some(real_now() + PANIC_PATIENCE);
            self.shut_down(deadline, deadline);
        } else {
            self.shut_down(Some(real_now() + POLL_PATIENCE), None);
        }
    }
}
