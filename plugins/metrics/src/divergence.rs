use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Comparison, Measure, Metric, Score, ScoreValue};

use crate::history::{Histories, History, mean};

const POINTS_IN_A_ROW: usize = 3;

/// When the real trace leaves the synthetic ones behind.
///
/// `divergence` is the time, in seconds, of the first of three grid points in a row, out of 50, at which the real total
/// of replicas is outside the samples' 90% band, or "never". Later is better, but a wide band delays it, so
/// `band_width` gives the band's mean width in replicas. It needs two samples or more.
///
/// Reference: the sk-gen report, section 5.3, proposes the idea.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Divergence {}

skx_core::register!(Metric, Divergence);

#[typetag::serde(name = "divergence")]
impl Metric for Divergence {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let (point, width) = match Histories::of(comparison, Measure::Replicas) {
            Ok(histories) if histories.samples.len() >= 2 => diverge(&histories),
            other => {
                let reason = ScoreValue::Undefined(other.err().unwrap_or("it needs two samples or more".to_owned()));
                (reason.clone(), reason)
            }
        };
        vec![Score { name: "divergence".into(), value: point }, Score { name: "band_width".into(), value: width }]
    }
}

fn diverge(histories: &Histories) -> (ScoreValue, ScoreValue) {
    let at = |time: f64| {
        let total = |history: &History| history.iter().map(|series| series.at(time) as f64).sum::<f64>();
        let mut totals: Vec<f64> = histories.samples.iter().map(total).collect();
        totals.sort_by(f64::total_cmp);
        let (low, high) = (quantile(&totals, 0.05), quantile(&totals, 0.95));
        (time, !(low..=high).contains(&total(&histories.real)), high - low)
    };
    let points: Vec<_> = histories.grid().map(at).collect();
    let first = points.windows(POINTS_IN_A_ROW).find(|run| run.iter().all(|(_, outside, _)| *outside));
    (
        first.map_or(ScoreValue::Never(histories.span as f64), |run| ScoreValue::Number(run[0].0)),
        ScoreValue::Number(mean(points.iter().map(|(_, _, width)| *width))),
    )
}

/// Interpolates between the two nearest of the sorted values.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + (above - below) * position.fract()
}
