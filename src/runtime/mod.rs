//! A runtime: an executor, its reactor and a blocking pool, with one owner.

mod builder;
pub(crate) mod context;
mod handle;
mod shutdown;

use std::panic::Location;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

pub use builder::Builder;
pub use handle::{Handle, spawn, spawn_blocking, spawn_local};
pub use shutdown::Leftovers;

use crate::util::Threads;
use crate::{JoinHandle, Tick};

/// Runs tasks, timers, sockets and blocking jobs. Runtimes share nothing, so a program may have many.
///
/// ```
/// let runtime = unpolled::Runtime::multi_threaded(2)?;
/// let tasks: Vec<_> = (1..=4).map(|n| runtime.spawn(async move { n * n })).collect();
/// let mut sum = 0;
/// for task in tasks {
///     sum += runtime.block_on(task)?;
/// }
/// assert_eq!(sum, 30);
/// # std::io::Result::Ok(())
/// ```
///
/// # Shutdown
///
/// Dropping the runtime drops every task's future, and waits for the blocking jobs to finish. It
/// waits up to 5 s for a task that is in the middle of a poll, and while the thread panics, up to
/// 1 s for everything. [`shutdown_timeout`](Self::shutdown_timeout) sets a limit of your own.
pub struct Runtime {
    handle: Handle,
    workers: Threads,
    is_shut_down: bool,
}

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

    /// A handle that can be cloned, to spawn from anywhere.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Polls `future` on this thread until it resolves. Several threads may call this at once.
    ///
    /// # Panics
    ///
    /// If the future does, or if called from async code, whose thread it would block.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        assert!(
            !context::is_polling(),
            "`block_on` inside async code would block the thread that runs its tasks: \
             `.await` the future, or move this call into `spawn_blocking`"
        );
        let _entered = context::enter(self.handle.clone(), true);
        let mut output = None;
        let future = pin!(future);
        // The executor takes any future as this one type, so it is compiled only once.
        let store = async { output = Some(future.await) };
        self.handle
            .executor
            .block_on(pin!(store), Location::caller());
        output.expect("the executor returns once the future has resolved")
    }

    /// Like [`spawn`], on this runtime.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.handle.spawn(future)
    }

    /// Like [`spawn_local`], on this runtime.
    ///
    /// # Panics
    ///
    /// If the runtime is multi-threaded.
    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        handle::spawn_local_on(Arc::clone(&self.handle.executor), future)
    }

    /// Like [`spawn_blocking`], on this runtime.
    #[track_caller]
    pub fn spawn_blocking<F, T>(&self, job: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.handle.spawn_blocking(job)
    }

    /// Runs tasks, timers and sockets without ever blocking, for a host that owns the loop. It
    /// returns when nothing is ready, or after the first poll that ends past `budget`.
    ///
    /// A host that sleeps between ticks wakes at the deadline in [`Tick::Waiting`], and when the
    /// runtime's descriptor (`AsFd`, on Unix) is readable. One that cannot wait on a descriptor
    /// hears of other threads' wakes through [`Builder::on_wake`], and ticks at intervals for sockets.
    ///
    /// ```
    /// use std::time::Duration;
    /// use unpolled::{Runtime, Tick};
    ///
    /// let runtime = Runtime::single_threaded()?;
    /// let task = runtime.spawn(unpolled::time::sleep(Duration::from_millis(5)));
    /// while runtime.tick(Duration::from_millis(2)) != Tick::Finished {
    ///     std::thread::sleep(Duration::from_millis(1)); // draw a frame
    /// }
    /// assert!(task.is_finished());
    /// # std::io::Result::Ok(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the runtime is multi-threaded, or if called from one of its own tasks.
    #[track_caller]
    pub fn tick(&self, budget: Duration) -> Tick {
        let executor = &self.handle.executor;
        assert!(
            executor.seat().is_none(),
            "a runtime cannot be ticked from one of its own tasks"
        );
        let _entered = context::enter(self.handle.clone(), true);
        executor
            .tick(budget)
            .expect("`tick` needs a single-threaded runtime: workers run by themselves")
    }
}

/// Readable when [`Runtime::tick`] has a socket's event or another thread's wake to see to.
#[cfg(any(
    target_os = "linux",
    target_os = "android",
    target_os = "illumos",
    target_os = "solaris",
    target_os = "freebsd",
    target_os = "netbsd",
    target_os = "openbsd",
    target_os = "dragonfly",
    target_vendor = "apple",
))]
impl std::os::fd::AsFd for Runtime {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.handle.reactor().poller.as_fd()
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let single_threaded = self.handle.executor.is_single_threaded();
        f.debug_struct("Runtime")
            .field("single_threaded", &single_threaded)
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
