//! A time within a trace, as people write it.

use serde::{Deserialize, Serialize};

use crate::calendar::{DAY, Timezone};

/// A time within a trace: `50%`, `14h`, `14:00` or `2025-11-28 14:00`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum TimePoint {
    /// A share of the trace's duration, from 0 to 1.
    Share(f64),
    /// Seconds after its start.
    Offset(i64),
    /// Seconds after midnight, UTC: the first such time from its start on.
    TimeOfDay(i64),
    /// Unix seconds.
    Date(i64),
    /// A date that was written with no offset, counted as if it were UTC.
    LocalDate(i64),
}

impl TimePoint {
    /// Its Unix seconds in a trace from `start` to `end`. It may lie outside.
    pub fn within(self, start: i64, end: i64) -> i64 {
        match self {
            Self::Share(share) => start + ((end - start) as f64 * share) as i64,
            Self::Offset(seconds) => start + seconds,
            Self::TimeOfDay(seconds) => start + (seconds - start).rem_euclid(DAY),
            Self::Date(time) | Self::LocalDate(time) => time,
        }
    }

    /// The same where times of day, and dates with no offset, are by the clock of `timezone`.
    pub fn within_zone(self, start: i64, end: i64, timezone: &Timezone) -> i64 {
        match self {
            Self::TimeOfDay(_) | Self::LocalDate(_) => {
                timezone.utc(self.within(timezone.local(start), timezone.local(end)))
            }
            _ => self.within(start, end),
        }
    }

    /// Reads a date, and nothing else.
    #[cfg(feature = "readers")]
    pub fn read_date(text: &str) -> Result<Self, String> {
        let is_exact = text.parse::<i64>().is_ok() || text.parse::<jiff::Timestamp>().is_ok();
        super::timestamp::read_date(text).map(if is_exact { Self::Date } else { Self::LocalDate })
    }
}

#[cfg(feature = "readers")]
impl std::str::FromStr for TimePoint {
    type Err = String;

    /// A bare number is a share up to 1, seconds up to ten years, and Unix seconds above that.
    fn from_str(text: &str) -> Result<Self, String> {
        use crate::settings::Seconds;

        let text = text.trim();
        let percent = text.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
        let share = percent.map(|percent| percent / 100.0).or(text.parse().ok());
        if let Some(share) = share.filter(|share| (0.0..=1.0).contains(share)) {
            return Ok(Self::Share(share));
        }
        if let Ok(Seconds(seconds)) = text.parse() {
            return Ok(Self::Offset(seconds));
        }
        if humantime::parse_duration(text).is_ok_and(|time| time.is_zero()) {
            return Ok(Self::Offset(0));
        }
        if let Ok(date) = Self::read_date(text) {
            return Ok(date);
        }
        // A zone after a time of day would be dropped in silence.
        let is_clock = text.contains(':') && text.chars().all(|c| c.is_ascii_digit() || c == ':');
        match format!("{text:0>5}").parse::<jiff::civil::Time>() {
            Ok(time) if is_clock => Ok(Self::TimeOfDay(time.duration_since(jiff::civil::Time::midnight()).as_secs())),
            _ => Err(format!(
                "`{text}` is no time; write a share (50%), a time after the start (14h), a time of day in UTC (14:00) or a \
                 date (2025-11-28T14:00)"
            )),
        }
    }
}

#[cfg(all(test, feature = "readers"))]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_its_second() {
        // From noon on 27 November 2025, for two days.
        let start = 1_764_244_800;
        let hours = [
            ("0", 0.0),
            ("0s", 0.0),
            ("25%", 12.0),
            ("0.5", 24.0),
            ("100%", 48.0),
            ("90m", 1.5),
            ("7200", 2.0),
            ("14:00", 2.0),
            ("9:30", 21.5),
            ("2025-11-28", 12.0),
            ("2025-11-28 14:00", 26.0),
            ("2025-11-28T14:00:00+01:00", 25.0),
            ("1764248400", 1.0),
        ];
        for (text, hours) in hours {
            let time = text.parse::<TimePoint>().unwrap().within(start, start + 2 * DAY);
            assert_eq!((time - start) as f64 / 3600.0, hours, "{text}");
        }
        for text in ["", "-1", "150%", "1.5", "25:00", "14:00+01:00", "2025-02-30", "28/11/2025", "NaN"] {
            assert!(text.parse::<TimePoint>().is_err(), "{text}");
        }
    }
}
