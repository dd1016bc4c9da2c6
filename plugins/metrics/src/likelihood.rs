use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Metric, Score, StepSeries};

use crate::history::{Histories, History};
use crate::shape::step_bin;

/// Twelve bins of steps for each class of wait, and the end.
const STEP_BINS: f64 = 12.0;
/// How many counts each level of the model borrows from the one below it.
const BORROWED: f64 = 4.0;

/// Held-out likelihood: how surprising the real changes are, under a small model fitted to the samples alone.
///
/// A change is a symbol: its bin of `step`, and its wait rounded down to a power of 4. Each workload's last symbol is
/// the end. The model counts symbols by workload and last direction, backs off to the last direction alone, and then to
/// equal chances. `surprise` is the mean of -log2 p over the real symbols, in bits; lower is better. The samples stand
/// in for the generator, so that baselines have the score too; compare it only at equal numbers of samples.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Likelihood {}

skx_core::register!(Metric, Likelihood);

#[typetag::serde(name = "likelihood")]
impl Metric for Likelihood {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        vec![Score::new("surprise", Histories::of(comparison, Measure::Replicas).map(|histories| surprise(&histories)))]
    }

    fn goal(&self, _score: &str) -> Option<Goal> {
        Some(Goal::Lower)
    }
}

/// A step's bin and its wait's class, or `None` for the end.
type Symbol = Option<(i64, u32)>;

/// Each symbol with its workload and the direction before it.
fn symbols(history: &History) -> impl Iterator<Item = (usize, i64, Symbol)> {
    fn of(series: &StepSeries<i64>) -> impl Iterator<Item = (i64, Symbol)> {
        let changes = series.sizes().zip(series.waits()).map(|(step, wait)| Some((step_bin(step), wait.ilog(4))));
        std::iter::once(0).chain(series.sizes().map(i64::signum)).zip(changes.chain([None]))
    }
    history
        .iter()
        .enumerate()
        .flat_map(|(workload, series)| of(series).map(move |(last, symbol)| (workload, last, symbol)))
}

fn surprise(histories: &Histories) -> f64 {
    let (mut counts, mut totals) = (HashMap::new(), HashMap::new());
    for (workload, last, symbol) in histories.samples.iter().flat_map(symbols) {
        for context in [(None, last), (Some(workload), last)] {
            *counts.entry((context, symbol)).or_insert(0.0) += 1.0;
            *totals.entry(context).or_insert(0.0) += 1.0;
        }
    }
    let equal = 1.0 / (STEP_BINS * f64::from(histories.span.max(1).ilog(4) + 1) + 1.0);
    mean(symbols(&histories.real).map(|(workload, last, symbol)| {
        let refine = |below: f64, context| {
            (counts.get(&(context, symbol)).unwrap_or(&0.0) + BORROWED * below)
                / (totals.get(&context).unwrap_or(&0.0) + BORROWED)
        };
        -[(None, last), (Some(workload), last)].into_iter().fold(equal, refine).log2()
    }))
}
