//! Dates: those in Kubernetes objects, and those that people type and read.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::Value;

use crate::settings::Seconds;

/// The time in a field such as `creationTimestamp`. Most such times are whole seconds, so the others are cut to match.
pub fn unix_seconds(timestamp: &Value) -> Option<i64> {
    Some(timestamp.as_str()?.parse::<Timestamp>().ok()?.as_second())
}

/// The Unix seconds of an ISO 8601 date, which is in UTC unless it has an offset. A number above ten years is taken as it is.
pub fn read_date(text: &str) -> Result<i64, String> {
    let time = match text.parse::<i64>() {
        Ok(seconds) => Timestamp::from_second(seconds).ok().filter(|_| seconds > Seconds::MAX.0),
        // A zone's name would be dropped in silence.
        Err(_) if text.contains('[') => text.parse().ok(),
        Err(_) => text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?)).ok(),
    };
    let seconds = time.map(Timestamp::as_second).filter(|seconds| *seconds >= 0);
    seconds.ok_or_else(|| format!("`{text}` is no date from 1970 on, such as 2025-11-28 or 2025-11-28T14:00"))
}

/// Such as `2025-11-28T14:00:00Z`.
pub fn spell_date(seconds: i64) -> String {
    Timestamp::from_second(seconds).map_or_else(|_| seconds.to_string(), |time| time.to_string())
}

/// In UTC, by a layout of `strftime`.
pub fn format_date(seconds: i64, layout: &str) -> String {
    Timestamp::from_second(seconds).map_or_else(|_| seconds.to_string(), |time| time.strftime(layout).to_string())
}
