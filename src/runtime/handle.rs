//! Spawning: through a [`Handle`], or on the current runtime.

use std::panic::Location;
use std::sync::Arc;
use std::{fmt, io};

use super::context;
use crate::blocking::Pool;
use crate::executor::Executor;
use crate::reactor::{Hold, Reactor};
use crate::task::{self, JoinHandle};

/// Spawns onto a runtime from any thread.
///
/// It does not keep the runtime running: once that is dropped, spawned tasks are cancelled at once.
///
/// ```
/// let runtime = unpolled::Runtime::multi_threaded(2)?;
/// let handle = runtime.handle().clone();
/// let task = std::thread::spawn(move || handle.spawn(async { 7 })).join().unwrap();
/// assert_eq!(runtime.block_on(task)?, 7);
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct Handle {
    pub(crate) executor: Arc<Executor>,
    pub(super) pool: Arc<Pool>,
}

impl Handle {
    /// The runtime that the caller runs on, in `block_on`, a task or a blocking job.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[track_caller]
    pub fn current() -> Self {
        required(Self::try_current(), "`Handle::current`")
    }

    /// The runtime that the caller runs on, if any.
    pub fn try_current() -> Option<Self> {
        context::with(Self::clone)
    }

    /// Like [`spawn`], on this runtime.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        task::spawn(future, Arc::clone(&self.executor), Location::caller())
    }

    /// Like [`spawn_blocking`], on this runtime.
    #[track_caller]
    pub fn spawn_blocking<F, T>(&self, job: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (task, join) = task::for_job(job, Arc::clone(&self.executor), Location::caller());
        self.pool.submit(task, Hold::new(self.reactor()), &|| {
            self.start_pool_thread()
        });
        join
    }

    fn start_pool_thread(&self) -> io::Result<()> {
        let handle = self.clone();
        self.pool.threads.start(Box::new(move || {
            let _entered = context::enter(handle.clone(), false);
            handle.pool.work();
        }))
    }

    #[inline]
    pub(crate) fn reactor(&self) -> &Arc<Reactor> {
        &self.executor.reactor
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}

#[inline]
#[track_caller]
fn required<T>(found: Option<T>, what: &str) -> T {
    match found {
        Some(found) => found,
        None => panic!("{}", context::missing(what)),
    }
}

/// Starts `future` as a task of the current runtime. It runs whether or not its handle is awaited.
///
/// ```
/// unpolled::block_on(async {
///     let task = unpolled::spawn(async { 6 * 7 });
///     assert_eq!(task.await.unwrap(), 42);
/// });
/// ```
///
/// The future and its output may move between threads:
///
/// ```compile_fail,E0277
/// unpolled::spawn(std::future::ready(std::rc::Rc::new(7)));
/// ```
///
/// # Panics
///
/// If there is no current runtime.
#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    let executor = required(
        context::with(|handle| Arc::clone(&handle.executor)),
        "`spawn`",
    );
    task::spawn(future, executor, Location::caller())
}

/// Like [`spawn`], for a future that is not `Send`. It is polled and dropped on this thread only.
///
/// Keep the runtime on this thread while the task lives. Another thread that comes to poll it
/// panics, and one that drops the runtime leaks it.
///
/// ```
/// use std::{cell::Cell, rc::Rc};
///
/// let shared = Rc::new(Cell::new(0));
/// let clone = Rc::clone(&shared);
/// unpolled::block_on(async { unpolled::spawn_local(async move { clone.set(7) }).await }).unwrap();
/// assert_eq!(shared.get(), 7);
/// ```
///
/// # Panics
///
/// If there is no current runtime, if it is multi-threaded, or in a blocking job.
#[track_caller]
pub fn spawn_local<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + 'static,
    F::Output: 'static,
{
    let executor = required(
        context::with(|handle| Arc::clone(&handle.executor)),
        "`spawn_local`",
    );
    assert!(
        context::is_polling(),
        "`spawn_local` cannot be used in a blocking job, whose thread runs no tasks"
    );
    spawn_local_on(executor, future)
}

#[track_caller]
pub(super) fn spawn_local_on<F: Future + 'static>(
    executor: Arc<Executor>,
    future: F,
) -> JoinHandle<F::Output> {
    assert!(
        executor.is_single_threaded(),
        "`spawn_local` needs a single-threaded runtime: workers share their tasks"
    );
    task::spawn_local(future, executor, Location::caller())
}

/// Runs `job` on the current runtime's pool of threads, where it may block without stalling tasks.
///
/// A job runs to its end even if nobody awaits it: dropping the runtime waits for that.
///
/// ```
/// unpolled::block_on(async {
///     let job = unpolled::spawn_blocking(|| std::fs::metadata(".").is_ok());
///     assert!(job.await.unwrap());
/// });
/// ```
///
/// # Panics
///
/// If there is no current runtime.
#[track_caller]
pub fn spawn_blocking<F, T>(job: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    required(Handle::try_current(), "`spawn_blocking`").spawn_blocking(job)
}
