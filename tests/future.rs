//! `join` and `race`: how often they poll their futures, and when they drop them.

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn, ready};
use std::marker::PhantomPinned;
use std::pin::{Pin, pin};
use std::ptr;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use unpolled::future::{Join, Race, join, race};
use unpolled::{Runtime, poll_budget, time, yield_now};

/// Gets a future's letter at each poll, and its capital when it is dropped.
#[derive(Default)]
struct Log(RefCell<String>);

impl Log {
    /// A future that gives `letter` at its `polls`th poll.
    fn future(&self, letter: char, polls: u32) -> Logged<'_> {
        Logged {
            log: self,
            letter,
            polls: RefCell::new(polls),
            address: RefCell::new(None),
            _pinned: PhantomPinned,
        }
    }

    fn take(&self) -> String {
        self.0.take()
    }
}

struct Logged<'a> {
    log: &'a Log,
    letter: char,
    polls: RefCell<u32>,
    /// Where it was at its first poll.
    address: RefCell<Option<usize>>,
    _pinned: PhantomPinned,
}

impl Logged<'_> {
    fn record(&self, letter: char) {
        let here = ptr::from_ref(self).addr();
        assert_eq!(self.address.replace(Some(here)).unwrap_or(here), here);
        self.log.0.borrow_mut().push(letter);
    }
}

impl Future for Logged<'_> {
    type Output = char;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<char> {
        self.record(self.letter);
        match self.polls.replace_with(|polls| *polls - 1) {
            1 => Poll::Ready(self.letter),
            _ => Poll::Pending,
        }
    }
}

impl Drop for Logged<'_> {
    fn drop(&mut self) {
        self.record(self.letter.to_ascii_uppercase());
    }
}

fn poll<F: Future>(future: &mut Pin<&mut F>) -> Poll<F::Output> {
    future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
}

/// Polls to the end. Gives the output, and the log and the state after each poll.
fn steps<F: Future + std::fmt::Debug>(log: &Log, future: F) -> (F::Output, String) {
    let mut future = pin!(future);
    let mut steps = format!("{}{future:?}", log.take());
    loop {
        let answer = poll(&mut future);
        steps += &format!(" {} {future:?}", log.take());
        if let Poll::Ready(output) = answer {
            return (output, steps);
        }
    }
}

#[test]
fn a_join_polls_each_future_in_place_until_it_resolves_and_then_drops_it() {
    let log = Log::default();
    for (a, b, expected) in [
        (1, 1, "aAbB"),
        (1, 3, "aAb Join(WaitingForB) b Join(WaitingForB) bB"),
        (3, 2, "ab Join(WaitingForBoth) abB Join(WaitingForA) aA"),
    ] {
        let (outputs, steps) = steps(&log, join(log.future('a', a), log.future('b', b)));
        assert_eq!(outputs, ('a', 'b'));
        assert_eq!(steps, format!("Join(Unpolled) {expected} Join(Resolved)"));
    }
}

#[test]
fn a_race_drops_the_loser_in_the_poll_that_decides_it_and_a_wins_a_tie() {
    let log = Log::default();
    for (a, b, winner, expected) in [
        (1, 1, 'a', "aAB"),
        (2, 2, 'a', "ab Race(Racing) aAB"),
        (3, 2, 'b', "ab Race(Racing) abAB"),
    ] {
        let (output, steps) = steps(&log, race(log.future('a', a), log.future('b', b)));
        assert_eq!(output, winner);
        assert_eq!(steps, format!("Race(Unpolled) {expected} Race(Resolved)"));
    }
}

#[test]
fn dropping_a_join_drops_the_output_that_it_has_kept() {
    let log = Log::default();
    {
        let mut both = pin!(join(ready(log.future('a', 1)), log.future('b', 2)));
        assert!(poll(&mut both).is_pending());
        assert_eq!(log.take(), "b");
    }
    assert_eq!(log.take(), "AB");
}

#[test]
#[should_panic = "polled again after it had resolved"]
fn a_resolved_join_refuses_another_poll() {
    let mut both = pin!(join(ready(1), ready(2)));
    assert!(poll(&mut both).is_ready());
    let _ = poll(&mut both);
}

#[test]
#[should_panic = "polled again after it had resolved"]
fn a_resolved_race_refuses_another_poll() {
    let mut first = pin!(race(pending(), ready(2)));
    assert!(poll(&mut first).is_ready());
    let _ = poll(&mut first);
}

#[test]
fn their_waits_overlap_when_nested_too() {
    let wait = async |seconds| {
        time::sleep(Duration::from_secs(seconds)).await;
        seconds
    };
    let runtime = Runtime::builder().paused_clock(true).build().unwrap();
    runtime.block_on(async {
        let began = time::now();
        let all = join(join(wait(3), wait(1)), race(wait(9), wait(2))).await;
        assert_eq!(all, ((3, 1), 2));
        assert_eq!(time::now() - began, Duration::from_secs(3));
    });
}

#[test]
fn a_loser_that_was_only_lent_goes_on() {
    unpolled::block_on(async {
        let mut slow = pin!(async {
            yield_now().await;
            "slow"
        });
        assert_eq!(race(slow.as_mut(), ready("quick")).await, "quick");
        assert_eq!(slow.await, "slow");
    });
}

/// Is always ready, and counts the operations that the budget allows it.
async fn endless(operations: &Cell<u32>) {
    loop {
        poll_fn(poll_budget).await;
        operations.set(operations.get() + 1);
    }
}

#[test]
fn a_future_that_is_always_ready_starves_none_beside_it() {
    let [a, b, c] = &[0; 3].map(Cell::new);
    unpolled::block_on(async {
        let mut all = pin!(join(endless(a), race(endless(b), endless(c))));
        poll_fn(|cx| Poll::Ready(all.as_mut().poll(cx).is_pending())).await;
    });
    assert_eq!([a, b, c].map(Cell::get), [128; 3]);
}

#[test]
fn a_loop_round_a_race_yields_whichever_half_spends_the_budget() {
    for a_spends in [true, false] {
        let rounds = Cell::new(0);
        let spend_if = async |spends: bool| match spends {
            true => poll_fn(poll_budget).await,
            false => pending().await,
        };
        unpolled::block_on(async {
            let mut looping = pin!(async {
                while rounds.get() < 1000 {
                    race(spend_if(a_spends), spend_if(!a_spends)).await;
                    rounds.set(rounds.get() + 1);
                }
            });
            poll_fn(|cx| Poll::Ready(looping.as_mut().poll(cx).is_pending())).await;
        });
        assert_eq!(rounds.get(), 128);
    }
}

#[test]
fn they_are_send_sync_and_unpin_if_their_futures_are() {
    fn has_auto_traits<T: Send + Sync + Unpin>() {}
    type Plain = std::future::Ready<u8>;
    has_auto_traits::<Join<Plain, Plain>>();
    has_auto_traits::<Race<Plain, Plain>>();
}
