//! What the runtime tells its trace points, whether or not anything records it.

// Without the feature `trace`, nothing reads these.
#![cfg_attr(not(feature = "trace"), allow(dead_code))]

use std::time::Instant;

/// Names a task by the address of its allocation, so that tracing adds no byte to it.
/// An address can be used again once its task has been freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TaskKey(usize);

impl TaskKey {
    pub(crate) fn of<T: ?Sized>(task: &T) -> Self {
        Self(std::ptr::from_ref(task).addr())
    }
}

/// How a task came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    BlockOn,
    Spawn,
    SpawnLocal,
    SpawnBlocking,
}

/// How a poll, or a whole task, ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Pending,
    Ready,
    Panicked,
    Cancelled,
}

/// Something that a task waits for, and that later wakes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// The socket with this descriptor can be read.
    Readable(u64),
    /// The socket with this descriptor can be written.
    Writable(u64),
    Timer(Instant),
    /// This task ends.
    Join(TaskKey),
    YieldNow,
    Budget,
    Abort,
    Shutdown,
}

/// A task as a diagnosis sees it. Its wakers are references to its `Arc`, so their number is the
/// strong count, read first, less the references that the runtime itself holds.
pub(crate) trait Inspect: Send + Sync {
    /// The references that are not wakers, or `None` if the task has been woken or has ended.
    fn runtime_references(&self) -> Option<usize>;
}
