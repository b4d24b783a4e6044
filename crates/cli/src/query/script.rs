//! Scripts as sqlcmd reads them: batches between GO lines, and commands that start with a colon.
//!
//! All of a script is read before any of it is sent, so a mistake in it leaves nothing half done.

use std::mem;
use std::rc::Rc;

use super::batch::Batch;
use super::lexer::Inside;
use super::variables::{Variables, first_word};

/// All that there is to run.
#[derive(Debug)]
pub(super) struct Script {
    pub batches: Vec<Batch>,
    variables: Variables,
    /// Until a variable is given or a command is met, `$(x)` is text like any other.
    expands: bool,
    stops_on_error: bool,
}

impl Script {
    pub fn new(given: &[(String, String)], stops_on_error: bool) -> Self {
        let mut variables = Variables::default();
        for (name, value) in given {
            variables.set(name, value.clone());
        }
        Self {
            batches: Vec::new(),
            variables,
            expands: !given.is_empty(),
            stops_on_error,
        }
    }

    pub fn add_file(&mut self, name: &str, text: &str) -> Result<(), String> {
        self.expands |= lines(text).any(|line| line.command.is_some());
        let name: Rc<str> = name.into();
        let (mut sql, mut lines_before) = (String::new(), 0);
        for (line, number) in lines(text).zip(1..) {
            let fail = |problem: String| format!("{name}:{number}: {problem}");
            if let Some(command) = line.command {
                // The line is left out, but still counts.
                sql += &marks(line.start, "*/");
                self.obey(command, &line.code).map_err(fail)?;
                sql += &marks(line.end, "/* ");
                sql.push('\n');
            } else if let Some(times) = self.go(&line.code).map_err(fail)? {
                sql += &marks(line.start, "*/");
                let sql = mem::replace(&mut sql, marks(line.end, "/* "));
                self.end_batch(sql, times, (Rc::clone(&name), lines_before));
                lines_before = number;
            } else {
                self.append(line.start, line.text, &mut sql).map_err(fail)?;
            }
        }
        self.end_batch(sql, 1, (name, lines_before));
        Ok(())
    }

    /// An argument is one batch, whatever it holds.
    pub fn add_argument(&mut self, text: &str) -> Result<(), String> {
        let mut sql = String::new();
        self.append(Inside::Code, text, &mut sql)?;
        self.batches.push(Batch {
            sql,
            times: 1,
            stops_on_error: self.stops_on_error,
            origin: None,
        });
        Ok(())
    }

    fn end_batch(&mut self, sql: String, times: usize, origin: (Rc<str>, usize)) {
        if !sql.trim().is_empty() {
            self.batches.push(Batch {
                sql,
                times,
                stops_on_error: self.stops_on_error,
                origin: Some(origin),
            });
        }
    }

    fn append(&mut self, mut inside: Inside, text: &str, sql: &mut String) -> Result<(), String> {
        for (kind, piece) in inside.pieces(text) {
            if self.expands && !kind.is_comment() {
                self.variables.expand(piece, sql)?;
            } else {
                sql.push_str(piece);
            }
        }
        Ok(())
    }

    /// The count of a GO line, which may end in a semicolon.
    fn go(&mut self, code: &str) -> Result<Option<usize>, String> {
        let (word, rest) = first_word(code.trim_end().trim_end_matches(';'));
        if !word.eq_ignore_ascii_case("go") {
            return Ok(None);
        }
        let mut count = String::new();
        self.append(
            Inside::Code,
            if rest.is_empty() { "1" } else { rest },
            &mut count,
        )?;
        Ok(count.parse().ok())
    }

    /// `command` is the line from its colon on, and `code` is the line without its comments.
    fn obey(&mut self, command: &str, code: &str) -> Result<(), String> {
        let (name, arguments) = first_word(command);
        let code = code.trim_end().trim_end_matches(';').to_ascii_lowercase();
        match *code.split_whitespace().collect::<Vec<_>>() {
            [":setvar", ..] => self.variables.setvar(arguments)?,
            [":on", "error", action @ ("exit" | "ignore")] => {
                self.stops_on_error = action == "exit"
            }
            [":on", ..] => return Err("write :on error exit, or :on error ignore".to_owned()),
            _ => {
                return Err(format!(
                    "{name:.20} is not supported; of sqlcmd's commands, only :setvar and :on error are"
                ));
            }
        }
        Ok(())
    }
}

