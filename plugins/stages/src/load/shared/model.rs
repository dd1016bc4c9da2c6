//! What is learned about one load, and the futures that are drawn from it.

use std::sync::OnceLock;

use skx_core::calendar::{DAY, WEEK};
use skx_core::summary::{extremes, mean_if_any, median};
use skx_core::{Error, Forecaster, LoadHistory, Origin, Seconds, Seed};

use super::cycle::Profile;
use super::grid::{Grid, weights};
use super::holidays::{Dip, mend_holidays};
use super::options::Shared;
use super::periods::Periods;
use super::spread::Spread;
use crate::forecaster::{Course, REACH, trend_probability};
use crate::grid_series::GridSeries;

/// A new trace's load may pass its recorded peak by this share of its range.
const HEADROOM: f64 = 0.1;
/// A move of this share of the range is never held back, or a square wave that is drawn a little lower would stop.
const MAX_HELD: f64 = 0.1;

/// A load as its cycles, and what those leave for a forecaster. All its times are local.
pub struct Decomposition {
    /// By run.
    pub recorded: Vec<GridSeries>,
    /// By run, what that one alone would teach.
    alone: Vec<OnceLock<Self>>,
    weights: Vec<Vec<f64>>,
    pub periods: Periods,
    origin: Origin,
    seeks_cycles: bool,
    is_unsure: bool,
    /// A holiday at the end may be a lasting fall instead.
    pub dip: Option<Dip>,
}

impl Decomposition {
    /// `totals` are on the grid.
    pub fn learn(grid: &Grid<'_>, totals: &[GridSeries], options: &Shared) -> Self {
        let learn = |runs| Self::of_local(runs, grid.origin, options.cycles, options.uncertainty);
        let whole = learn(grid.in_local_time(totals));
        let is_continued = grid.origin == Origin::LastState && !whole.periods.calendar.is_empty();
        match &whole.recorded[..] {
            [only] if is_continued => match mend_holidays(only) {
                Some((mended, dip)) => Self { dip, ..learn(vec![mended]) },
                None => whole,
            },
            _ => whole,
        }
    }

    /// What would be learned from other runs, such as a part of these.
    pub fn relearn(&self, runs: Vec<GridSeries>) -> Self {
        Self::of_local(runs, self.origin, self.seeks_cycles, self.is_unsure)
    }

    fn of_local(recorded: Vec<GridSeries>, origin: Origin, seeks_cycles: bool, is_unsure: bool) -> Self {
        let weights = weights(&recorded, origin);
        let periods = if seeks_cycles { Periods::find(&recorded, &weights) } else { Periods::default() };
        let alone = recorded.iter().map(|_| OnceLock::new()).collect();
        Self { recorded, alone, weights, periods, origin, seeks_cycles, is_unsure, dip: None }
    }

    pub fn has_cycle(&self) -> bool {
        self.periods.likely().next().is_some()
    }

    /// Whether it probably has a cycle or a trend, or is known from several runs.
    pub fn is_foretold(&self) -> bool {
        self.has_cycle() || self.recorded.len() > 1 || trend_probability(&self.recorded[0]) > 0.5
    }

    pub fn describe(&self) -> String {
        let name = |period: f64| match period as i64 {
            DAY => "a daily cycle".to_owned(),
            WEEK => "a weekly cycle".to_owned(),
            seconds => format!("a cycle of about {}", Seconds(if seconds < 120 { seconds } else { seconds / 60 * 60 })),
        };
        let mut parts: Vec<String> = self.periods.likely().map(name).collect();
        match &self.recorded[..] {
            [only] if trend_probability(only) > 0.5 => parts.push("a trend".to_owned()),
            runs @ [_, _, ..] if Course::shared_by(runs).is_some() => {
                parts.push(format!("the course of {} runs", runs.len()))
            }
            _ => {}
        }
        parts.extend(self.dip.map(|_| "a dip at the end that is taken for a holiday".to_owned()));
        if parts.is_empty() {
            "a load with no cycle".to_owned()
        } else {
            format!("a load with {}", parts.join(" and "))
        }
    }

