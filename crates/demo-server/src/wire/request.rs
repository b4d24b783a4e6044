//! What clients send (2.2.6).

use super::packet::{BATCH, Envelope, RPC, TRANSACTION};
use super::{Reader, malformed, parameter, utf16};
use crate::message::{Message, Result};
use crate::value::Variable;

/// Checks that a PRELOGIN opens with its VERSION option, as SQL Server does.
pub(crate) fn prelogin(body: &[u8]) -> Result<()> {
    if body.first() == Some(&0) {
        Ok(())
    } else {
        Err(malformed("PRELOGIN does not start with a version"))
    }
}

/// The parts of LOGIN7 that matter here.
pub(crate) struct Login {
    pub version: u32,
    pub packet_size: usize,
    pub user: String,
    pub password: String,
    pub database: String,
}

impl Login {
    pub fn parse(body: &[u8]) -> Result<Self> {
        let at = |offset: usize| -> Result<Reader<'_>> {
            let mut reader = Reader(body);
            reader.take(offset)?;
            Ok(reader)
        };
        let field = |offset: usize| -> Result<&[u8]> {
            let mut place = at(offset)?;
            at(place.length(2)?)?.take(2 * place.length(2)?)
        };
        let password: Vec<u8> = field(44)?
            .iter()
            .map(|byte| (byte ^ 0xA5).rotate_left(4))
            .collect();
        Ok(Self {
            version: at(4)?.number(4)? as u32,
            packet_size: at(8)?.length(4)?,
            user: utf16(field(40)?)?,
            password: utf16(&password)?,
            database: utf16(field(68)?)?,
        })
    }
}

#[derive(Debug)]
pub(crate) enum Request {
    Batch(String),
    Call {
        procedure: String,
        arguments: Vec<Argument>,
    },
    Transaction {
        step: TransactionStep,
        begin_another: bool,
    },
}

#[derive(Debug)]
pub(crate) struct Argument {
    /// Its name is empty if it is given by position.
    pub variable: Variable,
    pub output: bool,
}

/// A change of transaction, whether asked for in SQL or by a transaction manager request.
#[derive(Clone, Debug)]
pub(crate) enum TransactionStep {
    Begin(String),
    Commit,
    Rollback(String),
}

impl Request {
    /// Gives the request, and the descriptor of the transaction that the client takes to be open.
    pub fn parse(message: &Envelope) -> Result<(Self, u64)> {
        let mut reader = Reader(&message.body);
        let read = match message.kind {
            BATCH => |reader: &mut Reader<'_>| utf16(reader.0).map(Self::Batch),
            RPC => call,
            TRANSACTION => transaction,
            _ => {
                return Err(Message::unsupported(format_args!(
                    "requests of type {}",
                    message.kind
                )));
            }
        };
        let descriptor = headers(&mut reader)?;
        Ok((read(&mut reader)?, descriptor))
    }
}

/// Reads ALL_HEADERS (2.2.5.3) for its transaction descriptor.
fn headers(reader: &mut Reader<'_>) -> Result<u64> {
    fn section<'a>(reader: &mut Reader<'a>) -> Result<Reader<'a>> {
        let length = reader
            .length(4)?
            .checked_sub(4)
            .ok_or_else(|| malformed("a header is too short"))?;
        reader.take(length).map(Reader)
    }
    let mut all = section(reader)?;
    while !all.0.is_empty() {
        let mut header = section(&mut all)?;
        if header.number(2)? == 2 {
            return header.number(8);
        }
    }
    Err(malformed("the transaction descriptor is missing"))
}

fn call(reader: &mut Reader<'_>) -> Result<Request> {
    let procedure = match reader.length(2)? {
        0xFFFF => match reader.number(2)? {
            10 => "sp_executesql".to_owned(),
            _ => {
                return Err(Message::unsupported(
                    "prepared statements or cursors; use sp_executesql",
                ));
            }
        },
        units => utf16(reader.take(2 * units)?)?,
    };
    let _options = reader.number(2)?;
    let mut arguments = Vec::new();
    while let Some(&first) = reader.0.first() {
        if first >= 0xFE {
            return Err(Message::unsupported("several calls in one request"));
        }
        if arguments.len() == 2100 {
            return Err(Message::error(
                8003,
                "The incoming request has too many parameters. The server supports a maximum of 2100 parameters.",
            ));
        }
        let name = reader.name()?;
        let output = reader.byte()? & 1 != 0;
        let (ty, value) = parameter::read(reader)?;
        arguments.push(Argument {
            variable: Variable { name, ty, value },
            output,
        });
    }
    Ok(Request::Call {
        procedure,
        arguments,
    })
}

fn transaction(reader: &mut Reader<'_>) -> Result<Request> {
    let kind = reader.number(2)?;
    if kind == 5 {
        // 0 keeps the session's level, and 1 and 2 are no stronger than its default.
        if reader.byte()? > 2 {
            return Err(Message::unsupported(
                "this isolation level here; use SET TRANSACTION ISOLATION LEVEL",
            ));
        }
    } else if !matches!(kind, 7 | 8) {
        return Err(Message::unsupported(
            "savepoints or distributed transactions",
        ));
    }
    // This name is counted in bytes, not in characters.
    let length = reader.length(1)?;
    let name = utf16(reader.take(length)?)?;
    let begin_another = kind != 5 && reader.byte()? & 1 != 0;
    let step = match kind {
        5 => TransactionStep::Begin(name),
        7 => TransactionStep::Commit,
        _ => TransactionStep::Rollback(name),
    };
    Ok(Request::Transaction {
        step,
        begin_another,
    })
}
