//! From a server's name to an open socket.

use std::{
    future::Future,
    io,
    net::{SocketAddr, UdpSocket},
    pin::Pin,
    task::{Context, Poll, ready},
};

use super::{POLLED_AGAIN, poll};
use crate::{
    net::{self, Async, TcpStream},
    tds::{
        Error,
        transport::{Candidates, Socket, Target},
    },
    time::{self, Sleep},
};

/// ```text
///               ┌───── a named instance ────▶ Browsing ──┐
///   Resolving ──┤                                │       │ on failure, either goes
///               └───── a port ──▶ Opening ◀──────┘       │ on to the next address
///                                    └───────────────────┘
/// ```
pub(super) struct Dial {
    /// Taken when it resolves.
    target: Option<Target>,
    candidates: Candidates,
    state: State,
    /// Ends the current state.
    timer: Sleep,
}

enum State {
    Resolving(net::Lookup),
    Browsing(Async<UdpSocket>),
    Opening(net::Connect),
}

impl Dial {
    pub fn new(target: Target) -> Self {
        Self {
            state: State::Resolving(net::lookup(target.first_contact())),
            timer: time::sleep_until(target.deadline),
            candidates: Candidates::new(Vec::new()),
            target: Some(target),
        }
    }
}

impl Future for Dial {
    type Output = Result<(Socket, Target), Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self {
            target: slot,
            candidates,
            state,
            timer,
        } = &mut *self;
        let target = slot.as_ref().expect(POLLED_AGAIN);
        loop {
            (*state, *timer) = match state {
                State::Resolving(lookup) => {
                    let found = ready!(or_timeout(poll(lookup, cx), timer, cx));
                    *candidates = Candidates::new(found.map_err(|cause| target.unresolved(cause))?);
                    try_next(candidates, target)?
                }
                State::Browsing(socket) => {
                    let heard = socket.poll_read_with(cx, Candidates::hear_browser);
                    match ready!(or_timeout(heard, timer, cx)) {
                        Ok(address) => open(address, candidates, target),
                        Err(cause) => {
                            candidates.browsing_failed(cause);
                            try_next(candidates, target)?
                        }
                    }
                }
                State::Opening(connect) => match ready!(or_timeout(poll(connect, cx), timer, cx)) {
                    Ok(stream) => {
                        let target = slot.take().expect(POLLED_AGAIN);
                        return Poll::Ready(Ok((Socket::new_async(stream), target)));
                    }
                    Err(cause) => {
                        candidates.opening_failed(cause);
                        try_next(candidates, target)?
                    }
                },
            };
        }
    }
}

fn try_next(candidates: &mut Candidates, target: &Target) -> Result<(State, Sleep), Error> {
    loop {
        let address = candidates.next(target)?;
        let Some(instance) = &target.address().instance else {
            return Ok(open(address, candidates, target));
        };
        let asked = Candidates::ask_browser(address, instance).and_then(|socket| {
            socket.set_nonblocking(true)?;
            Async::new(socket)
        });
        match asked {
            Ok(socket) => {
                let timer = time::sleep(candidates.browser_share(target, time::now()));
                return Ok((State::Browsing(socket), timer));
            }
            Err(cause) => candidates.browsing_failed(cause),
        }
    }
}

fn open(address: SocketAddr, candidates: &Candidates, target: &Target) -> (State, Sleep) {
    let timer = time::sleep(candidates.share(target, time::now()));
    (State::Opening(TcpStream::connect(address)), timer)
}

fn or_timeout<T>(
    polled: Poll<io::Result<T>>,
    timer: &mut Sleep,
    cx: &mut Context<'_>,
) -> Poll<io::Result<T>> {
    if polled.is_ready() {
        return polled;
    }
    poll(timer, cx).map(|()| Err(io::ErrorKind::TimedOut.into()))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn an_address_that_refuses_gives_way_to_the_next() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let listening = listener.local_addr().unwrap();
        // The port stays ours, and nothing listens on it.
        let holder = TcpStream::connect(listening).unwrap();
        let refusing = holder.local_addr().unwrap();
        let config = "Server=127.0.0.1;User=app;Encrypt=false".parse().unwrap();
        crate::block_on(async {
            let mut dial = Dial::new(Target::new(&config, time::now()).unwrap());
            dial.state = State::Resolving(net::lookup(vec![refusing, refusing, listening]));
            assert!(dial.await.is_ok());
        });
    }
}
