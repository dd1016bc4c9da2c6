//! Cycles of a load: the day, the week, or a period that is found in the recording.

use skx_core::Stream;
use skx_core::calendar::{A_SATURDAY, DAY, HOUR, WEEK};
use skx_core::summary::mean;

use super::grid::warmed_up;
use crate::grid_series::{GridSeries, interpolate};

/// The hours after that at which Saturday begins somewhere.
const WEEKEND_HOURS: [i64; 9] = [-12, -9, -6, -3, 3, 6, 9, 12, 0];
/// One turn cannot tell shape from noise, so a little of it is left to the analogues.
const ASSUMED_SHRINKAGE: f64 = 0.9;

/// A period, and what the load did within each recorded turn of it.
#[derive(Debug, Clone)]
pub struct Cycle {
    pub period: f64,
    /// A time at which a turn begins.
    anchor: i64,
    /// For a week whose days are pooled into weekdays and a weekend: the seconds from its anchor to a weekend's start.
    weekend: Option<i64>,
    /// By run, the load less its mean over the period around each moment.
    swings: Vec<GridSeries>,
    /// The share of the swings that the other turns foretell, from 0 to 1.
    pub gain: f64,
    /// What the mean of the turns is multiplied by, so that noise is not taken for shape.
    shrinkage: f64,
}

/// The usual swing at each point of a cycle.
#[derive(Debug, Clone)]
pub struct Profile {
    period: f64,
    anchor: i64,
    weekend: Option<i64>,
    swings: Vec<f64>,
}

impl Profile {
    fn point(&self, time: i64) -> usize {
        let points = self.swings.len() as f64;
        let mut since_anchor = time - self.anchor;
        if let Some(weekend) = self.weekend {
            // Sunday counts as Saturday, and every weekday as Monday.
            let into_week = (since_anchor - weekend).rem_euclid(WEEK);
            since_anchor = weekend + into_week % DAY + if into_week < 2 * DAY { 0 } else { 2 * DAY };
        }
        (since_anchor as f64 / self.period * points).round().rem_euclid(points) as usize
    }

    pub fn at(&self, time: i64) -> f64 {
        self.swings[self.point(time)]
    }

    /// On the straight line between the two nearest points of a day or a week.
    pub fn between(&self, time: i64) -> f64 {
        let step = (self.period / self.swings.len() as f64) as i64;
        let past = (time - self.anchor).rem_euclid(step);
        let (before, after) = (self.at(time - past), self.at(time - past + step));
        before + (after - before) * past as f64 / step as f64
    }

    pub fn period(&self) -> f64 {
        self.period
    }
}

impl Cycle {
    /// `period` is two steps at least.
    pub fn fit(runs: &[GridSeries], period: f64) -> Self {
        let swings = runs.iter().map(|run| swings(run, period)).collect();
        let mut cycle = Self { period, anchor: runs[0].last_time(), weekend: None, swings, gain: 0.0, shrinkage: 1.0 };
        cycle.cross_validate();
        cycle
    }

    /// A week of five like weekdays and two like days off, which less than two weeks can show. The weekend begins at
    /// the hour that fits best, since the recording's time zone is not known.
    pub fn working_week(runs: &[GridSeries]) -> Self {
        let plain = Self::fit(runs, WEEK as f64);
        let beginning_at = |hour: i64| {
            let mut cycle = Self { weekend: Some(A_SATURDAY + hour * HOUR - plain.anchor), ..plain.clone() };
            cycle.cross_validate();
            cycle
        };
        let tried = WEEKEND_HOURS.into_iter().map(beginning_at);
        tried.max_by(|a, b| a.gain.total_cmp(&b.gain)).unwrap_or_else(|| plain.clone())
    }

    /// A cycle that is taken on trust, from one turn.
    pub fn assumed(run: &GridSeries, period: f64) -> Self {
        Self { shrinkage: ASSUMED_SHRINKAGE, ..Self::fit(std::slice::from_ref(run), period) }
    }

