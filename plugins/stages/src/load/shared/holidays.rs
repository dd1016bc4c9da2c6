//! Days on which a load was far below the same weekday of the weeks before.

use skx_core::calendar::DAY;
use skx_core::summary::{mean, median};

use crate::grid_series::GridSeries;

/// A day is set against the median of this many weeks. So a lasting fall is the new usual after two of them.
const WEEKS: usize = 3;
const LONGEST_HOLIDAY: usize = 14;
/// A holiday is below the usual by this many times the days' median deviation, and by this share at least.
const DEVIATIONS: f64 = 4.0;
const LEAST_DIP: f64 = 0.05;
/// A weekend hides whether a dip is over, so one that was seen in these last days may not be.
const RECENT_DAYS: usize = 3;

/// A dip at the end of a run.
#[derive(Debug, Clone, Copy)]
pub struct Dip {
    /// The share of the usual load that it left.
    pub factor: f64,
    /// The chance that it lasts, which grows with its length.
    pub chance: f64,
}

/// The run with each holiday replaced by the day a week before, if it has any.
pub fn mend_holidays(run: &GridSeries) -> Option<(GridSeries, Option<Dip>)> {
    let steps = (DAY % run.step == 0).then_some((DAY / run.step) as usize)?;
    let skipped = run.len() % steps;
    let days: Vec<f64> = run.values[skipped..].chunks(steps).map(|day| mean(day.iter().copied())).collect();
    if days.iter().any(|level| *level <= 0.0) {
        return None;
    }
    let before = |day: usize| median((1..=WEEKS).filter_map(|weeks| Some(days[day.checked_sub(7 * weeks)?])));
    let ratios: Vec<(usize, f64)> = (0..days.len()).filter_map(|day| Some((day, days[day] / before(day)?))).collect();
    let usual = median(ratios.iter().map(|(_, ratio)| *ratio))?;
    let deviation = median(ratios.iter().map(|(_, ratio)| (ratio - usual).abs()))?;
    let limit = usual.min(1.0) - (DEVIATIONS * deviation).max(LEAST_DIP);
    let holidays: Vec<(usize, f64)> = ratios.into_iter().filter(|(_, ratio)| *ratio < limit).collect();

    let (mut mended, &(last, _)) = (run.clone(), holidays.last()?);
    for (day, _) in &holidays {
        let first = skipped + day * steps;
        mended.values.copy_within(first - 7 * steps..first - 6 * steps, first);
    }
    // Back from the last, as far as no more than a weekend lies between two.
    let latest = holidays.chunk_by(|a, b| b.0 - a.0 <= RECENT_DAYS).last()?;
    let chance = ((last + 1 - latest[0].0) as f64 / LONGEST_HOLIDAY as f64).powi(2);
    let dip = Dip { factor: mean(latest.iter().map(|(_, ratio)| *ratio)), chance };
    Some((mended, (last + RECENT_DAYS >= days.len()).then_some(dip)))
}
