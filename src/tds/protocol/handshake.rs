//! The order of a login's messages (3.2.5). Like the rest of the protocol it only queues and reads
//! bytes, so a test can step it with no socket.
//!
//! ```text
//!   TDS 7.4   Prelogin ─▶ Tls ─▶ Login
//!                └─ without TLS ───▲
//!
//!   TDS 8.0   Tls ─▶ Prelogin ─▶ Login
//! ```

use super::{
    login::{self, AccessToken},
    outbox::PacketType,
    prelogin::{self, Protection},
    session::Session,
    token::Route,
};
use crate::tds::{Config, Encrypt, Error, ErrorKind, config::Settings};

/// A real answer to PRELOGIN has about 50 bytes.
const MAX_PRELOGIN_SIZE: usize = 64 * 1024;

/// What is waited for next. Any message that it needs has been queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Stage {
    Prelogin,
    Tls,
    Login,
}

pub(crate) enum Verdict {
    Accepted,
    Redirected(Route),
}

pub(crate) struct Handshake {
    config: Config,
    /// The name to log in under, which differs from the configured one after a redirection.
    server: String,
    token: Option<AccessToken>,
    protection: Protection,
}

/// Whoever holds an access token can log in with it, so it goes only to a verified server.
pub(crate) fn check(settings: &Settings) -> Result<(), Error> {
    let is_verified = settings.encrypt == Encrypt::Strict
        || (settings.encrypt == Encrypt::Mandatory && !settings.trust_certificate);
    if settings.access_token.is_some() && !is_verified {
        return Err(Error::config(
            "an access token is sent only over verified TLS; \
             use Encrypt=true or strict, without TrustServerCertificate",
        ));
    }
    Ok(())
}

impl Handshake {
    pub fn new(config: &Config, server: &str) -> Self {
        Self {
            config: config.clone(),
            server: server.to_owned(),
            token: None,
            protection: Protection::Nothing,
        }
    }

    pub fn start(&mut self, session: &mut Session, token: Option<String>) -> Stage {
        self.token = token.map(|text| AccessToken { text, echo: false });
        if self.is_strict() {
            Stage::Tls
        } else {
            self.send_prelogin(session)
        }
    }

    fn send_prelogin(&self, session: &mut Session) -> Stage {
        let (encrypt, can_encrypt) = (self.config.encrypt(), self.config.settings().can_encrypt());
        let request = prelogin::request(encrypt, can_encrypt, self.token.is_some());
        session.outbox().queue(PacketType::Prelogin, &request);
        Stage::Prelogin
    }

    /// The next stage, or `None` if more bytes are needed.
    pub fn read_prelogin(&mut self, session: &mut Session) -> Result<Option<Stage>, Error> {
        let inbox = session.inbox();
        if inbox.unread().len() > MAX_PRELOGIN_SIZE {
            return Err(Error::protocol("it does not end"));
        } else if !inbox.is_complete() {
            return Ok(None);
        }
        let can_encrypt = self.config.settings().can_encrypt();
        self.protection = prelogin::agree(inbox.unread(), self.config.encrypt(), can_encrypt)?;
        if let Some(token) = &mut self.token {
            token.echo = prelogin::wants_token(inbox.unread());
        }
        inbox.clear();
        if self.is_strict() || self.protection == Protection::Nothing {
            self.send_login(session).map(Some)
        } else {
            Ok(Some(Stage::Tls))
        }
    }

    /// In TDS 7.4 the TLS handshake travels inside PRELOGIN packets. Afterwards the layers swap,
    /// and packets travel inside TLS.
    pub fn send_tls(&self, session: &mut Session, records: &[u8]) {
        if self.is_strict() {
            session.outbox().queue_bare(records);
        } else if !records.is_empty() {
            session.outbox().queue(PacketType::Prelogin, records);
        }
    }

    /// Hands `absorb` the records among `count` bytes that were read into [`Session::space`].
    pub fn receive_tls(
        &self,
        session: &mut Session,
        count: usize,
        mut absorb: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.is_strict() {
            return absorb(session.inbox().bare(count));
        }
        session.received(count)?;
        session.inbox().drain(absorb)
    }

    /// The TLS handshake is over.
    pub fn secured(&self, session: &mut Session) -> Result<Stage, Error> {
        // Nothing that came in clear may pass for part of the encrypted conversation.
        session.inbox().clear();
        if self.is_strict() {
            Ok(self.send_prelogin(session))
        } else {
            self.send_login(session)
        }
    }

    fn send_login(&self, session: &mut Session) -> Result<Stage, Error> {
        let request = login::request(self.config.settings(), &self.server, self.token.as_ref())?;
        session.start_message(PacketType::Login, &request);
        Ok(Stage::Login)
    }

    /// If so, even the login's answer comes in clear.
    pub fn ends_tls_after_login(&self) -> bool {
        self.protection == Protection::LoginOnly
    }

    /// Judges the login's answer, once reading it has `ended`. Success is a LOGINACK anywhere in it.
    pub fn verdict(
        &self,
        session: &mut Session,
        ended: Result<(), Error>,
    ) -> Result<Verdict, Error> {
        let (errors, welcome) = (session.take_errors(), session.take_welcome());
        let refusal = match (ended, welcome.route) {
            (Ok(()), Some(route)) if welcome.is_logged_in => {
                return Ok(Verdict::Redirected(*route));
            }
            (Ok(()), _) if welcome.is_logged_in => {
                if self.token.is_none() || welcome.took_token {
                    return Ok(Verdict::Accepted);
                }
                "the server did not acknowledge the access token"
            }
            // A server may hang up as soon as it has said why.
            _ if !errors.is_empty() => "the server refused",
            (Ok(()), _) => "the server refused, and gave no reason",
            (Err(error), _) => return Err(error),
        };
        Err(Error::new(ErrorKind::Login, refusal).with_messages(errors))
    }

    fn is_strict(&self) -> bool {
        self.config.encrypt() == Encrypt::Strict
    }
}
