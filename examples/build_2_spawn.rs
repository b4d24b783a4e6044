//! Build it, step 2 of 4: a run queue, and `spawn`.
//!
//! With many futures, a wake must say which one to poll. So each becomes a task, the task is its
//! own waker, and to wake it is to put it in the run queue.

#[allow(dead_code)]
#[path = "build_1_block_on.rs"]
mod step_1;

use std::cell::RefCell;
use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::AcqRel};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

pub(crate) use step_1::thread_waker;

struct RunQueue {
    tasks: Mutex<Vec<Arc<Task>>>,
    /// Ends the executor's sleep.
    unpark: Waker,
}

thread_local! {
    /// How `spawn` finds the executor that is running.
    static CURRENT: RefCell<Option<Arc<RunQueue>>> = const { RefCell::new(None) };
}

struct Task {
    /// `None` once it has resolved, for a waker can be called even after that.
    future: Mutex<Option<Pin<Box<dyn Future<Output = ()> + Send>>>>,
    /// Makes one poll of many wakes.
    is_queued: AtomicBool,
    queue: Arc<RunQueue>,
}

// From this, the standard library writes the table that step 1 wrote by hand.
impl Wake for Task {
    fn wake(self: Arc<Self>) {
        if !self.is_queued.swap(true, AcqRel) {
            self.queue.tasks.lock().unwrap().push(Arc::clone(&self));
            self.queue.unpark.wake_by_ref();
        }
    }
}

impl Task {
    fn run(self: Arc<Self>) {
        // Before the poll: a wake during it must queue the task again, or it would be lost.
        self.is_queued.swap(false, AcqRel);
        let waker = Waker::from(Arc::clone(&self));
        let mut slot = self.future.lock().unwrap();
        let Some(future) = slot.as_mut() else { return };
        let mut cx = Context::from_waker(&waker);
        if future.as_mut().poll(&mut cx).is_ready() {
            *slot = None;
        }
    }
}

/// Where a task leaves its output, and whoever awaits that leaves a waker.
pub(crate) struct JoinHandle<T>(Arc<Mutex<(Option<T>, Waker)>>);

impl<T> Future for JoinHandle<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let (output, waker) = &mut *self.0.lock().unwrap();
        waker.clone_from(cx.waker());
        output.take().map_or(Poll::Pending, Poll::Ready)
    }
}

pub(crate) fn spawn<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    let shared = Arc::new(Mutex::new((None, Waker::noop().clone())));
    let handle = JoinHandle(Arc::clone(&shared));
    // With the output put aside, tasks of every type fit in one queue.
    let future = async move {
        let done = (Some(future.await), Waker::noop().clone());
        let (_, joiner) = mem::replace(&mut *shared.lock().unwrap(), done);
        joiner.wake();
    };
    let task = Arc::new(Task {
        future: Mutex::new(Some(Box::pin(future))),
        is_queued: AtomicBool::new(false),
        queue: CURRENT.with_borrow(|queue| queue.clone().expect("no executor is running")),
    });
    task.wake();
    handle
}

/// Runs tasks until `future` resolves. `park` sleeps until `unpark` is called, and returns at once
/// if it has been. Steps 3 and 4 change only these two.
pub(crate) fn block_on<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
    park: fn(),
    unpark: Waker,
) -> T {
    let tasks = Mutex::default();
    let queue = Arc::new(RunQueue { tasks, unpark });
    CURRENT.set(Some(Arc::clone(&queue)));
    let main = spawn(future);
    loop {
        // Only those queued so far, so that a task that wakes itself cannot keep us from `park`.
        let batch = mem::take(&mut *queue.tasks.lock().unwrap());
        batch.into_iter().for_each(Task::run);
        if let Some(output) = main.0.lock().unwrap().0.take() {
            return output;
        }
        park();
    }
}

/// Goes to the back of the run queue.
async fn yield_now() {
    let mut answers = [Poll::Pending, Poll::Ready(())].into_iter();
    poll_fn(|cx| {
        let answer = answers.next().unwrap();
        if answer.is_pending() {
            cx.waker().wake_by_ref();
        }
        answer
    })
    .await;
}

fn main() {
    static LOG: Mutex<String> = Mutex::new(String::new());
    async fn spell(word: &str) -> usize {
        for letter in word.chars() {
            LOG.lock().unwrap().push(letter);
            yield_now().await;
        }
        word.len()
    }

    let program = async {
        let (letters, digits) = (spawn(spell("abcd")), spawn(spell("12")));
        letters.await + digits.await
    };
    assert_eq!(block_on(program, thread::park, thread_waker()), 6);
    println!("two tasks took turns to write {}", LOG.lock().unwrap());
    assert_eq!(*LOG.lock().unwrap(), "a1b2cd");

    println!(
        "\nOurs are src/task/cell.rs and src/executor/single.rs. A task there is one allocation
in place of three, and one atomic word (src/task/state.rs) does the work of the locks.
It can be aborted, its panic goes to its handle and spares the others, and shutdown
drops the tasks that still wait, which this executor leaks."
    );
}
