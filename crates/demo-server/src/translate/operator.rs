//! Arithmetic, and the joining of texts.

use super::{Typed, invalid_operand};
use crate::message::{Message, Result};
use crate::value::{Type, longest, number};

pub(super) fn arithmetic(left: &Typed, operator: &str, right: &Typed) -> Result<Typed> {
    let ty = match left.ty.common(right.ty) {
        Type::Null => Type::Int,
        ty => ty,
    };
    match (ty, operator) {
        (Type::Text { .. }, "+") => {
            return Ok(concatenate(&[
                left.clone().into_text(),
                right.clone().into_text(),
            ]));
        }
        (Type::DateTime | Type::SmallDateTime | Type::Binary(_), "+" | "-") => {
            return Err(Message::unsupported(format_args!(
                "{} {operator} {}",
                left.ty.name(),
                right.ty.name()
            )));
        }
        _ if !ty.is_number() || ty == Type::Bit || (ty.is_float() && operator == "%") => {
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

pub(super) fn negate(value: &Typed) -> Result<Typed> {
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
