//! Prints one batch's reply as it arrives, and notes whether it failed.

use std::io::{self, BufWriter, Write};

use futures_lite::future;
use unpolled::tds::{self, Client, ErrorKind, Item, Row, ToSql, Value};

use super::batch::Batch;
use super::format::{Format, Message, Out};
use crate::terminal::note;

/// A message with this state tells sqlcmd to stop, whatever its severity.
const STATE_THAT_STOPS: u8 = 127;

/// Why a batch did not run to its end.
pub(super) enum Stop {
    Interrupted,
    TimedOut,
    Client(tds::Error),
    Output(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

pub(super) struct Printer {
    out: Out,
    format: Box<dyn Format>,
    /// How many errors there have been, in all batches.
    pub errors: u64,
    pub was_told_to_stop: bool,
}

impl Printer {
    pub fn new(format: Box<dyn Format>) -> Self {
        Self {
            out: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
            format,
            errors: 0,
            was_told_to_stop: false,
        }
    }

    /// Dropping this future cancels the batch on the server.
    pub async fn run(
        &mut self,
        client: &mut Client,
        batch: &Batch,
        parameters: &[&dyn ToSql],
    ) -> Result<(), Stop> {
        let mut rows = match client.query(&batch.sql, parameters).await {
            Ok(rows) => rows,
            Err(error) if has_messages(&error) => {
                let mut messages = error.messages().iter();
                return Ok(messages.try_for_each(|message| self.server_message(batch, message))?);
            }
            Err(error) => return Err(Stop::Client(error)),
        };
        let (mut cells, mut set, mut number) = (Vec::new(), 0, 0);
        loop {
            let mut next = rows.next_item();
            let item = match future::poll_once(&mut next).await {
                Some(item) => item,
                None => {
                    self.out.flush()?;
                    next.await
                }
            };
            match item {
                Ok(Some(Item::Metadata(columns))) => {
                    (set, number) = (set + 1, 0);
                    self.format.begin_set(&mut self.out, columns)?;
                }
                Ok(Some(Item::Row(row))) => {
                    number += 1;
                    let unreadable = decode(&row, &mut cells);
                    self.format.row(&mut self.out, &cells)?;
                    for error in unreadable {
                        self.error(batch, 0, explain_cell(set, number, &error))?;
                    }
                }
                Ok(Some(Item::Message(message) | Item::Error(message))) => {
                    self.server_message(batch, &message)?
                }
                Ok(Some(Item::Done(done))) => self
                    .format
                    .end_statement(&mut self.out, done.rows_affected())?,
                Ok(Some(_)) => {}
                Ok(None) => return Ok(()),
                // It only repeats the errors that have been shown.
                Err(error) if has_messages(&error) => return Ok(()),
                Err(error) => return Err(Stop::Client(error)),
            }
        }
    }

    pub fn end_batch(&mut self) -> io::Result<()> {
        self.format.end_batch(&mut self.out)?;
        self.out.flush()
    }

    /// Shows an error that arose on this side.
    pub fn error(&mut self, batch: &Batch, number: i32, text: String) -> io::Result<()> {
        self.errors += 1;
        let shown = format!("error: {}{text}", batch.place(1));
        self.show(Message::of_client(number, text), shown)
    }

    fn server_message(&mut self, batch: &Batch, message: &tds::Message) -> io::Result<()> {
        self.was_told_to_stop |= message.state == STATE_THAT_STOPS;
        if message.class <= 10 {
            return self.show(message.into(), message.to_string());
        }
        self.errors += 1;
        // A procedure's errors count lines from the start of the procedure.
        let line = if message.procedure.is_empty() {
            message.line
        } else {
            1
        };
        self.show(
            message.into(),
            format!("error: {}{message}", batch.place(line)),
        )
    }

    /// Standard error gets the text even if standard output has closed.
    fn show(&mut self, message: Message, text: String) -> io::Result<()> {
        let written = self.format.message(&mut self.out, message);
        let flushed = self.out.flush();
        note(text);
        written.and(flushed)
    }
}

fn has_messages(error: &tds::Error) -> bool {
    error.kind() == ErrorKind::Server && !error.messages().is_empty()
}

/// Fills `cells`, with NULL for each that cannot be read, and returns the errors of those.
fn decode(row: &Row<'_>, cells: &mut Vec<Value>) -> Vec<tds::Error> {
    let mut errors = Vec::new();
    cells.clear();
    cells.extend((0..row.len()).map(|at| {
        row.get(at).unwrap_or_else(|error| {
            errors.push(error);
            Value::Null
        })
    }));
    errors
}

fn explain_cell(set: u64, row: u64, error: &tds::Error) -> String {
    let error = error.to_string();
    // The library's advice, to read the cell as bytes, is for a program.
    let cause = error
        .rsplit_once("; read ")
        .map_or(&*error, |(cause, _)| cause);
    format!(
        "result set {set}, row {row}, {cause}; it is shown as NULL, \
         and a CAST to varbinary(max) would show its bytes"
    )
}
