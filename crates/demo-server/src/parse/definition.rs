//! CREATE TABLE and DROP TABLE.

use sqlparser::ast::Expr;
use sqlparser::tokenizer::Token;

use super::{Action, ScriptReader, TableName, Write};
use crate::message::{Message, Result};
use crate::value::Column;
use crate::value::text::same_name;

pub(crate) struct TableDefinition {
    pub name: TableName,
    pub columns: Vec<ColumnDefinition>,
    /// The columns of each PRIMARY KEY or UNIQUE constraint.
    pub keys: Vec<Vec<String>>,
    primary_key: Vec<String>,
}

pub(crate) struct ColumnDefinition {
    pub column: Column,
    pub default: Option<Box<Expr>>,
    /// The first value and the step.
    pub identity: Option<(i64, i64)>,
}

impl ScriptReader {
    /// Takes TABLE, which is all that `verb` applies to here.
    fn expect_table(&mut self, verb: &str) -> Result<()> {
        if self.word("TABLE") {
            return Ok(());
        }
        let what = format!("{verb} {}", self.peek_word());
        Err(Message::unsupported(what))
    }

    pub(super) fn drop_tables(&mut self, line: u32) -> Result<()> {
        self.expect_table("DROP")?;
        let if_exists = self.word("IF");
        if if_exists {
            self.expect("EXISTS")?;
        }
        for table in self.list(Self::table)? {
            self.push(
                line,
                Action::Write(Box::new(Write::DropTable { table, if_exists })),
            );
        }
        Ok(())
    }

    pub(super) fn create_table(&mut self) -> Result<Write> {
        self.expect_table("CREATE")?;
        let mut table = TableDefinition {
            name: self.table()?,
            columns: Vec::new(),
            keys: Vec::new(),
            primary_key: Vec::new(),
        };
        self.parenthesized(|reader| reader.list(|reader| reader.element(&mut table)))?;
        // SSMS names the file group of every table that it scripts.
        if self.word("ON") {
            self.name()?;
        }
        for ColumnDefinition { column, .. } in &mut table.columns {
            column.nullable &= !table
                .primary_key
                .iter()
                .any(|name| same_name(name, &column.name));
        }
        Ok(Write::CreateTable(table))
    }

    /// Reads a column or a constraint.
    fn element(&mut self, table: &mut TableDefinition) -> Result<()> {
        if self.parser.peek_token_ref().token == Token::RParen || self.constraint(table, None)? {
            return Ok(());
        }
        if table.columns.len() == 1024 {
            return Err(Message::error(
                1702,
                "CREATE TABLE failed because it exceeds the maximum of 1024 columns.",
            ));
        }
        let name = self.name()?;
        if self.word("AS") {
            return Err(Message::unsupported("computed columns"));
        }
        let column = Column {
            name: name.clone(),
            ty: self.data_type()?,
            nullable: true,
        };
        let mut definition = ColumnDefinition {
            column,
            default: None,
            identity: None,
        };
        loop {
            if self.word("NOT") {
                self.expect("NULL")?;
                definition.column.nullable = false;
            } else if self.word("DEFAULT") {
                definition.default = Some(Box::new(self.parser.parse_prefix()?));
            } else if self.word("IDENTITY") {
                definition.column.nullable = false;
                definition.identity = Some(if self.at_parenthesis() {
                    self.parenthesized(Self::seed_and_step)?
                } else {
                    (1, 1)
                });
            } else if !self.word("NULL") && !self.constraint(table, Some(&name))? {
                table.columns.push(definition);
                return Ok(());
            }
        }
    }

    fn seed_and_step(&mut self) -> Result<(i64, i64)> {
        let numbers = self.list(|reader| {
            let sign = if reader.parser.consume_token(&Token::Minus) {
                -1
            } else {
                1
            };
            i64::try_from(reader.parser.parse_literal_uint()?)
                .map(|n| sign * n)
                .map_err(|_| Message::overflow("bigint"))
        })?;
        if let [seed, step] = numbers[..] {
            Ok((seed, step))
        } else {
            Err(Message::syntax("IDENTITY"))
        }
    }

    /// Reads a constraint of the table or of one `column`, if one comes next.
    fn constraint(&mut self, table: &mut TableDefinition, column: Option<&str>) -> Result<bool> {
        let named = self.word("CONSTRAINT");
        if named {
            self.name()?;
        }
        let primary = self.word("PRIMARY");
        if !primary && !self.word("UNIQUE") {
            return Ok(named);
        }
        self.word("KEY");
        let _ = self.word("CLUSTERED") || self.word("NONCLUSTERED");
        let key = match column {
            Some(column) => vec![column.to_owned()],
            None => self.key_columns()?,
        };
        if primary {
            table.primary_key.clone_from(&key);
        }
        table.keys.push(key);
        Ok(true)
    }

    fn key_columns(&mut self) -> Result<Vec<String>> {
        self.parenthesized(|reader| {
            reader.list(|reader| {
                let name = reader.name()?;
                let _ = reader.word("ASC") || reader.word("DESC");
                Ok(name)
            })
        })
    }
}
