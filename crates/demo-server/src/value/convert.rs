//! CAST, and the conversions that T-SQL makes unasked.

use super::datetime::{DAY, Moment, YEAR_1900};
use super::number::{self, digits, fit, fit_float, power, rescale};
use super::{Type, Value, ValueRef, Width, bytes, float, guid, guid_bytes, string, text};
use crate::message::{Message, Result, excerpt};

/// Converts as CAST does, or as CONVERT with a `style`. Text that is too long is cut.
pub(crate) fn convert(
    value: ValueRef<'_>,
    from: Type,
    to: Type,
    style: Option<i64>,
) -> Result<Value> {
    match (from, to) {
        _ if value == ValueRef::Null => Ok(Value::Null),
        (_, Type::Text { unicode, width }) => {
            let shown = show(value, from, unicode, style)?;
            let too_long = width.limit().is_some_and(|limit| shown.len() > limit);
            match from {
                Type::TinyInt | Type::SmallInt | Type::Int if too_long && !unicode => {
                    Ok(fit_text("*".into(), width))
                }
                _ if too_long && (from.is_number() || from == Type::Guid) => {
                    Err(Message::overflow(to.name()))
                }
                _ if unicode => Ok(fit_text(shown, width)),
                _ => Ok(fit_text(text::narrow(&shown).into_owned(), width)),
            }
        }
        (Type::Text { unicode, .. }, Type::Binary(width)) => {
            Ok(fit_bytes(&text::encode(string(value)?, unicode), width))
        }
        (Type::Binary(_), Type::Binary(width)) => Ok(fit_bytes(bytes(value)?, width)),
        (Type::Guid, Type::Binary(width)) => Ok(fit_bytes(&guid_bytes(value)?, width)),
        (Type::Guid, Type::Guid) => guid_bytes(value).map(guid),
        (Type::Text { .. }, _) => read(string(value)?, from, to),
        _ if from.is_number() && to.is_number() => convert_number(value, from, to),
        (Type::Date, Type::Time(_)) | (Type::Time(_), Type::Date) => Err(impossible(from, to)),
        _ if from.is_temporal() && to.is_temporal() => Moment::load(value, from)?.store(to),
        (_, Type::DateTime | Type::SmallDateTime) if from.is_integer() => {
            let ticks = digits(value)? * i128::from(DAY) + i128::from(YEAR_1900);
            Moment::at(ticks.try_into().unwrap_or(-1)).store(to)
        }
        _ => Err(impossible(from, to)),
    }
}

/// Converts for a table's column, which refuses to lose text.
pub(crate) fn assign(value: ValueRef<'_>, from: Type, to: Type, column: &str) -> Result<Value> {
    let length = match value {
        ValueRef::Text(_) if from.is_text() && to.is_text() => {
            text::length(string(value)?.trim_end_matches(' '))
        }
        ValueRef::Blob(bytes) if matches!((from, to), (Type::Binary(_), Type::Binary(_))) => {
            bytes.len()
        }
        _ => 0,
    };
    if to.length().is_some_and(|limit| length > limit) {
        return Err(Message::error(
            2628,
            format!(
                "String or binary data would be truncated in column '{column}', which is {to}."
            ),
        ));
    }
    convert(value, from, to, None)
}

fn impossible(from: Type, to: Type) -> Message {
    Message::unsupported(format_args!("converting {} to {}", from.name(), to.name()))
}

fn fit_text(mut shown: String, width: Width) -> Value {
    if let Some(limit) = width.limit() {
        shown.truncate(text::split(&shown, limit).0.len());
        if let Width::Fixed(_) = width {
            shown += &" ".repeat(limit - text::length(&shown));
        }
    }
    Value::Text(shown)
}

fn fit_bytes(bytes: &[u8], width: Width) -> Value {
    let mut bytes = bytes[..bytes.len().min(width.limit().unwrap_or(usize::MAX))].to_vec();
    if let Width::Fixed(length) = width {
        bytes.resize(length.into(), 0);
    }
    Value::Blob(bytes)
}

