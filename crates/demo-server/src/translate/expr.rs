//! Values.

use sqlparser::ast::{
    self, BinaryOperator as Op, CaseWhen, DataType, Expr, Ident, Query, UnaryOperator,
};

use super::condition::compare;
use super::operator::{arithmetic, negate};
use super::{MAX_SQL, Translator, Typed, common_type, no_such_column};
use crate::message::{Message, Result};
use crate::parse::too_deep;
use crate::value::text::{self, same_name};
use crate::value::{Type, Value, Width, longest, number};

impl Translator<'_> {
    pub fn value(&mut self, expr: &Expr) -> Result<Typed> {
        let loose = self.scope().loose.len();
        let value = self.nested(|this| this.unchecked_value(expr))?;
        if self.scope().groups.contains(&value.sql) {
            self.scope().loose.truncate(loose);
        }
        if value.sql.len() > MAX_SQL {
            Err(too_deep())
        } else {
            Ok(value)
        }
    }

    pub(super) fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Typed>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    fn unchecked_value(&mut self, expr: &Expr) -> Result<Typed> {
        match expr {
            Expr::Value(value) => literal(&value.value),
            Expr::Nested(inner)
            | Expr::UnaryOp {
                op: UnaryOperator::Plus,
                expr: inner,
            } => self.value(inner),
            Expr::Identifier(name) => self.name(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(path) => self.name(path),
            Expr::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            } => negate(&self.value(expr)?),
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right),
            Expr::Cast {
                expr, data_type, ..
            } => self.cast(expr, data_type, None),
            Expr::Convert {
                expr,
                data_type: Some(to),
                styles,
                ..
            } => self.cast(expr, to, styles.first()),
            Expr::Case {
                operand,
                conditions,
                else_result,
                ..
            } => self.case(operand.as_deref(), conditions, else_result.as_deref()),
            Expr::Function(function) => self.call(function),
            Expr::Subquery(query) => {
                let (from, value) = self.one_column(query)?;
                Ok(Typed::new(
                    format!("(SELECT t_single(c0) FROM {from})"),
                    value.ty,
                ))
            }
            Expr::IsNull(_)
            | Expr::IsNotNull(_)
            | Expr::In { .. }
            | Expr::Between { .. }
            | Expr::Like { .. }
            | Expr::Exists { .. } => Err(Message::error(
                156,
                "Incorrect syntax: a condition stands where a value is expected.",
            )
            .class(15)),
            _ => Err(Message::unsupported("this kind of expression")),
        }
    }

    fn name(&mut self, path: &[Ident]) -> Result<Typed> {
        let Some((name, qualifiers)) = path.split_last() else {
            return Err(Message::syntax("."));
        };
        if qualifiers.is_empty() && name.quote_style.is_none() {
            if name.value.starts_with('@') {
                return self.variable(&name.value);
            }
            if same_name(&name.value, "CURRENT_TIMESTAMP") {
                return Ok(self.now(Type::DateTime));
            }
        }
        let (name, qualifier) = (&name.value, qualifiers.last());
        let mut qualifier_known = qualifier.is_none();
        for scope in self.scopes.iter_mut().rev() {
            let sources = scope.sources.iter().filter(|source| {
                qualifier.is_none_or(|wanted| same_name(&wanted.value, &source.name))
            });
            let columns = sources
                .inspect(|_| qualifier_known = true)
                .flat_map(|source| &source.columns);
            let mut found = columns.filter(|(column, _)| same_name(&column.name, name));
            let Some((column, sql)) = found.next() else {
                continue;
            };
            if found.next().is_some() {
                return Err(Message::error(
                    209,
                    format!("Ambiguous column name '{name}'."),
                ));
            }
            if !scope.groups.contains(sql) {
                scope.loose.push(column.name.clone());
            }
            return Ok(Typed {
                sql: sql.clone(),
                ty: column.ty,
                nullable: column.nullable,
            });
        }
        match qualifier {
            Some(table) if !qualifier_known => Err(Message::error(
                4104,
                format!(
                    "The multi-part identifier \"{}.{name}\" could not be bound.",
                    table.value
                ),
            )),
            _ => Err(no_such_column(name)),
        }
    }

    fn binary(&mut self, left: &Expr, op: &Op, right: &Expr) -> Result<Typed> {
        if !matches!(
            op,
            Op::Plus | Op::Minus | Op::Multiply | Op::Divide | Op::Modulo
        ) {
            return Err(Message::syntax(op));
        }
        let (mut a, mut b) = (self.value(left)?, self.value(right)?);
        // Beside a decimal, an integer literal has just the digits that it is written with.
        if matches!(a.ty.common(b.ty), Type::Decimal(..)) {
            for operand in [&mut a, &mut b] {
                if operand.ty == Type::Int && operand.sql.bytes().all(|byte| byte.is_ascii_digit())
                {
                    let ty = Type::Decimal(operand.sql.len() as u8, 0);
                    *operand = Typed::new(operand.cast(ty), ty);
                }
            }
        }
        arithmetic(&a, &op.to_string(), &b)
    }

    fn cast(&mut self, expr: &Expr, to: &DataType, style: Option<&Expr>) -> Result<Typed> {
        let (value, to) = (self.value(expr)?, Type::parse(&to.to_string(), 30)?);
        let style = match style.map(|style| self.value(style)).transpose()? {
            None => "-1".to_owned(),
            Some(style) if value.ty.is_temporal() => style.cast(Type::Int),
            // These styles read a date just as CAST does.
            Some(style)
                if to.is_temporal()
                    && ["20", "21", "23", "101", "112", "120", "121", "126", "127"]
                        .contains(&&*style.sql) =>
            {
                style.sql
            }
            Some(_) => return Err(Message::unsupported("this style of CONVERT")),
        };
        Ok(Typed::new(
            format!("t_convert({}, '{}', '{to}', {style})", value.sql, value.ty),
            to,
        ))
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        branches: &[CaseWhen],
        otherwise: Option<&Expr>,
    ) -> Result<Typed> {
        let operand = operand.map(|operand| self.value(operand)).transpose()?;
        let mut conditions = Vec::new();
        for CaseWhen { condition, .. } in branches {
            conditions.push(match &operand {
                Some(operand) => compare(operand, "=", &self.value(condition)?),
                None => self.condition(condition)?,
            });
        }
        Ok(choose(
            &conditions,
            &self.values(
                branches
                    .iter()
                    .map(|branch| &branch.result)
                    .chain(otherwise),
            )?,
        ))
    }

    /// Gives a subquery as the SQL for a FROM clause, and its only column.
    pub(super) fn one_column(&mut self, query: &Query) -> Result<(String, Typed)> {
        let relation = self.subquery(query)?;
        match &relation.columns[..] {
            [column] => Ok((
                format!("({})", relation.sql),
                Typed::new("c0".to_owned(), column.ty),
            )),
            _ => Err(Message::error(
                116,
                "A subquery outside EXISTS must have one column.",
            )),
        }
    }
}

