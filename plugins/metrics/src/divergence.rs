use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Metric, Score, ScoreValue};

use crate::ensemble::Ensemble;
use crate::history::Measures;

/// When the real trace leaves the synthetic ones behind.
///
/// `divergence` is the time, in seconds, of the first of three grid points in a row, out of 50, at which the real total
/// of replicas is outside the samples' 90% band, or "never". Later is better, but a wide band delays it, so
/// `band_width` gives the band's mean width. It needs two samples or more. For a request the total is that of all
/// pods, in cores, Gi or GPUs.
///
/// Reference: the sk-gen report, section 5.3, proposes the idea.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Divergence {
    /// Which of `replicas`, `cpu`, `memory` and `gpu` to score. The scores of requests get their name as a prefix.
    measures: Measures,
}

skx_core::register!(Metric, Divergence);

#[typetag::serde(name = "divergence")]
impl Metric for Divergence {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        self.measures.scores(|measure| scores(comparison, measure))
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        score.ends_with("divergence").then_some(Goal::Higher)
    }
}

fn scores(comparison: &Comparison<'_>, measure: Measure) -> Vec<Score> {
    let (point, width) = diverge(comparison, measure)
        .unwrap_or_else(|reason| (ScoreValue::Undefined(reason.clone()), ScoreValue::Undefined(reason)));
    vec![Score { name: "divergence".into(), value: point }, Score { name: "band_width".into(), value: width }]
}

fn diverge(comparison: &Comparison<'_>, measure: Measure) -> Result<(ScoreValue, ScoreValue), String> {
    let (band, span) = (Ensemble::to_score(comparison, measure)?, comparison.real.duration() as f64);
    // Replicas, cores, Gi and GPUs.
    let unit = [1.0, 1000.0, f64::from(1 << 30), 1000.0][measure as usize];
    Ok((
        band.divergence().map_or(ScoreValue::Never(span), ScoreValue::Number),
        ScoreValue::Number(mean(band.points.iter().map(|point| (point.high - point.low) / unit))),
    ))
}
