//! Hours, days and weeks, in seconds. All of skx's times are UTC, and a [`Timezone`] says what the clock showed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::step_series::StepSeries;

/// An hour.
pub const HOUR: i64 = 3600;
/// A day.
pub const DAY: i64 = 24 * HOUR;
/// A week.
pub const WEEK: i64 = 7 * DAY;
/// 3 January 1970, 00:00.
pub const A_SATURDAY: i64 = 2 * DAY;

/// From 0 to 23.
pub fn hour_of_day(time: i64) -> usize {
    (time.rem_euclid(DAY) / HOUR) as usize
}

/// The clock by which a cluster's users live. The default is UTC.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timezone {
    /// The seconds that it is ahead of UTC.
    offsets: Arc<StepSeries<i64>>,
}

impl Timezone {
    /// What its clock shows at `time`, counted as Unix seconds are.
    pub fn local(&self, time: i64) -> i64 {
        time + self.offsets.at(time).unwrap_or(0)
    }

    /// A time at which its clock shows `local`, or one next to the hour that a clock change skips.
    pub fn utc(&self, local: i64) -> i64 {
        let guess = 2 * local - self.local(local);
        local - (self.local(guess) - guess)
    }

    pub(crate) fn is_default(&self) -> bool {
        self.offsets.points().is_empty()
    }

    /// For a walk that will be moved `seconds` later: after `time`, the clock changes as it does on those dates.
    pub(crate) fn moved_after(&self, time: i64, seconds: i64) -> Self {
        let before = self.offsets.points().iter().copied().take_while(|(since, _)| *since <= time);
        let moved = self.offsets.at(time + seconds).map(|offset| (time + 1, offset));
        let later = self.offsets.after(time + seconds).iter().map(|(since, offset)| (since - seconds, *offset));
        Self { offsets: Arc::new(before.chain(moved).chain(later).collect()) }
    }
}

#[cfg(feature = "readers")]
impl std::str::FromStr for Timezone {
    type Err = String;

    /// From a name of the IANA database, with the clock changes from 1970 to 2200.
    fn from_str(name: &str) -> Result<Self, String> {
        let zone = jiff::tz::TimeZone::get(name)
            .map_err(|_| format!("`{name}` is no time zone; write one such as America/New_York or Europe/Berlin"))?;
        let epoch = jiff::Timestamp::UNIX_EPOCH;
        let changes = zone.following(epoch).map(|change| (change.timestamp().as_second(), change.offset()));
        let offsets =
            [(0, zone.to_offset(epoch))].into_iter().chain(changes.take_while(|(time, _)| *time < 230 * 365 * DAY));
        Ok(Self { offsets: Arc::new(offsets.map(|(time, offset)| (time, offset.seconds().into())).collect()) })
    }
}
