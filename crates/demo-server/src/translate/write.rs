//! Statements that change tables.

use sqlparser::ast::{Expr, Ident, Query, SetExpr};

use super::{Scope, Table, Translator, Typed, join, quote_name, quote_text};
use crate::message::{Message, Result};
use crate::parse::{Change, TableName, Write};
use crate::value::text::same_name;
use crate::value::{Column, Type};
use crate::wire::reply::Command;

/// What SQLite is to do for one statement.
#[derive(Default)]
pub(crate) struct Plan {
    /// Statements with no parameters and no rows, to run first.
    pub setup: Vec<String>,
    /// The statement whose rows are counted. An INSERT returns each identity value that it makes.
    pub change: Option<(Command, String)>,
    /// A counter of identity values that starts afresh.
    pub restarts: Option<String>,
    pub creates_temporary: bool,
}

impl Plan {
    fn changing(command: Command, sql: String) -> Self {
        Self {
            change: Some((command, sql)),
            ..Self::default()
        }
    }
}

impl Translator<'_> {
    pub fn write(&mut self, write: &Write) -> Result<Plan> {
        let run = |sql: String| Plan {
            setup: vec![sql],
            ..Plan::default()
        };
        match write {
            Write::Insert {
                table,
                columns,
                source,
            } => self.insert(table, columns, source),
            Write::Change(change) => self.change(change),
            Write::CreateTable(table) => self.create_table(table),
            Write::Truncate(table) => {
                self.table(table)?;
                Ok(Plan {
                    restarts: Some(self.counter(table)),
                    ..run(format!("DELETE FROM {}", quote_name(&table.stored)))
                })
            }
            Write::DropTable { table, if_exists } => {
                if !if_exists && self.environment.table(table)?.is_none() {
                    return Err(Message::error(
                        3701,
                        format!(
                            "Cannot drop the table '{}', because it does not exist.",
                            table.written
                        ),
                    )
                    .class(11));
                }
                Ok(run(format!(
                    "DROP TABLE IF EXISTS {}",
                    quote_name(&table.stored)
                )))
            }
        }
    }

    /// The SQL for what `expr` puts into column `at`.
    fn cell(&mut self, expr: &Expr, table: &Table, at: usize) -> Result<String> {
        match expr {
            Expr::Identifier(word)
                if word.quote_style.is_none() && same_name(&word.value, "DEFAULT") =>
            {
                Ok(table.defaults[at]
                    .clone()
                    .unwrap_or_else(|| "NULL".to_owned()))
            }
            _ => Ok(assign(&self.value(expr)?, &table.columns[at])),
        }
    }

    fn insert(&mut self, name: &TableName, listed: &[Ident], source: &Query) -> Result<Plan> {
        let table = self.table(name)?;
        let identity = table.identity();
        let targets: Vec<usize> = match listed {
            [] => (0..table.columns.len())
                .filter(|at| Some(*at) != identity)
                .collect(),
            _ => positions(&table, listed.iter().map(|column| column.value.as_str()))?,
        };
        if identity.is_some_and(|at| targets.contains(&at)) {
            return Err(Message::error(
                544,
                format!(
                    "Cannot insert explicit value for identity column in table '{}'.",
                    name.bare
                ),
            ));
        }
        let check_width = |width: usize| match width == targets.len() {
            true => Ok(()),
            false => Err(Message::error(
                213,
                "Column name or number of supplied values does not match table definition.",
            )),
        };
        let names = join(
            targets
                .iter()
                .map(|at| quote_name(&table.columns[*at].name)),
        );
        let rows = match &*source.body {
            SetExpr::Values(values) if values.rows.len() > 1000 => {
                return Err(
                    Message::error(10738, "An INSERT takes at most 1000 rows of values.").class(15),
                );
            }
            SetExpr::Values(values) => {
                let mut rows = Vec::new();
                for row in &values.rows {
                    check_width(row.content.len())?;
                    let cells = row
                        .content
                        .iter()
                        .zip(&targets)
                        .map(|(expr, at)| self.cell(expr, &table, *at));
                    rows.push(format!("({})", join(cells.collect::<Result<Vec<_>>>()?)));
                }
                format!("({names}) VALUES {}", join(rows))
            }
            _ => {
                let relation = self.query(source)?;
                check_width(relation.columns.len())?;
                let cells = relation
                    .projection()
                    .into_iter()
                    .zip(&targets)
                    .map(|((_, value), at)| assign(&value, &table.columns[*at]));
                format!("({names}) SELECT {} FROM ({})", join(cells), relation.sql)
            }
        };
        let mut sql = format!("INSERT INTO {} {rows}", quote_name(&name.stored));
        if let Some(at) = identity {
            sql += &format!(" RETURNING {}", quote_name(&table.columns[at].name));
        }
        Ok(Plan::changing(Command::Insert, sql))
    }

    /// Finds the rows and their new values with a SELECT, and then changes them by row id.
    fn change(&mut self, change: &Change) -> Result<Plan> {
        let limit = change
            .top
            .as_ref()
            .map_or(Ok("-1".to_owned()), |count| self.row_count(count))?;
        self.scopes.push(Scope::default());
        let mut from = self.from(&change.from)?;
        let target = |scope: &Scope| {
            let tables = || {
                scope
                    .sources
                    .iter()
                    .filter_map(|source| Some((source, source.table.as_ref()?)))
            };
            let by_alias =
                tables().find(|(source, _)| same_name(&source.name, &change.table.written));
            let found = by_alias.or_else(|| {
                tables().find(|(_, table)| same_name(&table.stored, &change.table.stored))
            });
            found.map(|(source, table)| (source.alias.clone(), table.clone()))
        };
        if target(self.scope()).is_none() {
            let own = self.stored(change.table.clone(), None)?;
            from = join([from, own].into_iter().filter(|sql| !sql.is_empty()));
        }
        let (alias, name) =
            target(self.scope()).ok_or_else(|| Message::syntax(&change.table.written))?;
        let table = self.table(&name)?;
        let filter = self.filter(change.filter.as_ref())?;

        let targets = positions(
            &table,
            change.assignments.iter().map(|(column, _)| column.as_str()),
        )?;
        let (mut found, mut settings) =
            (vec![format!("{alias}._rowid_ AS \"row id\"")], Vec::new());
        for ((column, value), at) in change.assignments.iter().zip(targets) {
            if table.identity() == Some(at) {
                return Err(Message::error(
                    8102,
                    format!("Cannot update identity column '{column}'."),
                ));
            }
            found.push(format!("{} AS \"new {at}\"", self.cell(value, &table, at)?));
            settings.push(format!(
                "{} = \"new {at}\"",
                quote_name(&table.columns[at].name)
            ));
        }
        if self.scopes.pop().is_some_and(|scope| scope.aggregated) {
            return Err(Message::error(
                157,
                "An aggregate may not appear in the set list of an UPDATE statement.",
            )
            .class(15));
        }
        let (stored, found) = (
            quote_name(&name.stored),
            format!("SELECT {} FROM {from}{filter} LIMIT {limit}", join(found)),
        );
        Ok(if settings.is_empty() {
            let sql = format!("DELETE FROM {stored} WHERE _rowid_ IN ({found})");
            Plan::changing(Command::Delete, sql)
        } else {
            let settings = join(settings);
            let sql = format!(
                "UPDATE {stored} SET {settings} FROM ({found}) WHERE {stored}._rowid_ = \"row id\""
            );
            Plan::changing(Command::Update, sql)
        })
    }
}

pub(super) fn positions<'a>(
    table: &Table,
    names: impl Iterator<Item = &'a str>,
) -> Result<Vec<usize>> {
    let mut found = Vec::new();
    for name in names {
        let at = table.position(name)?;
        if found.contains(&at) {
            return Err(Message::error(
                264,
                format!("The column name '{name}' is specified more than once."),
            ));
        }
        found.push(at);
    }
    Ok(found)
}

pub(super) fn assign(value: &Typed, column: &Column) -> String {
    match column.ty {
        Type::Text { .. } | Type::Binary(_) => format!(
            "t_assign({}, '{}', '{}', {})",
            value.sql,
            value.ty,
            column.ty,
            quote_text(&column.name)
        ),
        ty => value.cast(ty),
    }
}
