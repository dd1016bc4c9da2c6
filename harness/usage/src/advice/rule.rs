//! From one window of usage to a request.

use skx_core::summary::{mean, median, quantile, sorted};
use skx_core::{UsageSample, UsageSeries};

/// The drift compares the first and the last 24th of a window: of a day, nearly the same hour.
const EDGE: i64 = 24;
/// Most of a drift does not go on.
const DRIFT_WEIGHT: f64 = 0.15;
const MARGIN_OVER_P95: f64 = 1.05;

/// How one resource is sized.
#[derive(Clone, Copy)]
pub(super) struct Sizing {
    pub name: &'static str,
    pub samples: fn(&UsageSeries) -> &[UsageSample],
    /// The aim is that mean and p95 lie between this share of the request and all of it.
    pub least_share: f64,
    /// Requests are rounded up to whole multiples of one over this.
    per_unit: f64,
    least: f64,
}

const MIB: f64 = (1 << 20) as f64;

/// CPU, and memory.
pub(super) const RESOURCES: [Sizing; 2] = [
    Sizing { name: "cpu", samples: |series| &series.cpu, least_share: 0.5, per_unit: 1000.0, least: 0.001 },
    Sizing { name: "memory", samples: |series| &series.memory, least_share: 0.7, per_unit: 1.0 / MIB, least: MIB },
];

/// The samples of all containers of an image in one window.
#[derive(Debug, Clone, Copy)]
pub(super) struct Summary {
    pub samples: usize,
    pub mean: f64,
    pub p95: f64,
    pub peak: f64,
    p98: f64,
    /// The level at the end over that at the start.
    drift: f64,
}

impl Summary {
    pub fn of(samples: &[UsageSample]) -> Option<Self> {
        let times = || samples.iter().map(|sample| sample.time);
        let (first, last, values) = (times().min()?, times().max()?, sorted(samples.iter().map(|sample| sample.value)));
        let level_near = |time: i64| {
            median(
                samples
                    .iter()
                    .filter(|sample| (sample.time - time).abs() * EDGE <= last - first)
                    .map(|sample| sample.value),
            )
        };
        let (start, end) = (level_near(first)?, level_near(last)?);
        Some(Self {
            samples: values.len(),
            mean: mean(values.iter().copied()),
            p95: quantile(&values, 0.95),
            peak: *values.last()?,
            p98: quantile(&values, 0.98),
            drift: if start > 0.0 { (end / start).clamp(0.5, 2.0) } else { 1.0 },
        })
    }
}

impl Sizing {
    /// Whether no request has both the mean and the p95 in its band.
    pub fn is_bursty(&self, usage: &Summary) -> bool {
        usage.p95 * self.least_share > usage.mean
    }

    /// Any request from the p95 up to mean / `least_share` meets the aim. Their geometric middle leaves equal room for
    /// usage to rise and to fall. Where there is no such request, too much is the lesser harm.
    pub fn request(&self, usage: &Summary) -> f64 {
        let covered = usage.p95.max(usage.mean);
        let middle = (covered * usage.mean / self.least_share).sqrt() * usage.drift.powf(DRIFT_WEIGHT);
        let floor = (MARGIN_OVER_P95 * covered).max(if self.is_bursty(usage) { usage.p98 } else { 0.0 });
        ((middle.max(floor) * self.per_unit).ceil() / self.per_unit).max(self.least)
    }
}
