//! CREATE TABLE, CREATE INDEX and DROP TABLE.

use sqlparser::ast::Expr;
use sqlparser::tokenizer::Token;

use super::{Action, ScriptReader, TableName, Write};
use crate::message::{Message, Result};
use crate::value::Column;
use crate::value::text::same_name;

pub(crate) struct TableDefinition {
    pub name: TableName,
    pub columns: Vec<ColumnDefinition>,
    pub keys: Vec<Index>,
    /// Each with its name.
    pub checks: Vec<(String, Expr)>,
}

pub(crate) struct ColumnDefinition {
    pub column: Column,
    pub default: Option<Box<Expr>>,
    /// The first value and the step.
    pub identity: Option<(i64, i64)>,
}

pub(crate) struct Index {
    pub unique: bool,
    pub primary: bool,
    pub columns: Vec<String>,
}

impl ScriptReader {
    pub(super) fn create(&mut self) -> Result<Write> {
        if self.word("TABLE") {
            return self.table_definition().map(Write::CreateTable);
        }
        let unique = self.word("UNIQUE");
        self.skip_clustering();
        if !self.word("INDEX") {
            return Err(Message::unsupported(format_args!(
                "CREATE {}",
                self.peek_word()
            )));
        }
        self.name()?;
        self.expect("ON")?;
        Ok(Write::CreateIndex(
            self.table()?,
            Index {
                unique,
                primary: false,
                columns: self.key_columns()?,
            },
        ))
    }

    pub(super) fn drop_tables(&mut self, line: u32) -> Result<()> {
        if !self.word("TABLE") {
            return Err(Message::unsupported(format_args!(
                "DROP {}",
                self.peek_word()
            )));
        }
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

    fn table_definition(&mut self) -> Result<TableDefinition> {
        let mut table = TableDefinition {
            name: self.table()?,
            columns: Vec::new(),
            keys: Vec::new(),
            checks: Vec::new(),
        };
        self.parenthesized(|reader| reader.list(|reader| reader.element(&mut table)))?;
        // SSMS names the file group of every table that it scripts.
        if self.word("ON") {
            self.name()?;
        }
        for key in table.keys.iter().filter(|key| key.primary) {
            for ColumnDefinition { column, .. } in &mut table.columns {
                column.nullable &= !key.columns.iter().any(|name| same_name(name, &column.name));
            }
        }
        Ok(table)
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
        let name = if self.word("CONSTRAINT") {
            Some(self.name()?)
        } else {
            None
        };
        let primary = self.word("PRIMARY");
        if primary || self.word("UNIQUE") {
            self.word("KEY");
            self.skip_clustering();
            let columns = match column {
                Some(column) => vec![column.to_owned()],
                None => self.key_columns()?,
            };
            table.keys.push(Index {
                unique: true,
                primary,
                columns,
            });
        } else if self.word("CHECK") {
            let name = name.unwrap_or_else(|| format!("CK_{}", table.name.bare));
            table.checks.push((name, *self.parenthesized(Self::expr)?));
        } else {
            return Ok(name.is_some());
        }
        Ok(true)
    }

    fn skip_clustering(&mut self) {
        let _ = self.word("CLUSTERED") || self.word("NONCLUSTERED");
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
