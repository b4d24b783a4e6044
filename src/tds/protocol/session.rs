//! Whose turn it is, and what the server still owes us.
//!
//! All progress lives here and none in a future, which is why a query can be dropped at any poll.

use std::{mem, sync::Arc};

use super::{
    Column, Done, PacketType, Request, Route, Summary, TransactionCommand,
    cells::too_large,
    collation::Collation,
    inbox::Inbox,
    outbox::{Outbox, Withdrawal},
    reader::Stop,
    token::{Parser, Token},
};
use crate::tds::{Error, ErrorKind, Message, Row};

/// ```text
///          1 start            3 abandon
///   Idle ──────────▶ Busy ───────────────▶ Discarding
///    ▲ ▲              │                      ▲    │
///    │ └──────────────┘                      │    │
///    │   2 next_event: the reply ends        │    │
///    ├───────────────────────────────────────┘    │
///    │   4 discard: a rollback is due             │
///    └────────────────────────────────────────────┘
///        5 discard: what was awaited has come
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Idle,
    /// A request is leaving, or its reply is arriving, and somebody wants it.
    Busy,
    /// Nobody wants what is arriving. It is still parsed, as nothing else tells where it ends.
    Discarding(Until),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Until {
    EndOfReply,
    /// The server's answer to ATTENTION. It may come in a message of its own, after a reply that
    /// looks complete: to stop at that would leave every later reply off by one.
    Acknowledgement,
    EndOfRollback,
}

pub(crate) enum Event {
    /// See [`Session::columns`].
    Columns,
    /// See [`Session::row`].
    Row,
    Info(Box<Message>),
    Error(Box<Message>),
    Done(Done),
    /// The reply is over. See [`Session::summary`].
    End,
}

/// One message's worth of parsing.
enum Step {
    Token(Token),
    NeedsBytes,
    /// `whole` is false if the message ended inside a token, or without a final DONE.
    EndOfMessage {
        whole: bool,
    },
}

pub(crate) struct Session {
    pub inbox: Inbox,
    pub outbox: Outbox,
    pub summary: Summary,
    /// The database's, which text parameters carry.
    pub collation: Collation,
    pub is_logged_in: bool,
    pub route: Option<Box<Route>>,
    /// Whether the next request asks the server to reset the session first.
    pub reset_is_due: bool,
    /// Whether an open transaction is to be rolled back as soon as it is our turn.
    pub rollback_is_due: bool,
    phase: Phase,
    parser: Parser,
    /// The length of the token parsed last.
    token_length: usize,
    after_final_done: bool,
    /// The open transaction's descriptor, which every request must echo, or 0.
    transaction: u64,
}

impl Session {
    pub fn new(max_row_size: usize) -> Self {
        Self {
            inbox: Inbox::default(),
            outbox: Outbox::new(),
            summary: Summary::default(),
            collation: Collation::default(),
            is_logged_in: false,
            route: None,
            reset_is_due: false,
            rollback_is_due: false,
            phase: Phase::Idle,
            parser: Parser::new(max_row_size),
            token_length: 0,
            after_final_done: false,
            transaction: 0,
        }
    }

    /// Whether a request can start.
    pub fn is_ready(&self) -> bool {
        self.phase == Phase::Idle && !self.rollback_is_due
    }

    pub fn is_busy(&self) -> bool {
        self.phase == Phase::Busy
    }

    pub fn in_transaction(&self) -> bool {
        self.transaction != 0
    }

    pub fn start(&mut self, mut request: Request) {
        self.start_message(request.kind, request.body(self.transaction));
    }

    pub fn start_message(&mut self, kind: PacketType, payload: &[u8]) {
        debug_assert_eq!(self.phase, Phase::Idle);
        self.outbox
            .queue(kind, payload, mem::take(&mut self.reset_is_due));
        self.summary = Summary::default();
        self.phase = Phase::Busy;
    }

    /// The next part of the reply, or `None` if more bytes are needed. Any error is fatal.
    #[inline]
    pub fn next_event(&mut self) -> Result<Option<Event>, Error> {
        while self.phase == Phase::Busy {
            match self.step()? {
                Step::Token(Token::Row) => return Ok(Some(Event::Row)),
                Step::Token(token) => {
                    if let Some(event) = self.record(token)? {
                        return Ok(Some(event));
                    }
                }
                Step::NeedsBytes => return Ok(None),
                Step::EndOfMessage { whole: true } => self.finish(),
                Step::EndOfMessage { whole: false } => {
                    return Err(Error::protocol("it is cut short"));
                }
            }
        }
        Ok(Some(Event::End))
    }

    /// The columns that the last [`Event::Columns`] announced.
    pub fn columns(&self) -> Option<&Arc<[Column]>> {
        self.parser.columns.as_ref()
    }

