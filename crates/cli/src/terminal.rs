//! Text that is safe to show in a terminal, and tables.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

/// A longer cell is printed whole, but does not widen its column.
const WIDEST_COLUMN: usize = 100;

/// Whether a terminal would obey `c` rather than show it. That includes changes of writing direction.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Spells out control characters, as `\n` or `\u{1b}`.
pub fn escape(text: &str) -> Cow<'_, str> {
    escape_except(text, &[])
}

/// Spells out every control character but those in `kept`.
pub fn escape_except<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let unsafe_to_show = |c: char| is_control(c) && !kept.contains(&c);
    if !text.contains(unsafe_to_show) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if unsafe_to_show(c) {
            escaped.extend(c.escape_default())
        } else {
            escaped.push(c)
        }
    }
    escaped.into()
}

/// Prints a line on standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(message: impl Display) {
    let line = format!(
        "{}\n",
        escape_except(&message.to_string().replace("\r\n", "\n"), &['\n', '\t'])
    );
    let _ = io::stderr().write_all(line.as_bytes());
}

/// The side of its column that a cell keeps to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    Left,
    Right,
}

/// Rows under a heading, in columns as wide as their cells.
#[derive(Debug)]
pub struct Table {
    columns: Vec<(Align, usize)>,
    /// Until it is written.
    heading: Option<Vec<String>>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<S: AsRef<str>>(columns: impl IntoIterator<Item = (S, Align)>) -> Self {
        let (heading, columns) = columns
            .into_iter()
            .map(|(name, align)| (escape(name.as_ref()).into_owned(), (align, 1)))
            .unzip();
        Self {
            columns,
            heading: Some(heading),
            rows: Vec::new(),
        }
    }

    pub fn push<S: AsRef<str>>(&mut self, row: impl IntoIterator<Item = S>) {
        self.rows.push(
            row.into_iter()
                .map(|cell| escape(cell.as_ref()).into_owned())
                .collect(),
        );
    }

    /// Writes the rows pushed since the last call, under the heading if it is the first.
    /// So a long result can be written in parts; a column then grows when it must.
    pub fn write(&mut self, out: &mut impl Write) -> io::Result<()> {
        for row in self.heading.iter().chain(&self.rows) {
            for ((_, width), cell) in self.columns.iter_mut().zip(row) {
                *width = cell.width().min(WIDEST_COLUMN).max(*width);
            }
        }
        if let Some(heading) = self.heading.take() {
            self.write_row(out, &heading)?;
            self.write_row(
                out,
                &self
                    .columns
                    .iter()
                    .map(|(_, width)| "-".repeat(*width))
                    .collect::<Vec<_>>(),
            )?;
        }
        std::mem::take(&mut self.rows)
            .iter()
            .try_for_each(|row| self.write_row(out, row))
    }

    fn write_row(&self, out: &mut impl Write, row: &[String]) -> io::Result<()> {
        // Spaces are owed until something follows them, so that no line ends in padding.
        let mut owed = 0;
        for ((align, width), cell) in self.columns.iter().zip(row) {
            let padding = width.saturating_sub(cell.width());
            let (before, after) = if *align == Align::Right {
                (padding, 0)
            } else {
                (0, padding)
            };
            owed += before;
            if !cell.is_empty() {
                (0..std::mem::take(&mut owed)).try_for_each(|_| out.write_all(b" "))?;
                out.write_all(cell.as_bytes())?;
            }
            owed += after + 2;
        }
        writeln!(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(
            escape("a\u{1b}[2J\r\n\u{9b}\u{202E}é\\"),
            r"a\u{1b}[2J\r\n\u{9b}\u{202e}é\"
        );
    }

    #[test]
    fn columns_line_up_around_wide_characters() {
        let mut table = Table::new([("name", Align::Left), ("n", Align::Right)]);
        table.push(["日本語", "10"]);
        table.push(["é", ""]);
        let mut out = Vec::new();
        table.write(&mut out).unwrap();
        assert_eq!(
            String::from_utf8(out).unwrap(),
            "name     n\n------  --\n日本語  10\né\n"
        );
    }
}
