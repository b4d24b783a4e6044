//! The entry point of the fuzz target. It exists only under `cfg(fuzzing)`.

use std::sync::Arc;

use crate::message::Result;
use crate::parse::{self, Action, TableName};
use crate::translate::{Environment, Table, Translator};
use crate::value::convert::convert;
use crate::value::{Column, Type, Variable, borrow};
use crate::wire::packet::{Inbox, LOGIN};
use crate::wire::reply::Reply;
use crate::wire::request::{Login, Request};

/// Reads `bytes` as what a client sends, and also as the text of a batch.
pub fn requests(bytes: &[u8]) {
    let mut inbox = Inbox::default();
    for piece in bytes.chunks(97) {
        inbox.push(piece);
        while let Ok(Some(message)) = inbox.next(1 << 16) {
            match Request::parse(&message) {
                _ if message.kind == LOGIN => drop(Login::parse(&message.body)),
                Ok((Request::Batch(sql), _)) => translate(&sql),
                Ok((Request::Call { arguments, .. }, _)) => arguments
                    .iter()
                    .for_each(|argument| echo(&argument.variable)),
                _ => {}
            }
        }
    }
    if let Ok(sql) = std::str::from_utf8(bytes) {
        drop(parse::declarations(sql));
        translate(sql);
    }
}

/// Any parameter that was accepted can be sent back, and converting it gives a value or an error.
fn echo(variable: &Variable) {
    assert_eq!(Reply::new(512).return_value(0, variable), Ok(()));
    for name in [
        "bit",
        "bigint",
        "money",
        "decimal(38,9)",
        "real",
        "datetime",
        "time(2)",
        "datetimeoffset(0)",
        "uniqueidentifier",
        "char(9)",
    ] {
        let ty = name.parse().unwrap();
        if let Ok(value) = convert(borrow(&variable.value), variable.ty, ty, None) {
            assert_eq!(
                Reply::new(512).return_value(
                    0,
                    &Variable {
                        name: String::new(),
                        ty,
                        value
                    }
                ),
                Ok(())
            );
        }
    }
}

fn translate(sql: &str) {
    let Ok(script) = parse::batch(sql, Vec::new()) else {
        return;
    };
    let names = Names(script.variables.into());
    for statement in &script.statements {
        let mut translator = Translator::new(&names);
        match &statement.action {
            Action::Select(query) => drop(translator.query(query)),
            Action::Write(write) => drop(translator.write(write)),
            Action::Assign(_, expr) | Action::Print(expr) => drop(translator.value(expr)),
            Action::JumpUnless(expr, _) => drop(translator.condition(expr)),
            _ => {}
        }
    }
}

/// Knows one table, `t`.
struct Names(Arc<[Variable]>);

impl Environment for Names {
    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let columns = [
            ("i", Type::Int),
            ("s", Type::text(true, Some(9))),
            ("d", Type::Decimal(38, 4)),
            ("w", Type::DateTime),
        ];
        let columns = columns
            .map(|(name, ty)| Column {
                name: name.to_owned(),
                ty,
                nullable: true,
            })
            .to_vec();
        Ok((name.bare == "t").then(|| Table {
            id: 1,
            defaults: vec![None; columns.len()],
            columns,
        }))
    }

    fn variable(&self, name: &str) -> Option<Variable> {
        self.0
            .iter()
            .find(|variable| variable.name == name)
            .cloned()
    }

    fn session_id(&self) -> u64 {
        0
    }
}
