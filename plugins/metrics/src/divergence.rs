use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Comparison, Measure, Metric, Score, ScoreValue};

use crate::history::{GRID_POINTS, Measures, compared_workloads, grid, mean, totals};

const POINTS_IN_A_ROW: usize = 3;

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
}

fn scores(comparison: &Comparison<'_>, measure: Measure) -> Vec<Score> {
    let (point, width) = diverge(comparison, measure)
        .unwrap_or_else(|reason| (ScoreValue::Undefined(reason.clone()), ScoreValue::Undefined(reason)));
    vec![Score { name: "divergence".into(), value: point }, Score { name: "band_width".into(), value: width }]
}

fn diverge(comparison: &Comparison<'_>, measure: Measure) -> Result<(ScoreValue, ScoreValue), String> {
    let (workloads, span) = (compared_workloads(comparison), comparison.real.duration());
    let of = |trace| totals(trace, &workloads, measure, span, GRID_POINTS);
    let (real, samples): (_, Vec<_>) = (of(comparison.real), comparison.samples.iter().map(of).collect());
    if samples.iter().flatten().chain(&real).all(|total| *total == real[0]) {
        return Err(format!("no trace has a change of the total of {}", measure.name()));
    } else if samples.len() < 2 {
        return Err("it needs two samples or more".to_owned());
    }
    // Replicas, cores, Gi and GPUs.
    let unit = [1.0, 1000.0, f64::from(1 << 30), 1000.0][measure as usize];
    let at = |(index, time): (usize, f64)| {
        let mut totals: Vec<f64> = samples.iter().map(|sample| sample[index]).collect();
        totals.sort_by(f64::total_cmp);
        let (low, high) = (quantile(&totals, 0.05), quantile(&totals, 0.95));
        (time, !(low..=high).contains(&real[index]), (high - low) / unit)
    };
    let points: Vec<_> = grid(span, GRID_POINTS).enumerate().map(at).collect();
    let first = points.windows(POINTS_IN_A_ROW).find(|run| run.iter().all(|(_, outside, _)| *outside));
    Ok((
        first.map_or(ScoreValue::Never(span as f64), |run| ScoreValue::Number(run[0].0)),
        ScoreValue::Number(mean(points.iter().map(|(_, _, width)| *width))),
    ))
}

/// Interpolates between the two nearest of the sorted values.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + (above - below) * position.fract()
}
