//! Results as JSON: one line for each batch, written as its rows arrive.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use unpolled::tds::{Column, Value};

use super::format::{Format, Message, Out};
use crate::terminal::is_control;

#[derive(Serialize)]
struct Heading<'a> {
    name: &'a str,
    r#type: &'a str,
}

/// The state of the current batch's line.
#[derive(Default)]
pub(super) struct Json {
    has_sets: bool,
    has_rows: bool,
    rows_affected: u64,
    messages: Vec<Message>,
    errors: Vec<Message>,
}

const OPENING: &str = r#"{"result_sets":["#;

impl Format for Json {
    fn begin_set(&mut self, out: &mut Out, columns: &[Column]) -> io::Result<()> {
        write!(
            out,
            r#"{}{{"columns":"#,
            if self.has_sets { "]}," } else { OPENING }
        )?;
        put(
            out,
            &columns
                .iter()
                .map(|column| Heading {
                    name: column.name(),
                    r#type: column.type_name(),
                })
                .collect::<Vec<_>>(),
        )?;
        (self.has_sets, self.has_rows) = (true, false);
        out.write_all(br#","rows":["#)
    }

    fn row(&mut self, out: &mut Out, cells: &[Value]) -> io::Result<()> {
        out.write_all(if std::mem::replace(&mut self.has_rows, true) {
            b",["
        } else {
            b"["
        })?;
        for (at, cell) in cells.iter().enumerate() {
            if at > 0 {
                out.write_all(b",")?;
            }
            match cell {
                Value::Null => put(out, &()),
                Value::Bool(bit) => put(out, bit),
                Value::Int(number) => put(out, number),
                Value::Real(number) => put(out, number),
                Value::Float(number) => put(out, number),
                Value::Text(text) => put(out, text),
                other => put(out, &format_args!("{other}")),
            }?;
        }
        out.write_all(b"]")
    }

    fn end_statement(&mut self, _: &mut Out, rows_affected: Option<u64>) -> io::Result<()> {
        self.rows_affected = self
            .rows_affected
            .saturating_add(rows_affected.unwrap_or(0));
        Ok(())
    }

    fn message(&mut self, _: &mut Out, message: Message) -> io::Result<()> {
        if message.is_error() {
            &mut self.errors
        } else {
            &mut self.messages
        }
        .push(message);
        Ok(())
    }

    fn end_batch(&mut self, out: &mut Out) -> io::Result<()> {
        let Self {
            has_sets,
            rows_affected,
            messages,
            errors,
            ..
        } = std::mem::take(self);
        write!(
            out,
            r#"{}],"rows_affected":{rows_affected},"messages":"#,
            if has_sets { "]}" } else { OPENING }
        )?;
        put(out, &messages)?;
        out.write_all(br#","errors":"#)?;
        put(out, &errors)?;
        out.write_all(b"}\n")
    }
}

fn put(out: &mut Out, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, TerminalSafe))?)
}

/// Also escapes the control characters that JSON allows in a string, such as U+009B.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        while let Some((at, c)) = text.char_indices().find(|(_, c)| is_control(*c)) {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(c))?;
            text = &text[at + c.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}
