//! From an open socket to a logged-in connection.

use std::{
    future::Future,
    mem,
    pin::Pin,
    task::{Context, Poll, ready},
};

use super::POLLED_AGAIN;
use crate::{
    tds::{
        Encrypt, Error, ErrorKind,
        connection::Connection,
        protocol::{
            Event, PacketType, login,
            prelogin::{self, Protection},
        },
        transport::{Patience, Polled, Socket, Target, tls::Tls},
    },
    trace,
};

/// A real answer to PRELOGIN has about 50 bytes.
const MAX_PRELOGIN_SIZE: usize = 64 * 1024;

/// ```text
///   TDS 7.4   Unpolled ─▶ Greeting ─▶ Securing ─▶ Authenticating ─▶ Resolved
///                            └──── without TLS ────────▲
///
///   TDS 8.0   Unpolled ─▶ Securing ─▶ Greeting ─▶ Authenticating ─▶ Resolved
/// ```
pub(crate) struct Login {
    /// Taken when it resolves.
    connection: Option<Box<Connection>>,
    target: Target,
    state: State,
}

enum State {
    Unpolled,
    /// Exchanging PRELOGIN.
    Greeting,
    /// In the TLS handshake.
    Securing(Box<Tls>, Protection),
    /// Sending LOGIN7, and reading the answer.
    Authenticating(Protection),
    Resolved,
}

const NAMES: &[&str] = &[
    "Unpolled",
    "Greeting",
    "Securing",
    "Authenticating",
    "Resolved",
];

pub(crate) enum LoggedIn {
    Here(Box<Connection>),
    /// Azure's gateway, or a read-only routing list, wants us to start again there.
    Elsewhere(Target),
}

impl Login {
    pub fn new(mut socket: Socket, target: Target) -> Self {
        socket.set_patience(Patience::Until(target.deadline));
        let connection = Box::new(Connection::new(socket, target.config.clone()));
        Self {
            connection: Some(connection),
            target,
            state: State::Unpolled,
        }
    }

    fn advance(&mut self, cx: &mut Context<'_>) -> Polled<()> {
        let connection = self.connection.as_mut().expect(POLLED_AGAIN);
        let (target, encrypt) = (&self.target, self.target.config.encrypt());
        let strict = encrypt == Encrypt::Strict;
        loop {
            // Every state starts by sending what the one before it has queued.
            ready!(connection.poll_flush(cx))?;
            let next = match &mut self.state {
                State::Unpolled if strict => secure(target, Protection::Everything)?,
                State::Unpolled => greet(connection, encrypt),
                State::Greeting => match ready!(poll_greeting(connection, encrypt, cx))? {
                    protection if strict || protection == Protection::Nothing => {
                        authenticate(connection, target, protection)?
                    }
                    protection => secure(target, protection)?,
                },
                State::Securing(tls, protection) => {
                    ready!(poll_handshake(connection, tls, strict, cx))?;
                    match *protection {
                        _ if strict => greet(connection, encrypt),
                        protection => authenticate(connection, target, protection)?,
                    }
                }
                State::Authenticating(protection) => {
                    // The login has left, and even its answer comes in clear.
                    if *protection == Protection::LoginOnly {
                        connection.transport.tls = None;
                    }
                    return poll_verdict(connection, cx);
                }
                State::Resolved => panic!("{POLLED_AGAIN}"),
            };
            if let State::Securing(tls, _) = self.state.enter(next) {
                connection.transport.tls = Some(tls);
            }
        }
    }
}

impl Future for Login {
    type Output = Result<LoggedIn, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let outcome = ready!(self.advance(cx));
        let stage = self.state.enter(State::Resolved).activity();
        let mut connection = self.connection.take().expect(POLLED_AGAIN);
        connection.transport.socket.set_patience(Patience::Endless);
        let logged_in = outcome.and_then(|()| match connection.session.route.take() {
            Some(route) => self.target.redirect(*route).map(LoggedIn::Elsewhere),
            None => Ok(LoggedIn::Here(connection)),
        });
        Poll::Ready(logged_in.map_err(|error| self.target.explain(stage, error)))
    }
}

