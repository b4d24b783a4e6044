//! `run` should return once all of its futures have resolved, and so it does, by polling them over
//! and over. Make it an executor: after the first poll, it polls a future only when that future's
//! waker has been called, which any thread may do. Until then it sleeps. Use only `std`.

use std::pin::Pin;
use std::task::{Context, Waker};

pub type Task<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

pub fn run(mut tasks: Vec<Task<'_>>) {
    let mut cx = Context::from_waker(Waker::noop());
    while !tasks.is_empty() {
        tasks.retain_mut(|task| task.as_mut().poll(&mut cx).is_pending());
    }
}
