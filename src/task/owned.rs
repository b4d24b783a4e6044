//! The tasks that have waited for something. No queue need hold them, so this is where shutdown
//! finds them.

use super::Runnable;
use crate::util::Slab;
use crate::util::sync::Mutex;

/// `None` once closed.
pub(crate) struct Owned(Mutex<Option<Slab<Runnable>>>);

impl Owned {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Some(Slab::default())))
    }

    /// Gives the task's key, or `None` after [`close`](Self::close).
    pub(super) fn insert(&self, task: Runnable) -> Option<u32> {
        let key = self.0.lock().as_mut()?.insert(task);
        Some(u32::try_from(key).expect("more than 2^32 tasks are waiting"))
    }

    pub(super) fn remove(&self, key: u32) {
        // The caller holds the task too, so no destructor runs under the lock.
        if let Some(tasks) = self.0.lock().as_mut() {
            tasks.remove(key as usize);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().as_ref().is_none_or(Slab::is_empty)
    }

    /// Hands over every task, and refuses later ones.
    pub(crate) fn close(&self) -> impl Iterator<Item = Runnable> + use<> {
        self.0.lock().take().unwrap_or_default().into_values()
    }
}
