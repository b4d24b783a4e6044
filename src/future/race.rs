//! The first of two futures to resolve.

use std::task::{Context, Poll, ready};
use std::{fmt, pin::Pin};

use pin_project_lite::pin_project;

use super::{POLLED_AGAIN, halves::Halves};
use crate::trace;

/// Runs two futures at once, and gives the output of the first to resolve. The other is dropped
/// there and then, with whatever it had done so far. If both are ready, `a` wins.
///
/// ```
/// use std::time::Duration;
/// use unpolled::{future::race, time::sleep};
///
/// let answer = async |name, millis| {
///     sleep(Duration::from_millis(millis)).await;
///     name
/// };
/// let first = race(answer("far", 60_000), answer("near", 1));
/// assert_eq!(unpolled::block_on(first), "near");
/// ```
///
/// To keep the loser and go on with it later, pin it and race a reference to it:
/// `race(slow.as_mut(), other)`.
pub fn race<A, B>(a: A, b: B) -> Race<A::IntoFuture, B::IntoFuture>
where
    A: IntoFuture,
    B: IntoFuture<Output = A::Output>,
{
    let (a, b) = (a.into_future(), b.into_future());
    Race {
        state: State::Unpolled { a, b },
    }
}

pin_project! {
    /// The future of [`race`].
    ///
    /// ```text
    ///   Unpolled
    ///      │ 1  the first poll
    ///      ▼
    ///   Racing                      waits for whatever `a` and `b` wait for
    ///      │ 2  either resolves, and both are dropped
    ///      ▼
    ///   Resolved
    /// ```
    ///
    /// # Panics
    ///
    /// If it is polled after it has resolved, as an `async fn` does.
    #[must_use = "a future does nothing until it is polled"]
    pub struct Race<A, B> {
        #[pin]
        state: State<A, B>,
    }
}

pin_project! {
    /// A future may move until its first poll, so only `Racing` pins them.
    #[project = Projected]
    #[project_replace = Replaced]
    enum State<A, B> {
        Unpolled { a: A, b: B },
        Racing { #[pin] a: A, #[pin] b: B },
        Resolved,
    }
}

impl<A: Future, B: Future<Output = A::Output>> Future for Race<A, B> {
    type Output = A::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<A::Output> {
        let mut state = self.project().state;
        let output = ready!(state.as_mut().advance(cx));
        // `set` drops the old state where it lies, which is the one thing that `Pin` allows.
        state.set(State::Resolved); // 2
        state.report();
        Poll::Ready(output)
    }
}

impl<A: Future, B: Future<Output = A::Output>> State<A, B> {
    fn advance(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<A::Output> {
        loop {
            self.report();
            match self.as_mut().project() {
                Projected::Unpolled { .. } => self.as_mut().start(), // 1
                Projected::Racing { a, b } => {
                    // Both get the same waker. A wake does not say whose it was, so poll both.
                    let halves = Halves::new();
                    return match halves.a(|| a.poll(cx)) {
                        Poll::Ready(output) => Poll::Ready(output),
                        Poll::Pending => halves.b(|| b.poll(cx)),
                    };
                }
                Projected::Resolved => panic!("{POLLED_AGAIN}"),
            }
        }
    }

    /// Moves the futures for the last time. `project_replace` gives up only fields with no `#[pin]`.
    fn start(mut self: Pin<&mut Self>) {
        if let Replaced::Unpolled { a, b } = self.as_mut().project_replace(Self::Resolved) {
            self.set(Self::Racing { a, b });
        }
    }
}

impl<A, B> State<A, B> {
    const NAMES: &[&str] = &["Unpolled", "Racing", "Resolved"];

    fn index(&self) -> usize {
        match self {
            Self::Unpolled { .. } => 0,
            Self::Racing { .. } => 1,
            Self::Resolved => 2,
        }
    }

    /// Tells a trace, if one is being recorded.
    fn report(&self) {
        trace::state("Race", Self::NAMES, self.index());
    }
}

impl<A, B> fmt::Debug for Race<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Race({})", State::<A, B>::NAMES[self.state.index()])
    }
}
