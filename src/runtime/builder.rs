//! A runtime's settings, and its assembly.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::{Handle, Runtime, context};
use crate::JoinError;
use crate::blocking::Pool;
use crate::executor::{Executor, PanicHook};
use crate::reactor::{Clock, Reactor, WakeHook};
use crate::trace::Tracer;
use crate::util::Threads;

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
pub struct Builder {
    workers: Option<usize>,
    thread_name: String,
    thread_stack_size: Option<usize>,
    max_blocking_threads: usize,
    blocking_keep_alive: Duration,
    paused_clock: bool,
    oneshot_io: bool,
    on_detached_panic: Option<PanicHook>,
    on_wake: Option<WakeHook>,
    pub(crate) tracer: Tracer,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            workers: None,
            thread_name: "unpolled".to_owned(),
            thread_stack_size: None,
            max_blocking_threads: 512,
            blocking_keep_alive: Duration::from_secs(10),
            paused_clock: false,
            oneshot_io: false,
            on_detached_panic: None,
            on_wake: None,
            tracer: Tracer::default(),
        }
    }
}

impl Builder {
    /// Runs tasks on this many threads of the runtime's own, from 1 to 4,096.
    pub fn workers(mut self, count: usize) -> Self {
        self.workers = Some(count);
        self
    }

    /// Names the worker threads `NAME-worker` and the pool's `NAME-blocking`. The default is
    /// `unpolled`.
    pub fn thread_name(mut self, name: impl Into<String>) -> Self {
        self.thread_name = name.into();
        self
    }

    /// The stack of each thread that the runtime starts. The default is that of `std::thread`.
    pub fn thread_stack_size(mut self, bytes: usize) -> Self {
        self.thread_stack_size = Some(bytes);
        self
    }

    /// How many blocking jobs run at once; further ones wait their turn. The default is 512.
    pub fn max_blocking_threads(mut self, count: usize) -> Self {
        self.max_blocking_threads = count;
        self
    }

    /// How long a thread of the pool waits for a job before it retires. The default is 10 s.
    pub fn blocking_keep_alive(mut self, duration: Duration) -> Self {
        self.blocking_keep_alive = duration;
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
        self.paused_clock = paused;
        self
    }

    /// Arms a socket anew for each wait, as Windows requires, even where the system can report
    /// edges. It costs a system call per wait, and serves to test that path anywhere.
    pub fn oneshot_io(mut self, oneshot: bool) -> Self {
        self.oneshot_io = oneshot;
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
        self.on_detached_panic = Some(Box::new(hook));
        self
    }

    /// Calls `hook` when a task is woken or spawned between two calls of [`Runtime::tick`], so that
    /// a sleeping host can tick again. It runs on the waking thread, and may run needlessly, so it
    /// should do no more than post an event to the host's loop.
    pub fn on_wake(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.on_wake = Some(Box::new(hook));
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
        let threads =
            |role: &str| Threads::new(self.thread_name.clone() + role, self.thread_stack_size);
        let (workers, blocking) = (threads("-worker"), threads("-blocking"));
        let reactor = Reactor::new(Clock::new(self.paused_clock), self.oneshot_io, self.on_wake)?;
        let executor = Executor::new(self.workers, reactor, self.on_detached_panic, self.tracer);
        let pool = Pool::new(
            blocking,
            self.max_blocking_threads,
            self.blocking_keep_alive,
        );
        let handle = Handle {
            executor: Arc::new(executor),
            pool,
        };
        // If a thread fails to start, dropping this stops the earlier ones.
        let runtime = Runtime {
            handle,
            workers,
            is_shut_down: false,
        };
        for index in 0..self.workers.unwrap_or(0) {
            let handle = runtime.handle.clone();
            runtime.workers.start(Box::new(move || {
                let _entered = context::enter(handle.clone(), true);
                handle.executor.work(index);
            }))?;
        }
        Ok(runtime)
    }

    fn check(&self) -> Result<(), &'static str> {
        if self
            .workers
            .is_some_and(|count| !(1..=MAX_WORKERS).contains(&count))
        {
            Err("the number of workers must be from 1 to 4,096")
        } else if self.workers.is_some() && self.paused_clock {
            Err("a paused clock needs a single-threaded runtime")
        } else if self.max_blocking_threads == 0 {
            Err("the blocking pool needs at least one thread")
        } else if self.thread_name.contains('\0') {
            Err("a thread's name cannot hold a NUL")
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("workers", &self.workers)
            .field("thread_name", &self.thread_name)
            .finish_non_exhaustive()
    }
}
