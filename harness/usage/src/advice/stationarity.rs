//! Whether one container's use of one resource keeps to a level.

use serde::Serialize;
use skx_core::UsageSample;
use skx_core::summary::median;

use super::dickey_fuller;

/// With fewer samples the test has hardly any power, and a p95 is just the peak.
pub(super) const MIN_SAMPLES: usize = 20;
/// A step this many times the usual one is a gap.
const GAP: f64 = 2.5;

/// What can be said of a series.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The test rejects a unit root at the 5% level.
    Stationary,
    /// It does not; or the series has no noise to test, and leaves its earlier range.
    NotStationary,
    /// All samples are equal, so there is nothing to test.
    Constant,
    /// It has no noise to test, and stays within its earlier range.
    Repeating,
    /// There are under 20 samples.
    TooFewSamples,
    /// There is none.
    NoSamples,
}

impl Verdict {
    /// Whether the past is a guide to the future.
    pub fn is_steady(self) -> bool {
        matches!(self, Self::Stationary | Self::Constant | Self::Repeating)
    }
}

/// An augmented Dickey-Fuller test. The samples are taken as consecutive, also across gaps.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Stationarity {
    /// The result.
    pub verdict: Verdict,
    /// The test's t-value, if it could be run.
    pub statistic: Option<f64>,
    /// Its p-value.
    pub p_value: Option<f64>,
    /// The lags that AIC chose.
    pub lags: Option<usize>,
    /// How many samples there are.
    pub samples: usize,
    /// How many steps between them are over 2.5 times the usual one.
    pub gaps: usize,
    /// The share of the series' time that lies in those gaps.
    pub gap_share: f64,
}

impl Stationarity {
    /// Tests a series.
    pub fn of(samples: &[UsageSample]) -> Self {
        let values: Vec<f64> = samples.iter().map(|sample| sample.value).collect();
        let is_constant = values.iter().all(|value| *value == values[0]);
        let test = (values.len() >= MIN_SAMPLES && !is_constant).then(|| dickey_fuller::test(&values)).flatten();
        let verdict = match &test {
            Some(test) if test.p_value < 0.05 => Verdict::Stationary,
            _ if values.is_empty() => Verdict::NoSamples,
            _ if values.len() < MIN_SAMPLES => Verdict::TooFewSamples,
            _ if is_constant => Verdict::Constant,
            None if keeps_its_range(&values) => Verdict::Repeating,
            _ => Verdict::NotStationary,
        };
        let steps = || samples.windows(2).map(|pair| (pair[1].time - pair[0].time) as f64);
        let usual = median(steps()).unwrap_or(0.0);
        let gaps = || steps().filter(|step| *step > GAP * usual);
        Self {
            verdict,
            statistic: test.as_ref().map(|test| test.statistic),
            p_value: test.as_ref().map(|test| test.p_value),
            lags: test.map(|test| test.lags),
            samples: values.len(),
            gaps: gaps().count(),
            gap_share: gaps().fold(0.0, |sum, gap| sum + gap - usual) / steps().sum::<f64>().max(1.0),
        }
    }
}

fn keeps_its_range(values: &[f64]) -> bool {
    let (earlier, later) = values.split_at(values.len() / 2);
    let (low, high) =
        earlier.iter().fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(*value), high.max(*value)));
    let slack = 0.05 * (high - low);
    later.iter().all(|value| (low - slack..=high + slack).contains(value))
}
