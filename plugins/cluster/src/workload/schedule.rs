//! When a CronJob fires.

use std::cmp::Ordering;

use croner::parser::CronParser;
use croner::{CivilDateTime, Cron, CronDateTime, CronError, Resolution, Weekday};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// A CronJob's `schedule`, taken as UTC.
pub(super) struct Schedule(Cron);

impl Schedule {
    /// `None` for what only Kubernetes reads, such as `@every 5m`.
    pub fn of(spec: &Value) -> Option<Self> {
        // Kubernetes takes a step after a single value, as in `5/15`.
        CronParser::builder().sloppy_ranges(true).build().parse(spec["schedule"].as_str()?).ok().map(Self)
    }

    /// The first time after `time` at which it fires.
    pub fn next_after(&self, time: i64) -> Option<i64> {
        let after = Utc(TimeZone::UTC.to_datetime(Timestamp::from_second(time).ok()?));
        let Utc(next) = self.0.find_next_occurrence(&after, false).ok()?;
        Some(TimeZone::UTC.to_timestamp(next).ok()?.as_second())
    }
}

/// croner's own support is for another version of jiff, which would be built a second time.
#[derive(Clone)]
struct Utc(DateTime);

impl CronDateTime for Utc {
    fn to_civil(&self) -> CivilDateTime {
        let Self(time) = self;
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as u32);
        let date = croner::CivilDate::from_parts_unchecked(time.year().into(), month, day);
        CivilDateTime::new(date, croner::CivilTime::from_parts_unchecked(hour, minute, second))
    }

    fn civil_weekday(&self) -> Weekday {
        Weekday::from_days_from_sunday(self.0.weekday().to_sunday_zero_offset() as u32)
    }

    fn resolve_civil(&self, time: CivilDateTime) -> Result<Resolution<Self>, CronError> {
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as i8);
        let time = DateTime::new(time.year() as i16, month, day, hour, minute, second, 0);
        time.map(|time| Resolution::Single(Self(time))).map_err(|_| CronError::InvalidDate)
    }

    fn checked_add_seconds(&self, seconds: i64) -> Option<Self> {
        self.0.checked_add(SignedDuration::from_secs(seconds)).ok().map(Self)
    }

    fn cmp_instant(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}
