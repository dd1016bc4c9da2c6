use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::{mean, quantile, sorted};
use skx_core::{Comparison, Goal, Measure, Metric, Score, Trace};

use crate::history::{Histories, History, Measures, compared_workloads, demand, total_at};

/// How the samples' peak total stands against the real one. A cluster is sized by its peak.
///
/// `peak` is the median of the samples' highest totals, over the real trace's: 1 is right, and below 1 a cluster that
/// is sized by the samples is too small. `peak_reached` is the share of the samples that get as high as the real trace,
/// and `above_peak` the share of their time that they spend higher. Every second counts, and not only a grid. For a
/// request the total is that of all pods.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Peak {
    /// Which of `replicas`, `cpu`, `memory` and `gpu` to score. The scores of requests get their name as a prefix.
    measures: Measures,
}

skx_core::register!(Metric, Peak);

#[typetag::serde(name = "peak")]
impl Metric for Peak {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        self.measures.scores(|measure| scores(comparison, measure))
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        let is_ratio = score == "peak" || score.ends_with(".peak");
        is_ratio.then_some(Goal::Near(1.0))
    }
}

fn scores(comparison: &Comparison<'_>, measure: Measure) -> Vec<Score> {
    let figures = Histories::of_demand(comparison, measure).and_then(|Histories { real, samples, span }| {
        let real = highest(&stretches(&real, span));
        if real == 0.0 {
            return Err(format!("the real total of {} is always 0", measure.name()));
        }
        let samples: Vec<_> = samples.par_iter().map(|sample| stretches(sample, span)).collect();
        let peaks = sorted(samples.iter().map(|sample| highest(sample)));
        Ok([
            quantile(&peaks, 0.5) / real,
            mean(peaks.iter().map(|peak| f64::from(*peak >= real))),
            mean(samples.iter().map(|sample| share_above(sample, real))),
        ])
    });
    let names = ["peak", "peak_reached", "above_peak"].into_iter().enumerate();
    names.map(|(index, name)| Score::new(name, figures.clone().map(|figures| figures[index]))).collect()
}

/// `above_peak`, but over the samples' whole length, however much longer than the real trace they are.
/// `None` if the real total is always 0.
pub fn share_above_peak(comparison: &Comparison<'_>, measure: Measure) -> Option<f64> {
    let workloads = compared_workloads(comparison);
    let whole = |trace: &Trace| stretches(&demand(trace, &workloads, measure, trace.duration()), trace.duration());
    let real = highest(&whole(comparison.real));
    (real > 0.0).then(|| mean(comparison.samples.iter().map(|sample| share_above(&whole(sample), real))))
}

/// A time in which the cluster's total does not change.
struct Stretch {
    total: f64,
    seconds: i64,
}

fn stretches(history: &History, span: i64) -> Vec<Stretch> {
    let mut steps: Vec<(i64, i64)> = history.iter().flat_map(|series| series.steps()).collect();
    steps.sort_unstable();
    let (mut all, mut total, mut since) = (Vec::new(), total_at(history, 0.0), 0);
    for together in steps.chunk_by(|a, b| a.0 == b.0) {
        all.push(Stretch { total, seconds: together[0].0 - since });
        total += together.iter().map(|(_, step)| *step as f64).sum::<f64>();
        since = together[0].0;
    }
    all.push(Stretch { total, seconds: span - since });
    all
}

fn highest(stretches: &[Stretch]) -> f64 {
    stretches.iter().map(|stretch| stretch.total).fold(0.0, f64::max)
}

fn share_above(stretches: &[Stretch], level: f64) -> f64 {
    let above: i64 = stretches.iter().filter(|stretch| stretch.total > level).map(|stretch| stretch.seconds).sum();
    above as f64 / stretches.iter().map(|stretch| stretch.seconds).sum::<i64>().max(1) as f64
}
