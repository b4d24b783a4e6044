//! The ways to make a runtime.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::parts::{Parts, Settings};
use super::{handle::Handle, owner::Runtime};
use crate::task::JoinError;

const MAX_WORKERS: usize = 4096;

/// The settings of a [`Runtime`]. Left alone, they give a single-threaded one.
///
/// ```
/// let runtime = unpolled::Runtime::builder()
///     .workers(2)
///     .thread_name("game")
///     .on_detached_panic(|error| eprintln!("{error}"))
///     .build()?;
/// assert_eq!(runtime.block_on(runtime.spawn(async { 7 }))?, 7);
/// # std::io::Result::Ok(())
/// ```
#[must_use = "a builder does nothing until `build` is called"]
#[derive(Default)]
pub struct Builder(pub(crate) Settings);

impl Runtime {
    /// A runtime whose tasks run only inside [`block_on`](Self::block_on) and
    /// [`tick`](Self::tick), on the caller's thread. It starts no thread but for blocking jobs.
    ///
    /// # Errors
    ///
    /// If the system refuses the poller its descriptors.
    pub fn single_threaded() -> io::Result<Self> {
        Self::builder().build()
    }

    /// A runtime whose tasks run on `workers` threads, which steal work from each other.
    ///
    /// # Errors
    ///
    /// If `workers` is not from 1 to 4,096, or the system refuses a descriptor or a thread.
    pub fn multi_threaded(workers: usize) -> io::Result<Self> {
        Self::builder().workers(workers).build()
    }

    /// The settings for any other runtime.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// Runs tasks on this many threads of the runtime's own, from 1 to 4,096.
    pub fn workers(mut self, count: usize) -> Self {
        self.0.workers = Some(count);
        self
    }

    /// Names the worker threads `NAME-worker` and the pool's `NAME-blocking`. The default is
    /// `unpolled`.
    pub fn thread_name(mut self, name: impl Into<String>) -> Self {
        self.0.thread_name = name.into();
        self
    }

    /// The stack of each thread that the runtime starts. The default is that of `std::thread`.
    pub fn thread_stack_size(mut self, bytes: usize) -> Self {
        self.0.thread_stack_size = Some(bytes);
        self
    }

    /// How many blocking jobs run at once; further ones wait their turn. The default is 512.
    pub fn max_blocking_threads(mut self, count: usize) -> Self {
        self.0.max_blocking_threads = count;
        self
    }

    /// How long a thread of the pool waits for a job before it retires. The default is 10 s.
    pub fn blocking_keep_alive(mut self, duration: Duration) -> Self {
        self.0.blocking_keep_alive = duration;
        self
    }

    /// Stops [`time::now`](crate::time::now), and jumps it to the next timer whenever no task can
    /// run and no blocking job is unfinished. It does not wait for sockets or for other threads.
    /// For single-threaded runtimes only.
    ///
    /// ```
    /// use std::time::Duration;
    /// use unpolled::time::{now, sleep};
    ///
    /// let hour = Duration::from_secs(3600);
    /// unpolled::Runtime::builder().paused_clock(true).build()?.block_on(async {
    ///     let before = now();
    ///     sleep(hour).await;
    ///     assert_eq!(now() - before, hour);
    /// });
    /// # std::io::Result::Ok(())
    /// ```
    pub fn paused_clock(mut self, paused: bool) -> Self {
        self.0.paused_clock = paused;
        self
    }

    /// Arms a socket anew for each wait, as Windows requires, even where the system can report
    /// edges. It costs a system call per wait, and serves to test that path anywhere.
    pub fn oneshot_io(mut self, oneshot: bool) -> Self {
        self.0.oneshot_io = oneshot;
        self
    }

    /// Calls `hook` with the error of a task or blocking job that panicked, or got no thread, and
    /// whose handle was dropped without seeing it. Any thread may call it:
    ///
    /// ```compile_fail,E0277
    /// let count = std::rc::Rc::new(0);
    /// unpolled::Runtime::builder().on_detached_panic(move |_| drop(count.clone()));
    /// ```
    pub fn on_detached_panic(mut self, hook: impl Fn(JoinError) + Send + Sync + 'static) -> Self {
        self.0.on_detached_panic = Some(Arc::new(hook));
        self
    }

    /// Calls `hook` when a task is woken or spawned between two calls of [`Runtime::tick`], so that
    /// a sleeping host can tick again. It runs on the waking thread, and may run needlessly, so it
    /// should do no more than post an event to the host's loop.
    pub fn on_wake(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.0.on_wake = Some(Box::new(hook));
        self
    }

    /// Makes the runtime, and starts its workers if it has any.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, or the system refuses a descriptor or a thread.
    pub fn build(self) -> io::Result<Runtime> {
        self.check()
            .map_err(|why| io::Error::new(io::ErrorKind::InvalidInput, why))?;
        let parts = Parts::new(self.0)?;
        let core = Arc::clone(&parts.cores[0]);
        // If a thread fails to start, dropping this stops the earlier ones.
        let runtime = Runtime {
            handle: Handle { core },
            parts,
            is_shut_down: false,
        };
        runtime.parts.start_workers()?;
        Ok(runtime)
    }

    fn check(&self) -> Result<(), &'static str> {
        if self
            .0
            .workers
            .is_some_and(|count| !(1..=MAX_WORKERS).contains(&count))
        {
            Err("the number of workers must be from 1 to 4,096")
        } else if self.0.workers.is_some() && self.0.paused_clock {
            Err("a paused clock needs a single-threaded runtime")
        } else if self.0.workers.is_some() && self.0.manual_clock {
            Err("a manual clock needs a single-threaded runtime")
        } else if self.0.max_blocking_threads == 0 {
            Err("the blocking pool needs at least one thread")
        } else if self.0.thread_name.contains('\0') {
            Err("a thread's name cannot hold a NUL")
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("workers", &self.0.workers)
            .field("thread_name", &self.0.thread_name)
            .finish_non_exhaustive()
    }
}

/// Runs `future` on a fresh single-threaded runtime, which is shut down before this returns.
///
/// ```
/// assert_eq!(unpolled::block_on(async { 6 * 7 }), 42);
/// ```
///
/// # Panics
///
/// As [`Runtime::block_on`] does, and if the system refuses the poller its descriptors.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    Runtime::single_threaded()
        .expect("no runtime could be made")
        .block_on(future)
}
