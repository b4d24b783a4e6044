//! Values and conditions, which T-SQL keeps apart.

use sqlparser::ast::{
    self, BinaryOperator as Op, CaseWhen, CastKind, DataType, Expr, Ident, InTarget, Query,
    UnaryOperator,
};

use super::{MAX_SQL, Translator, Typed, common_type, invalid_operand, join, no_such_column};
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
                kind,
                expr,
                data_type,
                ..
            } => self.cast(expr, data_type, *kind == CastKind::TryCast, None),
            Expr::Convert {
                is_try,
                expr,
                data_type: Some(to),
                styles,
                ..
            } => self.cast(expr, to, *is_try, styles.first()),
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
        match (op, right) {
            // The parser ranks these below `+`, and T-SQL level with it.
            (Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor, Expr::BinaryOp { .. }) => {
                Err(Message::unsupported(
                    "a bitwise operator followed by another operator; add parentheses",
                ))
            }
            (
                Op::Plus
                | Op::Minus
                | Op::Multiply
                | Op::Divide
                | Op::Modulo
                | Op::BitwiseAnd
                | Op::BitwiseOr
                | Op::BitwiseXor,
                _,
            ) => {
                let (mut a, mut b) = (self.value(left)?, self.value(right)?);
                // Beside a decimal, an integer literal has just the digits that it is written with.
                if matches!(a.ty.common(b.ty), Type::Decimal(..)) {
                    for operand in [&mut a, &mut b] {
                        if operand.ty == Type::Int
                            && operand.sql.bytes().all(|byte| byte.is_ascii_digit())
                        {
                            let ty = Type::Decimal(operand.sql.len() as u8, 0);
                            *operand = Typed::new(operand.cast(ty), ty);
                        }
                    }
                }
                arithmetic(&a, &op.to_string(), &b)
            }
            _ => Err(Message::syntax(op)),
        }
    }

    fn cast(
        &mut self,
        expr: &Expr,
        to: &DataType,
        lenient: bool,
        style: Option<&Expr>,
    ) -> Result<Typed> {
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
        let function = if lenient {
            "t_try_convert"
        } else {
            "t_convert"
        };
        Ok(Typed::new(
            format!("{function}({}, '{}', '{to}', {style})", value.sql, value.ty),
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
    fn one_column(&mut self, query: &Query) -> Result<(String, Typed)> {
        let relation = self.subquery(query)?;
        match &relation.columns[..] {
            [column] => Ok((
                format!("({})", relation.sql),
                Typed::new("c0".to_owned(), column.ty),
            )),
            _ => Err(Message::error(
                116,
                "Only one expression can be specified in the select list when the subquery is not introduced with EXISTS.",
            )),
        }
    }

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
            Expr::IsDistinctFrom(left, right) => {
                compare(&self.value(left)?, "IS NOT", &self.value(right)?)
            }
            Expr::IsNotDistinctFrom(left, right) => {
                compare(&self.value(left)?, "IS", &self.value(right)?)
            }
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
                return Err(Message::error(4145, "An expression of non-boolean type specified in a context where a condition is expected.").class(15));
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

/// Joins texts. Unless one of them is (max), the result is cut at the longest other type.
pub(super) fn concatenate(texts: &[Typed]) -> Typed {
    let unicode = texts.iter().any(|text| text.ty.is_unicode());
    let length: Option<usize> = texts.iter().map(|text| text.ty.length()).sum();
    let sql = format!(
        "({})",
        texts
            .iter()
            .map(|text| text.sql.as_str())
            .collect::<Vec<_>>()
            .join(" || ")
    );
    let ty = Type::text(unicode, length.map(|length| length.min(longest(unicode))));
    Typed::new(Typed::new(sql, Type::text(unicode, length)).cast(ty), ty)
}

pub(super) fn arithmetic(left: &Typed, operator: &str, right: &Typed) -> Result<Typed> {
    let ty = match left.ty.common(right.ty) {
        Type::Null => Type::Int,
        ty => ty,
    };
    let bitwise = matches!(operator, "&" | "|" | "^");
    match (ty, operator) {
        (Type::Text { .. }, "+") => {
            return Ok(concatenate(&[
                left.clone().into_text(),
                right.clone().into_text(),
            ]));
        }
        (Type::DateTime | Type::SmallDateTime, "+" | "-") if right.ty.is_integer() => {
            return Ok(Typed::new(
                format!(
                    "t_dateadd('day', {operator}({}), {}, '{ty}')",
                    right.sql, left.sql
                ),
                ty,
            ));
        }
        (Type::DateTime | Type::SmallDateTime | Type::Binary(_), "+" | "-") => {
            return Err(Message::unsupported(format_args!(
                "{} {operator} {}",
                left.ty.name(),
                right.ty.name()
            )));
        }
        _ if bitwise && ty.is_integer() => {}
        _ if bitwise
            || !ty.is_number()
            || ty == Type::Bit
            || (ty.is_float() && operator == "%") =>
        {
            return Err(invalid_operand(ty, &format!("the '{operator}'")));
        }
        _ => {}
    }
    // Exact operands keep their own scales; any other takes the type of the two together.
    let [a, b] = [left, right].map(|side| {
        if !ty.is_float() && side.ty.is_number() {
            side.ty
        } else {
            ty
        }
    });
    let ty = if let Type::Decimal(..) = ty {
        number::decimal_result(operator, a, b)
    } else {
        ty
    };
    let sql = format!(
        "t_arithmetic('{operator}', '{ty}', {}, {}, {}, {})",
        left.cast(a),
        a.scale(),
        right.cast(b),
        b.scale()
    );
    Ok(Typed::new(sql, ty))
}

fn negate(value: &Typed) -> Result<Typed> {
    let ty = match value.ty {
        Type::Null => Type::Int,
        Type::TinyInt => Type::SmallInt,
        ty if ty.is_number() && ty != Type::Bit => ty,
        ty => return Err(invalid_operand(ty, "minus")),
    };
    let minus_one = if ty.is_float() { "-1.0" } else { "-1" };
    Ok(Typed {
        sql: format!(
            "t_arithmetic('*', '{ty}', {minus_one}, 0, {}, {})",
            value.sql,
            ty.scale()
        ),
        ty,
        ..*value
    })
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
