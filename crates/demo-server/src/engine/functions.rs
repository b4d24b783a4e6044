//! The SQL functions that translated statements call. A T-SQL type is passed as its name.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rusqlite::Connection;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};

use crate::lock;
use crate::message::{Message, Result};
use crate::value::convert::{assign, convert};
use crate::value::datetime::{Moment, Part};
use crate::value::number::{self, digits, fit, power};
use crate::value::text::{self, Pattern};
use crate::value::{self, MAX_VALUE, Type, Value, ValueRef};

/// The latest identity value of each table. As in SQL Server, a rollback does not take one back.
pub(super) type Counters = Arc<Mutex<HashMap<String, i64>>>;

struct Arguments<'a>(&'a Context<'a>);

impl Arguments<'_> {
    fn value(&self, at: usize) -> ValueRef<'_> {
        self.0.get_raw(at)
    }

    fn text(&self, at: usize) -> Result<&str> {
        value::string(self.value(at))
    }

    fn integer(&self, at: usize) -> Result<i64> {
        value::integer(self.value(at))
    }

    /// Reads a text argument once for the whole statement, if it is constant.
    fn cached<T: Send + Sync + 'static>(
        &self,
        at: usize,
        read: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Arc<T>> {
        Ok(self
            .0
            .get_or_create_aux(at as i32, |text| read(value::string(text)?))?)
    }

    fn ty(&self, at: usize) -> Result<Type> {
        self.cached(at, str::parse::<Type>).map(|ty| *ty)
    }

    fn part(&self) -> Result<Part> {
        self.cached(0, Part::named).map(|part| *part)
    }

    /// A date, which is followed by its type.
    fn moment(&self, at: usize) -> Result<Moment> {
        Moment::load(self.value(at), self.ty(at + 1)?)
    }

    fn length(&self, at: usize) -> Result<usize> {
        usize::try_from(self.integer(at)?).map_err(|_| {
            Message::error(
                537,
                "Invalid length parameter passed to the LEFT, RIGHT or SUBSTRING function.",
            )
        })
    }
}

