//! Rows: bytes and ranges, decoded a cell at a time on request.

use std::{fmt, sync::Arc};

use super::{Cell, Column, FromSql, cells::Span};
use crate::tds::{Error, Value};

/// A row that borrows the connection's buffer, so that reading it allocates nothing. Keep it with
/// [`to_owned`](Self::to_owned).
pub struct Row<'a> {
    pub(crate) columns: &'a Arc<[Column]>,
    pub(crate) bytes: &'a [u8],
    pub(crate) spans: &'a [Span],
}

#[allow(clippy::len_without_is_empty, reason = "a row has at least one column")]
impl<'a> Row<'a> {
    /// Decodes the cell at a position, counted from 0, or in the column of a name.
    ///
    /// # Errors
    ///
    /// If there is no such column, or its value is not exactly a `T`: see [`FromSql`]. The other
    /// cells and the connection are unharmed.
    #[inline]
    pub fn get<T: FromSql<'a>>(&self, index: impl ColumnIndex) -> Result<T, Error> {
        let position = index.position(self.columns)?;
        let column = &self.columns[position];
        let cell = Cell {
            column,
            bytes: self.spans[position].of(self.bytes),
        };
        T::from_sql(cell).map_err(|error| in_column(error, position, column))
    }

    /// The columns of its result set.
    pub fn columns(&self) -> &'a [Column] {
        self.columns
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// A copy that outlives the next fetch.
    pub fn to_owned(&self) -> OwnedRow {
        OwnedRow {
            columns: Arc::clone(self.columns),
            bytes: self.bytes.into(),
            spans: self.spans.into(),
        }
    }
}

#[cold]
fn in_column(error: Error, position: usize, column: &Column) -> Error {
    match column.name() {
        "" => error.context(format_args!("column {position}")),
        name => error.context(format_args!("column {name:?}")),
    }
}

/// A [`Row`] that owns its bytes.
#[derive(Clone)]
pub struct OwnedRow {
    columns: Arc<[Column]>,
    bytes: Box<[u8]>,
    spans: Box<[Span]>,
}

#[allow(clippy::len_without_is_empty, reason = "a row has at least one column")]
impl OwnedRow {
    /// Decodes a cell, as [`Row::get`] does.
    pub fn get<'a, T: FromSql<'a>>(&'a self, index: impl ColumnIndex) -> Result<T, Error> {
        self.as_row().get(index)
    }

    /// The columns of its result set.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Borrows it, for code that takes a [`Row`].
    pub fn as_row(&self) -> Row<'_> {
        Row {
            columns: &self.columns,
            bytes: &self.bytes,
            spans: &self.spans,
        }
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        for (position, column) in self.columns.iter().enumerate() {
            match self.get::<Value>(position) {
                Ok(value) => map.entry(&column.name(), &value),
                Err(error) => map.entry(&column.name(), &error),
            };
        }
        map.finish()
    }
}

impl fmt::Debug for OwnedRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_row().fmt(f)
    }
}

/// A column's position, as a `usize`, or its name. An exact name wins over one that differs in
/// case, and the first of several equal ones is taken.
pub trait ColumnIndex: sealed::Sealed {}

impl ColumnIndex for usize {}
impl ColumnIndex for &str {}

mod sealed {
    use super::{Column, Error};

    pub trait Sealed {
        fn position(self, columns: &[Column]) -> Result<usize, Error>;
    }

    impl Sealed for usize {
        #[inline]
        fn position(self, columns: &[Column]) -> Result<usize, Error> {
            if self < columns.len() {
                Ok(self)
            } else {
                Err(missing(&self, columns))
            }
        }
    }

    impl Sealed for &str {
        fn position(self, columns: &[Column]) -> Result<usize, Error> {
            let names = || columns.iter().map(Column::name);
            names()
                .position(|name| name == self)
                .or_else(|| names().position(|name| super::same_name(name, self)))
                .ok_or_else(|| missing(&self, columns))
        }
    }

    #[cold]
    fn missing(index: &dyn std::fmt::Debug, columns: &[Column]) -> Error {
        let names: Vec<&str> = columns.iter().map(Column::name).collect();
        Error::conversion(format_args!("there is no column {index:?} among {names:?}"))
    }
}

/// Compares identifiers as SQL Server's default collation does: without regard to case.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    a.chars()
        .flat_map(char::to_lowercase)
        .eq(b.chars().flat_map(char::to_lowercase))
}
