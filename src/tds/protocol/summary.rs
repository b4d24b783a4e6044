//! What a reply leaves behind once its rows have gone by.

use std::mem;

use super::{Done, cells::too_large};
use crate::tds::{Error, ErrorKind, FromSql, Message, OwnedRow, row::same_name};

#[derive(Clone, Debug, Default)]
pub(crate) struct Summary {
    pub rows_affected: u64,
    pub return_status: Option<i32>,
    pub(super) outputs: Vec<OwnedRow>,
    pub(super) errors: Vec<Message>,
    /// Whether a statement ended with its error bit set.
    failed: bool,
    /// Roughly the memory that `outputs` and `errors` take.
    size: usize,
}

impl Summary {
    pub(super) fn add(&mut self, done: Done) {
        self.rows_affected = self
            .rows_affected
            .saturating_add(done.rows_affected().unwrap_or(0));
        self.failed |= done.is_error();
    }

    /// Accounts for keeping a token of `length` bytes, so that an endless reply cannot use up the
    /// memory of a reader who keeps nothing.
    pub(super) fn reserve(&mut self, length: usize, limit: usize) -> Result<(), Error> {
        self.size += length + 256;
        if self.size > limit {
            return Err(too_large(
                "the sum of a reply's errors and output parameters",
                limit,
            ));
        }
        Ok(())
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn take_errors(&mut self) -> Vec<Message> {
        mem::take(&mut self.errors)
    }

    /// Whether the request succeeded. A failure is reported once.
    pub fn take_outcome(&mut self) -> Result<(), Error> {
        let failed = mem::take(&mut self.failed);
        if self.has_errors() {
            Err(Error::new(ErrorKind::Server, "").with_messages(self.take_errors()))
        } else if failed {
            Err(Error::new(
                ErrorKind::Server,
                "a statement failed, and the server gave no reason",
            ))
        } else {
            Ok(())
        }
    }

    /// By name, since the server moves large outputs to the end.
    pub fn output<'a, T: FromSql<'a>>(&'a self, name: &str) -> Result<T, Error> {
        let bare = name.trim_start_matches('@');
        let is_it =
            |row: &&OwnedRow| same_name(row.columns()[0].name().trim_start_matches('@'), bare);
        match self.outputs.iter().find(is_it) {
            Some(row) => row.get(0),
            None => Err(Error::conversion(format_args!(
                "no output parameter @{bare} has arrived; outputs come after the last row"
            ))),
        }
    }
}
