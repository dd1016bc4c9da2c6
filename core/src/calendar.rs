//! Hours, days and weeks, in seconds. All of skx's times are UTC.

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
