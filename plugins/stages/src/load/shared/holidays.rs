//! Days on which a load was far below the same weekday of the weeks before: a holiday, or a lasting fall.

use std::ops::Range;

use skx_core::calendar::DAY;
use skx_core::summary::{mean, median, quantile, sorted};

use crate::grid_series::GridSeries;

/// A day is set against the median of this many weeks.
const WEEKS: usize = 3;
/// In days. A longer dip is a change of level.
const LONGEST_HOLIDAY: usize = 14;
/// The quantile of the days that is usual. It is above the median, since half of them may be in a dip.
const USUAL: f64 = 0.6;
/// A low day is below the usual by this many times the median deviation of the days above it, and by this share at least.
const DEVIATIONS: f64 = 4.0;
const LEAST_DIP: f64 = 0.05;
/// A weekend hides whether a dip is over, so low days that are this near are one dip.
const NEAR_DAYS: usize = 3;

/// A dip at the end of a run.
#[derive(Debug, Clone, Copy)]
pub struct Dip {
    /// The share of the usual load that it left.
    pub factor: f64,
    /// The chance that it lasts, which grows with its length.
    pub chance: f64,
}

/// The run with each holiday replaced by the day a week before, and with all before a lasting fall brought down to the
/// level after it. `None` if it has no low day.
pub fn mend_holidays(run: &GridSeries) -> Option<(GridSeries, Option<Dip>)> {
    let (mut mended, mut days) = (run.clone(), Days::of(run)?);
    let latest = days.dips().last()?;
    if length(latest) > LONGEST_HOLIDAY && days.is_at_end(latest) {
        let fall = latest[0];
        for (index, value) in mended.values[..days.steps(fall).start].iter_mut().enumerate() {
            let is_same_weekday = |day: &usize| (days.steps(*day).end - 1 - index) / days.steps_a_day % 7 == 0;
            *value *= mean((fall..fall + LONGEST_HOLIDAY).filter(is_same_weekday).map(|day| days.ratios[day]));
        }
        days = Days::of(&mended)?;
    }
    let mut dip = None;
    for holiday in days.dips().filter(|own| length(own) <= LONGEST_HOLIDAY) {
        holiday.iter().for_each(|day| mended.values.copy_within(days.steps(day - 7), days.steps(*day).start));
        let chance = (length(holiday) as f64 / LONGEST_HOLIDAY as f64).powi(2);
        dip =
            days.is_at_end(holiday).then(|| Dip { factor: mean(holiday.iter().map(|day| days.ratios[*day])), chance });
    }
    Some((mended, dip))
}

/// From the first of some days to the last.
fn length(days: &[usize]) -> usize {
    days[days.len() - 1] + 1 - days[0]
}

/// The whole days up to the end of a run.
struct Days {
    skipped_steps: usize,
    steps_a_day: usize,
    /// Each day's mean over what was usual for its weekday.
    ratios: Vec<f64>,
    low: Vec<usize>,
}

impl Days {
    fn of(run: &GridSeries) -> Option<Self> {
        let steps_a_day = (DAY % run.step == 0).then_some((DAY / run.step) as usize)?;
        let skipped_steps = run.len() % steps_a_day;
        let mut levels =
            Vec::from_iter(run.values[skipped_steps..].chunks(steps_a_day).map(|day| mean(day.iter().copied())));
        if levels.len() <= 7 || levels.iter().any(|level| *level <= 0.0) {
            return None;
        }
        let ratio = |levels: &[f64], day: usize| {
            let before = median((1..=WEEKS).filter_map(|weeks| Some(levels[day.checked_sub(7 * weeks)?])));
            before.map_or(1.0, |before| levels[day] / before)
        };
        // A lasting fall lowers that ratio for two weeks, which may be most days. So here a day is low only as far as it
        // is also below the week before, whose ratio is squared since the median of the weeks is about two back.
        let usual_ratio = |day: usize| ratio(&levels, day).max((levels[day] / levels[day - 7]).powi(2).min(1.0));
        let all = sorted((7..levels.len()).map(usual_ratio));
        let usual = quantile(&all, USUAL);
        let deviation = median(all.iter().filter(|own| **own >= usual).map(|own| own - usual))?;
        let (mut ratios, mut low) = (Vec::new(), Vec::new());
        for day in 0..levels.len() {
            ratios.push(ratio(&levels, day));
            if ratios[day] < usual.min(1.0) - (DEVIATIONS * deviation).max(LEAST_DIP) {
                // It does not lower what is usual for the weeks after it.
                levels[day] *= usual.min(1.0) / ratios[day];
                low.push(day);
            }
        }
        Some(Self { skipped_steps, steps_a_day, ratios, low })
    }

    fn steps(&self, day: usize) -> Range<usize> {
        self.skipped_steps + day * self.steps_a_day..self.skipped_steps + (day + 1) * self.steps_a_day
    }

    /// The low days of each.
    fn dips(&self) -> impl Iterator<Item = &[usize]> {
        self.low.chunk_by(|a, b| b - a <= NEAR_DAYS)
    }

    fn is_at_end(&self, dip: &[usize]) -> bool {
        dip[dip.len() - 1] + NEAR_DAYS >= self.ratios.len()
    }
}
