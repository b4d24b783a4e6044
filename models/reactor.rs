//! The races between a thread that sleeps in the poller and those that wait on it.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use loom::thread;

use super::{Count, explore, wait_for};
use crate::reactor::{Clock, Direction, Reactor, Registration, Timer, Wakers};
use crate::util::sync::real_now;

/// Any descriptor will do, as the model's poller never uses it.
pub(super) type Socket = Registration<io::Stdin>;

pub(super) async fn transfer(socket: &Socket, reactor: &Reactor, direction: Direction) {
    let operation = |_: &io::Stdin| reactor.poller.try_io(direction);
    let done = poll_fn(|cx| socket.poll_io(direction, cx, operation, |_| false));
    done.await.unwrap();
}

fn new_reactor(oneshot: bool) -> Arc<Reactor> {
    Arc::new(Reactor::new(Clock::new(false), oneshot, None).unwrap())
}

fn turn_until(reactor: &Reactor, done: impl Fn() -> bool) {
    let mut wakers = Wakers::default();
    while !done() {
        reactor.turn().sleep(None, &mut wakers);
        wakers.wake_all();
    }
}

/// Guards: `Readiness::would_block` compares stamps; and in oneshot mode `Readiness::deliver` wakes
/// the waiters of both directions.
#[test]
fn a_reader_and_a_writer_both_wake_when_an_event_races_would_block() {
    for oneshot in [false, true] {
        explore(Some(3), move || {
            let reactor = new_reactor(oneshot);
            let socket = Arc::new(Socket::new(io::stdin(), Arc::clone(&reactor)).unwrap());
            let finished = Arc::new(crate::util::sync::Mutex::new(0));
            let directions = [Direction::Read, Direction::Write];
            let threads = directions.map(|direction| {
                let shared = (socket.clone(), reactor.clone(), finished.clone());
                thread::spawn(move || {
                    let (socket, reactor, finished) = shared;
                    wait_for(transfer(&socket, &reactor, direction));
                    *finished.lock() += 1;
                    reactor.interrupt();
                })
            });
            for (before, direction) in directions.into_iter().enumerate() {
                reactor.poller.make_ready(direction);
                turn_until(&reactor, || *finished.lock() > before);
            }
            threads
                .into_iter()
                .for_each(|thread| thread.join().unwrap());
        });
    }
}

/// Guard: `Timers::insert` compares the new deadline with the sleeper's alarm.
#[test]
fn an_earlier_timer_cuts_the_sleep_short() {
    for has_later_timer in [false, true] {
        explore(None, move || {
            let reactor = new_reactor(false);
            let later = real_now() + Duration::from_secs(1);
            let _later = has_later_timer.then(|| Timer::new(&reactor, later, Waker::noop()));
            let wakes = Count::default();
            let (shared, waker) = (Arc::clone(&reactor), wakes.waker());
            let adding = thread::spawn(move || Timer::new(&shared, real_now(), &waker));
            turn_until(&reactor, || wakes.get() == 1);
            assert!(
                adding
                    .join()
                    .unwrap()
                    .unwrap()
                    .poll(Waker::noop())
                    .is_ready()
            );
        });
    }
}
