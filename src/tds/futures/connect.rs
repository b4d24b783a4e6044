//! Connecting and logging in, for a client.

use std::{
    future::Future,
    pin::Pin,
    task::{Context, Poll, ready},
};

use super::{
    dial::Dial,
    login::Login,
    step::{Held, POLLED_AGAIN, poll},
};
use crate::{
    tds::{Config, Error, connection::Connection, host, target::Target, transport::Socket},
    trace,
};

/// The first half of an [`ExecuteQuery`](super::ExecuteQuery).
pub(crate) enum Establishing {
    Unpolled(Config, Held<Via>),
    Connecting(Dial),
    LoggingIn(Login),
    Resolved,
}

const NAMES: &[&str] = &["Unpolled", "Connecting", "LoggingIn", "Resolved"];

/// Where the socket comes from.
pub(crate) enum Via {
    Runtime,
    Thread,
    Caller(Box<Socket>),
}

impl Establishing {
    pub fn new(config: &Config, via: Via) -> Self {
        Self::Unpolled(config.clone(), Held::new(via))
    }

    fn advance(&mut self, cx: &mut Context<'_>) -> Poll<Result<Box<Connection>, Error>> {
        loop {
            self.report();
            *self = match self {
                Self::Unpolled(config, via) => match via.take() {
                    Via::Runtime => Self::Connecting(Dial::new(config)?),
                    Via::Thread => Self::Connecting(Dial::to(Target::new(config, &host::Thread)?)),
                    Via::Caller(socket) => {
                        let mut target = Target::new(config, host::any())?;
                        target.is_given = true;
                        Self::LoggingIn(Login::new(*socket, target))
                    }
                },
                Self::Connecting(dial) => {
                    let (socket, target) = ready!(poll(dial, cx))?;
                    Self::LoggingIn(Login::new(socket, target))
                }
                Self::LoggingIn(login) => return poll(login, cx),
                Self::Resolved => panic!("{POLLED_AGAIN}"),
            };
        }
    }

    fn report(&self) {
        trace::state("Connect", NAMES, self.index());
    }

    pub fn state(&self) -> &'static str {
        NAMES[self.index()]
    }

    fn index(&self) -> usize {
        match self {
            Self::Unpolled(..) => 0,
            Self::Connecting(_) => 1,
            Self::LoggingIn(_) => 2,
            Self::Resolved => 3,
        }
    }
}

impl Future for Establishing {
    type Output = Result<Box<Connection>, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let output = ready!(self.advance(cx));
        *self = Self::Resolved;
        self.report();
        Poll::Ready(output)
    }
}
