//! Exact decimals, and arithmetic that fails where SQL Server's does.

use super::{Type, Value, ValueRef, bytes, float, integer, mistyped};
use crate::message::{Message, Result};

/// Stores the digits of a decimal. Flipping the sign bit makes byte order the numeric order.
pub(crate) fn decimal(digits: i128) -> Value {
    Value::Blob((digits ^ i128::MIN).to_be_bytes().to_vec())
}

/// The digits of an integer, decimal or money value, without the point.
pub(crate) fn digits(value: ValueRef<'_>) -> Result<i128> {
    if let ValueRef::Integer(n) = value {
        return Ok(n.into());
    }
    let stored = bytes(value)?.try_into().map_err(|_| mistyped())?;
    Ok(i128::from_be_bytes(stored) ^ i128::MIN)
}

pub(crate) fn power(exponent: u8) -> i128 {
    10_i128.saturating_pow(exponent.into())
}

/// Moves the point, rounding half away from zero. `None` on overflow.
pub(crate) fn rescale(digits: i128, from: u8, to: u8) -> Option<i128> {
    if to >= from {
        return digits.checked_mul(10_i128.checked_pow((to - from).into())?);
    }
    let tenths = digits / power(from - to - 1);
    Some(tenths / 10 + tenths % 10 / 5)
}

/// Stores `digits` as an integer, decimal or money type, if they are in its range.
pub(crate) fn fit(digits: Option<i128>, ty: Type) -> Result<Value> {
    let fits = |n: &i128| match ty {
        Type::Bit => (0..=1).contains(n),
        Type::TinyInt => u8::try_from(*n).is_ok(),
        Type::SmallInt => i16::try_from(*n).is_ok(),
        Type::Int | Type::SmallMoney => i32::try_from(*n).is_ok(),
        Type::BigInt | Type::Money => i64::try_from(*n).is_ok(),
        _ => n.unsigned_abs() < power(ty.digits().0).unsigned_abs(),
    };
    match digits.filter(fits) {
        Some(n) if ty.is_integer() => Ok(Value::Integer(n as i64)),
        Some(n) => Ok(decimal(n)),
        None => Err(Message::overflow(ty.name())),
    }
}

pub(crate) fn fit_float(x: f64, ty: Type) -> Result<Value> {
    let x = if ty == Type::Real {
        f64::from(x as f32)
    } else {
        x
    };
    if x.is_finite() {
        Ok(Value::Real(x))
    } else {
        Err(Message::overflow(ty.name()))
    }
}

/// Reads `-12.5` as digits at `scale`.
pub(crate) fn parse(text: &str, scale: u8) -> Option<i128> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if whole.len() + fraction.len() == 0
        || !whole
            .bytes()
            .chain(fraction.bytes())
            .all(|b| b.is_ascii_digit())
    {
        return None;
    }
    let scale = usize::from(scale);
    let kept = &fraction[..fraction.len().min(scale)];
    let round_up = fraction
        .as_bytes()
        .get(scale)
        .is_some_and(|next| *next >= b'5');
    let digits: i128 = format!("0{whole}{kept:0<scale$}").parse().ok()?;
    let digits = digits.checked_add(round_up.into())?;
    Some(if text.starts_with('-') {
        -digits
    } else {
        digits
    })
}

pub(crate) fn format(digits: i128, scale: u8) -> String {
    let scale = usize::from(scale);
    let mut text = format!("{:0>1$}", digits.unsigned_abs(), scale + 1);
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    if digits < 0 {
        text.insert(0, '-');
    }
    text
}

/// A float as CAST shows it: six digits, as C's `%g` with a three-digit exponent.
pub(crate) fn format_float(x: f64) -> String {
    let scientific = format!("{x:.5e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let exponent: i32 = exponent.parse().unwrap_or(0);
    if (-4..6).contains(&exponent) {
        scientific.parse().unwrap_or(x).to_string()
    } else {
        format!(
            "{}e{exponent:+04}",
            mantissa.trim_end_matches('0').trim_end_matches('.')
        )
    }
}

/// The type of `left operator right` when it is decimal, by the table in T-SQL's reference.
pub(crate) fn decimal_result(operator: &str, left: Type, right: Type) -> Type {
    let ((p1, s1), (p2, s2)) = (left.digits(), right.digits());
    let (whole, scale) = match operator {
        "*" => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        "/" => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
        "%" => ((p1 - s1).min(p2 - s2), s1.max(s2)),
        _ => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
    };
    match operator {
        _ if whole + scale <= 38 => Type::Decimal(whole + scale, scale),
        "*" | "/" => Type::Decimal(38, scale.min(38_u8.saturating_sub(whole).max(6))),
        _ => Type::Decimal(38, scale.min(39 - whole)),
    }
}

/// Computes `left operator right` as type `ty`. Each operand comes with its scale.
pub(crate) fn arithmetic(
    operator: &str,
    ty: Type,
    (left, s1): (ValueRef<'_>, u8),
    (right, s2): (ValueRef<'_>, u8),
) -> Result<Value> {
    if ty.is_float() {
        let (a, b) = (float(left)?, float(right)?);
        let result = match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            _ if b == 0.0 => return Err(Message::divide_by_zero()),
            _ => a / b,
        };
        return fit_float(result, ty);
    }
    let (a, b) = (digits(left)?, digits(right)?);
    if b == 0 && matches!(operator, "/" | "%") {
        return Err(Message::divide_by_zero());
    }
    let aligned = |combine: fn(i128, i128) -> Option<i128>| {
        let scale = s1.max(s2);
        rescale(
            combine(rescale(a, s1, scale)?, rescale(b, s2, scale)?)?,
            scale,
            ty.scale(),
        )
    };
    let result = match operator {
        "+" => aligned(i128::checked_add),
        "-" => aligned(i128::checked_sub),
        "%" => aligned(i128::checked_rem),
        "*" => a
            .checked_mul(b)
            .and_then(|product| rescale(product, s1 + s2, ty.scale())),
        _ => rescale(a, s1, ty.scale() + s2).and_then(|a| a.checked_div(b)),
    };
    fit(result, ty)
}

/// ROUND(value, places), which keeps the type.
pub(crate) fn round(value: ValueRef<'_>, ty: Type, places: ValueRef<'_>) -> Result<Value> {
    let places = integer(places)?.clamp(-38, 38) as i32;
    if ty.is_float() {
        let (x, factor) = (float(value)?, 10_f64.powi(places));
        return fit_float(
            if (x * factor).is_finite() {
                (x * factor).round() / factor
            } else {
                x
            },
            ty,
        );
    }
    let dropped = (i32::from(ty.scale()) - places).clamp(0, 38) as u8;
    fit(
        rescale(digits(value)?, dropped, 0).and_then(|n| rescale(n, 0, dropped)),
        ty,
    )
}
