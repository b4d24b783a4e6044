//! SELECT, VALUES and set operations.

use sqlparser::ast::{
    self, Distinct, Expr, GroupByExpr, LimitClause, OrderByExpr, OrderByKind, OrderBySort, Query,
    Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, SetOperator, SetQuantifier,
    TopQuantity, Values,
};

use super::{Relation, Scope, Translator, Typed, common_type, join};
use crate::message::{Message, Result};
use crate::parse::{Selection, parts};
use crate::value::text::same_name;
use crate::value::{Column, Type};

/// The items of a select list, each with its name.
pub(super) type Projection = Vec<(String, Typed)>;

impl Translator<'_> {
    pub fn selection(&mut self, selection: &Selection) -> Result<Relation> {
        self.max_recursion = selection.max_recursion;
        self.query(&selection.query)
    }

    pub(super) fn subquery(&mut self, query: &Query) -> Result<Relation> {
        let has_top = query
            .body
            .as_select()
            .is_some_and(|select| select.top.is_some());
        if query.order_by.is_some() && query.limit_clause.is_none() && !has_top {
            let text = "The ORDER BY clause is invalid in derived tables, subqueries, and common table expressions, unless TOP or OFFSET is also specified.";
            return Err(Message::error(1033, text).class(15));
        }
        self.query(query)
    }

    fn query(&mut self, query: &Query) -> Result<Relation> {
        let named = self.named.len();
        let tables = query.with.iter().flat_map(|with| &with.cte_tables);
        let with = join(
            tables
                .map(|table| self.common_table(table))
                .collect::<Result<Vec<_>>>()?,
        );
        let keys = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => &keys[..],
            Some(OrderByKind::All(_)) => return Err(Message::syntax("ALL")),
            None => &[],
        };
        let mut relation = match &*query.body {
            SetExpr::Select(select) => self.select(select, keys, None)?,
            body if keys.is_empty() => self.body(body)?,
            body => {
                let inner = self.body(body)?;
                let items = inner.projection();
                let (sorting, order) = self.order_by(keys, &items, true)?;
                Relation {
                    sql: format!(
                        "SELECT {} FROM ({}){sorting}",
                        select_list(&items),
                        inner.sql
                    ),
                    order,
                    simple: false,
                    ..inner
                }
            }
        };
        match (&query.limit_clause, &query.fetch) {
            (None, None) => {}
            (
                Some(LimitClause::LimitOffset {
                    offset: Some(offset),
                    limit: None,
                    ..
                }),
                fetch,
            ) if !keys.is_empty() => {
                let count = match fetch {
                    None => "-1".to_owned(),
                    Some(ast::Fetch {
                        quantity: Some(count),
                        with_ties: false,
                        percent: false,
                    }) => self.row_count(count)?,
                    Some(_) => return Err(Message::syntax("FETCH")),
                };
                relation.sql +=
                    &format!(" LIMIT {count} OFFSET {}", self.row_count(&offset.value)?);
            }
            _ => {
                return Err(Message::error(
                    153,
                    "OFFSET and FETCH need an ORDER BY, and FETCH an OFFSET.",
                )
                .class(15));
            }
        }
        if !with.is_empty() {
            relation = Relation {
                sql: format!("WITH {with} {}", relation.sql),
                simple: false,
                ..relation
            };
        }
        self.named.truncate(named);
        Ok(relation)
    }

    pub(super) fn row_count(&mut self, count: &Expr) -> Result<String> {
        Ok(format!(
            "t_row_count(ifnull({}, -1))",
            self.value(count)?.cast(Type::BigInt)
        ))
    }

    pub(super) fn body(&mut self, body: &SetExpr) -> Result<Relation> {
        self.nested(|this| match body {
            SetExpr::Select(select) => this.select(select, &[], None),
            SetExpr::Query(query) => this.subquery(query),
            SetExpr::Values(values) => this.rows(values),
            SetExpr::SetOperation {
                left,
                op,
                set_quantifier,
                right,
            } => this.set_operation(left, *op, *set_quantifier, right),
            _ => Err(Message::unsupported("WITH before INSERT, UPDATE or DELETE")),
        })
    }

    fn set_operation(
        &mut self,
        left: &SetExpr,
        operator: SetOperator,
        quantifier: SetQuantifier,
        right: &SetExpr,
    ) -> Result<Relation> {
        let (mut first, second) = (self.body(left)?, self.body(right)?);
        if first.columns.len() != second.columns.len() {
            return Err(Message::error(
                205,
                "All queries combined using a UNION, INTERSECT or EXCEPT operator must have an equal number of expressions in their target lists.",
            ));
        }
        let columns = first.columns.iter().zip(&second.columns);
        let columns: Vec<Column> = columns
            .map(|(a, b)| Column {
                name: a.name.clone(),
                ty: a.ty.common(b.ty),
                nullable: a.nullable || b.nullable,
            })
            .collect();
        // SQLite combines from left to right, so a chain needs no nesting.
        first.simple |= matches!(left, SetExpr::SetOperation { .. });
        let all = if quantifier == SetQuantifier::All {
            " ALL"
        } else {
            ""
        };
        let sql = format!(
            "{} {operator}{all} {}",
            first.operand(&columns),
            second.operand(&columns)
        );
        Ok(Relation {
            sql,
            columns,
            order: Vec::new(),
            simple: false,
        })
    }

    fn rows(&mut self, values: &Values) -> Result<Relation> {
        let rows = values
            .rows
            .iter()
            .map(|row| self.values(&row.content))
            .collect::<Result<Vec<_>>>()?;
        let width = rows.first().map_or(0, Vec::len);
        if rows.iter().any(|row| row.len() != width) {
            return Err(Message::error(
                10709,
                "The number of columns for each row in a table value constructor must be the same.",
            ));
        }
        let types: Vec<Type> = (0..width)
            .map(|at| common_type(rows.iter().map(|row| &row[at])))
            .collect();
        let rows = join(rows.iter().map(|row| {
            format!(
                "({})",
                join(row.iter().zip(&types).map(|(value, ty)| value.cast(*ty)))
            )
        }));
        let items: Projection = (1..)
            .zip(types)
            .map(|(number, ty)| (String::new(), Typed::new(format!("column{number}"), ty)))
            .collect();
        Ok(Relation {
            sql: format!("SELECT {} FROM (VALUES {rows})", select_list(&items)),
            columns: columns(&items),
            order: Vec::new(),
            simple: true,
        })
    }

    /// Translates a SELECT sorted by `keys`, with a `hidden` last column that is not reported.
    pub(super) fn select(
        &mut self,
        select: &Select,
        keys: &[OrderByExpr],
        hidden: Option<&str>,
    ) -> Result<Relation> {
        let distinct = match (&select.distinct, &select.into) {
            (_, Some(_)) => return Err(Message::unsupported("INTO in this place")),
            (Some(Distinct::On(_)), _) => return Err(Message::syntax("ON")),
            (distinct, _) => *distinct == Some(Distinct::Distinct),
        };
        let limit = match &select.top {
            None => String::new(),
            Some(top) if top.percent || top.with_ties => {
                return Err(Message::unsupported("TOP with PERCENT or WITH TIES"));
            }
            Some(top) => match &top.quantity {
                Some(TopQuantity::Constant(count)) => format!(" LIMIT {count}"),
                Some(TopQuantity::Expr(count)) => format!(" LIMIT {}", self.row_count(count)?),
                None => return Err(Message::syntax("TOP")),
            },
        };

        self.scopes.push(Scope::default());
        let mut clauses = String::new();
        if !select.from.is_empty() {
            clauses += &format!(" FROM {}", self.from(&select.from)?);
        }
        clauses += &self.filter(select.selection.as_ref())?;
        clauses += &self.group_by(&select.group_by)?;
        self.scope().loose.clear();
        let items = self.projection(&select.projection)?;
        if let Some(having) = &select.having {
            self.scope().aggregated = true;
            clauses += &format!(" HAVING {}", self.condition(having)?);
        }
        let (sorting, order) = self.order_by(keys, &items, distinct)?;
        let scope = self.scopes.pop().unwrap_or_default();
        if let (true, Some(column)) = (scope.aggregated, scope.loose.first()) {
            let text = format!(
                "Column '{column}' is invalid here because it is not contained in either an aggregate function or the GROUP BY clause."
            );
            return Err(Message::error(8120, text));
        }

        let distinct = if distinct { "DISTINCT " } else { "" };
        let list = join(
            [select_list(&items)]
                .into_iter()
                .chain(hidden.map(str::to_owned)),
        );
        let simple = sorting.is_empty() && limit.is_empty();
        Ok(Relation {
            sql: format!("SELECT {distinct}{list}{clauses}{sorting}{limit}"),
            columns: columns(&items),
            order,
            simple,
        })
    }

    /// A WHERE clause, or nothing.
    pub(super) fn filter(&mut self, condition: Option<&Expr>) -> Result<String> {
        let Some(condition) = condition else {
            return Ok(String::new());
        };
        let sql = self.condition(condition)?;
        if self.scope().aggregated {
            return Err(
                Message::error(147, "An aggregate may not appear in the WHERE clause.").class(15),
            );
        }
        Ok(format!(" WHERE {sql}"))
    }

    fn group_by(&mut self, clause: &GroupByExpr) -> Result<String> {
        let groups = match clause {
            GroupByExpr::Expressions(groups, _) if groups.is_empty() => return Ok(String::new()),
            GroupByExpr::Expressions(groups, modifiers) if modifiers.is_empty() => {
                self.values(groups)?
            }
            _ => return Err(Message::unsupported("this form of GROUP BY")),
        };
        // SQLite would take a number for the position of a column.
        if groups.iter().any(|group| group.sql.parse::<i64>().is_ok()) {
            return Err(Message::error(
                164,
                "Each GROUP BY expression must contain at least one column.",
            )
            .class(15));
        }
        self.scope().aggregated = true;
        self.scope().groups = groups.iter().map(|group| group.sql.clone()).collect();
        Ok(format!(" GROUP BY {}", join(groups.iter().map(Typed::key))))
    }

    pub(super) fn projection(&mut self, list: &[SelectItem]) -> Result<Projection> {
        let mut items = Vec::new();
        for item in list {
            match item {
                SelectItem::UnnamedExpr(expr) => {
                    items.push((implied_name(expr).to_owned(), self.value(expr)?))
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    items.push((alias.value.clone(), self.value(expr)?))
                }
                SelectItem::Wildcard(_) => items.extend(self.all_columns(None)?),
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(table),
                    _,
                ) => {
                    items.extend(self.all_columns(parts(table).last().copied())?);
                }
                _ => return Err(Message::syntax("*")),
            }
            if items.len() > 2000 {
                return Err(Message::unsupported("more than 2000 columns"));
            }
        }
        if items.is_empty() {
            Err(Message::syntax("FROM"))
        } else {
            Ok(items)
        }
    }

    fn all_columns(&mut self, table: Option<&str>) -> Result<Projection> {
        let scope = self.scope();
        let sources = scope
            .sources
            .iter()
            .filter(|source| table.is_none_or(|table| same_name(table, &source.name)));
        let columns = sources.flat_map(|source| source.columns.iter().cloned());
        let items: Projection = columns
            .map(|(Column { name, ty, nullable }, sql)| (name, Typed { sql, ty, nullable }))
            .collect();
        scope.loose.extend(
            items
                .iter()
                .filter(|(_, value)| !scope.groups.contains(&value.sql))
                .map(|(name, _)| name.clone()),
        );
        match table {
            _ if !items.is_empty() => Ok(items),
            Some(table) => Err(Message::error(107, format!("The column prefix '{table}' does not match a table name or alias used in the query.")).class(15)),
            None => Err(Message::error(263, "Must specify table to select from.")),
        }
    }

    /// Gives the clause, and the numbers of its columns. If `listed_only`, every key must be among `items`.
    fn order_by(
        &mut self,
        keys: &[OrderByExpr],
        items: &Projection,
        listed_only: bool,
    ) -> Result<(String, Vec<u16>)> {
        let (mut terms, mut order) = (Vec::new(), Vec::new());
        for key in keys {
            let by_name = match &key.expr {
                Expr::Identifier(name) => {
                    items.iter().find(|(item, _)| same_name(item, &name.value))
                }
                _ => None,
            };
            let value =
                by_name.map_or_else(|| self.value(&key.expr), |(_, value)| Ok(value.clone()))?;
            let number = match value.sql.parse::<usize>() {
                Ok(number) if by_name.is_none() && (1..=items.len()).contains(&number) => number,
                Ok(number) if by_name.is_none() => {
                    return Err(Message::error(108, format!("The ORDER BY position number {number} is out of range of the number of items in the select list.")).class(15));
                }
                _ => items
                    .iter()
                    .position(|(_, item)| item.sql == value.sql)
                    .map_or(0, |at| at + 1),
            };
            if number == 0 && listed_only {
                return Err(Message::error(145, "ORDER BY items must appear in the select list if SELECT DISTINCT or UNION is specified.").class(15));
            }
            terms.push(
                if number == 0 {
                    value.key()
                } else {
                    number.to_string()
                } + direction(key),
            );
            order.push(number as u16);
        }
        Ok((
            if keys.is_empty() {
                String::new()
            } else {
                format!(" ORDER BY {}", join(terms))
            },
            order,
        ))
    }
}

