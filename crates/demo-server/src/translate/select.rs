//! One SELECT and its clauses.

use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, OrderByExpr, OrderBySort, Select, SelectItem,
    SelectItemQualifiedWildcardKind, TopQuantity,
};

use super::query::{Projection, columns, select_list};
use super::{Relation, Scope, Translator, Typed, join};
use crate::message::{Message, Result};
use crate::parse::parts;
use crate::value::Column;
use crate::value::text::same_name;

impl Translator<'_> {
    /// Translates a SELECT sorted by `keys`.
    pub(super) fn select(&mut self, select: &Select, keys: &[OrderByExpr]) -> Result<Relation> {
        let distinct = match (&select.distinct, &select.into) {
            (_, Some(_)) => {
                return Err(Message::unsupported(
                    "SELECT INTO; use CREATE TABLE and INSERT",
                ));
            }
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
            let text =
                format!("Column '{column}' is neither in an aggregate nor in the GROUP BY clause.");
            return Err(Message::error(8120, text));
        }

        let distinct = if distinct { "DISTINCT " } else { "" };
        let list = select_list(&items);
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

    fn projection(&mut self, list: &[SelectItem]) -> Result<Projection> {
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
            Some(table) => Err(Message::error(
                107,
                format!("The query has no table or alias '{table}'."),
            )
            .class(15)),
            None => Err(Message::error(263, "Must specify table to select from.")),
        }
    }

    /// Gives the key's number among `items`, or 0, and its SQL.
    fn sort_key(&mut self, key: &Expr, items: &Projection) -> Result<(usize, String)> {
        let is_named = |(item, _): &(String, Typed)| matches!(key, Expr::Identifier(name) if same_name(item, &name.value));
        if let Some(at) = items.iter().position(is_named) {
            return Ok((at + 1, (at + 1).to_string()));
        }
        let value = self.value(key)?;
        let number = match value.sql.parse::<usize>() {
            Ok(number) if (1..=items.len()).contains(&number) => number,
            Ok(number) => {
                let text = format!("ORDER BY names item {number}, which the select list lacks.");
                return Err(Message::error(108, text).class(15));
            }
            Err(_) => match items.iter().position(|(_, item)| item.sql == value.sql) {
                Some(at) => at + 1,
                None => return Ok((0, value.key())),
            },
        };
        Ok((number, number.to_string()))
    }

    /// Gives the clause, and the numbers of its columns. If `listed_only`, every key must be among `items`.
    pub(super) fn order_by(
        &mut self,
        keys: &[OrderByExpr],
        items: &Projection,
        listed_only: bool,
    ) -> Result<(String, Vec<u16>)> {
        let (mut terms, mut order) = (Vec::new(), Vec::new());
        for key in keys {
            let (number, term) = self.sort_key(&key.expr, items)?;
            if number == 0 && listed_only {
                return Err(Message::error(
                    145,
                    "With DISTINCT or UNION, ORDER BY takes only selected items.",
                )
                .class(15));
            }
            terms.push(term + direction(key));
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

pub(super) fn direction(key: &OrderByExpr) -> &'static str {
    if key.options.sort == Some(OrderBySort::Desc) {
        " DESC"
    } else {
        ""
    }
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
