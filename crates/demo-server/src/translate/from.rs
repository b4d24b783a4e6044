//! FROM clauses, and the common table expressions that they can name.

use sqlparser::ast::{
    Cte, Expr, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins,
};

use super::call::expressions;
use super::{Named, Source, Translator, common_type, join, quote_name};
use crate::message::{Message, Result};
use crate::parse::{TableName, parts};
use crate::value::Column;
use crate::value::text::same_name;

impl Translator<'_> {
    /// Translates the items of a FROM clause, and brings them into scope.
    pub(super) fn from(&mut self, items: &[TableWithJoins]) -> Result<String> {
        let mut translated = Vec::new();
        for item in items {
            let sql = self.joins(item)?;
            // In SQLite a comma binds as tightly as JOIN.
            translated.push(if translated.is_empty() || item.joins.is_empty() {
                sql
            } else {
                format!("({sql})")
            });
        }
        Ok(join(translated))
    }

    fn joins(&mut self, item: &TableWithJoins) -> Result<String> {
        let first = self.scope().sources.len();
        let mut sql = self.factor(&item.relation)?;
        for join in &item.joins {
            use JoinOperator::*;
            let (kind, constraint) = match &join.join_operator {
                Join(on) | Inner(on) | CrossJoin(on) => ("INNER", on),
                Left(on) | LeftOuter(on) => ("LEFT", on),
                Right(on) | RightOuter(on) => ("RIGHT", on),
                FullOuter(on) => ("FULL", on),
                _ => return Err(Message::unsupported("APPLY")),
            };
            let middle = self.scope().sources.len();
            sql += &format!(" {kind} JOIN {}", self.factor(&join.relation)?);
            match (constraint, &join.join_operator) {
                (JoinConstraint::On(condition), _) => {
                    sql += &format!(" ON {}", self.condition(condition)?)
                }
                (JoinConstraint::None, CrossJoin(_)) => {}
                _ => {
                    return Err(
                        Message::error(102, "Incorrect syntax: a JOIN lacks its ON.").class(15),
                    );
                }
            }
            let sources = &mut self.scope().sources;
            let optional = match kind {
                "LEFT" => &mut sources[middle..],
                "RIGHT" => &mut sources[first..middle],
                "FULL" => &mut sources[first..],
                _ => continue,
            };
            optional
                .iter_mut()
                .flat_map(|source| &mut source.columns)
                .for_each(|(column, _)| column.nullable = true);
        }
        Ok(sql)
    }

    fn factor(&mut self, factor: &TableFactor) -> Result<String> {
        match factor {
            TableFactor::Table { with_hints, .. } if !with_hints.iter().all(is_harmless) => {
                Err(Message::unsupported("table hints that take locks"))
            }
            TableFactor::Table {
                name,
                alias,
                args: None,
                ..
            } => {
                let path = parts(name);
                match self
                    .named
                    .iter()
                    .rfind(|named| matches!(path[..], [name] if same_name(name, &named.name)))
                {
                    Some(Named {
                        name,
                        alias: sql,
                        columns: Some(columns),
                    }) => self.derived(sql.clone(), name.clone(), columns.clone(), alias.as_ref()),
                    Some(_) => Err(Message::unsupported(
                        "recursive queries; try GENERATE_SERIES",
                    )),
                    None => self.stored(
                        TableName::new(&path)?,
                        alias.as_ref().map(|alias| alias.name.value.as_str()),
                    ),
                }
            }
            TableFactor::Table {
                name,
                alias,
                args: Some(call),
                ..
            } if same_name(&name.to_string(), "GENERATE_SERIES") => {
                let arguments = self.values(expressions(&call.args)?)?;
                let ty = common_type(&arguments);
                let ([first, last], true) = (&arguments[..], ty.is_integer()) else {
                    return Err(Message::unsupported(
                        "GENERATE_SERIES of anything but two integers",
                    ));
                };
                let (first, last) = (first.cast(ty), last.cast(ty));
                let sql = format!(
                    "(WITH series(c0) AS (SELECT {first} WHERE {first} - {last} IS NOT NULL \
                     UNION ALL SELECT c0 + sign({last} - c0) FROM series WHERE c0 <> {last}) SELECT c0 FROM series)"
                );
                self.derived(
                    sql,
                    name.to_string(),
                    vec![Column {
                        name: "value".to_owned(),
                        ty,
                        nullable: false,
                    }],
                    alias.as_ref(),
                )
            }
            TableFactor::Table { name, .. } => Err(Message::unsupported(format_args!(
                "the table function {name}"
            ))),
            TableFactor::Derived {
                subquery,
                alias: Some(alias),
                ..
            } => {
                // A derived table cannot see its neighbours.
                let neighbours = std::mem::take(&mut self.scope().sources);
                let relation = self.subquery(subquery)?;
                self.scope().sources = neighbours;
                self.derived(
                    format!("({})", relation.sql),
                    String::new(),
                    relation.columns,
                    Some(alias),
                )
            }
            TableFactor::Derived { .. } => Err(Message::error(
                102,
                "Incorrect syntax near ')': a derived table needs an alias.",
            )
            .class(15)),
            TableFactor::NestedJoin {
                table_with_joins,
                alias: None,
            } => Ok(format!("({})", self.joins(table_with_joins)?)),
            _ => Err(Message::unsupported("this kind of table")),
        }
    }

    /// Brings a table into scope.
    pub(super) fn stored(&mut self, table: TableName, name: Option<&str>) -> Result<String> {
        let alias = self.new_alias();
        let columns = self.table(&table)?.columns.into_iter().map(|column| {
            let sql = format!("{alias}.{}", quote_name(&column.name));
            (column, sql)
        });
        let (columns, name) = (columns.collect(), name.unwrap_or(&table.bare).to_owned());
        self.add(
            quote_name(&table.stored),
            Source {
                name,
                table: Some(table),
                alias,
                columns,
            },
        )
    }

    fn derived(
        &mut self,
        sql: String,
        name: String,
        mut columns: Vec<Column>,
        given: Option<&TableAlias>,
    ) -> Result<String> {
        if let Some(given) = given {
            rename(&mut columns, given)?;
        }
        let alias = self.new_alias();
        let columns = columns
            .into_iter()
            .enumerate()
            .map(|(at, column)| (column, format!("{alias}.c{at}")))
            .collect();
        self.add(
            sql,
            Source {
                name: given.map_or(name, |given| given.name.value.clone()),
                table: None,
                alias,
                columns,
            },
        )
    }

    fn add(&mut self, sql: String, source: Source) -> Result<String> {
        let sources = &mut self.scope().sources;
        if sources.len() == 64 {
            return Err(Message::unsupported("joining more than 64 tables"));
        }
        if sources
            .iter()
            .any(|other| same_name(&other.name, &source.name))
        {
            return Err(Message::error(
                1013,
                format!(
                    "Two objects in the FROM clause have the same exposed name, '{}'.",
                    source.name
                ),
            ));
        }
        let sql = format!("{sql} AS {}", source.alias);
        sources.push(source);
        Ok(sql)
    }

    /// Translates one item of a WITH clause, and makes its name known.
    pub(super) fn common_table(&mut self, table: &Cte) -> Result<String> {
        let (alias, place) = (self.new_alias(), self.named.len());
        self.named.push(Named {
            name: table.alias.name.value.clone(),
            alias: alias.clone(),
            columns: None,
        });
        let mut relation = self.subquery(&table.query)?;
        rename(&mut relation.columns, &table.alias)?;
        self.named[place].columns = Some(relation.columns);
        Ok(format!("{alias} AS ({})", relation.sql))
    }
}

/// Whether ignoring a table hint gives an answer that SQL Server might give with it.
fn is_harmless(hint: &Expr) -> bool {
    let harmless = ["NOLOCK", "READUNCOMMITTED", "READCOMMITTED", "ROWLOCK"];
    matches!(hint, Expr::Identifier(word) if harmless.iter().any(|name| same_name(name, &word.value)))
}

/// Applies the column names of `t(a, b)`, and checks that every column has one.
fn rename(columns: &mut [Column], alias: &TableAlias) -> Result<()> {
    let table = &alias.name.value;
    if !alias.columns.is_empty() && alias.columns.len() != columns.len() {
        return Err(Message::error(
            8158,
            format!("'{table}' has another number of columns than its column list."),
        ));
    }
    for (column, given) in columns.iter_mut().zip(&alias.columns) {
        column.name.clone_from(&given.name.value);
    }
    match columns.iter().position(|column| column.name.is_empty()) {
        Some(at) => Err(Message::error(
            8155,
            format!(
                "No column name was specified for column {} of '{table}'.",
                at + 1
            ),
        )),
        None => Ok(()),
    }
}