    /// The row, straight after an [`Event::Row`].
    #[inline]
    pub fn row(&self) -> Option<Row<'_>> {
        self.parser.row(self.inbox.consumed(self.token_length))
    }

    /// Gives up on the current request, if there is one, and queues whatever tells the server.
    /// `committed` is as in [`Outbox::withdraw`]. An error is fatal.
    pub fn abandon(&mut self, committed: usize) -> Result<(), Error> {
        if self.phase != Phase::Busy {
            return Ok(());
        }
        self.summary = Summary::default();
        self.phase = if !self.outbox.unsent().is_empty() {
            // ATTENTION must not overtake the request, and the request must not run.
            match self.outbox.withdraw(committed) {
                Withdrawal::Unsent => Phase::Idle,
                Withdrawal::Ignored => Phase::Discarding(Until::EndOfReply),
                Withdrawal::TooLate => {
                    let text = "a request was dropped while its last packet was half sent";
                    return Err(Error::new(ErrorKind::Closed, text));
                }
            }
        } else if self.inbox.is_complete() {
            Phase::Discarding(Until::EndOfReply)
        } else {
            self.outbox.queue(PacketType::Attention, &[], false);
            Phase::Discarding(Until::Acknowledgement)
        };
        Ok(())
    }

    /// Works towards [`is_ready`](Self::is_ready) as far as the bytes at hand allow. It may queue
    /// a rollback. An error is fatal.
    pub fn discard(&mut self) -> Result<(), Error> {
        while let Phase::Discarding(until) = self.phase {
            match (self.step()?, until) {
                (Step::Token(Token::Done(done)), Until::Acknowledgement) => {
                    if done.acknowledges_attention() {
                        self.phase = Phase::Discarding(Until::EndOfReply);
                    }
                }
                (Step::Token(token), _) => self.follow_environment(token),
                (Step::NeedsBytes, _) => return Ok(()),
                (Step::EndOfMessage { .. }, Until::Acknowledgement) => {}
                (Step::EndOfMessage { .. }, Until::EndOfRollback) if self.in_transaction() => {
                    return Err(Error::protocol("a dropped transaction was not rolled back"));
                }
                (Step::EndOfMessage { .. }, _) => self.finish(),
            }
        }
        if self.phase == Phase::Idle
            && mem::take(&mut self.rollback_is_due)
            && self.in_transaction()
        {
            self.start(Request::transaction(TransactionCommand::Rollback));
            self.phase = Phase::Discarding(Until::EndOfRollback);
        }
        Ok(())
    }

    #[inline]
    fn step(&mut self) -> Result<Step, Error> {
        let limit = self.parser.scanner.max_size;
        match self.parser.parse(self.inbox.unread()) {
            Ok((token, length)) if length <= limit => {
                self.inbox.consume(length);
                self.token_length = length;
                self.after_final_done = matches!(token, Token::Done(done) if done.is_final());
                Ok(Step::Token(token))
            }
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::Incomplete) if self.inbox.is_complete() => self.end_message(),
            Err(Stop::Incomplete) if self.inbox.unread().len() <= limit => Ok(Step::NeedsBytes),
            _ => Err(too_large("a row", limit)),
        }
    }

    fn end_message(&mut self) -> Result<Step, Error> {
        let whole = mem::take(&mut self.after_final_done) && self.inbox.unread().is_empty();
        self.parser.reset();
        self.inbox.next_message()?;
        Ok(Step::EndOfMessage { whole })
    }

    fn finish(&mut self) {
        self.phase = Phase::Idle;
        self.parser.columns = None;
    }

    /// Notes a token of a wanted reply, and returns what its reader should see of it.
    fn record(&mut self, token: Token) -> Result<Option<Event>, Error> {
        let limit = self.parser.scanner.max_size;
        match token {
            Token::Columns => return Ok(Some(Event::Columns)),
            Token::Info(message) => return Ok(Some(Event::Info(message))),
            Token::Done(done) if done.acknowledges_attention() => {
                return Err(Error::protocol(
                    "it confirms a cancellation that was not sent",
                ));
            }
            Token::Done(done) => {
                self.summary.add(done);
                return Ok(Some(Event::Done(done)));
            }
            Token::Error(message) => {
                // It is kept here, handed to the reader, and written out as text.
                self.summary.reserve(4 * self.token_length, limit)?;
                self.summary.errors.push(Message::clone(&message));
                return Ok(Some(Event::Error(message)));
            }
            Token::Output(row) => {
                self.summary.reserve(self.token_length, limit)?;
                self.summary.outputs.push(*row);
            }
            Token::ReturnStatus(status) => self.summary.return_status = Some(status),
            other => self.follow_environment(other),
        }
        Ok(None)
    }

    /// These hold whether or not anyone wants the reply.
    fn follow_environment(&mut self, token: Token) {
        match token {
            Token::LoginAck => self.is_logged_in = true,
            Token::PacketSize(size) => self.outbox.packet_size = size,
            Token::Collation(collation) => self.collation = collation,
            Token::Transaction(descriptor) => self.transaction = descriptor,
            Token::Route(route) => self.route = Some(route),
            _ => {}
        }
    }
}
