//! Turns a batch into a flat list of statements. `sqlparser` reads the queries and expressions.

mod definition;
mod statement;
mod tokens;

use sqlparser::ast::{Expr, Ident, ObjectName, Query, TableWithJoins};
use sqlparser::dialect::MsSqlDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use crate::message::{Message, Result};
use crate::value::text::same_name;
use crate::value::{Type, Value, Variable};
use crate::wire::request::TransactionStep;
pub(crate) use definition::{ColumnDefinition, TableDefinition};

const MAX_STATEMENTS: usize = 50_000;
const MAX_VARIABLES: usize = 10_000;
const MAX_NESTING: usize = 50;

/// A batch. IF and WHILE are jumps, so that it can be suspended between any two statements.
#[derive(Default)]
pub(crate) struct Script {
    pub statements: Vec<Statement>,
    /// A variable lives for its whole batch, wherever it is declared.
    pub variables: Vec<Variable>,
}

pub(crate) struct Statement {
    pub line: u32,
    pub action: Action,
}

pub(crate) enum Action {
    Select(Box<Query>),
    Write(Box<Write>),
    Assign(String, Box<Expr>),
    Print(Box<Expr>),
    /// Message, severity and state.
    RaiseError(Vec<Expr>),
    /// Number, message and state.
    Throw(Vec<Expr>),
    Wait(Box<Expr>),
    Transaction(TransactionStep),
    Set(Setting, bool),
    Use(String),
    Jump(usize),
    JumpUnless(Box<Expr>, usize),
}

pub(crate) enum Write {
    Insert {
        table: TableName,
        columns: Vec<Ident>,
        source: Box<Query>,
    },
    /// An UPDATE, or with no assignments a DELETE.
    Change(Box<Change>),
    CreateTable(TableDefinition),
    DropTable {
        table: TableName,
        if_exists: bool,
    },
    Truncate(TableName),
}

pub(crate) struct Change {
    pub top: Option<Expr>,
    pub table: TableName,
    pub assignments: Vec<(String, Expr)>,
    pub from: Vec<TableWithJoins>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Copy)]
pub(crate) enum Setting {
    NoCount,
    AbortOnError,
    /// An isolation level above READ COMMITTED.
    Serializable,
}

#[derive(Clone, Debug)]
pub(crate) struct TableName {
    /// As the client wrote it.
    pub written: String,
    /// Without its schema.
    pub bare: String,
    /// Its name in SQLite: `schema.table`, or `#table`.
    pub stored: String,
}

impl TableName {
    pub fn new(parts: &[&str]) -> Result<Self> {
        let written = parts.join(".");
        let (schema, bare) = match *parts {
            [.., bare] if bare.starts_with("##") || bare.starts_with('@') => {
                return Err(Message::unsupported(
                    "table variables or global temporary tables",
                ));
            }
            [.., bare] if bare.starts_with('#') => (None, bare),
            [bare] => (Some("dbo"), bare),
            [schema, bare] => (Some(schema), bare),
            [database, schema, bare] if same_name(database, crate::DATABASE) => {
                (Some(schema), bare)
            }
            _ => {
                return Err(Message::error(
                    208,
                    format!("Invalid object name '{written}'."),
                ));
            }
        };
        let stored = match schema {
            Some(schema) if same_name(schema, "sys") || same_name(schema, "information_schema") => {
                return Err(Message::unsupported(format_args!(
                    "system views such as {written}. Its tables are Person.Person and Person.Address"
                )));
            }
            Some("") => format!("dbo.{bare}"),
            Some(schema) => format!("{schema}.{bare}"),
            None => bare.to_owned(),
        };
        Ok(Self {
            written,
            bare: bare.to_owned(),
            stored,
        })
    }

    pub fn is_temporary(&self) -> bool {
        self.stored.starts_with('#')
    }
}

pub(crate) fn parts(name: &ObjectName) -> Vec<&str> {
    name.0
        .iter()
        .filter_map(|part| part.as_ident())
        .map(|ident| ident.value.as_str())
        .collect()
}

/// Parses a batch, in which `parameters` are already declared.
pub(crate) fn batch(sql: &str, parameters: Vec<Variable>) -> Result<Script> {
    let mut reader = ScriptReader::new(sql)?;
    reader.script.variables = parameters;
    while reader.more() {
        reader
            .statement()
            .map_err(|error| error.at(reader.line()))?;
    }
    Ok(reader.script)
}

