//! Both of two futures.

use std::task::{Context, Poll, ready};
use std::{fmt, pin::Pin};

use pin_project_lite::pin_project;

use super::{POLLED_AGAIN, halves::Halves};
use crate::trace;

/// Runs two futures at once, and gives both outputs. Each is dropped as soon as it resolves.
///
/// ```
/// use std::cell::RefCell;
/// use unpolled::{future::join, yield_now};
///
/// let log = RefCell::new(String::new());
/// let spell = async |word: &str| {
///     for letter in word.chars() {
///         log.borrow_mut().push(letter);
///         yield_now().await;
///     }
///     word.len()
/// };
/// assert_eq!(unpolled::block_on(join(spell("abc"), spell("12"))), (3, 2));
/// assert_eq!(*log.borrow(), "a1b2c");
/// ```
///
/// For three, nest it: `join(a, join(b, c))`. For many, [`spawn`](crate::spawn) them, since every
/// wake polls all that a join holds.
pub fn join<A: IntoFuture, B: IntoFuture>(a: A, b: B) -> Join<A::IntoFuture, B::IntoFuture> {
    let (a, b) = (a.into_future(), b.into_future());
    Join {
        state: State::Unpolled { a, b },
    }
}

pin_project! {
    /// The future of [`join`].
    ///
    /// ```text
    ///             Unpolled
    ///                │ 1  the first poll
    ///                ▼
    ///          WaitingForBoth
    ///           │          │ 2  one resolves, and its output is kept
    ///           ▼          ▼
    ///   WaitingForA      WaitingForB
    ///           │          │ 3  so does the other
    ///           ▼          ▼
    ///             Resolved
    /// ```
    ///
    /// To drop a `Join` drops both futures, and any output that it has kept.
    ///
    /// # Panics
    ///
    /// If it is polled after it has resolved, as an `async fn` does.
    #[must_use = "a future does nothing until it is polled"]
    pub struct Join<A: Future, B: Future> {
        #[pin]
        state: State<A, B>,
    }
}

pin_project! {
    /// The diagram's three waiting states are one variant. To go from `WaitingForBoth { a, b }` to
    /// a `WaitingForB { output, b }` would move `b`, which has been polled. So `b` stays where it
    /// is, and each half changes its own state in place.
    #[project = Projected]
    #[project_replace = Replaced]
    enum State<A: Future, B: Future> {
        Unpolled { a: A, b: B },
        Waiting { #[pin] a: Half<A>, #[pin] b: Half<B> },
        Resolved,
    }
}

pin_project! {
    /// A future, and then its output. Nothing points into the output, so it has no `#[pin]`.
    #[project = ProjectedHalf]
    enum Half<F: Future> {
        Running { #[pin] future: F },
        Done { output: Option<F::Output> },
    }
}

impl<A: Future, B: Future> Future for Join<A, B> {
    type Output = (A::Output, B::Output);

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut state = self.project().state;
        let outputs = ready!(state.as_mut().advance(cx));
        state.set(State::Resolved); // 3
        state.report();
        Poll::Ready(outputs)
    }
}

impl<A: Future, B: Future> State<A, B> {
    const NAMES: &[&str] = &[
        "Unpolled",
        "WaitingForBoth",
        "WaitingForA",
        "WaitingForB",
        "Resolved",
    ];

    fn advance(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<(A::Output, B::Output)> {
        loop {
            self.report();
            match self.as_mut().project() {
                Projected::Unpolled { .. } => self.as_mut().start(), // 1
                Projected::Waiting { mut a, mut b } => {
                    // No `ready!` here: `b` must be polled even if `a` is pending.
                    let halves = Halves::new();
                    halves.a(|| a.as_mut().advance(cx));
                    halves.b(|| b.as_mut().advance(cx));
                    if a.is_done() && b.is_done() {
                        return Poll::Ready((a.take(), b.take()));
                    }
                    self.report();
                    return Poll::Pending;
                }
                Projected::Resolved => panic!("{POLLED_AGAIN}"),
            }
        }
    }

    /// Moves the futures for the last time. `Resolved` only stands in while they are out.
    fn start(mut self: Pin<&mut Self>) {
        if let Replaced::Unpolled { a, b } = self.as_mut().project_replace(Self::Resolved) {
            let (a, b) = (Half::Running { future: a }, Half::Running { future: b });
            self.set(Self::Waiting { a, b });
        }
    }

    fn index(&self) -> usize {
        match self {
            Self::Unpolled { .. } => 0,
            Self::Waiting { b, .. } if b.is_done() => 2,
            Self::Waiting { a, .. } if a.is_done() => 3,
            Self::Waiting { .. } => 1,
            Self::Resolved => 4,
        }
    }

    /// Tells a trace, if one is being recorded.
    fn report(&self) {
        trace::state("Join", Self::NAMES, self.index());
    }
}

impl<F: Future> Half<F> {
    /// Polls the future, unless it has resolved: it must not be polled after that.
    fn advance(mut self: Pin<&mut Self>, cx: &mut Context<'_>) {
        if let ProjectedHalf::Running { future } = self.as_mut().project() {
            if let Poll::Ready(output) = future.poll(cx) {
                let output = Some(output);
                self.set(Self::Done { output }); // 2
            }
        }
    }

    fn is_done(&self) -> bool {
        matches!(self, Self::Done { .. })
    }

    fn take(self: Pin<&mut Self>) -> F::Output {
        match self.project() {
            ProjectedHalf::Done { output } => output.take().expect(POLLED_AGAIN),
            ProjectedHalf::Running { .. } => unreachable!("the caller has seen that it is done"),
        }
    }
}

impl<A: Future, B: Future> fmt::Debug for Join<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Join({})", State::<A, B>::NAMES[self.state.index()])
    }
}
