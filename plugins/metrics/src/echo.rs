use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean_if_any;
use skx_core::{Comparison, Goal, Measure, Metric, Score, StepSeries, Trace};

use crate::history::{Histories, History, Measures, compared_workloads, demand};

/// Part of the definition: published scores depend on it.
const NEAR_SECONDS: i64 = 5;
const NO_RUN: &str = "the generator was given no other run";

/// Whether the samples replay a run that the generator was given: a replayed run scores 1.
///
/// `echo` is the share of a sample's changes that the closest run has too: the same workload and value, within 5 s of
/// the same time since the run's start. It is averaged over the samples that change. The runs are the prior ones, and
/// with no prefix also the real trace. `echo_real` is the same for the real trace against the prior runs: what a
/// generator that replays nothing may expect. For a request, a workload's value is the sum of its pods.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Echo {
    /// Which of `replicas`, `cpu`, `memory` and `gpu` to score. The scores of requests get their name as a prefix.
    measures: Measures,
}

skx_core::register!(Metric, Echo);

#[typetag::serde(name = "echo")]
impl Metric for Echo {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        self.measures.scores(|measure| scores(comparison, measure))
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        score.ends_with("echo").then_some(Goal::Lower)
    }
}

fn scores(comparison: &Comparison<'_>, measure: Measure) -> Vec<Score> {
    let workloads = compared_workloads(comparison);
    let whole = |trace: &Trace| demand(trace, &workloads, measure, trace.duration());
    let mut runs: Vec<History> = comparison.prior.iter().map(whole).collect();
    if comparison.prefix.is_none() {
        runs.push(whole(comparison.real));
    }
    let shift = comparison.prefix.map_or(0, Trace::duration);
    let score = |runs: &[History], made: &[History], whose: &str| {
        mean_if_any(made.iter().filter_map(|made| closest(runs, made, shift))).ok_or(format!("{whose} has a change"))
    };
    let histories = if runs.is_empty() { Err(NO_RUN.to_owned()) } else { Histories::of_demand(comparison, measure) };
    let histories = histories.as_ref().map_err(String::clone);
    let of_real = |histories: &Histories| match &runs[..comparison.prior.len()] {
        [] => Err(NO_RUN.to_owned()),
        prior => score(prior, std::slice::from_ref(&histories.real), "no real workload"),
    };
    vec![
        Score::new("echo", histories.clone().and_then(|histories| score(&runs, &histories.samples, "no sample"))),
        Score::new("echo_real", histories.and_then(of_real)),
    ]
}

/// `None` if `made` has no change.
fn closest(runs: &[History], made: &History, shift: i64) -> Option<f64> {
    let changes: usize = made.iter().map(StepSeries::changes).sum();
    let hits = |run: &History| run.iter().zip(made).map(|(known, made)| echoes(known, made, shift)).sum::<usize>();
    let most = runs.iter().map(hits).max()?;
    (changes > 0).then(|| most as f64 / changes as f64)
}

fn echoes(known: &StepSeries<i64>, made: &StepSeries<i64>, shift: i64) -> usize {
    let is_known = |&&(time, value): &&(i64, i64)| {
        let near = known.after((time + shift - NEAR_SECONDS - 1).max(0)).iter();
        near.take_while(|(known, _)| *known <= time + shift + NEAR_SECONDS).any(|(_, known)| *known == value)
    };
    made.after(0).iter().filter(is_known).count()
}
