//! Makes the band of the samples wider or narrower, and leaves each sample its own quick swings.

use crate::grid_series::{GridSeries, steps_in_share};

/// A difference is slow if it lasts for this share of a run.
const SLOW: f64 = 0.05;

/// A future leans away from an independent one by a share of their slow difference, or towards it if that is negative.
/// Unlike scaling around the median, that needs no other sample.
#[derive(Clone, Copy)]
pub struct Widening {
    lean: f64,
    rate: f64,
    difference: f64,
}

impl Widening {
    pub fn new(lean: f64, runs: &[GridSeries]) -> Self {
        Self { lean, rate: 1.0 / (1.0 + steps_in_share(runs, SLOW)), difference: 0.0 }
    }

    /// What that multiplies the standard deviation of the slow part by.
    pub fn width(lean: f64) -> f64 {
        (1.0 + lean).hypot(lean)
    }

    /// From the next step of both futures.
    pub fn next(&mut self, own: f64, other: f64) -> f64 {
        self.difference += self.rate * (own - other - self.difference);
        own + self.lean * self.difference
    }
}
