use serde::{Deserialize, Serialize};

use crate::model::Origin;
use crate::random::Seed;

/// Draws futures of one load: a single number at even steps.
///
/// The load model `shared` finds the loads, takes their cycles out, and deals the samples among its forecasters by how
/// well each did in a backtest. So a forecaster needs to know nothing of workloads, or of the calendar.
///
/// # Laws
/// - A future never ends, and its values are finite.
/// - The history and the seed fix it.
#[typetag::serde(tag = "type")]
pub trait Forecaster: Send + Sync {
    /// The value at each step after [`LoadHistory::present`].
    ///
    /// All loads of a sample get the same seed. A forecaster that resamples the same moments for each keeps what they
    /// have in common.
    fn draw(&self, history: LoadHistory, seed: Seed) -> Box<dyn Iterator<Item = f64> + '_>;
}

/// What its cycles leave of a recorded load.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoadHistory {
    /// By run, the value at each step. Each run has at least one.
    pub runs: Vec<Vec<f64>>,
    /// How much each of those says about the future. All are above 0.
    pub weights: Vec<Vec<f64>>,
    /// The run that the future sets out from, and at which end of it.
    pub run: usize,
    /// See `run`.
    pub origin: Origin,
    /// The load's place among those of the sample, for draws that are its own.
    pub load: usize,
}

impl LoadHistory {
    /// The values of the run that the future sets out from, up to and with the present one.
    pub fn past(&self) -> &[f64] {
        let own = &self.runs[self.run];
        if self.origin == Origin::LastState { own } else { &own[..1] }
    }

    /// The value that the future sets out from.
    pub fn present(&self) -> f64 {
        self.past()[self.past().len() - 1]
    }
}
