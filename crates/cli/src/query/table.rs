//! Results as aligned tables, for people.

use std::io::{self, Write};

use unpolled::tds::{Column, Value};

use super::format::{Format, Message, Out};
use crate::terminal::{Align, Table, note};

/// Rows are held back to learn the columns' widths, but no more than this many, or this many bytes.
const HELD_ROWS: u64 = 1000;
const HELD_BYTES: usize = 1 << 20;

const NUMBERS: [&str; 11] = [
    "bit",
    "tinyint",
    "smallint",
    "int",
    "bigint",
    "real",
    "float",
    "decimal",
    "numeric",
    "smallmoney",
    "money",
];

/// An empty table with these columns, whose numbers keep to the right.
pub fn table_for(columns: &[Column]) -> Table {
    Table::new(columns.iter().map(|column| {
        let name = if column.name().is_empty() {
            "(no name)"
        } else {
            column.name()
        };
        (
            name,
            if NUMBERS.contains(&column.type_name()) {
                Align::Right
            } else {
                Align::Left
            },
        )
    }))
}

#[derive(Default)]
pub(super) struct Tables {
    open: Option<Table>,
    rows: u64,
    held_bytes: usize,
    set_written: bool,
    any_written: bool,
}

impl Tables {
    /// Writes the rows that are held. An empty line parts one table from the one before.
    fn write(&mut self, out: &mut Out) -> io::Result<()> {
        let Some(table) = &mut self.open else {
            return Ok(());
        };
        if self.any_written && !self.set_written {
            writeln!(out)?;
        }
        (self.held_bytes, self.set_written, self.any_written) = (0, true, true);
        table.write(out)
    }
}

impl Format for Tables {
    fn begin_set(&mut self, out: &mut Out, columns: &[Column]) -> io::Result<()> {
        self.end_statement(out, None)?;
        (self.open, self.rows, self.set_written) = (Some(table_for(columns)), 0, false);
        Ok(())
    }

    fn row(&mut self, out: &mut Out, cells: &[Value]) -> io::Result<()> {
        let Some(table) = &mut self.open else {
            return Ok(());
        };
        table.push(
            cells
                .iter()
                .map(Value::to_string)
                .inspect(|cell| self.held_bytes += cell.len()),
        );
        self.rows += 1;
        if self.rows.is_multiple_of(HELD_ROWS) || self.held_bytes > HELD_BYTES {
            self.write(out)?;
        }
        Ok(())
    }

    fn end_statement(&mut self, out: &mut Out, rows_affected: Option<u64>) -> io::Result<()> {
        self.write(out)?;
        let shown = self.open.take().map(|_| self.rows);
        if let Some(count) = rows_affected.or(shown) {
            out.flush()?;
            let (plural, affected) = (
                if count == 1 { "" } else { "s" },
                if rows_affected.is_some() {
                    " affected"
                } else {
                    ""
                },
            );
            note(format_args!("({count} row{plural}{affected})"));
        }
        Ok(())
    }

    fn message(&mut self, out: &mut Out, message: Message) -> io::Result<()> {
        if self.rows > 0 {
            return self.write(out);
        }
        // The statement failed before its first row, so there is no table to show.
        if message.is_error() {
            self.open = None;
        }
        Ok(())
    }
}
