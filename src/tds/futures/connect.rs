//! Connecting and logging in, for a [`Client`].

use std::{
    fmt,
    future::Future,
    pin::Pin,
    task::{Context, Poll, ready},
};

use super::{LoggedIn, Login, POLLED_AGAIN, dial::Dial, poll};
use crate::{
    tds::{Client, Config, Error, transport::Target},
    time, trace,
};

/// The future of [`Client::connect`]: the first half of an [`ExecuteQuery`](super::ExecuteQuery).
#[must_use = "a future does nothing until it is polled"]
pub struct Connect(State);

enum State {
    Unpolled(Config),
    Connecting(Dial),
    LoggingIn(Login),
    Resolved,
}

const NAMES: &[&str] = &["Unpolled", "Connecting", "LoggingIn", "Resolved"];

impl Connect {
    pub(crate) fn new(config: &Config) -> Self {
        Self(State::Unpolled(config.clone()))
    }

    fn advance(&mut self, cx: &mut Context<'_>) -> Poll<Result<Client, Error>> {
        loop {
            self.report();
            self.0 = match &mut self.0 {
                State::Unpolled(config) => {
                    State::Connecting(Dial::new(Target::new(config, time::now())?))
                }
                State::Connecting(dial) => {
                    let (socket, target) = ready!(poll(dial, cx))?;
                    State::LoggingIn(Login::new(socket, target))
                }
                State::LoggingIn(login) => match ready!(poll(login, cx))? {
                    LoggedIn::Elsewhere(target) => State::Connecting(Dial::new(target)),
                    LoggedIn::Here(connection) => return Poll::Ready(Ok(Client { connection })),
                },
                State::Resolved => panic!("{POLLED_AGAIN}"),
            };
        }
    }

    fn report(&self) {
        trace::state("Connect", NAMES, self.index());
    }

    fn index(&self) -> usize {
        match self.0 {
            State::Unpolled(_) => 0,
            State::Connecting(_) => 1,
            State::LoggingIn(_) => 2,
            State::Resolved => 3,
        }
    }
}

impl Future for Connect {
    type Output = Result<Client, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let output = ready!(self.advance(cx));
        self.0 = State::Resolved;
        self.report();
        Poll::Ready(output)
    }
}

impl fmt::Debug for Connect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Connect({})", NAMES[self.index()])
    }
}