    /// For each point of the cycle, the weighted sum of the swings and the sum of the weights.
    fn fold(&self, mut weight: impl FnMut(usize, usize) -> f64) -> (Profile, Vec<f64>) {
        let points = (self.period / self.swings[0].step as f64).round() as usize;
        let mut sums =
            Profile { period: self.period, anchor: self.anchor, weekend: self.weekend, swings: vec![0.0; points] };
        let mut totals = vec![0.0; points];
        for (run, series) in self.swings.iter().enumerate() {
            for (index, swing) in series.values.iter().enumerate() {
                let (point, weight) = (sums.point(series.time(index)), weight(run, index));
                sums.swings[point] += weight * swing;
                totals[point] += weight;
            }
        }
        (sums, totals)
    }

    /// Foretells each moment from the same point of the other turns.
    fn cross_validate(&mut self) {
        let weight = |run: usize, index: usize| warmed_up((index as f64 + 0.5) / self.swings[run].len() as f64);
        let (sums, totals) = self.fold(weight);
        let (mut both, mut foretold_square, mut real_square) = (0.0, 0.0, 0.0);
        for (run, series) in self.swings.iter().enumerate() {
            for (index, real) in series.values.iter().enumerate() {
                let (point, own) = (sums.point(series.time(index)), weight(run, index));
                let others = totals[point] - own;
                if others > 1e-9 {
                    let (foretold, counts) = ((sums.swings[point] - own * real) / others, own.min(others));
                    both += counts * foretold * real;
                    foretold_square += counts * foretold * foretold;
                    real_square += counts * real * real;
                }
            }
        }
        let slope = if foretold_square > 1e-9 { (both / foretold_square).clamp(0.0, 1.0) } else { 0.0 };
        self.gain = (2.0 * slope * both - slope * slope * foretold_square) / real_square.max(1e-9);
        self.shrinkage = slope;
    }

    /// The mean of the turns, with these weights by run and moment.
    pub fn profile(&self, weights: &[Vec<f64>]) -> Profile {
        self.profile_with(|run, index| weights[run][index])
    }

    /// The same with a random weight for each turn: a profile that the recording leaves possible.
    pub fn draw_profile(&self, weights: &[Vec<f64>], stream: &mut Stream) -> Profile {
        let (mut turn, mut drawn) = (None, 0.0);
        let length = if self.weekend.is_some() { DAY as f64 } else { self.period };
        self.profile_with(|run, index| {
            let now = Some((run, ((self.anchor - self.swings[run].time(index)) as f64 / length).floor()));
            if turn != now {
                (turn, drawn) = (now, stream.exponential());
            }
            drawn * weights[run][index]
        })
    }

    fn profile_with(&self, weight: impl FnMut(usize, usize) -> f64) -> Profile {
        let (mut profile, totals) = self.fold(weight);
        for (swing, total) in profile.swings.iter_mut().zip(totals) {
            *swing *= self.shrinkage / total.max(f64::MIN_POSITIVE);
        }
        profile
    }
}

/// Takes out the slower movement: a moving average over one period, which goes straight on at the ends. With under two
/// turns there is little of that average, and the run's mean stands in for it.
fn swings(run: &GridSeries, period: f64) -> GridSeries {
    let width = (period / run.step as f64).round() as usize;
    if run.len() < 2 * width {
        let centre = mean(run.values.iter().copied());
        return run.minus(|_| centre);
    }
    let mut sum: f64 = run.values[..width].iter().sum();
    let mut means = vec![sum / width as f64];
    for (leaving, entering) in run.values.iter().zip(&run.values[width..]) {
        sum += entering - leaving;
        means.push(sum / width as f64);
    }
    let last = means.len() - 1;
    let [first_slope, last_slope] = [0, last - width].map(|from| (means[from + width] - means[from]) / width as f64);
    run.minus(|time| {
        let place = ((time - run.first) / run.step) as f64 - (width - 1) as f64 / 2.0;
        interpolate(&means, place) + place.min(0.0) * first_slope + (place - last as f64).max(0.0) * last_slope
    })
}
