use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::extremes;
use skx_core::{Forecaster, LoadHistory, Seed};

use super::moments::{Moments, usual_block};
use crate::grid_series::dot;

/// Each mean fades this many times as slowly as the one before.
const SPACING: f64 = 4.0;
/// Neighbouring means are much alike. This share of each one's variance keeps their factors from cancelling out.
const RIDGE: f64 = 0.01;
/// A fit to a steepening ramp grows without end. It stops this many times the recorded range beyond that range.
pub const REACH: f64 = 3.0;
/// After this many lengths of the input it stops drifting, and is drawn back to its start.
const TRUSTED_LENGTHS: usize = 2;
/// Enough for the factors of a few means to settle.
const ROUNDS: usize = 100;

/// A regression of the next step on how far the load is from its fading means over 1, 4, 16 and more steps.
///
/// It suits a load with swings at several time scales. Each sample refits it, and adds blocks of its recorded errors.
///
/// Reference: the heterogeneous autoregression (Corsi, 2009, doi:10.1093/jjfinec/nbp001).
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FadingMeans {}

skx_core::register!(Forecaster, FadingMeans);

#[typetag::serde(name = "fading-means")]
impl Forecaster for FadingMeans {
    fn draw(&self, history: LoadHistory, seed: Seed) -> Box<dyn Iterator<Item = f64>> {
        let (mut moments, block) = (Moments::new(&history, seed), usual_block(&history));
        let count = 1 + (history.runs[history.run].len() as f64).log(SPACING) as usize;
        // By moment: its distance from each mean, and the step that came next.
        let (mut distances, mut steps) = (Vec::new(), Vec::new());
        for run in &history.runs {
            let mut means = Means::new(count);
            for pair in run.windows(2) {
                means.push(pair[0]);
                distances.extend(means.distances());
                steps.push(pair[1] - pair[0]);
            }
        }
        let factors = least_squares(&distances, &steps, &moments, count);
        let fitted = Vec::from_iter(distances.chunks(count).map(|row| dot(row, &factors)));
        let errors = Vec::from_iter(steps.iter().zip(&fitted).map(|(step, fitted)| step - fitted));

        let mut means = Means::new(count);
        history.past().iter().for_each(|value| means.push(*value));
        let (low, high) = extremes(history.runs.iter().flatten().copied());
        // It never expects a quicker move than it did at a recorded moment.
        let (fall, rise) = extremes(fitted.into_iter().chain([0.0]));
        let reach = REACH * (high - low);
        let (start, length) = (history.present(), history.runs[history.run].len());
        let drift = moments.mean(errors.iter().copied());
        Box::new((0..).map(move |step: usize| {
            let pull =
                if step > TRUSTED_LENGTHS * length { drift + (means.level - start) / length as f64 } else { 0.0 };
            let expected: f64 = means.distances().zip(&factors).map(|(distance, factor)| distance * factor).sum();
            let error = moments.next(block).map_or(0.0, |(place, _)| errors[place]);
            means.push((means.level + expected.clamp(fall, rise) + error - pull).clamp(low - reach, high + reach));
            means.level
        }))
    }
}

struct Means {
    level: f64,
    /// Each with the share of the way to the level that it goes in a step.
    means: Vec<(f64, f64)>,
    seen: f64,
}

impl Means {
    fn new(count: usize) -> Self {
        let means = (0..count as i32).map(|power| (0.0, 1.0 / (1.0 + SPACING.powi(power)))).collect();
        Self { level: 0.0, means, seen: 0.0 }
    }

    /// Until a mean has seen as many values as it reaches back, it is their plain mean.
    fn push(&mut self, level: f64) {
        (self.level, self.seen) = (level, self.seen + 1.0);
        self.means.iter_mut().for_each(|(mean, rate)| *mean += (level - *mean) * rate.max(1.0 / self.seen));
    }

    fn distances(&self) -> impl Iterator<Item = f64> {
        self.means.iter().map(|(mean, _)| self.level - mean)
    }
}

/// The `count` factors that best give `steps` from the rows of `distances`, by coordinate descent.
fn least_squares(distances: &[f64], steps: &[f64], moments: &Moments, count: usize) -> Vec<f64> {
    let (mut products, mut with_step) = (vec![vec![0.0; count]; count], vec![0.0; count]);
    for ((row, step), (_, weight)) in distances.chunks(count).zip(steps).zip(&moments.all) {
        for (own, distance) in row.iter().enumerate() {
            with_step[own] += weight * distance * step;
            products[own].iter_mut().zip(row).for_each(|(product, other)| *product += weight * distance * other);
        }
    }
    let mut factors = vec![0.0; count];
    for own in (0..ROUNDS).flat_map(|_| 0..count) {
        factors[own] = 0.0;
        let variance = ((1.0 + RIDGE) * products[own][own]).max(f64::MIN_POSITIVE);
        factors[own] = (with_step[own] - dot(&products[own], &factors)) / variance;
    }
    factors
}
