//! The same tasks and the same client, on tokio and its sockets.

use std::sync::Arc;
use std::time::Instant;

use tokio::runtime::Builder;

use super::load::Load;
use super::tasks::{Executor, contend};
use crate::bench::system;
use crate::bench::trouble::Trouble;

pub fn run(load: Arc<Load>) -> Result<(), Trouble> {
    let runtime = match load.trial.setting.workers.unwrap_or_else(system::cores) {
        // tokio's fastest form for one thread.
        1 => Builder::new_current_thread().enable_all().build(),
        workers => Builder::new_multi_thread()
            .worker_threads(workers)
            .enable_all()
            .build(),
    };
    let runtime = runtime.map_err(|error| Trouble::from_io("cannot start tokio", &error))?;
    runtime.block_on(contend::<Tokio>(load))
}

#[derive(Default)]
struct Tokio {
    #[cfg(target_os = "linux")]
    timer: Option<tokio::io::unix::AsyncFd<std::os::fd::OwnedFd>>,
}

impl Executor for Tokio {
    fn spawn(task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(task);
    }

    fn spawn_blocking(job: impl FnOnce() + Send + 'static) -> impl Future<Output: Send> + Send {
        tokio::task::spawn_blocking(job)
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        tokio::task::yield_now()
    }

    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    async fn sleep_until(&mut self, due: Instant, exactly: bool) {
        #[cfg(target_os = "linux")]
        if exactly && self.sleep_exactly(due).await.is_some() {
            return;
        }
        tokio::time::sleep_until(due.into()).await;
    }
}

#[cfg(target_os = "linux")]
impl Tokio {
    /// tokio's own timers tick in milliseconds. Requests would start late and in batches, which is
    /// no fault of a program whose requests come from a socket. A timerfd wakes it as a socket does.
    #[allow(deprecated, reason = "`AsyncFd::new` is sound for an `OwnedFd`")]
    async fn sleep_exactly(&mut self, due: Instant) -> Option<()> {
        use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};
        if self.timer.is_none() {
            let timer = time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::NONBLOCK);
            self.timer = tokio::io::unix::AsyncFd::new(timer.ok()?).ok();
        }
        let (timer, left) = (
            self.timer.as_ref()?,
            due.saturating_duration_since(Instant::now()),
        );
        // A time of zero would disarm it.
        if !left.is_zero() {
            let once = Itimerspec {
                it_interval: time::Timespec::default(),
                it_value: left.try_into().ok()?,
            };
            time::timerfd_settime(timer, TimerfdTimerFlags::empty(), &once).ok()?;
            timer.readable().await.ok()?.clear_ready();
        }
        Some(())
    }
}
