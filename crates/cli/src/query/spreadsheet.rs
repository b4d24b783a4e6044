//! Cells that a spreadsheet would change as it opens a CSV file.

use unpolled::tds::Value;

/// Excel's limit on a string within a formula, in UTF-16 units.
const LONGEST_LITERAL: usize = 255;
/// A spreadsheet's numbers are doubles, and it keeps this many of their digits.
const EXACT_DIGITS: usize = 15;

/// The text to write in place of `cell`, if a spreadsheet would not keep it as it is.
pub(super) fn protect(cell: &Value) -> Option<String> {
    match cell {
        Value::Text(text) if !is_plain(text) => as_text(text),
        Value::Int(_) | Value::Decimal(_) => {
            let number = cell.to_string();
            let digits = number.replace(['-', '.'], "").trim_matches('0').len();
            as_text(&number).filter(|_| digits > EXACT_DIGITS)
        }
        _ => None,
    }
}

/// With a digit anywhere it may be taken for a date, as `MARCH1` is.
fn is_plain(text: &str) -> bool {
    text.chars().next().is_none_or(char::is_alphabetic)
        && !text.contains(char::is_numeric)
        && !["true", "false"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(text))
}

/// A formula that is one string shows exactly that string. Where no formula can hold it, a leading
/// apostrophe, which stays visible, keeps it from being run.
fn as_text(text: &str) -> Option<String> {
    if text.encode_utf16().count() <= LONGEST_LITERAL && !text.contains(['\n', '\r']) {
        Some(format!("=\"{}\"", text.replace('"', "\"\"")))
    } else {
        (!text.starts_with(char::is_alphabetic)).then(|| format!("'{text}"))
    }
}
