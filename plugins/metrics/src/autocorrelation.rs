use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Metric, Score};

use crate::history::{Measures, compared_workloads, totals};

/// As many as `together` has slots.
const POINTS: usize = 200;
/// A quarter of the points, the usual limit: longer lags rest on too few pairs.
const LAGS: usize = 50;

/// Whether the cluster's total wanders as the real one does.
///
/// The total (replicas, or requests times replicas) is read at 200 times. The score is the mean difference between the
/// real and a sample's autocorrelation at lags 1 to 50, averaged over the samples. A sample whose total never changes
/// has the autocorrelation 1. Lower is better.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Autocorrelation {
    /// Which of `replicas`, `cpu`, `memory` and `gpu` to score. The scores of requests get their name as a prefix.
    measures: Measures,
}

skx_core::register!(Metric, Autocorrelation);

#[typetag::serde(name = "autocorrelation")]
impl Metric for Autocorrelation {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        self.measures.scores(|measure| vec![Score::new("autocorrelation", distance(comparison, measure))])
    }

    fn goal(&self, _score: &str) -> Option<Goal> {
        Some(Goal::Lower)
    }
}

fn distance(comparison: &Comparison<'_>, measure: Measure) -> Result<f64, String> {
    let (workloads, span) = (compared_workloads(comparison), comparison.real.duration());
    let of = |trace| correlations(&totals(trace, &workloads, measure, span, POINTS));
    let real = of(comparison.real).ok_or(format!("the real total of {} never changes", measure.name()))?;
    let apart = |made: Vec<f64>| mean(real.iter().zip(made).map(|(real, made)| (real - made).abs()));
    Ok(mean(comparison.samples.iter().map(|sample| apart(of(sample).unwrap_or(vec![1.0; LAGS])))))
}

fn correlations(values: &[f64]) -> Option<Vec<f64>> {
    let centre = mean(values.iter().copied());
    let covariance =
        |lag: usize| values.iter().zip(&values[lag..]).map(|(a, b)| (a - centre) * (b - centre)).sum::<f64>();
    let variance = covariance(0);
    values.iter().any(|value| *value != values[0]).then(|| (1..=LAGS).map(|lag| covariance(lag) / variance).collect())
}
