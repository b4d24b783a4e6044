//! Conversions for the `time` crate.

use ::time::{OffsetDateTime, PrimitiveDateTime, UtcOffset};

use super::through::convert_through;
use crate::tds::{Date, DateTime, DateTimeOffset, Time};

convert_through!(::time::Date, Date, their_date, our_date);
convert_through!(::time::Time, Time, their_time, our_time);
convert_through!(PrimitiveDateTime, DateTime, their_date_time, our_date_time);
convert_through!(OffsetDateTime, DateTimeOffset, their_zoned, our_zoned);

fn their_date(date: Date) -> Option<::time::Date> {
    let (year, month, day) = date.to_ymd();
    ::time::Date::from_calendar_date(year.into(), month.try_into().ok()?, day).ok()
}

fn our_date(date: ::time::Date) -> Option<Date> {
    Date::new(
        date.year().try_into().ok()?,
        date.month().into(),
        date.day(),
    )
}

fn their_time(time: Time) -> Option<::time::Time> {
    let (hour, minute, second, nanosecond) = time.to_hms_nano();
    ::time::Time::from_hms_nano(hour, minute, second, nanosecond).ok()
}

fn our_time(time: ::time::Time) -> Option<Time> {
    Time::new(time.hour(), time.minute(), time.second(), time.nanosecond())
}

fn their_date_time(value: DateTime) -> Option<PrimitiveDateTime> {
    Some(their_date(value.date())?.with_time(their_time(value.time())?))
}

fn our_date_time(value: PrimitiveDateTime) -> Option<DateTime> {
    Some(DateTime::new(
        our_date(value.date())?,
        our_time(value.time())?,
    ))
}

fn their_zoned(value: DateTimeOffset) -> Option<OffsetDateTime> {
    let offset = UtcOffset::from_whole_seconds(i32::from(value.offset_minutes()) * 60).ok()?;
    Some(their_date_time(value.local())?.assume_offset(offset))
}

fn our_zoned(value: OffsetDateTime) -> Option<DateTimeOffset> {
    let offset = Some(value.offset()).filter(|offset| offset.seconds_past_minute() == 0)?;
    let local = our_date_time(value.date().with_time(value.time()))?;
    DateTimeOffset::new(local, offset.whole_minutes())
}
