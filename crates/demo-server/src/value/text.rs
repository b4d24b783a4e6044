//! Text under the server's one collation, SQL_Latin1_General_CP1_CI_AS: case is ignored, accents are not.

use std::borrow::Cow;
use std::cmp::Ordering;

use encoding_rs::WINDOWS_1252;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub(crate) fn fold(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Whether two identifiers are the same.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a.chars().map(fold).eq(b.chars().map(fold))
}

/// Punctuation sorts before digits, and digits before letters.
fn weight(c: char) -> (bool, char) {
    if c.is_ascii() {
        (c.is_ascii_alphanumeric(), c.to_ascii_lowercase())
    } else {
        (c.is_alphanumeric(), fold(c))
    }
}

/// Orders by the bare letters, and by accents only among equals. Trailing spaces do not count.
pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    let (a, b) = (a.trim_end_matches(' '), b.trim_end_matches(' '));
    if a.is_ascii() && b.is_ascii() {
        return a.chars().map(weight).cmp(b.chars().map(weight));
    }
    letters(a)
        .cmp(letters(b))
        .then_with(|| a.nfd().map(fold).cmp(b.nfd().map(fold)))
}

fn letters(text: &str) -> impl Iterator<Item = (bool, char)> {
    let bare = text.nfd().filter(|c| !is_combining_mark(*c)).map(fold);
    bare.flat_map(|c| match c {
        'ø' => [Some('o'), None],
        'ł' => [Some('l'), None],
        'đ' | 'ð' => [Some('d'), None],
        'æ' => [Some('a'), Some('e')],
        'œ' => [Some('o'), Some('e')],
        'ß' => [Some('s'), Some('s')],
        _ => [Some(c), None],
    })
    .flatten()
    .map(weight)
}

/// The length in UTF-16 units, as SQL Server counts it.
pub(crate) fn length(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.encode_utf16().count()
    }
}

/// Splits after `units` UTF-16 units, or before a character that would be cut in two.
pub(crate) fn split(text: &str, units: usize) -> (&str, &str) {
    let mut seen = 0;
    let beyond = text.char_indices().find(|(_, c)| {
        seen += c.len_utf16();
        seen > units
    });
    text.split_at(beyond.map_or(text.len(), |(at, _)| at))
}

/// What is left of `text` in a varchar: `?` for whatever code page 1252 lacks.
pub(crate) fn narrow(text: &str) -> Cow<'_, str> {
    if !WINDOWS_1252.encode(text).2 {
        return text.into();
    }
    let mut narrowed = String::new();
    for c in text.chars() {
        if WINDOWS_1252.encode(c.encode_utf8(&mut [0; 4])).2 {
            narrowed.extend(std::iter::repeat_n('?', c.len_utf16()));
        } else {
            narrowed.push(c);
        }
    }
    narrowed.into()
}

/// Appends `text` as UTF-16LE.
pub(crate) fn put_utf16(out: &mut Vec<u8>, text: &str) {
    out.reserve(2 * text.len());
    for unit in text.encode_utf16() {
        out.extend_from_slice(&unit.to_le_bytes());
    }
}

/// The bytes of a nvarchar or varchar.
pub(crate) fn encode(text: &str, unicode: bool) -> Cow<'_, [u8]> {
    if !unicode {
        return WINDOWS_1252.encode(text).0;
    }
    let mut bytes = Vec::new();
    put_utf16(&mut bytes, text);
    bytes.into()
}

/// `None` for an odd byte or half a surrogate pair, which SQLite's text cannot hold.
pub(crate) fn decode(bytes: &[u8], unicode: bool) -> Option<String> {
    let encoding = if unicode {
        encoding_rs::UTF_16LE
    } else {
        WINDOWS_1252
    };
    encoding
        .decode_without_bom_handling_and_without_replacement(bytes)
        .map(Cow::into_owned)
}

/// The byte range of the first `needle` in `text`, ignoring case.
pub(crate) fn find(text: &str, needle: &str) -> Option<(usize, usize)> {
    needle.chars().next()?;
    text.char_indices().find_map(|(start, _)| {
        let mut rest = text[start..].chars();
        let found = needle
            .chars()
            .all(|wanted| rest.next().map(fold) == Some(fold(wanted)));
        found.then(|| (start, text.len() - rest.as_str().len()))
    })
}

/// A pattern of LIKE.
pub(crate) struct Pattern(Vec<Piece>);

enum Piece {
    AnyText,
    AnyCharacter,
    Character(char),
    Set {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
}

impl Pattern {
    pub fn new(pattern: &str, escape: Option<char>) -> Self {
        let nothing = || Piece::Set {
            negated: false,
            ranges: Vec::new(),
        };
        let mut pieces = Vec::new();
        let mut rest = pattern.chars();
        while let Some(c) = rest.next() {
            pieces.push(match c {
                _ if Some(c) == escape => {
                    rest.next().map(fold).map_or_else(nothing, Piece::Character)
                }
                '%' => Piece::AnyText,
                '_' => Piece::AnyCharacter,
                '[' => {
                    let (set, after) = rest.as_str().split_once(']').unwrap_or(("", ""));
                    rest = after.chars();
                    Piece::set(set)
                }
                _ => Piece::Character(fold(c)),
            });
        }
        Self(pieces)
    }

    pub fn matches(&self, text: &str) -> bool {
        let (mut piece, mut rest) = (0, text.chars());
        // Only the latest % is ever retried: an earlier one could not match more.
        let mut retry = None;
        loop {
            match (self.0.get(piece), rest.clone().next()) {
                (None, None) => return true,
                (Some(Piece::AnyText), _) => {
                    piece += 1;
                    retry = Some((piece, rest.clone()));
                }
                (Some(wanted), Some(c)) if wanted.accepts(c) => {
                    piece += 1;
                    rest.next();
                }
                _ => {
                    let Some((after, start)) = &mut retry else {
                        return false;
                    };
                    if start.next().is_none() {
                        return false;
                    }
                    (piece, rest) = (*after, start.clone());
                }
            }
        }
    }
}

impl Piece {
    fn set(set: &str) -> Self {
        let members: Vec<char> = set.strip_prefix('^').unwrap_or(set).chars().collect();
        let (mut ranges, mut rest) = (Vec::new(), &members[..]);
        while let [low, '-', high, after @ ..] | [low @ high, after @ ..] = rest {
            ranges.push((*low, *high));
            rest = after;
        }
        Self::Set {
            negated: set.starts_with('^'),
            ranges,
        }
    }

    fn accepts(&self, c: char) -> bool {
        let ordered = |a: char, b: char| {
            compare(a.encode_utf8(&mut [0; 4]), b.encode_utf8(&mut [0; 4])).is_le()
        };
        match self {
            Self::AnyText | Self::AnyCharacter => true,
            Self::Character(wanted) => fold(c) == *wanted,
            Self::Set { negated, ranges } => {
                ranges
                    .iter()
                    .any(|(low, high)| ordered(*low, c) && ordered(c, *high))
                    != *negated
            }
        }
    }
}
