//! The tokens of a reply (2.2.7).

use super::{COLLATION, packet, row};
use crate::message::{Message, Result};
use crate::value::{Column, ValueRef, Variable, borrow, text};

/// Ends a statement of a batch.
pub(crate) const DONE: u8 = 0xFD;
/// Ends a call.
pub(crate) const DONE_PROC: u8 = 0xFE;
/// Ends a statement inside a call.
pub(crate) const DONE_IN_PROC: u8 = 0xFF;

const MORE: u8 = 0x01;
const ERROR: u8 = 0x02;
const COUNT: u8 = 0x10;
const ATTENTION: u8 = 0x20;

/// The server's version, in PRELOGIN and LOGINACK. Drivers choose their features by it.
const VERSION: [u8; 4] = [16, 0, 0, 0];

/// The answer to PRELOGIN: a version, no encryption, the default instance, no thread id, no MARS.
pub(crate) fn prelogin() -> Vec<u8> {
    let options = [
        0, 0, 26, 0, 6, 1, 0, 32, 0, 1, 2, 0, 33, 0, 1, 3, 0, 34, 0, 0, 4, 0, 34, 0, 1, 0xFF,
    ];
    packet::frame(
        &[&options[..], &VERSION, &[0, 0, 2, 0, 0]].concat(),
        packet::FIRST_SIZE,
        true,
    )
}

/// The kind of statement that a DONE ends. Clients leave SELECTs out of "rows affected".
#[derive(Clone, Copy, Debug)]
pub(crate) enum Command {
    Other = 0,
    Select = 0xC1,
    Insert = 0xC3,
    Delete = 0xC4,
    Update = 0xC5,
}

/// A change of the session that the client must follow (2.2.7.9).
pub(crate) enum Change<'a> {
    Database(&'a str),
    PacketSize(usize),
    Collation,
    Begin(u64),
    Commit(u64),
    Rollback(u64),
    Reset,
}

/// A reply in the making.
#[derive(Debug)]
pub(crate) struct Reply {
    tokens: Vec<u8>,
    packet_size: usize,
    /// Where the latest DONE starts. Each is written with MORE, which `finish` takes off the last.
    last_done: Option<usize>,
}