impl State {
    /// Returns the state that was left.
    fn enter(&mut self, next: Self) -> Self {
        let index = match next {
            Self::Unpolled => 0,
            Self::Greeting => 1,
            Self::Securing(..) => 2,
            Self::Authenticating(_) => 3,
            Self::Resolved => 4,
        };
        trace::state("Login", NAMES, index);
        mem::replace(self, next)
    }

    fn activity(&self) -> &'static str {
        match self {
            Self::Unpolled | Self::Greeting => "waiting for its answer to PRELOGIN",
            Self::Securing(..) => "in the TLS handshake",
            Self::Authenticating(_) | Self::Resolved => "waiting for its answer to the login",
        }
    }
}

fn greet(connection: &mut Connection, encrypt: Encrypt) -> State {
    let request = prelogin::request(encrypt, connection.config.settings().can_encrypt());
    connection
        .session
        .outbox
        .queue(PacketType::Prelogin, &request, false);
    State::Greeting
}

fn poll_greeting(
    connection: &mut Connection,
    encrypt: Encrypt,
    cx: &mut Context<'_>,
) -> Polled<Protection> {
    while !connection.session.inbox.is_complete() {
        if connection.session.inbox.unread().len() > MAX_PRELOGIN_SIZE {
            return Poll::Ready(Err(Error::protocol("it does not end")));
        }
        ready!(connection.poll_fill(cx))?;
    }
    let can_encrypt = connection.config.settings().can_encrypt();
    let protection = prelogin::agree(connection.session.inbox.unread(), encrypt, can_encrypt)?;
    connection.session.inbox.clear();
    Poll::Ready(Ok(protection))
}

fn secure(target: &Target, protection: Protection) -> Result<State, Error> {
    let tls = Tls::new(&target.config, &target.address().host)?;
    Ok(State::Securing(Box::new(tls), protection))
}

/// In TDS 7.4 the handshake travels inside PRELOGIN packets. Afterwards the layers swap, and
/// packets travel inside TLS.
fn poll_handshake(
    connection: &mut Connection,
    tls: &mut Tls,
    strict: bool,
    cx: &mut Context<'_>,
) -> Polled<()> {
    loop {
        match tls.take_flight() {
            flight if flight.is_empty() => {}
            flight if strict => connection.session.outbox.queue_bare(&flight),
            flight => connection
                .session
                .outbox
                .queue(PacketType::Prelogin, &flight, false),
        }
        ready!(connection.poll_flush(cx))?;
        if !tls.is_handshaking() {
            // Nothing that came in clear may pass for part of the encrypted conversation.
            connection.session.inbox.clear();
            return Poll::Ready(Ok(()));
        }
        if strict {
            let mut records = [0; 4096];
            let count = ready!(connection.transport.poll_read(cx, &mut records))?;
            tls.absorb(&records[..count])?;
        } else {
            ready!(connection.poll_fill(cx))?;
            connection
                .session
                .inbox
                .drain(|records| tls.absorb(records))?;
        }
    }
}

fn authenticate(
    connection: &mut Connection,
    target: &Target,
    protection: Protection,
) -> Result<State, Error> {
    let request = login::request(target.config.settings(), target.server_name())?;
    connection
        .session
        .start_message(PacketType::Login, &request);
    Ok(State::Authenticating(protection))
}

/// Success is a LOGINACK anywhere in the reply, which must be read to its end.
fn poll_verdict(connection: &mut Connection, cx: &mut Context<'_>) -> Polled<()> {
    let ended = loop {
        match ready!(connection.poll_session(cx)) {
            Ok(Event::End) => break Ok(()),
            Ok(_) => {}
            Err(error) => break Err(error),
        }
    };
    let errors = connection.session.summary.take_errors();
    Poll::Ready(match ended {
        Ok(()) if connection.session.is_logged_in => Ok(()),
        // A server may hang up as soon as it has said why.
        _ if !errors.is_empty() => {
            Err(Error::new(ErrorKind::Login, "the server refused").with_messages(errors))
        }
        Ok(()) => Err(Error::new(
            ErrorKind::Login,
            "the server refused, and gave no reason",
        )),
        Err(error) => Err(error),
    })
}
