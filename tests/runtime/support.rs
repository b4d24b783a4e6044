//! What the tests share.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use unpolled::net::{TcpListener, TcpStream};
use unpolled::{Builder, Runtime};

/// Far longer than anything takes, even on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const NEVER: Duration = Duration::from_secs(3600);

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Runs a test on a thread of its own, so that a lost wake fails it instead of hanging it.
pub fn guarded(test: impl FnOnce() + Send + 'static) {
    let (alive, ended) = mpsc::channel::<()>();
    let thread = std::thread::spawn(move || {
        let _alive = alive;
        test();
    });
    let waited = ended.recv_timeout(PATIENCE);
    assert_ne!(waited, Err(mpsc::RecvTimeoutError::Timeout), "it hangs");
    thread.join().unwrap_or_else(|panic| resume_unwind(panic));
}

/// The single-threaded executor, and the other with one worker and with two.
pub fn builders() -> [Builder; 3] {
    let builder = Runtime::builder;
    [builder(), builder().workers(1), builder().workers(2)]
}

pub fn on_each(test: fn(Runtime)) {
    for builder in builders() {
        guarded(move || test(builder.build().unwrap()));
    }
}

/// Runs the future as a task, on each executor, with edges and with oneshot events.
pub fn as_task<F: Future<Output = ()> + Send + 'static>(test: fn() -> F) {
    for oneshot in [false, true] {
        for builder in builders() {
            guarded(move || {
                let runtime = builder.oneshot_io(oneshot).build().unwrap();
                runtime.block_on(runtime.spawn(test())).unwrap();
            });
        }
    }
}

/// Runs `body` in a new process, which runs only the test whose name holds `test`. Gives `None` there.
pub fn in_child_process(test: &str, body: impl FnOnce()) -> Option<Output> {
    const CHILD: &str = "UNPOLLED_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        body();
        return None;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.arg(test).env(CHILD, "1").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"));
    Some(output)
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(ms(1));
    }
}

pub fn panic_message<T>(action: impl FnOnce() -> T) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(action)) else {
        panic!("it did not panic");
    };
    let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
    text.unwrap_or_else(|| *payload.downcast().unwrap())
}

/// Unwinds as a panic does, without the message.
pub fn fail() -> ! {
    resume_unwind(Box::new("on purpose"))
}

pub async fn own_waker() -> Waker {
    std::future::poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

/// Returns `Pending` once, and leaves the wake to someone else.
pub async fn pend_once() {
    let mut polled = false;
    std::future::poll_fn(|_| match std::mem::replace(&mut polled, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await;
}

/// Never resolves, and owns `value` from before its first poll.
pub async fn hold<T>(value: T) {
    let _value = value;
    std::future::pending().await
}

pub async fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await;
    (client.unwrap(), listener.accept().await.unwrap().0)
}

#[derive(Clone, Default)]
pub struct Count(Arc<AtomicUsize>);

impl Count {
    pub fn add(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub fn on_drop(&self) -> OnDrop {
        let count = self.clone();
        OnDrop::new(move || count.add())
    }
}

pub struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

impl OnDrop {
    pub fn new(action: impl FnOnce() + Send + 'static) -> Self {
        Self(Some(Box::new(action)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}
