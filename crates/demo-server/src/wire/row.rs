//! The types and values of result columns (2.2.5.4 to 2.2.5.6).

use super::{COLLATION, FIXED_SIZE, TIME_LENGTH};
use crate::message::Result;
use crate::value::datetime::{DAY, MINUTE, Moment, YEAR_1900, three_hundredths, unit};
use crate::value::number::digits;
use crate::value::{
    Type, ValueRef, Width, bytes, float, guid_bytes, integer, mistyped, string, text,
};

/// How a type of constant size is announced.
struct Scalar {
    /// The id for a NOT NULL column, whose values have no length byte. Newer types have none.
    fixed_id: Option<u8>,
    nullable_id: u8,
    length: u8,
}

fn scalar(ty: Type) -> Scalar {
    let ty = if ty == Type::Null { Type::Int } else { ty };
    if let Some(&(_, fixed_id, nullable_id, length)) = FIXED_SIZE.iter().find(|known| known.0 == ty)
    {
        return Scalar {
            fixed_id: Some(fixed_id),
            nullable_id,
            length,
        };
    }
    let (nullable_id, length) = match ty {
        Type::Decimal(..=9, _) => (0x6A, 5),
        Type::Decimal(..=19, _) => (0x6A, 9),
        Type::Decimal(..=28, _) => (0x6A, 13),
        Type::Decimal(..) => (0x6A, 17),
        Type::Date => (0x28, 3),
        Type::Time(scale) => (0x29, TIME_LENGTH[usize::from(scale)]),
        Type::DateTime2(scale) => (0x2A, TIME_LENGTH[usize::from(scale)] + 3),
        Type::DateTimeOffset(scale) => (0x2B, TIME_LENGTH[usize::from(scale)] + 5),
        _ => (0x24, 16),
    };
    Scalar {
        fixed_id: None,
        nullable_id,
        length,
    }
}

/// Appends a column's user type, flags and TYPE_INFO.
pub(super) fn put_type(out: &mut Vec<u8>, ty: Type, nullable: bool) {
    out.extend([0, 0, 0, 0, nullable.into(), 0]);
    if let Type::Text { width, .. } | Type::Binary(width) = ty {
        let (varying_id, unit) = match ty {
            Type::Text { unicode: true, .. } => (0xE7, 2),
            Type::Text { .. } => (0xA7, 1),
            _ => (0xA5, 1),
        };
        out.push(if let Width::Fixed(_) = width {
            varying_id + 8
        } else {
            varying_id
        });
        out.extend(
            width
                .limit()
                .map_or(0xFFFF, |units| (unit * units) as u16)
                .to_le_bytes(),
        );
        if ty.is_text() {
            out.extend(COLLATION);
        }
        return;
    }
    let Scalar {
        fixed_id,
        nullable_id: id,
        length,
    } = scalar(ty);
    match (ty, fixed_id) {
        (_, Some(id)) if !nullable => out.push(id),
        (Type::Date, _) => out.push(id),
        (Type::Decimal(precision, scale), _) => out.extend([id, length, precision, scale]),
        (Type::Time(scale) | Type::DateTime2(scale) | Type::DateTimeOffset(scale), _) => {
            out.extend([id, scale])
        }
        _ => out.extend([id, length]),
    }
}

pub(super) fn put_value(
    out: &mut Vec<u8>,
    ty: Type,
    nullable: bool,
    value: ValueRef<'_>,
) -> Result<()> {
    if let Type::Text { width, .. } | Type::Binary(width) = ty {
        return put_string(out, ty, width, value);
    }
    let Scalar {
        fixed_id, length, ..
    } = scalar(ty);
    let has_length = nullable || fixed_id.is_none();
    if value == ValueRef::Null {
        out.push(0);
        return if has_length { Ok(()) } else { Err(mistyped()) };
    }
    if has_length {
        out.push(length);
    }
    let mut put =
        |number: i64, length: u8| out.extend_from_slice(&number.to_le_bytes()[..length.into()]);
    match ty {
        Type::Real => put((float(value)? as f32).to_bits().into(), 4),
        Type::Float => put(float(value)?.to_bits() as i64, 8),
        Type::SmallMoney => put(digits(value)? as i64, 4),
        Type::Money => put((digits(value)? as i64).rotate_left(32), 8),
        Type::Decimal(..) => {
            let digits = digits(value)?;
            out.push((digits >= 0).into());
            out.extend_from_slice(&digits.unsigned_abs().to_le_bytes()[..usize::from(length) - 1]);
        }
        Type::Guid => out.extend(guid_bytes(value)?),
        Type::Date => put(integer(value)? / DAY, 3),
        Type::SmallDateTime | Type::DateTime => {
            let ticks = integer(value)?;
            put(ticks / DAY - YEAR_1900 / DAY, length / 2);
            put(
                if length == 4 {
                    ticks % DAY / MINUTE
                } else {
                    three_hundredths(ticks)
                },
                length / 2,
            );
        }
        Type::Time(scale) | Type::DateTime2(scale) | Type::DateTimeOffset(scale) => {
            let moment = Moment::load(value, ty)?;
            put(
                moment.utc() % DAY / unit(scale),
                TIME_LENGTH[usize::from(scale)],
            );
            if !matches!(ty, Type::Time(_)) {
                put(moment.utc() / DAY, 3);
            }
            if matches!(ty, Type::DateTimeOffset(_)) {
                put(moment.offset, 2);
            }
        }
        _ => put(integer(value)?, length),
    }
    Ok(())
}

fn put_string(out: &mut Vec<u8>, ty: Type, width: Width, value: ValueRef<'_>) -> Result<()> {
    let prefix = if width == Width::Max { 8 } else { 2 };
    let start = out.len();
    // All ones mean NULL; for any other value the length replaces them below.
    out.extend_from_slice(&[0xFF; 8][..prefix]);
    if value == ValueRef::Null {
        return Ok(());
    }
    let length = if let Some(limit) = width.limit() {
        match ty {
            Type::Text { unicode: true, .. } => text::put_utf16(out, string(value)?),
            Type::Text { .. } => out.extend_from_slice(&text::encode(string(value)?, false)),
            _ => out.extend_from_slice(bytes(value)?),
        }
        let length = out.len() - start - prefix;
        if length > limit << usize::from(ty.is_unicode()) {
            return Err(mistyped());
        }
        length
    } else {
        let content = if ty.is_text() {
            text::encode(string(value)?, ty.is_unicode())
        } else {
            bytes(value)?.into()
        };
        out.reserve(content.len() + content.len() / 1000 + 64);
        for chunk in content.chunks(8000).chain([&[][..]]) {
            out.extend((chunk.len() as u32).to_le_bytes());
            out.extend_from_slice(chunk);
        }
        content.len()
    };
    out[start..start + prefix].copy_from_slice(&(length as u64).to_le_bytes()[..prefix]);
    Ok(())
}
