//! Translates T-SQL into SQLite's SQL, giving every expression the type it has in SQL Server.
//!
//! No text of the client's is passed on: the output is built from the syntax tree, and what is
//! not known here is refused. Wherever SQLite's operator or function would answer differently,
//! one from `engine::functions` is called instead.

mod aggregate;
mod call;
mod condition;
mod expr;
mod from;
mod operator;
mod query;
mod select;
mod table;
mod write;

use crate::message::{Message, Result};
use crate::parse::TableName;
use crate::value::text::same_name;
use crate::value::{Column, Type, Value, Variable, Width};

/// SQLite refuses deeper expressions.
const MAX_DEPTH: usize = 500;
/// Some translations repeat an operand, so nesting them doubles the text each time.
const MAX_SQL: usize = 32 << 20;

/// What a statement can refer to.
pub(crate) trait Environment {
    fn table(&self, name: &TableName) -> Result<Option<Table>>;
    /// A variable, or a value of the session such as `@@TRANCOUNT`.
    fn variable(&self, name: &str) -> Option<Variable>;
    /// Tells this session's temporary tables from those of others.
    fn session_id(&self) -> u64;
}

pub(crate) struct Table {
    pub id: i64,
    pub columns: Vec<Column>,
    /// For each column, its default in SQLite's SQL.
    pub defaults: Vec<Option<String>>,
}

impl Table {
    pub fn identity(&self) -> Option<usize> {
        self.defaults.iter().position(|default| {
            default
                .as_ref()
                .is_some_and(|sql| sql.starts_with("t_identity("))
        })
    }

    fn position(&self, name: &str) -> Result<usize> {
        self.columns
            .iter()
            .position(|column| same_name(&column.name, name))
            .ok_or_else(|| no_such_column(name))
    }
}

/// A translated expression.
#[derive(Clone)]
pub(crate) struct Typed {
    pub sql: String,
    pub ty: Type,
    pub nullable: bool,
}

/// A translated query. SQLite knows its columns as `c0`, `c1` and so on.
pub(crate) struct Relation {
    pub sql: String,
    pub columns: Vec<Column>,
    /// The columns it is sorted by, counted from 1; 0 for a key that is not among them.
    pub order: Vec<u16>,
    /// A plain SELECT, which can be an operand of UNION as it stands.
    simple: bool,
}

/// The names in reach of one SELECT.
#[derive(Default)]
struct Scope {
    sources: Vec<Source>,
    /// The GROUP BY expressions, translated.
    groups: Vec<String>,
    /// Columns used outside any aggregate or GROUP BY expression. Where SQL Server refuses
    /// these, SQLite would pick a row at random.
    loose: Vec<String>,
    aggregated: bool,
}

/// A table or subquery in a FROM clause.
struct Source {
    name: String,
    table: Option<TableName>,
    alias: String,
    /// Each with the SQL that reads it.
    columns: Vec<(Column, String)>,
}

/// A common table expression.
struct Named {
    name: String,
    alias: String,
    /// `None` while its own query is translated.
    columns: Option<Vec<Column>>,
}

pub(crate) struct Translator<'a> {
    environment: &'a dyn Environment,
    /// The values of `?1`, `?2` and so on.
    pub bindings: Vec<Variable>,
    /// The answer depends on more than the request and the tables.
    pub volatile: bool,
    scopes: Vec<Scope>,
    named: Vec<Named>,
    aliases: usize,
    depth: usize,
}

impl<'a> Translator<'a> {
    pub fn new(environment: &'a dyn Environment) -> Self {
        Self {
            environment,
            bindings: Vec::new(),
            volatile: false,
            scopes: vec![Scope::default()],
            named: Vec::new(),
            aliases: 0,
            depth: 0,
        }
    }

    fn scope(&mut self) -> &mut Scope {
        let innermost = self.scopes.len() - 1;
        &mut self.scopes[innermost]
    }

