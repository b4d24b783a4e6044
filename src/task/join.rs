//! The handle through which a task's output is awaited.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use super::error::JoinError;

/// A task with all but the type of its output erased.
pub(crate) trait Join<T>: Send + Sync {
    fn poll_join(&self, waker: &Waker) -> Poll<Result<T, JoinError>>;
    fn detach(&self);
    fn abort(self: Arc<Self>);
    fn is_done(&self) -> bool;
}

/// A future of a task's output. The task runs whether or not this is awaited, and dropping the
/// handle detaches it.
///
/// ```
/// unpolled::block_on(async {
///     assert_eq!(unpolled::spawn(async { 7 }).await.unwrap(), 7);
///
///     let endless = unpolled::spawn(std::future::pending::<()>());
///     endless.abort();
///     assert!(endless.await.unwrap_err().is_cancelled());
/// });
/// ```
///
/// The handle can go to another thread only if the output can:
///
/// ```compile_fail,E0277
/// unpolled::block_on(async {
///     let handle = unpolled::spawn_local(async { std::rc::Rc::new(7) });
///     std::thread::spawn(move || drop(handle));
/// });
/// ```
pub struct JoinHandle<T> {
    /// `None` once the output has been taken.
    pub(crate) task: Option<Arc<dyn Join<T>>>,
    /// Like a mutex, the handle is `Send` and `Sync` exactly when `T` is `Send`.
    output: PhantomData<Mutex<T>>,
}

impl<T> JoinHandle<T> {
    pub(crate) fn new(task: Arc<dyn Join<T>>) -> Self {
        let (task, output) = (Some(task), PhantomData);
        Self { task, output }
    }
}

impl<T> Unpin for JoinHandle<T> {}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(task) = &self.task else {
            panic!("`JoinHandle` polled after it resolved");
        };
        let output = ready!(task.poll_join(cx.waker()));
        self.task = None;
        Poll::Ready(output)
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        if let Some(task) = &self.task {
            task.detach();
        }
    }
}