impl Reply {
    pub fn new(packet_size: usize) -> Self {
        Self {
            tokens: Vec::new(),
            packet_size,
            last_done: None,
        }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Takes the tokens so far as packets. As they end with a whole token, a cancel can follow them.
    pub fn flush(&mut self) -> Vec<u8> {
        self.packets(false)
    }

    /// Takes the rest as packets that end the reply.
    pub fn finish(&mut self) -> Vec<u8> {
        match self.last_done {
            Some(at) if at + 13 == self.tokens.len() => self.tokens[at + 1] &= !MORE,
            _ => self.put_done(DONE, 0, Command::Other, 0),
        }
        self.packets(true)
    }

    fn packets(&mut self, last: bool) -> Vec<u8> {
        let packets = packet::frame(&self.tokens, self.packet_size, last);
        self.tokens.clear();
        self.last_done = None;
        packets
    }

    pub fn done(&mut self, token: u8, command: Command, count: Option<u64>) {
        self.put_done(
            token,
            if count.is_some() { MORE | COUNT } else { MORE },
            command,
            count.unwrap_or(0),
        );
    }

    pub fn failed(&mut self, token: u8) {
        self.put_done(token, MORE | ERROR, Command::Other, 0);
    }

    pub fn acknowledge_attention(&mut self) {
        self.put_done(DONE, ATTENTION, Command::Other, 0);
    }

    fn put_done(&mut self, token: u8, status: u8, command: Command, count: u64) {
        self.last_done = Some(self.tokens.len());
        self.tokens.extend([token, status, 0, command as u8, 0]);
        self.tokens.extend(count.to_le_bytes());
    }

    pub fn message(&mut self, message: &Message) {
        self.sized(if message.class > 10 { 0xAA } else { 0xAB }, |out| {
            let (text, _) = text::split(&message.text, 8000);
            out.extend(message.number.to_le_bytes());
            out.extend([message.state, message.class]);
            out.extend((text::length(text) as u16).to_le_bytes());
            text::put_utf16(out, text);
            put_name(out, crate::SERVER_NAME);
            put_name(out, "");
            out.extend(message.line.to_le_bytes());
        });
    }

    pub fn login_ack(&mut self, tds_version: u32) {
        self.sized(0xAD, |out| {
            out.push(1);
            out.extend(tds_version.to_be_bytes());
            put_name(out, "unpolled demo server");
            out.extend(VERSION);
        });
    }

    pub fn change(&mut self, change: Change<'_>) {
        self.sized(0xE3, |out| match change {
            Change::Database(name) => {
                out.push(1);
                put_name(out, name);
                put_name(out, name);
            }
            Change::PacketSize(size) => {
                out.push(4);
                put_name(out, &size.to_string());
                put_name(out, &packet::FIRST_SIZE.to_string());
            }
            Change::Collation => out.extend([&[7, 5][..], &COLLATION, &[0]].concat()),
            Change::Begin(id) => out.extend([&[8, 8][..], &id.to_le_bytes(), &[0]].concat()),
            Change::Commit(id) => out.extend([&[9, 0, 8][..], &id.to_le_bytes()].concat()),
            Change::Rollback(id) => out.extend([&[10, 0, 8][..], &id.to_le_bytes()].concat()),
            Change::Reset => out.extend([18, 0, 0]),
        });
    }

    /// COLMETADATA, and ORDER if the rows are sorted: by these columns, counted from 1.
    pub fn columns(&mut self, columns: &[Column], order: &[u16]) {
        self.tokens.push(0x81);
        self.tokens.extend((columns.len() as u16).to_le_bytes());
        for column in columns {
            row::put_type(&mut self.tokens, column.ty, column.nullable);
            put_name(&mut self.tokens, &column.name);
        }
        if !order.is_empty() {
            self.sized(0xA9, |out| {
                out.extend(order.iter().flat_map(|column| column.to_le_bytes()))
            });
        }
    }

    pub fn row<'a>(
        &mut self,
        columns: &[Column],
        cell: impl Fn(usize) -> Result<ValueRef<'a>>,
    ) -> Result<()> {
        self.whole(|out| {
            out.push(0xD1);
            let mut cells = columns.iter().enumerate();
            cells.try_for_each(|(at, column)| {
                row::put_value(out, column.ty, column.nullable, cell(at)?)
            })
        })
    }

    pub fn return_status(&mut self, status: i32) {
        self.tokens.push(0x79);
        self.tokens.extend(status.to_le_bytes());
    }

    pub fn return_value(&mut self, ordinal: u16, variable: &Variable) -> Result<()> {
        self.whole(|out| {
            out.push(0xAC);
            out.extend(ordinal.to_le_bytes());
            put_name(out, &variable.name);
            out.push(1);
            row::put_type(out, variable.ty, true);
            row::put_value(out, variable.ty, true, borrow(&variable.value))
        })
    }

    /// Writes a token whole or not at all.
    fn whole(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let start = self.tokens.len();
        write(&mut self.tokens).inspect_err(|_| self.tokens.truncate(start))
    }

    /// Writes a token that starts with its length.
    fn sized(&mut self, token: u8, write: impl FnOnce(&mut Vec<u8>)) {
        self.tokens.extend([token, 0, 0]);
        let start = self.tokens.len();
        write(&mut self.tokens);
        let length = (self.tokens.len() - start) as u16;
        self.tokens[start - 2..start].copy_from_slice(&length.to_le_bytes());
    }
}

fn put_name(out: &mut Vec<u8>, name: &str) {
    let (name, _) = text::split(name, 128);
    out.push(text::length(name) as u8);
    text::put_utf16(out, name);
}
