//! Scripts as SQL Server Management Studio saves them: batches between GO lines.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;

use crate::error::Failure;

const MAX_SCRIPT: u64 = 1 << 30;

#[derive(Debug)]
pub(super) struct Batch {
    pub sql: String,
    /// More than 1 after `GO 5`.
    pub times: usize,
    /// The script's name, and how many of its lines come before this batch.
    pub origin: Option<(Rc<str>, usize)>,
}

impl Batch {
    pub fn uses_parameters(&self) -> bool {
        self.sql
            .as_bytes()
            .windows(3)
            .any(|word| matches!(word, [b'@', b'P' | b'p', b'1'..=b'9']))
    }

    /// `script.sql:12: ` for a line of this batch, or nothing if it is not from a script.
    pub fn place(&self, line: u32) -> String {
        self.origin
            .as_ref()
            .map_or_else(String::new, |(name, before)| {
                format!("{name}:{}: ", before + line.max(1) as usize)
            })
    }
}

/// Reads a file, or standard input for `-`.
pub(super) fn read(path: &Path) -> Result<Vec<Batch>, Failure> {
    let is_stdin = path == Path::new("-");
    let name: Rc<str> = if is_stdin {
        "<stdin>".into()
    } else {
        path.to_string_lossy().into()
    };
    let problem =
        |problem: &dyn std::fmt::Display| Failure::usage(format_args!("{name}: {problem}"));
    let source: Box<dyn Read> = if is_stdin {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).map_err(|error| problem(&error))?)
    };
    let mut bytes = Vec::new();
    source
        .take(MAX_SCRIPT + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| problem(&error))?;
    if bytes.len() as u64 > MAX_SCRIPT {
        return Err(problem(&"the script is larger than 1 GiB"));
    }
    let (mut text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if !text.contains('\n') {
        text = text.replace('\r', "\n").into();
    }
    if let Some(line) = text.lines().position(|line| {
        line.contains('\0') || (malformed && line.contains(char::REPLACEMENT_CHARACTER))
    }) {
        return Err(problem(&format_args!(
            "line {} is not UTF-8 text, or holds a NUL; save the script as UTF-8, or as UTF-16 with a byte-order mark",
            line + 1
        )));
    }
    Ok(split(&text, &name))
}

fn split(text: &str, name: &Rc<str>) -> Vec<Batch> {
    let mut batches = Vec::new();
    let (mut sql, mut lines_before, mut inside) = (String::new(), 0, Inside::Code);
    let mut end_batch = |sql: String, times: usize, lines_before: usize| {
        if !sql.trim().is_empty() {
            batches.push(Batch {
                sql,
                times,
                origin: Some((Rc::clone(name), lines_before)),
            });
        }
    };
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if let Some(times) = go(line).filter(|_| inside == Inside::Code) {
            end_batch(std::mem::take(&mut sql), times, lines_before);
            lines_before = index + 1;
        } else {
            inside = inside.after(line.as_bytes());
            sql += line;
        }
    }
    end_batch(sql, 1, lines_before);
    batches
}

/// The count of a GO line, which may end in a semicolon or a comment.
fn go(line: &str) -> Option<usize> {
    let code = line.split("--").next()?.trim();
    let code = code
        .strip_suffix("*/")
        .and_then(|code| code.split("/*").next())
        .unwrap_or(code);
    let mut words = code.trim_end().trim_end_matches(';').split_whitespace();
    match (
        words.next()?.eq_ignore_ascii_case("go"),
        words.next(),
        words.next(),
    ) {
        (true, None, _) => Some(1),
        (true, Some(count), None) => count.parse().ok(),
        _ => None,
    }
}

/// What a line starts within. GO counts only in code.
#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Code,
    /// A string or a quoted name, which ends with this byte.
    Quotes(u8),
    /// Block comments, nested this deep.
    Comments(usize),
}

impl Inside {
    fn after(mut self, mut line: &[u8]) -> Self {
        loop {
            (self, line) = match (self, line) {
                (_, []) | (Self::Code, [b'-', b'-', ..]) => return self,
                (Self::Code, [b'/', b'*', rest @ ..]) => (Self::Comments(1), rest),
                (Self::Code, [quote @ (b'\'' | b'"'), rest @ ..]) => (Self::Quotes(*quote), rest),
                (Self::Code, [b'[', rest @ ..]) => (Self::Quotes(b']'), rest),
                (Self::Quotes(end), [a, b, rest @ ..]) if [*a, *b] == [end; 2] => (self, rest),
                (Self::Quotes(end), [byte, rest @ ..]) if *byte == end => (Self::Code, rest),
                (Self::Comments(depth), [b'/', b'*', rest @ ..]) => {
                    (Self::Comments(depth + 1), rest)
                }
                (Self::Comments(1), [b'*', b'/', rest @ ..]) => (Self::Code, rest),
                (Self::Comments(depth), [b'*', b'/', rest @ ..]) => {
                    (Self::Comments(depth - 1), rest)
                }
                (_, [_, rest @ ..]) => (self, rest),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batches(text: &str) -> Vec<(String, usize)> {
        split(text, &"x.sql".into())
            .into_iter()
            .map(|batch| (batch.sql.trim().to_owned(), batch.times))
            .collect()
    }

    #[test]
    fn go_is_found_however_it_is_typed() {
        let found = batches("a\r\nGO\r\nb\n\t go 3 -- thrice\nc\nGo;\n\nGO /* none */\nd\nGO");
        assert_eq!(
            found,
            [
                ("a".into(), 1),
                ("b".into(), 3),
                ("c".into(), 1),
                ("d".into(), 1)
            ]
        );
    }

    #[test]
    fn go_inside_a_string_name_or_comment_is_text() {
        for text in [
            "'it''s\nGO\n'",
            "[a]]\nGO\n]",
            "/* /* */\nGO\n*/",
            "GOTO x",
            "go home",
        ] {
            assert_eq!(
                batches(&format!("{text} -- it's\nGO\nb")),
                [(format!("{text} -- it's"), 1), ("b".into(), 1)]
            );
        }
    }
}
