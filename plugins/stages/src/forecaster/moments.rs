//! The recorded steps of a load, as one sample resamples them.

use skx_core::summary::weighted_mean;
use skx_core::{LoadHistory, Seed, Stream};

/// Each sample gives a random weight to each of this many parts of a run, so that samples differ as those do.
///
/// Reference: the Bayesian bootstrap (Rubin, 1981, doi:10.1214/aos/1176345338).
const PARTS: usize = 8;

pub struct Moments {
    /// Each moment that has a next one, as its run and its place in that, with its weight.
    pub all: Vec<((usize, usize), f64)>,
    /// The sums of those weights.
    cumulative: Vec<f64>,
    /// The place among them of the last that was drawn.
    last: Option<usize>,
    stream: Stream,
}

impl Moments {
    pub fn new(history: &LoadHistory, seed: Seed) -> Self {
        let (mut stream, mut all) = (seed.stream(), Vec::new());
        for (run, weights) in history.weights.iter().enumerate() {
            let drawn = [(); PARTS].map(|()| stream.exponential());
            let steps = weights.len() - 1;
            all.extend((0..steps).map(|index| ((run, index), weights[index] * drawn[index * PARTS / steps])));
        }
        let mut sum = 0.0;
        let add = |(_, weight): &(_, f64)| {
            sum += weight;
            sum
        };
        Self { cumulative: all.iter().map(add).collect(), all, last: None, stream }
    }

    /// Of a value for each moment, by their weights.
    pub fn mean(&self, values: impl Iterator<Item = f64>) -> f64 {
        weighted_mean(values.zip(&self.all).map(|(value, (_, weight))| (value, *weight)))
    }

    /// The place in [`Self::all`] of the moment after the last one, and whether it is instead a new one, which happens
    /// once in `block` times. `None` if there is no step.
    pub fn next(&mut self, block: f64) -> Option<(usize, bool)> {
        let (stays, chance) = (self.stream.uniform() * block >= 1.0, self.stream.uniform());
        let is_in_run = |place: &usize| self.all.get(*place).is_some_and(|((_, index), _)| *index > 0);
        let following = self.last.map(|last| last + 1).filter(|place| stays && is_in_run(place));
        let drawn = chance * self.cumulative.last()?;
        let place = following.unwrap_or_else(|| self.cumulative.partition_point(|sum| *sum < drawn));
        self.last = Some(place);
        Some((place, following.is_none()))
    }
}

/// The mean number of steps in a block, which grows with the cube root of their number.
///
/// Reference: Politis and White, 2004, doi:10.1081/ETC-120028836.
pub fn usual_block(history: &LoadHistory) -> f64 {
    (history.runs[history.run].len() as f64).cbrt()
}
