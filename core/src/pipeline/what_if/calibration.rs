//! How much a workload needs at each level of a measured traffic.

use crate::error::{Error, Result};
use crate::scenario::{LoadCurve, RecordedTraffic};
use crate::summary::{mean, mean_if_any};
use crate::trace::{ObjectId, Trace};

/// The recorded range of the traffic is cut into this many even parts, and each gives one point of the curve.
const BINS: usize = 8;
/// A recording is read at about this many even times.
const MOMENTS: i64 = 2000;
/// The variance that rounding up to whole replicas adds by itself.
const ROUNDING_VARIANCE: f64 = 1.0 / 12.0;

/// A workload follows the traffic if that explains this share of the variance of its replicas.
const MIN_EXPLAINED: f64 = 0.3;
/// A workload that is further off its curve than this has swings of its own, which no lasting error describes.
const MAX_SPREAD: f64 = 0.2;

/// The recorded traffic, as curves over the input traces that it overlaps.
pub struct Recorded<'a> {
    /// Each trace, with its traffic and the times at which that is known.
    runs: Vec<(&'a Trace, LoadCurve, Vec<i64>)>,
    pub mean: f64,
    /// If it is known over time.
    pub highest: Option<f64>,
}

impl<'a> Recorded<'a> {
    pub fn new(traffic: &RecordedTraffic, traces: &'a [Trace]) -> Result<Self> {
        let mut runs = Vec::new();
        for trace in traces {
            let values: Vec<(i64, f64)> = match traffic {
                RecordedTraffic::Mean(mean) => vec![(0, *mean), (trace.duration(), *mean)],
                RecordedTraffic::Values(values) => {
                    let inside = values.iter().filter(|(time, _)| (trace.start()..=trace.end()).contains(time));
                    inside.map(|(time, value)| (time - trace.start(), *value)).collect()
                }
            };
            if let [(first, _), .., (last, _)] = values[..] {
                let times =
                    (trace.start() + first..=trace.start() + last).step_by(((last - first) / MOMENTS + 1) as usize);
                runs.push((trace, LoadCurve::flat(trace.start()).times(&values), times.collect::<Vec<_>>()));
            }
        }
        let values = || runs.iter().flat_map(|(_, curve, times)| times.iter().map(|time| curve.at(*time)));
        let Some(mean) = mean_if_any(values()).filter(|mean| *mean > 0.0) else {
            return Err(Error::input(
                "the scenario's `traffic.recorded`",
                "it has no traffic at the times of the recording; give a file of those times, or their mean as a number",
            ));
        };
        let highest = matches!(traffic, RecordedTraffic::Values(_)).then(|| values().fold(0.0, f64::max));
        Ok(Self { runs, mean, highest })
    }
}

/// The unrounded replicas at each level of traffic: straight between its points, and in proportion beyond them.
#[derive(Debug, Clone)]
pub struct Calibration {
    /// (traffic, replicas), both rising.
    points: Vec<(f64, f64)>,
    /// The standard deviation of the recorded replicas around it, as a share of their mean.
    pub spread: f64,
}

impl Calibration {
    /// An autoscaler goes by the highest traffic of its last `window` seconds. `None` if the workload did not run
    /// while the traffic was measured, or did not go with it.
    pub fn fit(recorded: &Recorded<'_>, workload: ObjectId, window: i64) -> Option<Self> {
        let mut pairs = Vec::new();
        for (trace, traffic, times) in &recorded.runs {
            let changes: Vec<_> = trace.changes().iter().filter(|change| change.object == workload).collect();
            for &time in times {
                let latest = changes[..changes.partition_point(|change| change.time <= time)].last();
                if let Some(spec) = latest.and_then(|change| change.to.as_ref()) {
                    // Replicas are rounded up, by half of one on average.
                    pairs.push((traffic.highest(time - window, time), (f64::from(spec.replicas) - 0.5).max(0.0)));
                }
            }
        }
        pairs.retain(|(traffic, _)| *traffic > 0.0);
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (lowest, highest) = (pairs.first()?.0, pairs.last()?.0);
        let bin = |traffic: f64| (((traffic - lowest) / (highest - lowest) * BINS as f64) as usize).min(BINS - 1);
        let mut calibration = Self { points: Vec::new(), spread: 0.0 };
        for alike in pairs.chunk_by(|a, b| bin(a.0) == bin(b.0)) {
            let below = calibration.points.last().map_or(0.0, |point| point.1);
            let replicas = mean(alike.iter().map(|pair| pair.1)).max(below);
            calibration.points.push((mean(alike.iter().map(|pair| pair.0)), replicas));
        }
        // With only a mean, the recorded swings are those of the traffic, and no error of the curve.
        if recorded.highest.is_some() {
            let variance = mean(pairs.iter().map(|&(traffic, replicas)| (replicas - calibration.at(traffic)).powi(2)));
            let usual = mean(pairs.iter().map(|pair| pair.1));
            if variance >= (1.0 - MIN_EXPLAINED) * mean(pairs.iter().map(|pair| (pair.1 - usual).powi(2))) {
                return None;
            }
            calibration.spread = ((variance - ROUNDING_VARIANCE).max(0.0).sqrt() / usual).min(MAX_SPREAD);
        }
        Some(calibration)
    }

    pub fn at(&self, traffic: f64) -> f64 {
        let passed = self.points.partition_point(|point| point.0 <= traffic);
        let below = self.points[..passed].last().copied().unwrap_or((0.0, 0.0));
        match self.points.get(passed) {
            Some(above) => below.1 + (above.1 - below.1) * (traffic - below.0) / (above.0 - below.0),
            None => below.1 * traffic / below.0,
        }
    }
}