impl Relation {
    /// Its columns, as a query around it sees them.
    pub(super) fn projection(&self) -> Projection {
        let columns = self.columns.iter().cloned().enumerate();
        columns
            .map(|(at, Column { name, ty, nullable })| {
                (
                    name,
                    Typed {
                        sql: format!("c{at}"),
                        ty,
                        nullable,
                    },
                )
            })
            .collect()
    }

    /// Its SQL as one side of a set operation whose result has `columns`.
    fn operand(self, columns: &[Column]) -> String {
        let mut items = self.projection();
        let mut unchanged = self.simple;
        for ((_, value), column) in items.iter_mut().zip(columns) {
            let converted = Typed::new(value.cast(column.ty), column.ty);
            unchanged &= converted.key() == value.key();
            *value = converted;
        }
        if unchanged {
            self.sql
        } else {
            format!("SELECT {} FROM ({})", select_list(&items), self.sql)
        }
    }
}

pub(super) fn direction(key: &OrderByExpr) -> &'static str {
    if key.options.sort == Some(OrderBySort::Desc) {
        " DESC"
    } else {
        ""
    }
}

fn select_list(items: &Projection) -> String {
    join(
        items
            .iter()
            .enumerate()
            .map(|(at, (_, value))| format!("{} AS c{at}", value.key())),
    )
}

pub(super) fn columns(items: &Projection) -> Vec<Column> {
    items
        .iter()
        .map(|(name, value)| Column {
            name: name.clone(),
            ty: value.ty,
            nullable: value.nullable,
        })
        .collect()
}

/// A column keeps its name; any other expression has none.
fn implied_name(expr: &Expr) -> &str {
    match expr {
        Expr::Identifier(name)
            if name.quote_style.is_none()
                && (name.value.starts_with('@') || same_name(&name.value, "CURRENT_TIMESTAMP")) =>
        {
            ""
        }
        Expr::Identifier(name) => &name.value,
        Expr::CompoundIdentifier(path) => path.last().map_or("", |name| &name.value),
        Expr::Nested(inner) => implied_name(inner),
        _ => "",
    }
}
