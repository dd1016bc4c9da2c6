use hashbrown::HashMap;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Metric, Score, StepSeries};

use crate::history::{Histories, History, Measures, compared_workloads, history};

/// Two runs of `length` changes match if all steps are equal, and `near_waits` waits differ by `factor` at most.
struct Likeness {
    length: usize,
    factor: f64,
    near_waits: usize,
}

const CLOSE_COPY: Likeness = Likeness { length: 8, factor: 1.125, near_waits: 8 };
const DISTURBED_COPY: Likeness = Likeness { length: 16, factor: 1.25, near_waits: 7 };

/// The share of runs of changes that the generator's input also has, even with their times disturbed.
///
/// It is the larger of two shares: runs of 8 equal steps whose waits are all within 12.5%, and runs of 16 equal steps
/// with 7 waits within 25%. It is averaged over the first four samples. If they, or the input, have no workload with 8
/// changes, even a verbatim copy would not be found, and it is n/a.
/// `copied_by_real` is the same for the real tail: what a generator that copies nothing may expect.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Copied {
    /// Which of `replicas`, `cpu`, `memory` and `gpu` to score. The scores of requests get their name as a prefix.
    measures: Measures,
}

skx_core::register!(Metric, Copied);

#[typetag::serde(name = "copied")]
impl Metric for Copied {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        self.measures.scores(|measure| scores(comparison, measure))
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        score.ends_with("copied").then_some(Goal::Lower)
    }
}

fn scores(comparison: &Comparison<'_>, measure: Measure) -> Vec<Score> {
    let input = comparison.prefix.unwrap_or(comparison.real);
    let known = history(input, &compared_workloads(comparison), measure, input.duration());
    let copied = |made: &History| repeated(&known, made, &CLOSE_COPY).max(repeated(&known, made, &DISTURBED_COPY));
    let has_run = |history: &History| history.iter().any(|series| series.changes() >= CLOSE_COPY.length);
    let score = |made: &[History]| {
        if has_run(&known) && made.iter().any(has_run) {
            Ok(mean(made.par_iter().map(copied).collect::<Vec<_>>()))
        } else {
            Err(format!("it needs a workload with {} changes on each side", CLOSE_COPY.length))
        }
    };
    let histories = Histories::of_first_few(comparison, measure);
    let histories = histories.as_ref().map_err(String::clone);
    let by_real = comparison.prefix.ok_or("there is no prefix".to_owned()).and(histories.clone());
    vec![
        Score::new("copied", histories.and_then(|histories| score(&histories.samples))),
        Score::new("copied_by_real", by_real.and_then(|histories| score(std::slice::from_ref(&histories.real)))),
    ]
}

fn repeated(known: &History, made: &History, likeness: &Likeness) -> f64 {
    let changes = |series: &StepSeries<i64>| {
        (series.sizes().collect::<Vec<_>>(), series.waits().map(|wait| wait as f64).collect::<Vec<_>>())
    };
    let is_near = |(a, b): &(&f64, &f64)| **a <= likeness.factor * **b && **b <= likeness.factor * **a;
    let (mut hits, mut runs) = (0u32, 0u32);
    for (known, made) in known.iter().zip(made).filter(|(_, made)| made.changes() >= likeness.length) {
        let ((known_steps, known_waits), (steps, waits)) = (changes(known), changes(made));
        // A run of the input is found by its place, and points to the one before it that has the same steps.
        let mut latest = HashMap::with_capacity(known_steps.len());
        let earlier =
            Vec::from_iter(known_steps.windows(likeness.length).zip(0..).map(|(run, place)| latest.insert(run, place)));
        for (steps, waits) in steps.windows(likeness.length).zip(waits.windows(likeness.length)) {
            let mut alike = std::iter::successors(latest.get(steps).copied(), |place: &usize| earlier[*place]);
            let near_waits = |place: usize| known_waits[place..].iter().zip(waits).filter(is_near).count();
            hits += u32::from(alike.any(|place| near_waits(place) >= likeness.near_waits));
            runs += 1;
        }
    }
    f64::from(hits) / f64::from(runs.max(1))
}
