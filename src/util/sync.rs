//! All that the runtime synchronises with. The models swap `base` for loom's versions.

#[cfg(unpolled_loom)]
use crate::models::base;

#[cfg(not(unpolled_loom))]
mod base {
    pub(crate) use std::sync::{Condvar, Mutex, MutexGuard, RwLock, atomic};
    pub(crate) use std::thread;

    pub(crate) use crossbeam_channel as channel;
    pub(crate) use polling::{Events, Poller};

    pub(crate) fn real_now() -> std::time::Instant {
        std::time::Instant::now()
    }

    /// Access goes through a closure so that loom can tell when it ends.
    pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(std::cell::UnsafeCell::new(value))
        }

        #[inline(always)]
        pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
            access(self.0.get())
        }
    }

    macro_rules! local_key {
        ($kind:ty, $value:expr) => {{
            std::thread_local!(static KEY: $kind = const { $value });
            &KEY
        }};
    }
    pub(crate) use local_key;
}

use std::sync::PoisonError;
use std::time::Instant;

pub(crate) use base::{
    Condvar, Events, MutexGuard, Poller, RwLock, UnsafeCell, atomic, channel, local_key, real_now,
    thread,
};

/// A thread-local whose accesses are inlined. `LocalKey::with` often is not, which costs a short
/// poll a fifth of its time.
pub(crate) struct PerThread<T: 'static>(pub(crate) &'static thread::LocalKey<T>);

impl<T> PerThread<T> {
    #[inline(always)]
    pub(crate) fn with<R>(&self, access: impl FnOnce(&T) -> R) -> R {
        self.try_with(access)
            .expect("a thread-local with no destructor is always there")
    }

    /// `None` if the value has been destroyed, as its thread ends.
    #[inline(always)]
    pub(crate) fn try_with<R>(&self, access: impl FnOnce(&T) -> R) -> Option<R> {
        self.0.try_with(access).ok()
    }
}

macro_rules! per_thread {
    ($(#[$doc:meta])* static $name:ident: $kind:ty = $value:expr;) => {
        $(#[$doc])*
        const $name: $crate::util::sync::PerThread<$kind> =
            $crate::util::sync::PerThread($crate::util::sync::local_key!($kind, $value));
    };
}
pub(crate) use per_thread;

/// A mutex that ignores poisoning: no panic leaves the runtime's data half changed.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(base::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(base::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

/// Waits on `bell` until `done` holds or the deadline passes.
pub(crate) fn wait_until<'a, T>(
    bell: &Condvar,
    mut guard: MutexGuard<'a, T>,
    deadline: Option<Instant>,
    done: impl Fn(&T) -> bool,
) -> MutexGuard<'a, T> {
    while !done(&guard) {
        let Some(deadline) = deadline else {
            guard = bell.wait(guard).unwrap_or_else(PoisonError::into_inner);
            continue;
        };
        let waited = bell.wait_timeout(guard, deadline.saturating_duration_since(real_now()));
        let (relocked, limit) = waited.unwrap_or_else(PoisonError::into_inner);
        guard = relocked;
        if limit.timed_out() {
            break;
        }
    }
    guard
}