    fn new_alias(&mut self) -> String {
        self.aliases += 1;
        format!("t{}", self.aliases)
    }

    /// Runs one level of a recursive translation.
    fn nested<T>(&mut self, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(crate::parse::too_deep());
        }
        self.depth += 1;
        let translated = translate(self);
        self.depth -= 1;
        translated
    }

    fn table(&self, name: &TableName) -> Result<Table> {
        self.environment
            .table(name)?
            .ok_or_else(|| Message::error(208, format!("Invalid object name '{}'.", name.written)))
    }

    fn variable(&mut self, name: &str) -> Result<Typed> {
        let known = self
            .bindings
            .iter()
            .position(|bound| same_name(&bound.name, name));
        let place = known.unwrap_or(self.bindings.len());
        if known.is_none() {
            self.volatile |= name.starts_with("@@") && !same_name(name, "@@VERSION");
            self.bindings.push(
                self.environment
                    .variable(name)
                    .ok_or_else(|| undeclared(name))?,
            );
        }
        Ok(Typed::new(
            format!("?{}", place + 1),
            self.bindings[place].ty,
        ))
    }
}

impl Typed {
    fn new(sql: String, ty: Type) -> Self {
        Self {
            sql,
            ty,
            nullable: true,
        }
    }

    fn constant(value: &Value, ty: Type) -> Self {
        let hex = |bytes: &[u8]| {
            format!(
                "x'{}'",
                bytes
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect::<String>()
            )
        };
        let sql = match value {
            Value::Null => "NULL".to_owned(),
            Value::Integer(n) => n.to_string(),
            Value::Real(x) => format!("t_convert('{x:e}', 'varchar', 'float', -1)"),
            Value::Text(text) if text.contains('\0') => {
                format!("CAST({} AS TEXT)", hex(text.as_bytes()))
            }
            Value::Text(text) => quote_text(text),
            Value::Blob(bytes) => hex(bytes),
        };
        Self {
            sql,
            ty,
            nullable: *value == Value::Null,
        }
    }

    /// The SQL for this value as a `to`.
    pub fn cast(&self, to: Type) -> String {
        let from = self.ty;
        let unchanged = match to {
            _ if from == to || from == Type::Null => true,
            Type::Text {
                width: Width::Fixed(_),
                ..
            } => false,
            Type::Text { unicode, width } => {
                let fits = width
                    .limit()
                    .is_none_or(|limit| from.length().is_some_and(|length| length <= limit));
                from.is_text() && fits && (unicode || !from.is_unicode())
            }
            _ => from.is_integer() && to.is_integer() && from.common(to) == to,
        };
        if unchanged {
            self.sql.clone()
        } else {
            format!("t_convert({}, '{from}', '{to}', -1)", self.sql)
        }
    }

    /// The SQL to sort, group or compare by.
    fn key(&self) -> String {
        format!("{}{}", self.sql, self.ty.collate())
    }

    /// This value as text: itself, if it is text already.
    pub fn into_text(self) -> Self {
        if self.ty.is_text() {
            return self;
        }
        let ty = Type::text(false, self.ty.length());
        Self::new(self.cast(ty), ty)
    }
}

fn common_type<'a>(values: impl IntoIterator<Item = &'a Typed>) -> Type {
    values
        .into_iter()
        .fold(Type::Null, |ty, value| ty.common(value.ty))
}

pub(crate) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn join(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn no_such_column(name: &str) -> Message {
    Message::error(207, format!("Invalid column name '{name}'."))
}

pub(crate) fn undeclared(name: &str) -> Message {
    if name.starts_with("@@") {
        return Message::unsupported(name);
    }
    Message::error(137, format!("Must declare the scalar variable \"{name}\".")).class(15)
}

fn invalid_operand(ty: Type, operator: &str) -> Message {
    Message::error(
        8117,
        format!(
            "Operand data type {} is invalid for {operator} operator.",
            ty.name()
        ),
    )
}
