//! Whole queries: WITH, set operations, VALUES and OFFSET.

use sqlparser::ast::{
    self, Expr, LimitClause, OrderByKind, Query, SetExpr, SetOperator, SetQuantifier, Values,
};

use super::{Relation, Translator, Typed, common_type, join};
use crate::message::{Message, Result};
use crate::value::{Column, Type};

/// The items of a select list, each with its name.
pub(super) type Projection = Vec<(String, Typed)>;

impl Translator<'_> {
    pub(super) fn subquery(&mut self, query: &Query) -> Result<Relation> {
        let has_top = query
            .body
            .as_select()
            .is_some_and(|select| select.top.is_some());
        if query.order_by.is_some() && query.limit_clause.is_none() && !has_top {
            let text = "ORDER BY in a subquery needs TOP or OFFSET.";
            return Err(Message::error(1033, text).class(15));
        }
        self.query(query)
    }

    pub fn query(&mut self, query: &Query) -> Result<Relation> {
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
            SetExpr::Select(select) => self.select(select, keys)?,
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

    fn body(&mut self, body: &SetExpr) -> Result<Relation> {
        self.nested(|this| match body {
            SetExpr::Select(select) => this.select(select, &[]),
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
                "Combined queries must have the same number of columns.",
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

pub(super) fn select_list(items: &Projection) -> String {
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