    /// Draws the cycles of a sample that sets out from `run`, and gives what they leave. `load` is this one's place.
    pub fn draw_cycles(&self, run: usize, is_alone: bool, load: usize, sample: Seed) -> (Cycles, LoadHistory) {
        if is_alone {
            let alone = self.alone[run].get_or_init(|| self.relearn(vec![self.recorded[run].clone()]));
            return alone.draw_cycles(0, false, load, sample);
        }
        let (mut left, mut profiles, mut stream) =
            (self.recorded.clone(), Vec::new(), sample.derive("cycles", load).stream());
        for cycle in self.periods.calendar.iter().chain(self.periods.draw_rival(&mut stream)) {
            let fitted = cycle.profile(&self.weights);
            left.iter_mut().for_each(|run| *run = run.minus(|time| fitted.at(time)));
            let drawn = if self.is_unsure { cycle.draw_profile(&self.weights, &mut stream) } else { fitted.clone() };
            profiles.push((fitted, drawn));
        }
        let from = if self.origin == Origin::LastState { left[run].len() - 1 } else { 0 };
        let spread = Spread::take(&self.recorded, &mut left, (run, from), !self.periods.calendar.is_empty());
        let cycles = Cycles { profiles, spread, floor: floor(&left), start: left[run].time(from) };
        let runs = left.into_iter().map(|run| run.values).collect();
        (cycles, LoadHistory { runs, weights: self.weights.clone(), run, origin: self.origin, load })
    }

    /// The load that a future sets out from.
    pub fn present(&self, run: usize) -> f64 {
        let values = &self.recorded[run].values;
        values[if self.origin == Origin::LastState { values.len() - 1 } else { 0 }]
    }

    /// The least move that a future makes: the mean of the recorded moves, times the share of the steps that had none.
    /// A load that moved in rare stairs then does so again, where cycles and drift would keep it creeping.
    pub fn least_move(&self) -> f64 {
        let moves = || self.recorded.iter().flat_map(|run| run.values.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
        let still = mean_if_any(moves().map(|size| f64::from(size == 0.0)));
        let size = mean_if_any(moves().filter(|size| *size > 0.0));
        let (low, high) = self.range();
        still.zip(size).map_or(0.0, |(still, size)| (still * size).min(MAX_HELD * (high - low)))
    }

    fn range(&self) -> (f64, f64) {
        extremes(self.recorded.iter().flat_map(|run| run.values.iter().copied()))
    }

    /// The least and the most that a future may have. A new trace keeps near the recorded range. A continuation keeps
    /// to an end of that range only if the load sat there again and again.
    pub fn bounds(&self) -> (f64, f64) {
        let (low, high) = self.range();
        if self.origin == Origin::FirstState {
            return (low, high + HEADROOM * (high - low));
        }
        let visits = |level: f64| {
            let stays = self.recorded.iter().flat_map(|run| run.values.chunk_by(|a, b| a == b));
            stays.filter(|stay| stay[0] == level && stay.len() > 1).count()
        };
        let [has_floor, has_ceiling] = [low, high].map(|level| visits(level) >= crate::runs::AGAIN_AND_AGAIN);
        (if has_floor { low } else { f64::MIN }, if has_ceiling { high } else { f64::MAX })
    }
}

/// The cycles of one sample.
#[derive(Clone)]
pub struct Cycles {
    /// Each as it was fitted, and as it was drawn.
    profiles: Vec<(Profile, Profile)>,
    spread: Spread,
    /// The least that they may leave.
    floor: f64,
    start: i64,
}

/// A forecaster's future, with the cycles put back.
pub struct Future<'a> {
    cycles: Cycles,
    forecaster: &'a dyn Forecaster,
    values: Box<dyn Iterator<Item = f64> + 'a>,
}

/// The least that a forecast of `runs` may have. A load of bursts lies near its lowest most of the time, and the fall
/// at a burst's end must not be taken from there. So the room below shrinks as the median nears the lowest.
fn floor(runs: &[GridSeries]) -> f64 {
    let values = || runs.iter().flat_map(|run| run.values.iter().copied());
    let ((low, high), middle) = (extremes(values()), median(values()).unwrap_or_default());
    if middle - low < high - middle {
        low - REACH * (high - low) * ((middle - low) / (high - middle)).powi(2)
    } else {
        f64::MIN
    }
}

impl<'a> Future<'a> {
    pub fn new((cycles, history): (Cycles, LoadHistory), forecaster: &'a dyn Forecaster, sample: Seed) -> Self {
        Self { cycles, forecaster, values: forecaster.draw(history, sample.derive("forecaster", 0)) }
    }

    /// The load at the local `time`, which is a step after that of the last call.
    pub fn next(&mut self, time: i64) -> f64 {
        let Some(left) = self.values.next().filter(|value| value.is_finite()) else {
            Error::plugin(self.forecaster.typetag_name(), "a future must never end, and be finite").raise()
        };
        let swing = |(fitted, drawn): &(Profile, Profile)| {
            // The drawn shape takes over within a quarter of a turn, so the load does not jump at the start.
            let share = ((time - self.cycles.start) as f64 / (drawn.period() / 4.0)).clamp(0.0, 1.0);
            share * drawn.at(time) + (1.0 - share) * fitted.at(time)
        };
        let cycles: f64 = self.cycles.profiles.iter().map(swing).sum();
        cycles + self.cycles.spread.next(time, cycles, left.max(self.cycles.floor))
    }
}