/// One `mark` for each block comment that is open, to balance those on a line that is left out.
fn marks(inside: Inside, mark: &str) -> String {
    match inside {
        Inside::Comments(depth) => mark.repeat(depth),
        _ => String::new(),
    }
}

struct Line<'a> {
    text: &'a str,
    start: Inside,
    end: Inside,
    /// The text with a space for each comment, and a `'` for each string or quoted name.
    code: String,
    /// The text from the colon on, if the line is a command.
    command: Option<&'a str>,
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut inside, mut parentheses) = (Inside::Code, 0_usize);
    text.split_inclusive('\n').map(move |text| {
        // Scripts that were joined into one keep their byte-order marks.
        let text = match inside {
            Inside::Code => text.trim_start_matches('\u{FEFF}'),
            _ => text,
        };
        let (start, mut code, mut first_code, mut at) = (inside, String::new(), None, 0);
        for (kind, piece) in inside.pieces(text) {
            let visible = piece.trim_start();
            at += piece.len();
            if !kind.is_comment() && !visible.is_empty() {
                first_code.get_or_insert(&text[at - visible.len()..]);
            }
            code += match kind {
                Inside::Code => piece,
                Inside::Quotes(_) => "'",
                _ => " ",
            };
        }
        // SQL has colons too: in `::name`, and between the parentheses of `JSON_OBJECT`.
        let word = first_word(&code).0.to_ascii_lowercase();
        let is_command = match word.strip_prefix(':') {
            Some("setvar" | "on" | "r") => true,
            Some(name) => {
                parentheses == 0 && name.starts_with(|c: char| c.is_alphabetic() || c == '!')
            }
            None => false,
        };
        if is_command {
            // A quote in a command opens no string, nor a value such as `data/*.csv` a comment.
            if word == ":setvar" || matches!(inside, Inside::Quotes(_)) {
                inside = Inside::Code;
            }
        } else if word.trim_end_matches(';') == "go" {
            parentheses = 0;
        } else {
            parentheses += code.matches('(').count();
            parentheses = parentheses.saturating_sub(code.matches(')').count());
        }
        Line {
            text,
            start,
            end: inside,
            command: first_code.filter(|_| is_command),
            code,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batches(text: &str) -> Vec<(String, usize)> {
        let mut script = Script::new(&[], false);
        script.add_file("x.sql", text).unwrap();
        script
            .batches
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

    #[test]
    fn comments_around_go_are_comments() {
        let found = batches("a\n/* part two */ GO\nb /* x\n*/ GO /* y */ 2 /* z\nGO\n*/ c");
        let expected = [("a", 1), ("b /* x\n*/", 2), ("/* GO\n*/ c", 1)];
        assert_eq!(found, expected.map(|(sql, times)| (sql.to_owned(), times)));
    }

    #[test]
    fn a_colon_that_is_sql_is_no_command() {
        for text in [
            "SELECT * FROM\n::fn_helpcollations() WHERE name = '$(x)'",
            "SELECT JSON_OBJECT('a'\n:name, 'b'\n:'$(x)')",
            "'\n:r x\n$(x)'",
            "/*\n:setvar x 1\n*/ '$(x)'",
        ] {
            assert_eq!(batches(text), [(text.to_owned(), 1)]);
        }
    }

    #[test]
    fn a_wildcard_in_a_value_opens_no_comment() {
        let found = batches(":setvar Files data/*.csv\n'$(Files)'\nGO\nb");
        assert_eq!(found, [("'data/*.csv'".into(), 1), ("b".into(), 1)]);
    }

    #[test]
    fn the_byte_order_marks_of_joined_scripts_are_not_sent_but_in_a_string() {
        let found = batches("a\n\u{FEFF}GO\n\u{FEFF}b '\n\u{FEFF}'");
        assert_eq!(found, [("a".into(), 1), ("b '\n\u{FEFF}'".into(), 1)]);
    }

    #[test]
    fn variables_are_replaced_everywhere_but_in_comments() {
        let text = r#":SETVAR a it's -- the first
            /* the second */ :setvar B "x ""$(A)"" --y"
            :setvar n 2
            $(a) '$(b)' [$(n)] '$(#id)' /* $(unset) */ -- $(unset)
            GO $(n)"#;
        let sql = r#"it's 'x "it's" --y' [2] '$(#id)' /* $(unset) */ -- $(unset)"#;
        assert_eq!(batches(text), [(sql.to_owned(), 2)]);
    }
}
