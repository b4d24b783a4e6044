//! Conversions for the `chrono` crate.

use ::chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};

use super::through::convert_through;
use crate::tds::{Date, DateTime, DateTimeOffset, Time};

type Zoned<Zone> = ::chrono::DateTime<Zone>;

convert_through!(NaiveDate, Date, their_date, our_date);
convert_through!(NaiveTime, Time, their_time, our_time);
convert_through!(NaiveDateTime, DateTime, their_date_time, our_date_time);
convert_through!(Zoned<FixedOffset>, DateTimeOffset, their_zoned, our_zoned);
convert_through!(
    Zoned<Utc>,
    DateTimeOffset,
    |ours| their_zoned(ours).map(|zoned| zoned.to_utc()),
    |theirs: Zoned<Utc>| our_zoned(theirs.fixed_offset())
);

fn their_date(date: Date) -> Option<NaiveDate> {
    let (year, month, day) = date.to_ymd();
    NaiveDate::from_ymd_opt(year.into(), month.into(), day.into())
}

fn our_date(date: NaiveDate) -> Option<Date> {
    Date::new(
        date.year().try_into().ok()?,
        date.month() as u8,
        date.day() as u8,
    )
}

fn their_time(time: Time) -> Option<NaiveTime> {
    let (hour, minute, second, nanosecond) = time.to_hms_nano();
    NaiveTime::from_hms_nano_opt(hour.into(), minute.into(), second.into(), nanosecond)
}

fn our_time(time: NaiveTime) -> Option<Time> {
    Time::new(
        time.hour() as u8,
        time.minute() as u8,
        time.second() as u8,
        time.nanosecond(),
    )
}

fn their_date_time(value: DateTime) -> Option<NaiveDateTime> {
    Some(their_date(value.date())?.and_time(their_time(value.time())?))
}

fn our_date_time(value: NaiveDateTime) -> Option<DateTime> {
    Some(DateTime::new(
        our_date(value.date())?,
        our_time(value.time())?,
    ))
}

fn their_zoned(value: DateTimeOffset) -> Option<Zoned<FixedOffset>> {
    let offset = FixedOffset::east_opt(i32::from(value.offset_minutes()) * 60)?;
    Some(Zoned::from_naive_utc_and_offset(
        their_date_time(value.utc())?,
        offset,
    ))
}

fn our_zoned(value: Zoned<FixedOffset>) -> Option<DateTimeOffset> {
    let seconds = Some(value.offset().local_minus_utc()).filter(|seconds| seconds % 60 == 0)?;
    DateTimeOffset::from_utc(our_date_time(value.naive_utc())?, (seconds / 60) as i16)
}
