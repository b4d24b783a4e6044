//! From a parameter to its type and bytes (2.2.5.5, 2.2.5.6).

use std::borrow::Cow;

use super::collation::Collation;
use crate::tds::{
    Date, DateTime, DateTimeOffset, Decimal, Error, ErrorKind, Guid, Time, types::Data,
};

/// Longer values need a `(max)` type. Shorter ones all declare this size, so that one query plan
/// serves them all.
const MAX_SHORT_BYTES: usize = 8000;
/// Times are always sent to 100 ns.
const TIME_SCALE: u8 = 7;

pub(super) fn push_utf16(out: &mut Vec<u8>, text: &str) {
    if text.is_ascii() {
        out.extend(text.bytes().flat_map(|byte| [byte, 0]));
    } else {
        out.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    }
}

/// Writes the type and the value, and returns the type's declaration in SQL. An output gets the
/// widest form of its type, so that the result is not cut to fit what went in.
pub(super) fn parameter(
    out: &mut Vec<u8>,
    data: &Data<'_>,
    collation: Collation,
    is_output: bool,
) -> Result<Cow<'static, str>, Error> {
    let name = match *data {
        Data::Bit(value) => scalar(out, "bit", &[0x68, 1], value.map(|bit| [bit.into()])),
        Data::TinyInt(value) => scalar(out, "tinyint", &[0x26, 1], value.map(u8::to_le_bytes)),
        Data::SmallInt(value) => scalar(out, "smallint", &[0x26, 2], value.map(i16::to_le_bytes)),
        Data::Int(value) => scalar(out, "int", &[0x26, 4], value.map(i32::to_le_bytes)),
        Data::BigInt(value) => scalar(out, "bigint", &[0x26, 8], value.map(i64::to_le_bytes)),
        Data::Real(Some(value)) if !value.is_finite() => return Err(not_finite()),
        Data::Float(Some(value)) if !value.is_finite() => return Err(not_finite()),
        Data::Real(value) => scalar(out, "real", &[0x6D, 4], value.map(f32::to_le_bytes)),
        Data::Float(value) => scalar(out, "float", &[0x6D, 8], value.map(f64::to_le_bytes)),
        Data::Guid(value) => scalar(
            out,
            "uniqueidentifier",
            &[0x24, 16],
            value.map(Guid::to_wire),
        ),
        Data::Date(value) => scalar(out, "date", &[0x28], value.map(date)),
        Data::Time(value) => scalar(out, "time(7)", &[0x29, TIME_SCALE], value.map(time)),
        Data::DateTime(value) => match value.and_then(DateTime::to_datetime) {
            Some((days, in_300ths)) if !is_output => {
                let bytes = [days.to_le_bytes(), in_300ths.to_le_bytes()].concat();
                scalar(out, "datetime", &[0x6F, 8], Some(bytes))
            }
            _ => scalar(
                out,
                "datetime2(7)",
                &[0x2A, TIME_SCALE],
                value.map(datetime2),
            ),
        },
        Data::DateTimeOffset(value) => scalar(
            out,
            "datetimeoffset(7)",
            &[0x2B, TIME_SCALE],
            value.map(datetimeoffset),
        ),
        Data::Decimal(value) => return Ok(decimal(out, value, is_output).into()),
        Data::Text(ref text) => {
            let length = text.as_ref().map(|text| 2 * text.encode_utf16().count());
            let write = |out: &mut Vec<u8>| push_utf16(out, text.as_deref().unwrap_or_default());
            let is_max = string(out, 0xE7, &collation.0, length, is_output, write)?;
            if is_max {
                "nvarchar(max)"
            } else {
                "nvarchar(4000)"
            }
        }
        Data::Binary(ref bytes) => {
            let length = bytes.as_ref().map(|bytes| bytes.len());
            let write = |out: &mut Vec<u8>| out.extend(bytes.as_deref().unwrap_or_default());
            let is_max = string(out, 0xA5, &[], length, is_output, write)?;
            if is_max {
                "varbinary(max)"
            } else {
                "varbinary(8000)"
            }
        }
    };
    Ok(name.into())
}

fn not_finite() -> Error {
    Error::conversion("SQL Server has no NaN or infinity")
}

/// A value with a one-byte length. Returns `name`.
fn scalar(
    out: &mut Vec<u8>,
    name: &'static str,
    type_info: &[u8],
    value: Option<impl AsRef<[u8]>>,
) -> &'static str {
    let bytes = value.as_ref().map_or(&[][..], AsRef::as_ref);
    out.extend(type_info);
    out.push(bytes.len() as u8);
    out.extend(bytes);
    name
}

/// Returns whether it took the `(max)` form.
fn string(
    out: &mut Vec<u8>,
    code: u8,
    collation: &[u8],
    length: Option<usize>,
    is_output: bool,
    write: impl FnOnce(&mut Vec<u8>),
) -> Result<bool, Error> {
    let is_max = is_output || length > Some(MAX_SHORT_BYTES);
    out.push(code);
    out.extend(
        if is_max {
            u16::MAX
        } else {
            MAX_SHORT_BYTES as u16
        }
        .to_le_bytes(),
    );
    out.extend(collation);
    match length {
        None if is_max => out.extend(u64::MAX.to_le_bytes()),
        None => out.extend(u16::MAX.to_le_bytes()),
        Some(length) if is_max => {
            let length = i32::try_from(length)
                .map_err(|_| Error::new(ErrorKind::Limit, "a value is over SQL Server's 2 GB"))?;
            out.extend(i64::from(length).to_le_bytes());
            if length > 0 {
                out.extend(length.to_le_bytes());
                write(out);
            }
            out.extend([0; 4]);
        }
        Some(length) => {
            out.extend((length as u16).to_le_bytes());
            write(out);
        }
    }
    Ok(is_max)
}

/// An input has no more precision than it needs: SQL Server drops places from a product whose
/// factors claim 38 digits.
fn decimal(out: &mut Vec<u8>, value: Option<Decimal>, is_output: bool) -> String {
    let (precision, scale) = match (value, is_output) {
        (Some(value), false) => (value.precision(), value.scale()),
        (Some(value), true) => (38, value.scale()),
        (None, false) => (1, 0),
        (None, true) => (38, 18),
    };
    let bytes = value.map(|value| {
        let sign = [u8::from(value.mantissa() >= 0)];
        [&sign[..], &value.mantissa().unsigned_abs().to_le_bytes()].concat()
    });
    let name = scalar(out, "decimal", &[0x6A, 17, precision, scale], bytes);
    format!("{name}({precision},{scale})")
}

fn date(date: Date) -> [u8; 3] {
    let [low @ .., _] = date.days().to_le_bytes();
    low
}

fn time(time: Time) -> [u8; 5] {
    let [low @ .., _, _, _] = time.ticks().to_le_bytes();
    low
}

fn datetime2(value: DateTime) -> Vec<u8> {
    [&time(value.time())[..], &date(value.date())].concat()
}

fn datetimeoffset(value: DateTimeOffset) -> Vec<u8> {
    [
        &datetime2(value.utc())[..],
        &value.offset_minutes().to_le_bytes(),
    ]
    .concat()
}
