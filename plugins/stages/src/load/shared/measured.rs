//! What a measured demand shows beyond its line: its own swings, and what it needs with no load at all.

use skx_core::summary::{mean, median, quantile, sorted};
use skx_core::{DemandRecord, StepSeries};

use super::own_part::OwnPart;
use super::path::{Level, Path};
use super::regression::Regression;
use crate::grid_series::{dot, standard_deviation, unit};
use crate::load::swings::Swings;
use crate::measured::Measured;

/// A load that varied by this share of its mean shows half of what would be left without it.
const TELLING_SPREAD: f64 = 0.1;
/// A follower shows where its load is zero if that explains this share of it.
const MIN_EXPLAINED: f64 = 0.5;
/// The swings of two followers are compared at about this many times of a run.
const COMPARED_TIMES: usize = 2000;
/// A move of this many usual errors within one step of a load is a jump. Noise alone all but never makes one.
const JUMP: f64 = 10.0;

pub struct MeasuredFollower {
    /// By run.
    pub records: Vec<DemandRecord>,
    pub swings: Swings,
    /// The share of a swing that is left at the next reading.
    pub kept: f64,
    /// Its demand at no load, which a scenario does not multiply.
    pub idle: f64,
    /// What its line leaves, at some of the times, scaled to a length of 1.
    errors: Vec<f64>,
}

/// The level of a load at which it has no traffic. No demand is negative there, and the leanest is taken to be about 0.
pub fn zero_of<'a>(fits: impl Iterator<Item = &'a Regression>) -> f64 {
    let zeros =
        sorted(fits.filter(|fit| fit.explained > MIN_EXPLAINED).filter_map(Regression::load_of_no_demand).chain([0.0]));
    quantile(&zeros, 0.9).max(0.0)
}

/// The mean correlation of the swings of two followers of one load. Moves of the load that are quicker than its steps
/// show only there, and they add up in the total where the followers' own swings cancel out.
pub fn shared_swings(followers: &[&MeasuredFollower]) -> f64 {
    let [first, _, ..] = followers else { return 0.0 };
    let sum = Vec::from_iter((0..first.errors.len()).map(|time| followers.iter().map(|own| own.errors[time]).sum()));
    let (count, own) = (followers.len() as f64, followers.iter().map(|own| dot(&own.errors, &own.errors)).sum::<f64>());
    ((dot(&sum, &sum) - own) / (count * (count - 1.0))).clamp(0.0, 1.0)
}

/// One reading of a demand.
struct Comparison {
    real: f64,
    expected: f64,
    /// How far what was expected moved within that step of its load.
    moved: f64,
}

/// The stretches of the runs, as pairs of a demand and what was expected of it. A load is known only at its steps, so
/// where it jumps the error is in when it did. That is no swing, which would come at any hour.
fn between_jumps(runs: &[Vec<Comparison>]) -> Vec<Vec<(f64, f64)>> {
    let usual_error = median(runs.iter().flatten().map(|own| (own.real - own.expected).abs())).unwrap_or(0.0);
    let stretches = runs.iter().flat_map(|run| run.split(|own| own.moved > JUMP * usual_error));
    stretches.map(|stretch| stretch.iter().map(|own| (own.real, own.expected)).collect()).collect()
}

impl MeasuredFollower {
    /// `times` has, by run, the first time and the end. Its swings are read every `step` seconds.
    pub fn fit(
        measured: &Measured,
        replicas: &[StepSeries<i64>],
        (fit, own_part, paths, zero): (&Regression, &OwnPart, &[Path], f64),
        times: &[(i64, i64)],
        step: i64,
    ) -> Self {
        let demand = |level: Level, own: f64| (fit.replicas(level, own) - DemandRecord::ROUNDING).max(0.0);
        let expected = |run: usize, time: i64| demand(paths[run].at(time - fit.delay()), own_part.cycles_at(time));
        let compare_run = |(run, &(first, end)): (usize, &(i64, i64))| {
            let load_step = paths[run].load.step;
            let at_steps = (first..=end + load_step).step_by(load_step as usize).map(|time| expected(run, time));
            let at_steps = Vec::from_iter(at_steps);
            let compare = |time: i64| {
                let place = ((time - first) / load_step) as usize;
                let moved = (at_steps[place + 1] - at_steps[place]).abs();
                Some(Comparison { real: *measured.demand[run].get(time)?, expected: expected(run, time), moved })
            };
            (first..=end).step_by(step as usize).filter_map(compare).collect()
        };
        let compared: Vec<Vec<Comparison>> = times.iter().enumerate().map(compare_run).collect();
        let mut errors = Vec::new();
        for (run, &(first, end)) in times.iter().enumerate() {
            let stride = step as usize * ((((end - first) / step) as usize / COMPARED_TIMES) | 1);
            let error = |time: i64| Some(measured.demand[run].get(time)? - expected(run, time));
            errors.extend((first..=end).step_by(stride).map(|time| error(time).unwrap_or(0.0)));
        }
        let loads: Vec<f64> = paths.iter().flat_map(|path| path.load.values.iter().copied()).collect();
        let spread = (standard_deviation(&loads) / mean(loads.iter().copied()).abs().max(1e-9)).powi(2);
        let least = compared.iter().flatten().map(|own| own.expected).fold(f64::MAX, f64::min);
        let record = |(run, (_, end)): (usize, &(i64, i64))| measured.record(run, replicas[run].clone(), *end);
        let swings = Swings::fit(&between_jumps(&compared), step);
        Self {
            records: times.iter().enumerate().map(record).collect(),
            swings,
            kept: swings.kept_after(step),
            errors: unit(errors),
            idle: demand(Level { load: zero, slow: zero }, 0.0).min(least) * spread / (spread + TELLING_SPREAD.powi(2)),
        }
    }
}
