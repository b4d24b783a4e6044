//! The pool of threads for work that cannot yield.
//!
//! A job is a task whose future resolves in its first poll, so it gets a `JoinHandle`, `abort` and
//! panic handling as any task does. The pool starts with no thread, grows to a limit while jobs
//! would otherwise wait, and retires threads that stay idle.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::reactor::Hold;
use crate::task::{JoinError, Runnable, Site};
use crate::util::sync::Mutex;
use crate::util::sync::channel::{self, Receiver, RecvTimeoutError, Sender};
use crate::util::{Slab, Threads};

struct Job {
    task: Runnable,
    /// Its place in `State::unfinished`.
    key: usize,
    /// Let go only after the job has woken its joiner.
    hold: Option<Hold>,
}

pub(crate) struct Pool {
    state: Mutex<State>,
    jobs: Receiver<Job>,
    max_threads: usize,
    keep_alive: Duration,
    pub(crate) threads: Threads,
}

struct State {
    /// `None` once closed.
    sender: Option<Sender<Job>>,
    threads: usize,
    /// The jobs that are queued or running.
    unfinished: Slab<Site>,
}

impl Pool {
    pub(crate) fn new(threads: Threads, max_threads: usize, keep_alive: Duration) -> Arc<Self> {
        let (sender, jobs) = channel::unbounded();
        let state = State {
            sender: Some(sender),
            threads: 0,
            unfinished: Slab::default(),
        };
        Arc::new(Self {
            state: Mutex::new(state),
            jobs,
            max_threads,
            keep_alive,
            threads,
        })
    }

    /// Queues a job. If it needs a new thread, `start_thread` must start one that calls `work`.
    pub(crate) fn submit(
        &self,
        task: Runnable,
        hold: Option<Hold>,
        start_thread: &dyn Fn() -> io::Result<()>,
    ) {
        let site = task.site();
        let mut guard = self.state.lock();
        let state = &mut *guard;
        let Some(sender) = &state.sender else {
            drop(guard);
            return task.cancel();
        };
        if state.threads <= state.unfinished.len() && state.threads < self.max_threads {
            match start_thread() {
                Ok(()) => state.threads += 1,
                // The threads that there are will get to it, and the next job tries again.
                Err(_) if state.threads > 0 => {}
                Err(error) => {
                    drop(guard);
                    return task.fail(JoinError::no_thread(site, error));
                }
            }
        }
        let key = state.unfinished.insert(site);
        // This cannot fail, as the pool holds the receiver.
        let _ = sender.send(Job { task, key, hold });
    }

    /// The life of one thread.
    pub(crate) fn work(&self) {
        loop {
            match self.jobs.recv_timeout(self.keep_alive) {
                Ok(Job { task, key, hold }) => {
                    let _ = task.run();
                    drop(hold);
                    self.state.lock().unfinished.remove(key);
                }
                Err(RecvTimeoutError::Timeout) => {
                    // A job may have come since the timeout, and counted on this thread. `submit`
                    // decides that under this same lock, so the numbers tell.
                    let mut state = self.state.lock();
                    if state.threads > state.unfinished.len() {
                        state.threads -= 1;
                        return;
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// Refuses new jobs and waits for the others. Gives the sites of those that miss the deadline;
    /// of these, the ones that have not started never will.
    pub(crate) fn close(&self, deadline: Option<Instant>) -> Vec<Site> {
        self.state.lock().sender = None;
        self.threads.join(deadline);
        let left = self.state.lock().unfinished.values().copied().collect();
        // With no deadline, a job is left only if the caller is itself a job, and will get to it.
        if deadline.is_some() {
            while let Ok(job) = self.jobs.try_recv() {
                job.task.cancel();
            }
        }
        left
    }
}

#[cfg(all(test, not(unpolled_loom)))]
mod tests {
    use std::panic::Location;

    use super::*;
    use crate::{JoinHandle, Runtime, task};

    #[test]
    fn a_thread_that_fails_to_start_poisons_nothing() {
        let runtime = Runtime::single_threaded().unwrap();
        let pool = Pool::new(Threads::new(String::new(), None), 8, Duration::ZERO);
        let submit = |starts: bool| -> JoinHandle<i32> {
            let executor = Arc::clone(&runtime.handle().executor);
            let (task, handle) = task::for_job(|| 7, executor, Location::caller());
            let start = || starts.then_some(()).ok_or(io::ErrorKind::WouldBlock.into());
            pool.submit(task, None, &start);
            handle
        };
        // With no thread the job fails, and with one it queues.
        assert!(runtime.block_on(submit(false)).unwrap_err().is_cancelled());
        let jobs = [submit(true), submit(false)];
        assert_eq!(pool.state.lock().threads, 1);
        pool.work();
        for job in jobs {
            assert_eq!(runtime.block_on(job).unwrap(), 7);
        }
        assert_eq!(pool.state.lock().threads, 0);
    }
}
