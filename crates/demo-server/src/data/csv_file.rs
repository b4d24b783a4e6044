//! Fills a table from a CSV file.

use std::io;
use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim};
use rusqlite::Connection;

use super::Sample;
use crate::message::{Message, excerpt};
use crate::value::convert::assign;
use crate::value::datetime::Moment;
use crate::value::text::{self, same_name};
use crate::value::{Column, Type, Value, ValueRef};

const MAX_FILE: u64 = 256 << 20;

pub(crate) fn load(sqlite: &Connection, table: &Sample, path: &Path) -> io::Result<()> {
    let problem = |problem: String| {
        io::Error::new(
            io::ErrorKind::InvalidInput,
            format!("{}: {problem}", path.display()),
        )
    };
    fill(sqlite, table, &read(path).map_err(problem)?).map_err(problem)
}

fn read(path: &Path) -> Result<String, String> {
    use io::Read;
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_FILE {
        return Err(format!("the file is larger than {} MiB", MAX_FILE >> 20));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.lines().position(|line| {
        line.contains('\0') || (malformed && line.contains(char::REPLACEMENT_CHARACTER))
    }) {
        Some(line) => Err(format!(
            "line {} is not UTF-8 text, or holds a NUL; save the file as UTF-8",
            line + 1
        )),
        None => Ok(text),
    }
}

fn fill(sqlite: &Connection, table: &Sample, text: &str) -> Result<(), String> {
    let internal = |error: Message| error.text;
    let columns = table.columns().map_err(internal)?;
    // The header is the first line that names the key. Titles may stand above it.
    let key = &columns[0].name;
    let header = text
        .lines()
        .enumerate()
        .find(|(_, line)| line.to_lowercase().contains(&key.to_lowercase()));
    let (titles, header) = header.ok_or_else(|| {
        format!(
            "no line is a header with the columns of {}, such as {key}",
            table.name
        )
    })?;
    let delimiter = [b'|', b'\t', b';', b',']
        .into_iter()
        .max_by_key(|delimiter| header.bytes().filter(|byte| byte == delimiter).count())
        .unwrap_or(b',');
    // In a file typed as `a, b`, the spaces belong to no value.
    let spaced = header
        .trim_end()
        .contains(&format!("{} ", char::from(delimiter)));
    let body = text.splitn(titles + 1, '\n').last().unwrap_or_default();
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .trim(if spaced { Trim::All } else { Trim::None })
        .has_headers(false)
        .flexible(true)
        .from_reader(body.as_bytes());

    let transaction = sqlite
        .unchecked_transaction()
        .map_err(|error| error.to_string())?;
    let mut insert = table.inserter(sqlite).map_err(internal)?;
    let mut layout = None;
    for record in reader.into_records() {
        let record = record.map_err(|error| error.to_string())?;
        // A record's position is that of any empty lines before it.
        let (line, byte) = record.position().map_or((0, 0), |position| {
            (position.line() as usize, position.byte() as usize)
        });
        let at_line = |problem: String| {
            format!(
                "line {}: {problem}",
                titles
                    + line
                    + body[byte..]
                        .bytes()
                        .take_while(|byte| *byte == b'\n')
                        .count()
            )
        };
        if spaced && record.iter().any(|field| field.starts_with('"')) {
            return Err(at_line(
                "a space stands before a quoted field; remove the spaces after the separators"
                    .to_owned(),
            ));
        }
        let Some((places, width)) = &layout else {
            layout = Some((
                places(&columns, &record).map_err(at_line)?,
                used_width(&record),
            ));
            continue;
        };
        if used_width(&record) == 0 {
            continue;
        }
        if record.len() < *width || used_width(&record) > *width {
            return Err(at_line(format!(
                "the header has {width} fields, and this line {}",
                record.len()
            )));
        }
        let row: Result<Vec<Value>, String> = columns
            .iter()
            .zip(places)
            .map(|(column, place)| cell(column, &record[*place]))
            .collect();
        insert
            .execute(rusqlite::params_from_iter(row.map_err(at_line)?))
            .map_err(|error| match Message::from(error) {
                error if error.number == 2627 => {
                    at_line(format!("{key} {} is there twice", &record[places[0]]))
                }
                error => at_line(error.text),
            })?;
    }
    transaction.commit().map_err(|error| error.to_string())
}

/// The number of fields, without the empty ones at the end that spreadsheets add.
fn used_width(record: &StringRecord) -> usize {
    (0..record.len())
        .rfind(|at| !record[*at].trim().is_empty())
        .map_or(0, |last| last + 1)
}

/// Where in each record each column is. Other fields are passed over: the real tables have more.
fn places(columns: &[Column], header: &StringRecord) -> Result<Vec<usize>, String> {
    let place = |Column { name, .. }: &Column| {
        let mut found = (0..header.len()).filter(|at| same_name(header[*at].trim(), name));
        match (found.next(), found.next()) {
            (Some(at), None) => Ok(at),
            (None, _) => Err(format!("the header lacks the column {name}")),
            _ => Err(format!("the header has {name} twice")),
        }
    };
    columns.iter().map(place).collect()
}

fn cell(column: &Column, field: &str) -> Result<Value, String> {
    let Column { name, ty, nullable } = column;
    let field = if ty.is_text() { field } else { field.trim() };
    // SSMS writes NULL as a word. In a column that forbids NULL, it can only be somebody's name.
    if *nullable && (field.is_empty() || field == "NULL") {
        return Ok(Value::Null);
    }
    let starts_with_year = field.bytes().take(4).all(|byte| byte.is_ascii_digit());
    let value = match ty {
        _ if field.is_empty() => return Err(format!("{name} is empty, and may not be NULL")),
        // 01/02/2024 is another day in each country.
        Type::DateTime => Moment::parse(field, false)
            .filter(|moment| moment.offset == 0 && starts_with_year)
            .and_then(|moment| moment.store(*ty).ok()),
        _ => assign(
            ValueRef::Text(field.as_bytes()),
            Type::text(true, None),
            *ty,
            name,
        )
        .ok(),
    };
    value.ok_or_else(|| {
        let expected = match ty {
            Type::DateTime => {
                "a date with the year first, such as 2024-01-31 or 2024-01-31 13:45:00".to_owned()
            }
            Type::Bit => "0 or 1".to_owned(),
            Type::Int => "a whole number in plain digits, which fits an int".to_owned(),
            _ => format!("{ty}, and this has {} characters", text::length(field)),
        };
        format!("{name} is '{}', but must be {expected}", excerpt(field))
    })
}
