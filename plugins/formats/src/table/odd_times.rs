//! Times that each can be read, and together cannot be what was meant.

use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use skx_core::calendar::HOUR;
use skx_core::{Notes, Seconds};

use super::times::{Times, distinct};

/// A shorter gap may be a pause in a recording.
const LONG_GAP_SECONDS: i64 = 30 * 24 * HOUR;
/// A stray time is this many times as far from the others as those are from each other.
const STRAY_RATIO: i64 = 20;

/// Whether a local time is in a night in which clocks are put back somewhere: before a Sunday of spring or autumn.
pub fn is_night_of_clock_change(time: i64) -> bool {
    // The earliest change repeats the hour before midnight.
    let local = Timestamp::from_second(time.saturating_add(HOUR)).map(|time| TimeZone::UTC.to_datetime(time));
    local.is_ok_and(|local| {
        local.weekday() == Weekday::Sunday && local.hour() < 5 && [3, 4, 10, 11].contains(&local.month())
    })
}

pub(super) fn check(times: &Times, notes: &mut Notes) -> Result<(), String> {
    let steps_back =
        |pair: &[i64]| (1..=HOUR).contains(&pair[0].saturating_sub(pair[1])) && is_night_of_clock_change(pair[1]);
    if let Some(row) = times.seconds.windows(2).position(steps_back).filter(|_| times.are_dates) {
        notes.add(format!(
            "line {}: the time steps back, as local time does at a clock change, so two hours may be read as one; \
             export the times in UTC or with their offsets",
            times.lines[row + 1]
        ));
    }
    let Some((stray, gap)) = stray_time(&times.seconds) else { return Ok(()) };
    let line = times.seconds.iter().position(|time| *time == stray).map_or(0, |row| times.lines[row]);
    let cause = format!(
        "line {line}: this time lies {} days from the others, as a missing time written as 0, or one in another unit, would",
        gap / (24 * HOUR)
    );
    if gap > Seconds::MAX.0 {
        return Err(format!("{cause}; mend or remove the row"));
    }
    notes.add(cause);
    Ok(())
}

/// A time on the emptier side of the longest gap, and that gap, if it dwarfs the rest of the span.
fn stray_time(seconds: &[i64]) -> Option<(i64, i64)> {
    let sorted = distinct(seconds.iter().copied());
    let (before, gap) =
        sorted.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).enumerate().max_by_key(|(_, gap)| *gap)?;
    let rest = sorted[sorted.len() - 1].saturating_sub(sorted[0]) - gap;
    let stray = if 2 * (before + 1) <= sorted.len() { sorted[before] } else { sorted[before + 1] };
    (rest > 0 && gap > LONG_GAP_SECONDS && gap / STRAY_RATIO > rest).then_some((stray, gap))
}
