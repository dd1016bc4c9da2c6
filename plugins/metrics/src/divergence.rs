use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Departure, Goal, Measure, Metric, Score, ScoreValue};

use crate::ensemble::{Ensemble, NEEDS_TWO_SAMPLES};
use crate::history::{GRID_POINTS, Histories, History, Measures, compared_workloads, grid, value_at};

/// When the real trace leaves the synthetic ones behind.
///
/// `divergence` is the time, in seconds, of the first of three grid points in a row, out of 50, at which the real total
/// of replicas is outside the samples' 90% band, or "never". Later is better, but a wide band delays it, so
/// `band_width` gives the band's mean width. It needs two samples or more. For a request the total is that of all
/// pods, in cores, Gi or GPUs.
///
/// A total hides workloads that are wrong in opposite ways, so each workload's replicas are also held to their own band.
/// `workload_divergence` is the earliest of their times, and `workloads_diverged` is how many have one. Among many
/// workloads, some diverge by chance.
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
        let of_workloads =
            |measure| if measure == Measure::Replicas { workload_scores(comparison) } else { Vec::new() };
        self.measures.scores(|measure| [scores(comparison, measure), of_workloads(measure)].concat())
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

fn workload_scores(comparison: &Comparison<'_>) -> Vec<Score> {
    let times = departures(comparison).map(|all| Vec::from_iter(all.iter().filter_map(|own| own.divergence)));
    let earliest = match times.as_ref().map(|times| times.iter().copied().reduce(f64::min)) {
        Ok(Some(time)) => ScoreValue::Number(time),
        Ok(None) => ScoreValue::Never(comparison.real.duration() as f64),
        Err(reason) => ScoreValue::Undefined(reason.clone()),
    };
    let count = Score::new("workloads_diverged", times.map(|times| times.len() as f64));
    vec![Score { name: "workload_divergence".into(), value: earliest }, count]
}

/// Of each workload whose replicas change in any trace, or leave their band. Those that diverge come first, and among
/// them the worst: that which is outside its band by the most replicas over time.
pub fn departures(comparison: &Comparison<'_>) -> Result<Vec<Departure>, String> {
    let Histories { real, samples, span } = Histories::of(comparison, Measure::Replicas)?;
    if samples.len() < 2 {
        return Err(NEEDS_TWO_SAMPLES.to_owned());
    }
    let mut all = Vec::new();
    for (place, key) in compared_workloads(comparison).into_iter().enumerate() {
        let values =
            |history: &History| grid(span, GRID_POINTS).map(|time| value_at(&history[place], time) as f64).collect();
        let ensemble = Ensemble::of_values(span, values(&real), samples.iter().map(values).collect());
        let beyond: Vec<f32> =
            ensemble.points.iter().map(|point| (point.real - point.real.clamp(point.low, point.high)) as f32).collect();
        if samples.iter().chain([&real]).any(|history| history[place].changes() > 0) || beyond[0] != 0.0 {
            all.push(Departure { workload: key.namespaced_name(), divergence: ensemble.divergence(), beyond });
        }
    }
    let harm = |own: &Departure| own.beyond.iter().map(|replicas| replicas.abs()).sum::<f32>();
    all.sort_by(|a, b| b.divergence.is_some().cmp(&a.divergence.is_some()).then(harm(b).total_cmp(&harm(a))));
    Ok(all)
}
