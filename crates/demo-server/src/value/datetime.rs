//! Dates and times, as ticks of 100 ns since 0001-01-01.

use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{Datelike, Months, NaiveDate, NaiveTime, Timelike};

use super::{Type, Value, ValueRef, integer, mistyped, string};
use crate::message::{Message, Result};

pub(crate) const SECOND: i64 = 10_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const DAY: i64 = 24 * 60 * MINUTE;
/// 1900-01-01: day zero of datetime, and the date of a time that has none.
pub(crate) const YEAR_1900: i64 = 693_595 * DAY;
const YEAR_1753: i64 = 639_905 * DAY;
const YEAR_1970: i64 = 719_162 * DAY;
const YEAR_10000: i64 = 3_652_059 * DAY;

/// A reading of a local clock, and that clock's minutes ahead of UTC.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub ticks: i64,
    pub offset: i64,
}

/// The ticks in one unit of a time with `scale` digits.
pub(crate) fn unit(scale: u8) -> i64 {
    10_i64.pow(7 - u32::from(scale))
}

/// The time of day in datetime's units of 1/300 s, rounded.
pub(crate) fn three_hundredths(ticks: i64) -> i64 {
    (ticks % DAY * 3 + 50_000) / 100_000
}

pub(crate) fn from_three_hundredths(count: i64) -> i64 {
    (count * 100_000 + 1) / 3
}

impl Moment {
    pub fn at(ticks: i64) -> Self {
        Self { ticks, offset: 0 }
    }

    pub fn now() -> Self {
        let elapsed = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        Self::at(YEAR_1970 + (elapsed.as_nanos() / 100) as i64)
    }

    pub fn utc(self) -> i64 {
        self.ticks - self.offset * MINUTE
    }

    pub fn load(value: ValueRef<'_>, ty: Type) -> Result<Self> {
        if !matches!(ty, Type::DateTimeOffset(_)) {
            return integer(value).map(Self::at);
        }
        match string(value)?
            .split_once(' ')
            .map(|(utc, offset)| (utc.parse::<i64>(), offset.parse()))
        {
            Some((Ok(utc), Ok(offset))) => Ok(Self {
                ticks: utc + offset * MINUTE,
                offset,
            }),
            _ => Err(mistyped()),
        }
    }

    /// Rounds to the precision of `ty` and checks its range.
    pub fn store(self, ty: Type) -> Result<Value> {
        let out_of_range = || {
            Message::error(
                242,
                format!(
                    "The conversion to a {} data type resulted in an out-of-range value.",
                    ty.name()
                ),
            )
        };
        if !(0..YEAR_10000).contains(&self.ticks) || self.offset.abs() > 14 * 60 {
            return Err(out_of_range());
        }
        let round = |unit: i64| (self.ticks + unit / 2) / unit * unit;
        let midnight = self.ticks / DAY * DAY;
        let (ticks, range) = match ty {
            Type::Date => (midnight, 0..YEAR_10000),
            Type::Time(scale) => (YEAR_1900 + round(unit(scale)) % DAY, 0..YEAR_10000),
            Type::SmallDateTime => (round(MINUTE), YEAR_1900..YEAR_1900 + 65_536 * DAY),
            Type::DateTime => (
                midnight + from_three_hundredths(three_hundredths(self.ticks)),
                YEAR_1753..YEAR_10000,
            ),
            _ => (round(unit(ty.scale())), 0..YEAR_10000),
        };
        let utc = Self { ticks, ..self }.utc();
        match ty {
            _ if !range.contains(&ticks) => Err(out_of_range()),
            Type::DateTimeOffset(_) if !range.contains(&utc) => Err(out_of_range()),
            Type::DateTimeOffset(_) => Ok(Value::Text(format!("{utc:019} {}", self.offset))),
            _ => Ok(Value::Integer(ticks)),
        }
    }

    pub fn date(self) -> NaiveDate {
        NaiveDate::from_num_days_from_ce_opt((self.ticks / DAY + 1) as i32).unwrap_or_default()
    }

    fn on(self, date: NaiveDate) -> Self {
        let days = i64::from(date.num_days_from_ce() - 1);
        Self {
            ticks: days.saturating_mul(DAY).saturating_add(self.ticks % DAY),
            ..self
        }
    }

    /// Reads a date with the year first (or, if `american`, as month/day/year), a time, or both.
    pub fn parse(text: &str, american: bool) -> Option<Self> {
        let text = text.trim();
        let (date, time) = match text.split_once([' ', 'T']) {
            Some((date, time)) if !date.contains(':') => (date, time.trim_start()),
            _ if text.contains(':') => ("", text),
            _ => (text, ""),
        };
        let numbers: Vec<&str> = date.split(['-', '/', '.']).collect();
        let (year, month, day) = match numbers[..] {
            [""] => ("1900", "1", "1"),
            [all] if all.len() == 8 && all.is_ascii() => (&all[..4], &all[4..6], &all[6..]),
            [year] if year.len() == 4 && american => (year, "1", "1"),
            [year, month, day] if year.len() == 4 => (year, month, day),
            [month, day, year] if year.len() == 4 && american => (year, month, day),
            _ => return None,
        };
        let date =
            NaiveDate::from_ymd_opt(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?)?;

        let (time, offset) = match time.find(['+', '-']) {
            Some(sign) => {
                let size = NaiveTime::parse_from_str(&time[sign + 1..], "%H:%M").ok()?;
                let minutes = i64::from(size.num_seconds_from_midnight() / 60);
                (
                    time[..sign].trim_end(),
                    if time[sign..].starts_with('-') {
                        -minutes
                    } else {
                        minutes
                    },
                )
            }
            None => (time.trim_end_matches('Z'), 0),
        };
        let time = match time {
            "" => NaiveTime::MIN,
            _ => ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"]
                .iter()
                .find_map(|form| NaiveTime::parse_from_str(time, form).ok())
                .filter(|time| time.nanosecond() < 1_000_000_000)?,
        };
        let ticks = i64::from(time.num_seconds_from_midnight()) * SECOND
            + i64::from(time.nanosecond() + 50) / 100;
        let midnight = Self::at(0).on(date).ticks;
        Some(Self {
            ticks: midnight + ticks,
            offset,
        })
    }