/// Parses the parameter list of sp_executesql: `@a int, @b nvarchar(10) OUTPUT`.
pub(crate) fn declarations(text: &str) -> Result<Vec<Variable>> {
    let mut reader = ScriptReader::new(text)?;
    while reader.more() {
        reader.declaration()?;
        let _ = reader.word("OUTPUT") || reader.word("OUT");
        if reader.more() {
            reader.parser.expect_token(&Token::Comma)?;
        }
    }
    Ok(reader.script.variables)
}

struct ScriptReader {
    parser: Parser<'static>,
    script: Script,
    /// For each enclosing WHILE: where it starts, and the BREAKs that wait to learn where it ends.
    loops: Vec<(usize, Vec<usize>)>,
    nesting: usize,
}

impl ScriptReader {
    fn new(sql: &str) -> Result<Self> {
        let parser = Parser::new(&MsSqlDialect {})
            .with_recursion_limit(MAX_NESTING)
            .with_tokens_with_locations(tokens::read(sql)?);
        Ok(Self {
            parser,
            script: Script::default(),
            loops: Vec::new(),
            nesting: 0,
        })
    }

    /// Skips semicolons, and tells whether anything follows them.
    fn more(&mut self) -> bool {
        while self.parser.consume_token(&Token::SemiColon) {}
        self.parser.peek_token_ref().token != Token::EOF
    }

    fn line(&self) -> u32 {
        let lines = [
            self.parser.get_current_token(),
            self.parser.get_previous_token(),
            self.parser.peek_token_ref(),
        ];
        lines
            .iter()
            .map(|token| token.span.start.line as u32)
            .find(|line| *line > 0)
            .unwrap_or(1)
    }

    /// The next token in upper case, if it is a bare word.
    fn peek_word(&self) -> String {
        match &self.parser.peek_token_ref().token {
            Token::Word(word) if word.quote_style.is_none() => word.value.to_ascii_uppercase(),
            _ => String::new(),
        }
    }

    /// Takes `word` if it comes next.
    fn word(&mut self, word: &str) -> bool {
        let found = self.peek_word() == word;
        if found {
            self.parser.advance_token();
        }
        found
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.word(word) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    fn unexpected(&mut self) -> Message {
        match self.parser.next_token().token {
            Token::EOF => Message::syntax(self.parser.get_previous_token()),
            token => Message::syntax(token),
        }
    }

    fn name(&mut self) -> Result<String> {
        Ok(self.parser.parse_identifier()?.value)
    }

    fn table(&mut self) -> Result<TableName> {
        TableName::new(&parts(&self.parser.parse_object_name(false)?))
    }

    fn expr(&mut self) -> Result<Box<Expr>> {
        Ok(Box::new(self.parser.parse_expr()?))
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.parser.consume_token(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.parser.expect_token(&Token::LParen)?;
        let content = inside(self)?;
        self.parser.expect_token(&Token::RParen)?;
        Ok(content)
    }

    fn at_parenthesis(&self) -> bool {
        self.parser.peek_token_ref().token == Token::LParen
    }

    fn data_type(&mut self) -> Result<Type> {
        self.parser.parse_data_type()?.to_string().parse()
    }

    /// Reads `@name type`, and gives the name.
    fn declaration(&mut self) -> Result<String> {
        let name = self.name()?;
        if !name.starts_with('@') {
            return Err(Message::unsupported("cursors"));
        }
        self.word("AS");
        if self.word("TABLE") {
            return Err(Message::unsupported(
                "table variables; use a #temporary table",
            ));
        }
        let ty = self.data_type()?;
        let variables = &mut self.script.variables;
        if variables.len() == MAX_VARIABLES {
            return Err(Message::unsupported(format_args!(
                "more than {MAX_VARIABLES} variables"
            )));
        }
        if variables.iter().any(|known| same_name(&known.name, &name)) {
            return Err(Message::error(
                134,
                format!("The variable name '{name}' has already been declared."),
            )
            .class(15));
        }
        variables.push(Variable {
            name: name.clone(),
            ty,
            value: Value::Null,
        });
        Ok(name)
    }
}

pub(crate) fn too_deep() -> Message {
    Message::error(
        191,
        "The statement is nested too deeply, or has too long a chain of operators.",
    )
    .class(15)
}

impl From<ParserError> for Message {
    fn from(error: ParserError) -> Self {
        let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
            return too_deep();
        };
        let text = text
            .rsplit_once(" at Line: ")
            .map_or(text.as_str(), |(text, _)| text);
        match text.rsplit_once("found: ") {
            Some((_, "EOF")) => {
                Self::error(102, "Incorrect syntax: the statement ends too soon.").class(15)
            }
            Some((_, near)) => Self::syntax(near),
            None => Self::error(102, format!("Incorrect syntax: {text}.")).class(15),
        }
    }
}
