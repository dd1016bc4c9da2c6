use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::{mean, quantile};
use skx_core::{Band, Comparison, Measure, Metric, Score, ScoreValue};

use crate::history::{GRID_POINTS, Measures, compared_workloads, grid, totals};

/// One point in ten is outside a right 90% band, so a single one shows nothing.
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
    let (band, span) = (band(comparison, measure), comparison.real.duration() as f64);
    if band.is_still {
        return Err(format!("no trace has a change of the total of {}", measure.name()));
    } else if comparison.samples.len() < 2 {
        return Err("it needs two samples or more".to_owned());
    }
    // Replicas, cores, Gi and GPUs.
    let unit = [1.0, 1000.0, f64::from(1 << 30), 1000.0][measure as usize];
    Ok((
        band.divergence().map_or(ScoreValue::Never(span), ScoreValue::Number),
        ScoreValue::Number(mean(band.points.iter().map(|point| (point.high - point.low) / unit))),
    ))
}

/// The real totals and the samples' band, at each grid point.
pub(crate) struct Ensemble {
    pub points: Vec<Band>,
    is_still: bool,
}

impl Ensemble {
    pub fn divergence(&self) -> Option<f64> {
        let is_outside = |point: &Band| !(point.low..=point.high).contains(&point.real);
        self.points.windows(POINTS_IN_A_ROW).find(|run| run.iter().all(is_outside)).map(|run| run[0].time)
    }
}

pub(crate) fn band(comparison: &Comparison<'_>, measure: Measure) -> Ensemble {
    let (workloads, span) = (compared_workloads(comparison), comparison.real.duration());
    let of = |trace| totals(trace, &workloads, measure, span, GRID_POINTS);
    let (real, samples): (_, Vec<_>) = (of(comparison.real), comparison.samples.iter().map(of).collect());
    let at = |(index, time): (usize, f64)| {
        let mut totals: Vec<f64> = samples.iter().map(|sample| sample[index]).collect();
        totals.sort_by(f64::total_cmp);
        let [low, median, high] = [0.05, 0.5, 0.95].map(|share| quantile(&totals, share));
        Band { time, real: real[index], low, median, high }
    };
    let is_still = samples.iter().flatten().chain(&real).all(|total| *total == real[0]);
    Ensemble { points: grid(span, GRID_POINTS).enumerate().map(at).collect(), is_still }
}
