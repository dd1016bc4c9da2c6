//! How much a workload needs at each level of a measured traffic.

use skx_core::summary::mean;

use crate::load::growth::bent;

/// The recorded range of the traffic is cut into this many even parts, and each gives one point of the curve.
const BINS: usize = 8;
/// The variance that rounding up to whole replicas adds by itself.
const ROUNDING_VARIANCE: f64 = 1.0 / 12.0;

/// A workload follows the traffic if that explains this share of the variance of its replicas.
const MIN_EXPLAINED: f64 = 0.3;
/// A workload that is further off its curve than this has swings of its own, which no lasting error describes.
const MAX_SPREAD: f64 = 0.2;

/// The unrounded replicas at each level of traffic: straight between its points, and in proportion beyond them.
#[derive(Debug, Clone)]
pub struct Calibration {
    /// (traffic, replicas), both rising.
    points: Vec<(f64, f64)>,
    /// The standard deviation of the recorded replicas around it, as a share of their mean.
    spread: f64,
    /// The highest traffic that was recorded, if more than its mean is known.
    highest: f64,
}

impl Calibration {
    /// From recorded pairs of traffic and demand. `None` if there is none, or the demand did not go with the traffic.
    pub fn fit(mut pairs: Vec<(f64, f64)>, is_over_time: bool) -> Option<Self> {
        pairs.retain(|(traffic, _)| *traffic > 0.0);
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (lowest, highest) = (pairs.first()?.0, pairs.last()?.0);
        let bin = |traffic: f64| (((traffic - lowest) / (highest - lowest) * BINS as f64) as usize).min(BINS - 1);
        let mut calibration =
            Self { points: Vec::new(), spread: 0.0, highest: if is_over_time { highest } else { f64::MAX } };
        for alike in pairs.chunk_by(|a, b| bin(a.0) == bin(b.0)) {
            let below = calibration.points.last().map_or(0.0, |point| point.1);
            let replicas = mean(alike.iter().map(|pair| pair.1)).max(below);
            calibration.points.push((mean(alike.iter().map(|pair| pair.0)), replicas));
        }
        // With only a mean, the recorded swings are those of the traffic, and no error of the curve.
        if is_over_time {
            let variance = mean(pairs.iter().map(|&(traffic, replicas)| (replicas - calibration.at(traffic)).powi(2)));
            let usual = mean(pairs.iter().map(|pair| pair.1));
            if variance >= (1.0 - MIN_EXPLAINED) * mean(pairs.iter().map(|pair| (pair.1 - usual).powi(2))) {
                return None;
            }
            calibration.spread = ((variance - ROUNDING_VARIANCE).max(0.0).sqrt() / usual).min(MAX_SPREAD);
        }
        Some(calibration)
    }

    /// In a sample that is `error` standard deviations off the curve.
    pub fn in_sample(&self, traffic: f64, error: f64) -> f64 {
        let beyond = (traffic / self.highest).max(1.0);
        self.at(traffic) * (self.spread * error).exp() * bent(beyond, error) / beyond
    }

    fn at(&self, traffic: f64) -> f64 {
        let passed = self.points.partition_point(|point| point.0 <= traffic);
        let below = self.points[..passed].last().copied().unwrap_or((0.0, 0.0));
        match self.points.get(passed) {
            Some(above) => below.1 + (above.1 - below.1) * (traffic - below.0) / (above.0 - below.0),
            None => below.1 * traffic / below.0,
        }
    }
}
