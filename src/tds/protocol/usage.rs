//! Where a statement uses a parameter in such a way that its declared type could change a value.

use std::collections::BTreeMap;

/// When a parameter lends its type to another value, which a narrow type would cut or round.
/// `ISNULL` gives its result the type of its first argument.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lends {
    /// As in `ISNULL(@P1, notes)` or `ISNULL(TRIM(@P1), notes)`.
    IfNull,
    /// As in `ISNULL(NULLIF(@P1, ''), notes)`.
    Always,
}

/// The parameters that stand first in an `ISNULL`, by their numbers.
pub(super) fn lenders(sql: &str) -> BTreeMap<usize, Lends> {
    let mut found = BTreeMap::new();
    for (at, _) in sql.match_indices('@') {
        let digits = sql[at + 1..].strip_prefix(['P', 'p']).unwrap_or_default();
        let digits = digits.split(|c: char| !c.is_ascii_digit()).next();
        if let (Some(Ok(number)), Some(lends)) = (digits.map(str::parse), lends_after(&sql[..at])) {
            let known = found.entry(number).or_insert(lends);
            *known = lends.max(*known);
        }
    }
    found
}

/// Walks outwards through the calls that open at the end of `sql`.
fn lends_after(mut sql: &str) -> Option<Lends> {
    let mut lends = Lends::IfNull;
    loop {
        let call = sql.trim_end().strip_suffix('(')?.trim_end();
        sql = call.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        let function = &call[sql.len()..];
        if function.eq_ignore_ascii_case("ISNULL") {
            return Some(lends);
        } else if function.eq_ignore_ascii_case("NULLIF") {
            lends = Lends::Always;
        }
    }
}

/// Whether `sql` has a `*` or `/` other than the wildcards of `COUNT(*)` and `SELECT * FROM`. One in
/// a comment or string counts too, which costs only plans.
pub(super) fn multiplies_or_divides(sql: &str) -> bool {
    sql.match_indices(['*', '/']).any(|(at, _)| {
        let rest = sql[at + 1..].trim_start();
        let word = rest
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next();
        !rest.starts_with([')', ',']) && !word.is_some_and(|it| it.eq_ignore_ascii_case("FROM"))
    })
}
