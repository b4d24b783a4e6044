//! What a reply leaves behind once its rows have gone by.

use std::{mem, sync::Arc};

use super::{
    Done, FromSql, OwnedRow, Row,
    cells::{Span, too_large},
    row::same_name,
};
use crate::tds::{Decimal, Error, ErrorKind, Message};

#[derive(Clone, Debug, Default)]
pub(crate) struct Summary {
    pub rows_affected: u64,
    /// That of the last statement to have one. A trigger's statements end before the one that
    /// fired it.
    pub last_count: Option<u64>,
    pub return_status: Option<i32>,
    pub(super) outputs: Vec<OwnedRow>,
    pub(super) errors: Vec<Message>,
    /// The names of the decimal outputs that were widened, and the scales that they had.
    widened: Vec<(String, u8)>,
    /// Whether a statement ended with its error bit set.
    failed: bool,
    /// Roughly the memory that `outputs` and `errors` take.
    size: usize,
}

impl Summary {
    pub(super) fn new(widened: Vec<(String, u8)>) -> Self {
        Self {
            widened,
            ..Self::default()
        }
    }

    pub(super) fn add_output(&mut self, row: OwnedRow) {
        self.outputs.push(self.narrowed(&row).unwrap_or(row));
    }

    /// A decimal output without the zeros that only our widening has added to it.
    fn narrowed(&self, row: &OwnedRow) -> Option<OwnedRow> {
        let column = &row.columns()[0];
        let (_, least) = self
            .widened
            .iter()
            .find(|(name, _)| same_output(name, column.name()))?;
        let value: Decimal = row.get(0).ok()?;
        let (scale, mantissa) =
            (*least..value.scale()).find_map(|scale| Some((scale, value.at(38, scale)?)))?;
        let bytes = [
            &[u8::from(mantissa >= 0)][..],
            &mantissa.unsigned_abs().to_le_bytes(),
        ]
        .concat();
        let row = Row {
            columns: &Arc::from([column.with_scale(scale)]),
            bytes: &bytes,
            spans: &[Span::first(bytes.len())],
        };
        Some(row.to_owned())
    }

    pub(super) fn add(&mut self, done: Done) {
        self.rows_affected = self
            .rows_affected
            .saturating_add(done.rows_affected().unwrap_or(0));
        self.last_count = done.count().or(self.last_count);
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
        let is_it = |row: &&OwnedRow| same_output(row.columns()[0].name(), name);
        match self.outputs.iter().find(is_it) {
            Some(row) => row.get(0),
            None => Err(Error::conversion(format_args!(
                "no output parameter @{bare} has arrived; outputs come after the last row"
            ))),
        }
    }
}

fn same_output(a: &str, b: &str) -> bool {
    same_name(a.trim_start_matches('@'), b.trim_start_matches('@'))
}
