//! The samples as a forecast: their band, and their error.

use rayon::prelude::*;
use skx_core::summary::{quantile, sample_quantile, sorted};
use skx_core::{Band, Comparison, Measure};

use crate::history::{GRID_POINTS, compared_workloads, demand, grid, moving_in_prefix, totals};

/// One point in ten is outside a right 90% band, so a single one shows nothing.
const POINTS_IN_A_ROW: usize = 3;
/// The share of the time that the truth is outside a right 90% band.
pub const RIGHT_OUTSIDE: f64 = 0.1;
pub const NEEDS_TWO_SAMPLES: &str = "it needs two samples or more";

/// The cluster's total, or one workload's replicas, at each grid point.
pub struct Ensemble {
    /// The real total, and the samples' band.
    pub points: Vec<Band>,
    /// The samples' totals, sorted.
    pub draws: Vec<Vec<f64>>,
}

impl Ensemble {
    pub fn of(comparison: &Comparison<'_>, measure: Measure) -> Self {
        let (workloads, span) = (compared_workloads(comparison), comparison.real.duration());
        let of = |trace| totals(trace, &workloads, measure, span, GRID_POINTS);
        Self::of_values(span, of(comparison.real), comparison.samples.par_iter().map(of).collect())
    }

    /// From the real values at the grid points, and each sample's.
    pub fn of_values(span: i64, real: Vec<f64>, samples: Vec<Vec<f64>>) -> Self {
        let draws: Vec<_> = (0..GRID_POINTS).map(|point| sorted(samples.iter().map(|sample| sample[point]))).collect();
        let band = |((time, real), draws): ((f64, f64), &Vec<f64>)| Band {
            time,
            real,
            low: sample_quantile(draws, 5),
            median: quantile(draws, 0.5),
            high: sample_quantile(draws, 95),
        };
        Self { points: grid(span, GRID_POINTS).zip(real).zip(&draws).map(band).collect(), draws }
    }

    /// Fails, with the reason, if the band says nothing.
    pub fn to_score(comparison: &Comparison<'_>, measure: Measure) -> Result<Self, String> {
        let ensemble = Self::of(comparison, measure);
        let real = ensemble.points.iter().map(|point| &point.real);
        let is_still = ensemble.draws.iter().flatten().chain(real).all(|total| *total == ensemble.points[0].real);
        if is_still && moving_in_prefix(demand, comparison, measure) == 0 {
            Err(format!("no trace has a change of the total of {}", measure.name()))
        } else if comparison.samples.len() < 2 {
            Err(NEEDS_TWO_SAMPLES.to_owned())
        } else {
            Ok(ensemble)
        }
    }

    pub fn divergence(&self) -> Option<f64> {
        self.points.windows(POINTS_IN_A_ROW).find(|run| run.iter().all(is_outside)).map(|run| run[0].time)
    }
}

pub fn is_outside(point: &Band) -> bool {
    !(point.low..=point.high).contains(&point.real)
}
