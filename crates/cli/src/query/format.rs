//! What the ways of printing results have in common.

use std::io::{self, BufWriter};

use serde::Serialize;
use unpolled::tds::{self, Column, Value};

pub(super) type Out = BufWriter<io::StdoutLock<'static>>;

/// A way to print results. Messages and errors go to standard error whatever it is.
pub(super) trait Format {
    fn begin_set(&mut self, out: &mut Out, columns: &[Column]) -> io::Result<()>;

    fn row(&mut self, out: &mut Out, cells: &[Value]) -> io::Result<()>;

    /// A statement has ended, and with it any result set.
    fn end_statement(&mut self, _out: &mut Out, _rows_affected: Option<u64>) -> io::Result<()> {
        Ok(())
    }

    /// Comes before the message or error is shown.
    fn message(&mut self, _out: &mut Out, _message: Message) -> io::Result<()> {
        Ok(())
    }

    fn end_batch(&mut self, out: &mut Out) -> io::Result<()> {
        self.end_statement(out, None)
    }
}

/// A message or error, from the server or from this side.
#[derive(Serialize)]
pub(super) struct Message {
    pub number: i32,
    class: u8,
    state: u8,
    line: u32,
    procedure: String,
    pub message: String,
}

impl Message {
    pub fn of_client(number: i32, message: String) -> Self {
        Self {
            number,
            class: 11,
            state: 0,
            line: 0,
            procedure: String::new(),
            message,
        }
    }

    pub fn is_error(&self) -> bool {
        self.class > 10
    }
}

impl From<&tds::Message> for Message {
    fn from(from: &tds::Message) -> Self {
        let tds::Message {
            number,
            class,
            state,
            line,
            procedure,
            message,
            ..
        } = from.clone();
        Self {
            number,
            class,
            state,
            line,
            procedure,
            message,
        }
    }
}