/// A CASE. A result beyond the last condition is the ELSE.
pub(super) fn choose(conditions: &[String], results: &[Typed]) -> Typed {
    let ty = common_type(results);
    let mut sql = "CASE".to_owned();
    for (at, result) in results.iter().enumerate() {
        sql += &conditions.get(at).map_or(" ELSE ".to_owned(), |condition| {
            format!(" WHEN {condition} THEN ")
        });
        sql += &result.cast(ty);
    }
    Typed::new(sql + " END", ty)
}

fn literal(literal: &ast::Value) -> Result<Typed> {
    let string = |text: &str, unicode: bool| {
        (
            Value::Text(text.to_owned()),
            Type::text(unicode, Some(text::length(text))),
        )
    };
    let (value, ty) = match literal {
        ast::Value::Null => (Value::Null, Type::Null),
        ast::Value::SingleQuotedString(text) => string(&text::narrow(text), false),
        ast::Value::NationalStringLiteral(text) => string(text, true),
        ast::Value::Number(digits, _) => number_literal(digits)?,
        ast::Value::Placeholder(money) if money.starts_with('$') => {
            let digits = number::parse(&money[1..], 4).ok_or_else(|| Message::syntax(money))?;
            (number::fit(Some(digits), Type::Money)?, Type::Money)
        }
        ast::Value::HexStringLiteral(hex) => {
            let nibbles: Option<Vec<u32>> = hex.chars().map(|digit| digit.to_digit(16)).collect();
            let nibbles = nibbles.ok_or_else(|| Message::syntax(hex))?;
            let bytes: Vec<u8> = nibbles
                .rchunks(2)
                .rev()
                .map(|pair| pair.iter().fold(0, |byte, n| byte << 4 | *n as u8))
                .collect();
            let width = if bytes.len() > longest(false) {
                Width::Max
            } else {
                Width::UpTo(bytes.len().max(1) as u16)
            };
            (Value::Blob(bytes), Type::Binary(width))
        }
        other => return Err(Message::syntax(other)),
    };
    Ok(Typed::constant(&value, ty))
}

fn number_literal(digits: &str) -> Result<(Value, Type)> {
    if let Ok(n) = digits.parse::<i32>() {
        return Ok((Value::Integer(n.into()), Type::Int));
    }
    if digits.contains(['e', 'E']) {
        return Ok((
            number::fit_float(
                digits.parse().map_err(|_| Message::syntax(digits))?,
                Type::Float,
            )?,
            Type::Float,
        ));
    }
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let precision = whole.trim_start_matches('0').len() + fraction.len();
    if precision > 38 {
        return Err(Message::error(
            1007,
            "A number is out of the range for numeric representation (maximum precision 38).",
        )
        .class(15));
    }
    let ty = Type::Decimal(precision.max(1) as u8, fraction.len() as u8);
    Ok((number::fit(number::parse(digits, ty.scale()), ty)?, ty))
}
