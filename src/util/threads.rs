//! A group of threads that can be joined with a deadline, which `std` cannot do.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use super::signal::Signal;
use super::sync::{Mutex, thread};

pub(crate) struct Threads {
    name: String,
    stack_size: Option<usize>,
    started: Mutex<Vec<(thread::JoinHandle<()>, Arc<Signal>)>>,
}

impl Threads {
    pub(crate) fn new(name: String, stack_size: Option<usize>) -> Self {
        Self {
            name,
            stack_size,
            started: Mutex::default(),
        }
    }

    pub(crate) fn start(&self, body: Box<dyn FnOnce() + Send>) -> io::Result<()> {
        let mut builder = thread::Builder::new().name(self.name.clone());
        if let Some(bytes) = self.stack_size {
            builder = builder.stack_size(bytes);
        }
        let ended = Arc::new(Signal::default());
        let announce = Arc::clone(&ended);
        let thread = builder.spawn(move || {
            super::contain_panic(body);
            announce.raise();
        })?;
        let mut started = self.started.lock();
        started.retain(|(earlier, _)| !earlier.is_finished());
        started.push((thread, ended));
        Ok(())
    }

    /// Joins the threads that end by the deadline, and lets go of the rest. A runtime can be
    /// dropped on one of its own threads, which must not wait for itself.
    pub(crate) fn join(&self, deadline: Option<Instant>) {
        let started = std::mem::take(&mut *self.started.lock());
        for (thread, ended) in started {
            if thread.thread().id() != thread::current().id() && ended.wait(deadline) {
                let _ = thread.join();
            }
        }
    }
}
