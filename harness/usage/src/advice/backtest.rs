//! Judges the advice of each window on the window after it.

use serde::Serialize;

use super::rule::{Sizing, Summary};

/// How the advice would have done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Backtest {
    /// On CPU, whose band is 50-100% of the request.
    pub cpu: Judgement,
    /// On memory, whose band is 70-100%.
    pub memory: Judgement,
}

/// Counts of an image's windows that follow one with advice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Judgement {
    /// All of them.
    pub judged: usize,
    /// Mean and p95 lay in the band.
    pub in_band: usize,
    /// The p95 was above the request: too little was asked for.
    pub p95_above: usize,
    /// Some sample was above the request.
    pub peak_above: usize,
}

impl Judgement {
    pub(super) fn add(&mut self, sizing: &Sizing, request: f64, next: &Summary) {
        let band = sizing.least_share * request..=request;
        self.judged += 1;
        self.in_band += usize::from(band.contains(&next.mean) && band.contains(&next.p95));
        self.p95_above += usize::from(next.p95 > request);
        self.peak_above += usize::from(next.peak > request);
    }
}