    /// The text of CONVERT with `style`, or of CAST with none.
    pub fn format(self, ty: Type, style: Option<i64>) -> Result<String> {
        let legacy = matches!(ty, Type::DateTime | Type::SmallDateTime);
        let scale = if legacy { 3 } else { ty.scale() };
        let time = self.ticks % DAY;
        let fraction = match (time % SECOND + unit(scale) / 2) / unit(scale) {
            _ if scale == 0 => String::new(),
            0 if style == Some(126) => String::new(),
            n => format!(".{n:00$}", usize::from(scale)),
        };
        let (date_form, between, time_form) = match style.unwrap_or(if legacy { 0 } else { 121 }) {
            0 | 100 => ("%b %e %Y", " ", "%l:%M%p".to_owned()),
            23 => ("%Y-%m-%d", "", String::new()),
            101 => ("%m/%d/%Y", "", String::new()),
            103 => ("%d/%m/%Y", "", String::new()),
            104 => ("%d.%m.%Y", "", String::new()),
            112 => ("%Y%m%d", "", String::new()),
            8 | 108 => ("", "", "%H:%M:%S".to_owned()),
            20 | 120 => ("%Y-%m-%d", " ", "%H:%M:%S".to_owned()),
            21 | 121 => ("%Y-%m-%d", " ", format!("%H:%M:%S{fraction}")),
            126 => ("%Y-%m-%d", "T", format!("%H:%M:%S{fraction}")),
            other => return Err(Message::unsupported(format_args!("CONVERT style {other}"))),
        };
        let mut form = match ty {
            Type::Date => date_form.to_owned(),
            Type::Time(_) => time_form.clone(),
            _ => format!("{date_form}{between}{time_form}"),
        };
        if matches!(ty, Type::DateTimeOffset(_)) && !time_form.is_empty() {
            let (space, sign) = (
                if between == "T" { "" } else { " " },
                if self.offset < 0 { '-' } else { '+' },
            );
            form += &format!(
                "{space}{sign}{:02}:{:02}",
                self.offset.abs() / 60,
                self.offset.abs() % 60
            );
        }
        let clock = NaiveTime::from_num_seconds_from_midnight_opt((time / SECOND) as u32, 0)
            .unwrap_or_default();
        Ok(self.date().and_time(clock).format(&form).to_string())
    }

    /// DATEPART.
    pub fn part(self, part: Part) -> i64 {
        match part {
            Part::Months(12) => self.date().year().into(),
            Part::Months(size) => i64::from(self.date().month0()) / size + 1,
            Part::Ticks(DAY) => self.date().day().into(),
            Part::Ticks(size) => {
                let next = [SECOND, MINUTE, 60 * MINUTE]
                    .into_iter()
                    .find(|next| *next > size);
                self.ticks % next.unwrap_or(DAY) / size
            }
        }
    }

    /// How many boundaries of `part` lie before this moment. DATEDIFF subtracts two of these.
    pub fn count(self, part: Part) -> i64 {
        let utc = Self::at(self.utc());
        match part {
            Part::Months(size) => {
                i64::from(utc.date().year() * 12 + utc.date().month0() as i32) / size
            }
            Part::Ticks(size) => utc.ticks / size,
        }
    }

    /// DATEADD.
    pub fn add(self, part: Part, count: i64) -> Option<Self> {
        match part {
            Part::Months(size) => {
                let (date, months) = (
                    self.date(),
                    Months::new((count * size).abs().try_into().ok()?),
                );
                let moved = if count < 0 {
                    date.checked_sub_months(months)
                } else {
                    date.checked_add_months(months)
                };
                Some(self.on(moved?))
            }
            Part::Ticks(size) => Some(Self {
                ticks: self.ticks.checked_add(count.checked_mul(size)?)?,
                ..self
            }),
        }
    }
}

/// The first argument of DATEPART, DATEADD and DATEDIFF.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    Months(i64),
    Ticks(i64),
}

impl Part {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "year" | "yy" | "yyyy" => Self::Months(12),
            "quarter" | "qq" | "q" => Self::Months(3),
            "month" | "mm" | "m" => Self::Months(1),
            "day" | "dd" | "d" => Self::Ticks(DAY),
            "hour" | "hh" => Self::Ticks(60 * MINUTE),
            "minute" | "mi" | "n" => Self::Ticks(MINUTE),
            "second" | "ss" | "s" => Self::Ticks(SECOND),
            "millisecond" | "ms" => Self::Ticks(SECOND / 1000),
            _ => return Err(Message::unsupported(format_args!("the date part {name}"))),
        })
    }
}
