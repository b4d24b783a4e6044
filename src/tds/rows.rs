//! A reply, read as it arrives.

use std::fmt;

use super::{
    Collect, Error, FromSql, NextItem, NextRow,
    connection::{Connection, Turn},
};

/// The reply to a query, streamed. Memory holds one row, and up to 64 KiB that has been read ahead.
///
/// To drop it before the end cancels what is left of the batch, and keeps the connection. Errors
/// that were not read are then not seen.
#[must_use = "dropping the rows cancels the rest of the batch, and hides its errors"]
pub struct Rows<'a> {
    pub(crate) turn: Turn<&'a mut Connection>,
}

impl<'a> Rows<'a> {
    /// The next row of any result set, or `None` at the end of the reply.
    ///
    /// # Errors
    ///
    /// After an error from the server, this lets the batch run to its end, skips any further rows,
    /// and fails with all its errors. The connection is then ready for the next query.
    #[inline]
    pub fn next_row(&mut self) -> NextRow<'_> {
        NextRow::new(&mut self.turn)
    }

    /// The next part of the reply, or `None` at its end.
    ///
    /// # Errors
    ///
    /// If there was any [`Item::Error`](super::Item::Error), the reply ends with an error that
    /// repeats them all, so that code which ignores those items cannot mistake failure for success.
    #[inline]
    pub fn next_item(&mut self) -> NextItem<'_> {
        NextItem::new(&mut self.turn)
    }

    /// Reads the rest of the reply into memory.
    ///
    /// # Errors
    ///
    /// If the server reported any, or the reply is larger than
    /// [`Config::set_max_reply_size`](super::Config::set_max_reply_size) allows.
    pub fn collect(self) -> Collect<'a> {
        Collect::new(self.turn)
    }

    /// How many rows the statements so far have inserted, updated or deleted.
    pub fn rows_affected(&self) -> u64 {
        self.turn.session.summary().rows_affected
    }

    /// What the procedure passed to `RETURN`. It comes after the last row.
    pub fn return_status(&self) -> Option<i32> {
        self.turn.session.summary().return_status
    }

    /// The value of an [`Argument::output`](super::Argument::output). It comes after the last row.
    pub fn output<'r, T: FromSql<'r>>(&'r self, name: &str) -> Result<T, Error> {
        self.turn.session.summary().output(name)
    }
}

impl fmt::Debug for Rows<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rows")
            .field("columns", &self.turn.session.columns())
            .finish_non_exhaustive()
    }
}
