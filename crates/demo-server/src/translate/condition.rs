//! Conditions, which T-SQL keeps apart from values.

use sqlparser::ast::{BinaryOperator as Op, Expr, InTarget, UnaryOperator};

use super::{Translator, Typed, common_type, join};
use crate::message::{Message, Result};
use crate::value::Type;

impl Translator<'_> {
    pub fn condition(&mut self, expr: &Expr) -> Result<String> {
        self.nested(|this| this.unchecked_condition(expr))
    }

    fn unchecked_condition(&mut self, expr: &Expr) -> Result<String> {
        let negate = |negated: &bool, sql: String| {
            if *negated {
                format!("(NOT {sql})")
            } else {
                sql
            }
        };
        Ok(match expr {
            Expr::Nested(inner) => self.condition(inner)?,
            Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } => negate(&true, self.condition(expr)?),
            Expr::BinaryOp {
                left,
                op: op @ (Op::And | Op::Or),
                right,
            } => format!(
                "({} {op} {})",
                self.condition(left)?,
                self.condition(right)?
            ),
            Expr::BinaryOp {
                left,
                op: op @ (Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq),
                right,
            } => compare(&self.value(left)?, &op.to_string(), &self.value(right)?),
            Expr::IsNull(value) => format!("({} IS NULL)", self.value(value)?.sql),
            Expr::IsNotNull(value) => format!("({} IS NOT NULL)", self.value(value)?.sql),
            Expr::Exists { subquery, negated } => negate(
                negated,
                format!("EXISTS ({})", self.subquery(subquery)?.sql),
            ),
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let value = self.value(expr)?;
                negate(
                    negated,
                    format!(
                        "({} AND {})",
                        compare(&value, ">=", &self.value(low)?),
                        compare(&value, "<=", &self.value(high)?)
                    ),
                )
            }
            Expr::In {
                expr,
                target,
                negated,
                ..
            } => negate(negated, self.membership(expr, target)?),
            Expr::Like {
                negated,
                any: false,
                expr,
                pattern,
                escape_char,
            } => {
                let (text, pattern) = (
                    self.value(expr)?.into_text(),
                    self.value(pattern)?.into_text(),
                );
                let escape = escape_char
                    .as_ref()
                    .map(|escape| self.value(escape))
                    .transpose()?;
                let escape = escape.map_or("''".to_owned(), |escape| escape.into_text().sql);
                let unicode = u8::from(text.ty.is_unicode() || pattern.ty.is_unicode());
                negate(
                    negated,
                    format!("t_like({}, {}, {escape}, {unicode})", text.sql, pattern.sql),
                )
            }
            Expr::AnyOp { .. } | Expr::AllOp { .. } => {
                return Err(Message::unsupported("ANY, SOME or ALL"));
            }
            _ => {
                self.value(expr)?;
                return Err(
                    Message::error(4145, "A value stands where a condition is expected.").class(15),
                );
            }
        })
    }

    fn membership(&mut self, expr: &Expr, set: &InTarget) -> Result<String> {
        let value = self.value(expr)?;
        let (members, from) = match set {
            InTarget::List(list) => (self.values(list)?, None),
            InTarget::Subquery(query) => self
                .one_column(query)
                .map(|(from, member)| (vec![member], Some(from)))?,
            _ => return Err(Message::syntax("IN")),
        };
        let ty = comparison_type(members.iter().chain([&value]));
        let mut members = join(members.iter().map(|member| member.cast(ty)));
        if let Some(from) = from {
            members = format!("SELECT {members} FROM {from}");
        }
        Ok(format!(
            "({}{} IN ({members}))",
            value.cast(ty),
            ty.collate()
        ))
    }
}

fn comparison_type<'a>(values: impl IntoIterator<Item = &'a Typed> + Clone) -> Type {
    match common_type(values.clone()) {
        Type::Text { unicode, .. } => Type::text(unicode, None),
        // Text is compared at full precision, not rounded to the other side's.
        Type::DateTime2(_) if values.into_iter().any(|value| value.ty.is_text()) => {
            Type::DateTime2(7)
        }
        ty => ty,
    }
}

pub(super) fn compare(left: &Typed, operator: &str, right: &Typed) -> String {
    let ty = comparison_type([left, right]);
    format!(
        "({}{} {operator} {})",
        left.cast(ty),
        ty.collate(),
        right.cast(ty)
    )
}