fn convert_number(value: ValueRef<'_>, from: Type, to: Type) -> Result<Value> {
    if from.is_float() {
        let x = float(value)?;
        return match to {
            Type::Bit => Ok(Value::Integer((x != 0.0).into())),
            _ if to.is_float() => fit_float(x, to),
            _ if to.is_integer() => fit(Some(x as i128), to),
            _ => fit(number::parse(&format!("{x:.60}"), to.scale()), to),
        };
    }
    let n = digits(value)?;
    match (from, to) {
        (_, Type::Bit) => Ok(Value::Integer((n != 0).into())),
        _ if to.is_float() => fit_float(
            number::format(n, from.scale()).parse().unwrap_or(f64::NAN),
            to,
        ),
        // A decimal is cut to an integer, whereas money is rounded.
        (Type::Decimal(_, scale), _) if to.is_integer() => fit(Some(n / power(scale)), to),
        _ => fit(rescale(n, from.scale(), to.scale()), to),
    }
}

/// The order in which a GUID's text shows its bytes. It is its own inverse.
const GUID_TEXT_ORDER: [usize; 16] = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15];

fn show(value: ValueRef<'_>, from: Type, unicode: bool, style: Option<i64>) -> Result<String> {
    Ok(match from {
        Type::Text { .. } => string(value)?.to_owned(),
        Type::Binary(_) => text::decode(bytes(value)?, unicode)
            .ok_or_else(|| Message::unsupported("text that is not valid UTF-16"))?,
        Type::Guid => {
            let wire = guid_bytes(value)?;
            let hex = format!(
                "{:032X}",
                u128::from_be_bytes(GUID_TEXT_ORDER.map(|at| wire[at]))
            );
            [
                &hex[..8],
                &hex[8..12],
                &hex[12..16],
                &hex[16..20],
                &hex[20..],
            ]
            .join("-")
        }
        Type::Money | Type::SmallMoney => {
            number::format(rescale(digits(value)?, 4, 2).unwrap_or(0), 2)
        }
        Type::Real | Type::Float => number::format_float(float(value)?),
        _ if from.is_temporal() => Moment::load(value, from)?.format(from, style)?,
        _ => number::format(digits(value)?, from.scale()),
    })
}

fn read(original: &str, from: Type, to: Type) -> Result<Value> {
    let (source, target) = (from.name(), to.name());
    let text = original.trim_matches(' ');
    if to.is_temporal() {
        let failed = || {
            Message::error(
                241,
                "Conversion failed when converting date and/or time from character string. \
                 The demo server reads forms such as 2024-01-31 13:45:00, 20240131 and 01/31/2024.",
            )
        };
        return Moment::parse(text, true).ok_or_else(failed)?.store(to);
    }
    if to == Type::Guid {
        let groups: Vec<&str> = text
            .trim_start_matches('{')
            .trim_end_matches('}')
            .split('-')
            .collect();
        let shaped =
            groups.iter().map(|group| group.len()).eq([8, 4, 4, 4, 12]) && !text.contains('+');
        return match u128::from_str_radix(&groups.concat(), 16) {
            Ok(n) if shaped => Ok(guid(GUID_TEXT_ORDER.map(|at| n.to_be_bytes()[at]))),
            _ => Err(Message::error(
                8169,
                "Conversion failed when converting from a character string to uniqueidentifier.",
            )),
        };
    }
    let text = if text.is_empty() && !matches!(to, Type::Decimal(..)) {
        "0"
    } else {
        text
    };
    if to.is_integer() {
        let number = match text.parse::<i128>() {
            Ok(n) if to == Type::Bit => (n != 0).into(),
            Ok(n) => n,
            _ if to == Type::Bit && text.eq_ignore_ascii_case("true") => 1,
            _ if to == Type::Bit && text.eq_ignore_ascii_case("false") => 0,
            _ => {
                let value = excerpt(original);
                return Err(Message::error(
                    245,
                    format!(
                        "Conversion failed when converting the {source} value '{value}' to data type {target}."
                    ),
                ));
            }
        };
        return fit(Some(number), to);
    }
    let failed = || {
        Message::error(
            8114,
            format!("Error converting data type {source} to {target}."),
        )
    };
    if to.is_float() {
        fit_float(
            text.parse()
                .ok()
                .filter(|x: &f64| x.is_finite())
                .ok_or_else(failed)?,
            to,
        )
    } else {
        fit(
            Some(number::parse(text, to.scale()).ok_or_else(failed)?),
            to,
        )
    }
}
