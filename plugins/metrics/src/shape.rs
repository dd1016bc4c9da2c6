use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Metric, Score, StepSeries};

use crate::distance::{kolmogorov_smirnov, total_variation};
use crate::history::{Histories, History, Measures, compared_workloads};

/// Part of the definition of `together`: published scores depend on it.
const SLOTS: i64 = 200;
const PARTS: [&str; 6] = ["step", "gap", "activity", "range", "run", "together"];

/// Six distances between the changes of replicas in real and synthetic traces, and their mean, `shape`.
///
/// `step` is the total variation of the sizes of changes, over signed bins that double up to 16. `gap` (seconds between
/// one workload's changes), `activity` (changes per workload), `range` (maximum minus minimum per workload) and
/// `together` (workloads that change in each of 200 time slots) are Kolmogorov-Smirnov statistics. `run` is the
/// difference in how often a change goes the way of the last. Each is averaged over the samples. Lower is better.
///
/// With one workload, `activity` would be 1 for any sample that lacks the very same number of changes. It is then n/a,
/// and `shape` is the mean of the other five.
///
/// For a request the series is what one pod asks for, and steps count in eighths of a core, a Gi or a GPU.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shape {
    /// Which of `replicas`, `cpu`, `memory` and `gpu` to score. The scores of requests get their name as a prefix.
    measures: Measures,
}

skx_core::register!(Metric, Shape);

#[typetag::serde(name = "shape")]
impl Metric for Shape {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        self.measures.scores(|measure| scores(comparison, measure))
    }

    fn goal(&self, _score: &str) -> Option<Goal> {
        Some(Goal::Lower)
    }
}

fn scores(comparison: &Comparison<'_>, measure: Measure) -> Vec<Score> {
    let distances = Histories::of(comparison, measure).map(|Histories { real, samples, span }| {
        let real = Features::of(&real, span, measure);
        samples.par_iter().map(|sample| real.distances(&Features::of(sample, span, measure))).collect::<Vec<_>>()
    });
    let distances = distances.as_ref().map_err(String::clone);
    let part = |(index, name): (usize, &str)| {
        let value = distances.clone().and_then(|each| match name {
            "activity" if compared_workloads(comparison).len() == 1 => Err("it needs two workloads or more".to_owned()),
            _ => Ok(mean(each.iter().map(|distances| distances[index]))),
        });
        Score::new(name, value)
    };
    let parts: Vec<Score> = PARTS.into_iter().enumerate().map(part).collect();
    let shape = distances.map(|_| mean(parts.iter().filter_map(|part| part.value.number())));
    std::iter::once(Score::new("shape", shape)).chain(parts).collect()
}

/// Each list is sorted.
struct Features {
    step_bins: Vec<i64>,
    gaps: Vec<i64>,
    activity: Vec<i64>,
    ranges: Vec<i64>,
    /// 1 where a change goes the way of the last.
    runs: Vec<i64>,
    together: Vec<i64>,
}

impl Features {
    fn of(history: &History, span: i64, measure: Measure) -> Self {
        let unit = [1, 125, 128 << 20, 125][measure as usize];
        let mut together = vec![0; SLOTS as usize];
        for series in history {
            let mut slots: Vec<i64> = series.steps().map(|(time, _)| (time - 1) * SLOTS / span).collect();
            slots.dedup();
            slots.into_iter().for_each(|slot| together[slot as usize] += 1);
        }
        let range = |series: &StepSeries<i64>| series.range();
        let runs = history.iter().flat_map(|series| series.sizes().zip(series.sizes().skip(1)));
        Self {
            step_bins: sorted(
                history
                    .iter()
                    .flat_map(StepSeries::sizes)
                    .map(|step| step_bin(step.signum() * ((step.abs() - 1) / unit + 1))),
            ),
            gaps: sorted(history.iter().flat_map(|series| series.waits().skip(1))),
            activity: sorted(history.iter().map(|series| series.changes() as i64)),
            ranges: sorted(history.iter().map(range)),
            runs: sorted(runs.map(|(last, next)| i64::from(last.signum() == next.signum()))),
            together: sorted(together.into_iter()),
        }
    }

    /// In the order of `PARTS`.
    fn distances(&self, other: &Self) -> [f64; 6] {
        [
            total_variation(&self.step_bins, &other.step_bins),
            kolmogorov_smirnov(&self.gaps, &other.gaps),
            kolmogorov_smirnov(&self.activity, &other.activity),
            kolmogorov_smirnov(&self.ranges, &other.ranges),
            total_variation(&self.runs, &other.runs),
            kolmogorov_smirnov(&self.together, &other.together),
        ]
    }
}

/// 1, 2, 3-4, 5-8, 9-16 and more are bins 1 to 6, with the step's sign.
pub fn step_bin(step: i64) -> i64 {
    step.signum() * (1 + i64::from(step.unsigned_abs().min(32).next_power_of_two().ilog2()))
}

fn sorted(values: impl Iterator<Item = i64>) -> Vec<i64> {
    let mut values: Vec<i64> = values.collect();
    values.sort_unstable();
    values
}
