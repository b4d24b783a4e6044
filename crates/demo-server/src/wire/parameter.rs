//! The type and value of a call's parameter (2.2.5.4 to 2.2.5.6).

use super::{FIXED_SIZE, Reader, TIME_LENGTH, malformed, utf16};
use crate::message::{Message, Result};
use crate::value::datetime::{DAY, MINUTE, Moment, YEAR_1900, from_three_hundredths, unit};
use crate::value::number::{decimal, fit, fit_float};
use crate::value::{Type, Value, Width, guid, text};

pub(super) fn read(reader: &mut Reader<'_>) -> Result<(Type, Value)> {
    let id = reader.byte()?;
    match id {
        0x1F => return Ok((Type::Null, Value::Null)),
        0xA5 | 0xAD | 0xA7 | 0xAF | 0xE7 | 0xEF | 0x22 | 0x23 | 0x63 => return string(id, reader),
        _ => {}
    }
    let (ty, length) = match FIXED_SIZE.iter().find(|known| known.1 == id) {
        Some(&(ty, .., length)) => (ty, length.into()),
        None => (nullable_type(id, reader)?, reader.length(1)?),
    };
    let mut bytes = Reader(reader.take(length)?);
    let value = if length == 0 {
        Value::Null
    } else {
        scalar(ty, &mut bytes)?
    };
    if bytes.0.is_empty() {
        Ok((ty, value))
    } else {
        Err(malformed("a parameter is longer than its type"))
    }
}

fn nullable_type(id: u8, reader: &mut Reader<'_>) -> Result<Type> {
    if id == 0x28 {
        return Ok(Type::Date);
    }
    let size = reader.byte()?;
    if let Some(known) = FIXED_SIZE
        .iter()
        .find(|known| (known.2, known.3) == (id, size))
    {
        return Ok(known.0);
    }
    Ok(match (id, size) {
        (0x24, 16) => Type::Guid,
        (0x29, scale @ 0..=7) => Type::Time(scale),
        (0x2A, scale @ 0..=7) => Type::DateTime2(scale),
        (0x2B, scale @ 0..=7) => Type::DateTimeOffset(scale),
        (0x6A | 0x6C, _) => match (reader.byte()?, reader.byte()?) {
            (precision @ 1..=38, scale) if scale <= precision => Type::Decimal(precision, scale),
            _ => return Err(malformed("a decimal has a bad precision or scale")),
        },
        (0x62 | 0xF0 | 0xF1 | 0xF3, _) => {
            return Err(Message::unsupported(
                "xml, sql_variant, UDT or table parameters",
            ));
        }
        _ => return Err(malformed("a parameter has an unknown type")),
    })
}

fn scalar(ty: Type, bytes: &mut Reader<'_>) -> Result<Value> {
    let available = bytes.0.len();
    let mut next = |length: usize| bytes.number(length).map(|n| n as i64);
    // Out-of-range days saturate, and `store` then refuses them.
    let on = |days: i64, time: i64| days.saturating_mul(DAY).saturating_add(time);
    Ok(match ty {
        Type::Bit => Value::Integer((next(1)? != 0).into()),
        Type::TinyInt => Value::Integer(next(1)?),
        Type::SmallInt => Value::Integer((next(2)? as i16).into()),
        Type::Int => Value::Integer((next(4)? as i32).into()),
        Type::BigInt => Value::Integer(next(8)?),
        Type::Real => fit_float(f32::from_bits(next(4)? as u32).into(), ty)?,
        Type::Float => fit_float(f64::from_bits(next(8)? as u64), ty)?,
        Type::SmallMoney => decimal((next(4)? as i32).into()),
        Type::Money => decimal((next(4)? << 32 | next(4)?).into()),
        Type::Decimal(..) => {
            let sign = if next(1)? == 0 { -1 } else { 1 };
            let digits = bytes.take((available - 1).min(16))?;
            let magnitude = digits.iter().rfold(0, |n, byte| n << 8 | u128::from(*byte));
            fit(i128::try_from(magnitude).ok().map(|n| sign * n), ty)?
        }
        Type::Date => Moment::at(on(next(3)?, 0)).store(ty)?,
        Type::SmallDateTime => Moment::at(on(next(2)?, YEAR_1900 + next(2)? * MINUTE)).store(ty)?,
        Type::DateTime => Moment::at(on(
            (next(4)? as i32).into(),
            YEAR_1900 + from_three_hundredths(next(4)?),
        ))
        .store(ty)?,
        Type::Time(scale) | Type::DateTime2(scale) | Type::DateTimeOffset(scale) => {
            let time = next(TIME_LENGTH[usize::from(scale)].into())? * unit(scale);
            let days = if let Type::Time(_) = ty { 0 } else { next(3)? };
            let offset = if let Type::DateTimeOffset(_) = ty {
                (next(2)? as i16).into()
            } else {
                0
            };
            Moment {
                ticks: on(days, time + offset * MINUTE),
                offset,
            }
            .store(ty)?
        }
        _ => {
            guid((u128::from(bytes.number(8)?) | u128::from(bytes.number(8)?) << 64).to_le_bytes())
        }
    })
}

/// Reads the text and binary types, all as (max): the declaration gives the length that counts.
fn string(id: u8, reader: &mut Reader<'_>) -> Result<(Type, Value)> {
    let binary = matches!(id, 0xA5 | 0xAD | 0x22);
    let unicode = matches!(id, 0xE7 | 0xEF | 0x63);
    // text, ntext and image have lengths of four bytes.
    let (width, null) = if id < 0x80 {
        (4, 0xFFFF_FFFF)
    } else {
        (2, 0xFFFF)
    };
    let chunked = reader.length(width)? == 0xFFFF && width == 2;
    let utf8 = !binary && reader.take(5)?[3] & 0x04 != 0;
    let ty = if binary {
        Type::Binary(Width::Max)
    } else {
        Type::text(unicode || utf8, None)
    };

    let mut bytes = Vec::new();
    if chunked {
        if reader.number(8)? == u64::MAX {
            return Ok((ty, Value::Null));
        }
        while let length @ 1.. = reader.length(4)? {
            bytes.extend_from_slice(reader.take(length)?);
        }
    } else {
        match reader.length(width)? {
            length if length == null => return Ok((ty, Value::Null)),
            length => bytes.extend_from_slice(reader.take(length)?),
        }
    }
    let text = match () {
        () if binary => return Ok((ty, Value::Blob(bytes))),
        () if unicode => Some(utf16(&bytes)?),
        () if utf8 => String::from_utf8(bytes).ok(),
        () => text::decode(&bytes, false),
    };
    Ok((
        ty,
        Value::Text(text.ok_or_else(|| malformed("a parameter is not valid UTF-8"))?),
    ))
}
