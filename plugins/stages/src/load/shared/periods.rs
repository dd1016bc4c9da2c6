//! Which cycles a load has.

use skx_core::Stream;
use skx_core::calendar::{DAY, WEEK};
use skx_core::summary::extremes;

use super::cycle::Cycle;
use crate::grid_series::{GridSeries, MAX_STEPS};

/// A day or a week needs this many turns in all, so that half of one can be checked against another.
const MIN_CALENDAR_TURNS: f64 = 1.5;
/// A run that is this near to a whole period counts as one.
const NEARLY_ONE_TURN: f64 = 0.95;
/// The share of the swings that a cycle must foretell.
const MIN_GAIN: f64 = 0.05;
/// One weekend may be two quiet days by chance, so it must foretell most of what the daily cycle leaves.
const MIN_WEEKEND_GAIN: f64 = 0.5;
/// Other periods are tried from this many steps, up to one that fits this many times into the run.
const SHORTEST_RIVAL: f64 = 6.0;
const MIN_RIVAL_TURNS: f64 = 1.3;
/// A run with more steps than this lasts for months, and is searched for days and weeks alone.
const MAX_RIVAL_STEPS: usize = 2048;
/// From one tried period to the next, the last turn slips by this share of a turn; in a run of days, by more.
const RIVAL_SLIP: f64 = 0.05;
/// A load is smooth, so a turn counts as only this many independent points. Few turns count at all, or a long run
/// would be sure of one period, and samples would not differ.
const POINTS_A_TURN: f64 = 6.0;
const MAX_COUNTED_TURNS: f64 = 4.0;
/// Keeps the likelihood of a perfect fit finite.
const MAX_GAIN: f64 = 0.97;
/// The prior odds of no cycle against one whose period lies within a given factor of e.
const ODDS_OF_NONE: f64 = 22.0;
/// A recording of one day is taken for a daily cycle if it ends within this share of its range of where it began.
const CLOSING_SHARE: f64 = 0.25;

/// The cycles that every sample has, and the rival periods of which each sample draws one or none.
#[derive(Default)]
pub struct Periods {
    /// The day and the week, where the recording shows them.
    pub calendar: Vec<Cycle>,
    /// Each with its probability. What those lack of 1 is the chance of no cycle.
    rivals: Vec<(Cycle, f64)>,
}

impl Periods {
    /// The day and the week alone, which are quick to find.
    pub fn of_calendar(runs: &[GridSeries], weights: &[Vec<f64>]) -> Self {
        Self { calendar: calendar_cycles(runs, weights), rivals: Vec::new() }
    }

    /// Other periods are looked for in a single run that has neither, since runs need not be in step.
    pub fn find(runs: &[GridSeries], weights: &[Vec<f64>]) -> Self {
        let mut periods = Self::of_calendar(runs, weights);
        let [only] = runs else { return periods };
        if periods.calendar.is_empty() && only.len() <= MAX_RIVAL_STEPS {
            periods.rivals = rival_cycles(only);
            if let Some(day) = one_day(only).filter(|_| periods.likely().next().is_none()) {
                periods = Self { calendar: vec![day], rivals: Vec::new() };
            }
        }
        periods
    }

    /// The share of the load's swings that a cycle can be expected to foretell.
    pub fn gain(&self) -> f64 {
        let of_rivals = self.rivals.iter().map(|(cycle, probability)| cycle.gain * probability).sum();
        self.calendar.iter().map(|cycle| cycle.gain).fold(of_rivals, f64::max)
    }

    /// The periods of the calendar's cycles, and the likeliest other one if most samples have any.
    pub fn likely(&self) -> impl Iterator<Item = f64> {
        let is_likely = self.rivals.iter().map(|(_, probability)| probability).sum::<f64>() > 0.5;
        let rival = self.rivals.iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| is_likely);
        self.calendar.iter().chain(rival.map(|(cycle, _)| cycle)).map(|cycle| cycle.period)
    }

    pub fn draw_rival(&self, stream: &mut Stream) -> Option<&Cycle> {
        let chances = self.rivals.iter().map(|(_, probability)| *probability);
        let none = 1.0 - chances.clone().sum::<f64>();
        self.rivals.get(stream.choose(chances.chain([none]))?).map(|(cycle, _)| cycle)
    }
}

/// The week is fitted to what the day leaves.
fn calendar_cycles(runs: &[GridSeries], weights: &[Vec<f64>]) -> Vec<Cycle> {
    let (mut left, mut cycles) = (runs.to_vec(), Vec::new());
    for period in [DAY, WEEK] {
        let turns = || runs.iter().map(|run| run.duration() / period as f64);
        let repeats = turns().sum::<f64>() >= MIN_CALENDAR_TURNS && turns().any(|turns| turns >= NEARLY_ONE_TURN);
        let (cycle, min_gain) = if repeats && period >= 2 * runs[0].step {
            (Cycle::fit(&left, period as f64), MIN_GAIN)
        } else if period == WEEK && !cycles.is_empty() {
            (Cycle::working_week(&left), MIN_WEEKEND_GAIN)
        } else {
            continue;
        };
        if cycle.gain > min_gain {
            let profile = cycle.profile(weights);
            left = left.iter().map(|run| run.minus(|time| profile.at(time))).collect();
            cycles.push(cycle);
        }
    }
    cycles
}

/// Weighs each period by how well its turns agree, and by how many there are to agree.
fn rival_cycles(run: &GridSeries) -> Vec<(Cycle, f64)> {
    let (duration, mut period, mut rivals) = (run.duration(), SHORTEST_RIVAL * run.step as f64, Vec::new());
    let finest = RIVAL_SLIP / MAX_STEPS as f64 * SHORTEST_RIVAL;
    while period * MIN_RIVAL_TURNS <= duration {
        let (cycle, spacing) =
            (Cycle::fit(std::slice::from_ref(run), period), (RIVAL_SLIP * period / duration).max(finest));
        if cycle.gain > MIN_GAIN {
            let points = POINTS_A_TURN * (duration / period - 1.0).min(MAX_COUNTED_TURNS);
            let likelihood = (1.0 - cycle.gain.min(MAX_GAIN)).powf(-points / 2.0);
            rivals.push((cycle, likelihood * spacing));
        }
        period *= 1.0 + spacing;
    }
    let total = ODDS_OF_NONE + rivals.iter().map(|(_, weight)| weight).sum::<f64>();
    rivals.iter_mut().for_each(|(_, weight)| *weight /= total);
    // No sample is likely to draw these, and each holds a copy of the run.
    rivals.retain(|(_, probability)| *probability > 1e-4);
    rivals
}

/// A recording of about one day that ends near where it began is taken for one turn of a daily cycle.
fn one_day(run: &GridSeries) -> Option<Cycle> {
    let (low, high) = extremes(run.values.iter().copied());
    let closes = (run.at(run.first + DAY) - run.values[0]).abs() < CLOSING_SHARE * (high - low);
    let is_one_day = (NEARLY_ONE_TURN..MIN_CALENDAR_TURNS).contains(&(run.duration() / DAY as f64));
    (closes && is_one_day && 2 * run.step <= DAY).then(|| Cycle::assumed(run, DAY as f64))
}
