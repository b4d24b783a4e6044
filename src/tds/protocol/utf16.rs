//! Text as TDS carries it. Most of it is ASCII, which needs no decoder and has a known length.

use encoding_rs::UTF_16LE;

#[inline]
pub(super) fn push(out: &mut Vec<u8>, text: &str) {
    if text.is_ascii() {
        out.extend(text.bytes().flat_map(|byte| [byte, 0]));
    } else {
        out.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    }
}

/// `B_VARCHAR`: a one-byte count of units, and the text, which is a name of at most 128.
pub(super) fn push_name(out: &mut Vec<u8>, name: &str) {
    out.push(name.encode_utf16().count() as u8);
    push(out, name);
}

/// `None` if it holds a lone surrogate.
#[inline]
pub(super) fn decode(bytes: &[u8]) -> Option<String> {
    short(bytes).or_else(|| long(bytes))
}

/// For a word or two, one plain loop beats starting up the wide ones. It leaves surrogates to those.
#[inline]
fn short(bytes: &[u8]) -> Option<String> {
    if bytes.len() > 32 || bytes.len() % 2 != 0 {
        return None;
    }
    let mut text = String::with_capacity(bytes.len());
    for unit in bytes.chunks_exact(2) {
        match u16::from_le_bytes([unit[0], unit[1]]) {
            ascii @ ..0x80 => text.push(char::from(ascii as u8)),
            other => text.push(char::from_u32(other.into())?),
        }
    }
    Some(text)
}

fn long(bytes: &[u8]) -> Option<String> {
    let general = || UTF_16LE.decode_without_bom_handling_and_without_replacement(bytes);
    ascii(bytes).or_else(|| general().map(Into::into))
}

/// A lone surrogate in a name or message is not worth failing the query for.
pub(super) fn decode_lossy(bytes: &[u8]) -> String {
    ascii(bytes).unwrap_or_else(|| UTF_16LE.decode_without_bom_handling(bytes).0.into_owned())
}

#[inline]
fn ascii(bytes: &[u8]) -> Option<String> {
    let units = bytes
        .chunks_exact(2)
        .map(|unit| u16::from_le_bytes([unit[0], unit[1]]));
    if bytes.len() % 2 != 0 || units.clone().fold(0, |all, unit| all | unit) > 0x7F {
        return None;
    }
    String::from_utf8(units.map(|unit| unit as u8).collect()).ok()
}