type Function = fn(&Arguments<'_>) -> Result<Value>;

/// Each gives NULL if any argument is NULL, and is the same throughout a statement for the same arguments.
const FUNCTIONS: &[(&str, Function)] = &[
    ("t_convert", |a| {
        let style = Some(a.integer(3)?).filter(|style| *style >= 0);
        convert(a.value(0), a.ty(1)?, a.ty(2)?, style)
    }),
    ("t_assign", |a| {
        assign(a.value(0), a.ty(1)?, a.ty(2)?, a.text(3)?)
    }),
    ("t_arithmetic", |a| {
        number::arithmetic(
            a.text(0)?,
            a.ty(1)?,
            (a.value(2), a.integer(3)? as u8),
            (a.value(4), a.integer(5)? as u8),
        )
    }),
    ("t_round", |a| {
        number::round(a.value(0), a.ty(1)?, a.value(2))
    }),
    ("t_abs", |a| match a.value(0) {
        ValueRef::Real(x) => Ok(Value::Real(x.abs())),
        exact => fit(digits(exact)?.checked_abs(), a.ty(1)?),
    }),
    ("t_whole", whole),
    ("t_like", like),
    ("t_length", |a| {
        Ok(Value::Integer(text::length(a.text(0)?) as i64))
    }),
    ("t_upper", |a| {
        Ok(Value::Text(a.text(0)?.chars().map(upper).collect()))
    }),
    ("t_lower", |a| {
        Ok(Value::Text(a.text(0)?.chars().map(text::fold).collect()))
    }),
    ("t_substring", |a| {
        let start = a.integer(1)?.saturating_sub(1);
        let end = start.saturating_add(a.length(2)? as i64);
        let (before_end, _) = text::split(a.text(0)?, end.max(0) as usize);
        Ok(Value::Text(
            text::split(before_end, start.max(0) as usize).1.to_owned(),
        ))
    }),
    ("t_right", |a| {
        Ok(Value::Text(
            text::split(
                a.text(0)?,
                text::length(a.text(0)?).saturating_sub(a.length(1)?),
            )
            .1
            .to_owned(),
        ))
    }),
    ("t_replicate", |a| {
        match (a.text(0)?, usize::try_from(a.integer(1)?)) {
            (_, Err(_)) => Ok(Value::Null),
            (text, Ok(times)) => check_size(text.len().saturating_mul(times))
                .map(|()| Value::Text(text.repeat(times))),
        }
    }),
    ("t_replace", replace),
    ("t_charindex", |a| {
        let text = a.text(1)?;
        let (skipped, rest) = text::split(text, a.integer(2)?.max(1) as usize - 1);
        let found = text::find(rest, a.text(0)?)
            .map(|(start, _)| text::length(&text[..skipped.len() + start]) + 1);
        Ok(Value::Integer(found.unwrap_or(0) as i64))
    }),
    ("t_character", |a| {
        let (code, unicode) = (a.integer(0)?.to_le_bytes(), a.integer(1)? == 1);
        let (bytes, beyond) = code.split_at(1 + usize::from(unicode));
        if beyond.iter().any(|byte| *byte != 0) {
            return Ok(Value::Null);
        }
        text::decode(bytes, unicode)
            .map(Value::Text)
            .ok_or_else(|| Message::unsupported("half a surrogate pair"))
    }),
    ("t_now", |a| Moment::now().store(a.ty(0)?)),
    ("t_datepart", |a| {
        Ok(Value::Integer(a.moment(1)?.part(a.part()?)))
    }),
    ("t_datediff", |a| {
        let difference = a.moment(3)?.count(a.part()?) - a.moment(1)?.count(a.part()?);
        fit(Some(difference.into()), Type::Int)
            .map_err(|_| Message::error(535, "The datediff function resulted in an overflow."))
    }),
    ("t_dateadd", |a| {
        let (moved, ty) = (a.moment(2)?.add(a.part()?, a.integer(1)?), a.ty(3)?);
        let overflow = || {
            Message::error(
                517,
                format!(
                    "Adding a value to a '{}' column caused an overflow.",
                    ty.name()
                ),
            )
        };
        moved
            .and_then(|moment| moment.store(ty).ok())
            .ok_or_else(overflow)
    }),
    ("t_row_count", |a| match a.integer(0)? {
        ..0 => Err(Message::error(
            1014,
            "A TOP, OFFSET or FETCH clause contains an invalid value.",
        )),
        count => Ok(Value::Integer(count)),
    }),
];

pub(super) fn register(connection: &Connection, counters: Counters) -> rusqlite::Result<()> {
    let (stable, changing) = (
        FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC,
        FunctionFlags::SQLITE_UTF8,
    );
    for (name, function) in FUNCTIONS {
        connection.create_scalar_function(*name, -1, stable, move |context| {
            let any_null = (0..context.len()).any(|at| context.get_raw(at) == ValueRef::Null);
            Ok(if any_null {
                Value::Null
            } else {
                function(&Arguments(context))?
            })
        })?;
    }
    connection.create_scalar_function("t_newid", 0, changing, |_| {
        let mut bytes = fastrand::u128(..).to_le_bytes();
        (bytes[7], bytes[8]) = (bytes[7] & 0x0F | 0x40, bytes[8] & 0x3F | 0x80);
        Ok(value::guid(bytes))
    })?;
    connection.create_scalar_function("t_identity", 4, changing, move |context| {
        let a = Arguments(context);
        let (table, seed, step) = (a.text(0)?, a.integer(1)?, a.integer(2)?);
        let mut counters = lock(&counters);
        let next = counters.get(table).map_or(i128::from(seed), |last| {
            i128::from(*last) + i128::from(step)
        });
        let value = fit(Some(next), a.ty(3)?)?;
        counters.insert(table.to_owned(), next as i64);
        Ok(value)
    })?;
    connection.create_aggregate_function("t_single", 1, stable, Fold(single))?;
    connection.create_aggregate_function("t_sum", 1, stable, Fold(sum))?;
    connection.create_collation("latin", text::compare)?;
    connection.create_collation("instant", |a: &str, b: &str| a.get(..19).cmp(&b.get(..19)))
}

fn upper(c: char) -> char {
    // SQL Server leaves ß, whose capital is two letters.
    if c.to_uppercase().len() == 1 {
        c.to_uppercase().next().unwrap_or(c)
    } else {
        c
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_VALUE {
        Err(Message::unsupported(format_args!(
            "a value of more than {MAX_VALUE} bytes"
        )))
    } else {
        Ok(())
    }
}

/// CEILING or FLOOR.
fn whole(a: &Arguments<'_>) -> Result<Value> {
    let (from, to, up) = (a.ty(1)?, a.ty(2)?, a.integer(3)? == 1);
    if let ValueRef::Real(x) = a.value(0) {
        return Ok(Value::Real(if up { x.ceil() } else { x.floor() }));
    }
    let sign = if up { -1 } else { 1 };
    let whole = sign * (sign * digits(a.value(0))?).div_euclid(power(from.scale()));
    fit(number::rescale(whole, 0, to.scale()), to)
}

fn like(a: &Arguments<'_>) -> Result<Value> {
    let escape = a.text(2)?.chars().next();
    let pattern = a.cached(1, |pattern| Ok(Pattern::new(pattern, escape)))?;
    let (text, unicode) = (a.text(0)?, a.integer(3)? == 1);
    // Trailing spaces count only in Unicode.
    let trimmed = text.trim_end_matches(' ');
    Ok(Value::Integer(
        (pattern.matches(text) || (!unicode && trimmed != text && pattern.matches(trimmed))).into(),
    ))
}

fn replace(a: &Arguments<'_>) -> Result<Value> {
    let (mut rest, old, new) = (a.text(0)?, a.text(1)?, a.text(2)?);
    let mut replaced = String::new();
    while let Some((start, end)) = text::find(rest, old) {
        check_size(replaced.len() + new.len())?;
        replaced.extend([&rest[..start], new]);
        rest = &rest[end..];
    }
    Ok(Value::Text(replaced + rest))
}

/// An aggregate that folds each value into the result so far.
struct Fold(fn(Option<Value>, ValueRef<'_>) -> Result<Option<Value>>);

impl Aggregate<Option<Value>, Option<Value>> for Fold {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<Option<Value>> {
        Ok(None)
    }

    fn step(&self, context: &mut Context<'_>, so_far: &mut Option<Value>) -> rusqlite::Result<()> {
        *so_far = self.0(so_far.take(), context.get_raw(0))?;
        Ok(())
    }

    fn finalize(
        &self,
        _: &mut Context<'_>,
        result: Option<Option<Value>>,
    ) -> rusqlite::Result<Option<Value>> {
        Ok(result.flatten())
    }
}

/// The value of a scalar subquery, of which SQLite would silently take the first row.
fn single(earlier: Option<Value>, next: ValueRef<'_>) -> Result<Option<Value>> {
    match earlier {
        None => value::own(next).map(Some),
        Some(_) => Err(Message::error(512, "Subquery returned more than 1 value.")),
    }
}

fn sum(total: Option<Value>, next: ValueRef<'_>) -> Result<Option<Value>> {
    if next == ValueRef::Null {
        return Ok(total);
    }
    let total = total.map_or(Ok(0), |total| digits(value::borrow(&total)))?;
    fit(total.checked_add(digits(next)?), Type::Decimal(38, 0)).map(Some)
}
