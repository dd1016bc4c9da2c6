use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Metric, Score, StepSeries};

use crate::history::{Histories, History, compared_workloads, history};

/// More windows give more examples, each with fewer changes.
const WINDOWS: i64 = 8;
/// The usual number.
const FOLDS: usize = 5;
/// Odd, and below the fewest windows that a side may have.
const NEIGHBOURS: usize = 9;
/// Two for each fold.
const MIN_WINDOWS: usize = 2 * FOLDS;
/// Bounds the quadratic search. More windows than this are thinned evenly.
const MAX_WINDOWS: usize = 1000;

/// How well a cross-validated classifier tells real windows from synthetic ones: 0.5 is not at all, and 1 is always.
///
/// A window is an eighth of one workload's trace in which its replicas change. Its features are the number of changes,
/// their mean size, the shares that go up and that go the way of the last, the range, the net change, and the median
/// and shortest gap. The classifier is the vote of the 9 nearest windows. It is cross-validated in 5 folds that keep a
/// workload's windows together, or, with fewer than 5 workloads, a time's. `detection` is its area under the ROC curve,
/// averaged over the first four samples. `detection_real` is the same for the end of the prefix in place of a sample:
/// real against real.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Detection {}

skx_core::register!(Metric, Detection);

#[typetag::serde(name = "detection")]
impl Metric for Detection {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let histories = Histories::of_first_few(comparison, Measure::Replicas);
        let synthetic = histories.as_ref().map_err(String::clone).and_then(|histories| {
            let areas =
                histories.samples.iter().map(|sample| area_under_curve(&histories.real, sample, histories.span));
            Ok(mean(areas.collect::<Result<Vec<_>, _>>()?))
        });
        let real = histories.and_then(|Histories { real, span, .. }| {
            let prefix = comparison
                .prefix
                .filter(|prefix| prefix.duration() >= span)
                .ok_or("there is no prefix as long as the tail")?;
            let earlier = prefix.window(prefix.end() - span, prefix.end()).map_err(|error| error.to_string())?;
            area_under_curve(&real, &history(&earlier, &compared_workloads(comparison), Measure::Replicas, span), span)
        });
        vec![Score::new("detection", synthetic), Score::new("detection_real", real)]
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        (score == "detection").then_some(Goal::Near(0.5))
    }
}

struct Window {
    features: [f64; 8],
    fold: usize,
    is_real: bool,
}

fn windows(history: &History, span: i64, is_real: bool) -> Vec<Window> {
    let mut all = Vec::new();
    for (workload, series) in history.iter().enumerate() {
        for index in 0..WINDOWS {
            let [from, to] = [index, index + 1].map(|bound| span * bound / WINDOWS);
            let later = series.after(from).iter().copied().take_while(|(time, _)| *time <= to);
            let part: StepSeries<i64> = series.at(from).map(|value| (from, value)).into_iter().chain(later).collect();
            if part.changes() > 0 {
                let fold = if history.len() >= FOLDS { workload } else { index as usize } % FOLDS;
                all.push(Window { features: features(&part, span / WINDOWS), fold, is_real });
            }
        }
    }
    let stride = all.len().div_ceil(MAX_WINDOWS).max(1);
    all.into_iter().step_by(stride).collect()
}

fn features(window: &StepSeries<i64>, length: i64) -> [f64; 8] {
    let mut gaps: Vec<i64> = window.waits().skip(1).collect();
    gaps.sort_unstable();
    let log = |value: i64| (value.abs() as f64).ln_1p().copysign(value as f64);
    let runs = window.sizes().zip(window.sizes().skip(1)).filter(|(last, next)| last.signum() == next.signum()).count();
    [
        log(window.changes() as i64),
        mean(window.sizes().map(|step| log(step.abs()))),
        mean(window.sizes().map(|step| f64::from(step > 0))),
        (runs as f64 + 0.5) / window.changes() as f64,
        log(window.range()),
        log(window.sizes().sum()),
        log(*gaps.get(gaps.len() / 2).unwrap_or(&length)),
        log(*gaps.first().unwrap_or(&length)),
    ]
}

fn area_under_curve(real: &History, other: &History, span: i64) -> Result<f64, String> {
    let (mut all, made) = (windows(real, span, true), windows(other, span, false));
    let real_count = all.len();
    if real_count.min(made.len()) < MIN_WINDOWS {
        return Err(format!("it needs {MIN_WINDOWS} windows with a change on each side"));
    }
    all.extend(made);
    let scales: [f64; 8] = std::array::from_fn(|feature| {
        let centre = mean(all.iter().map(|window| window.features[feature]));
        1.0 / mean(all.iter().map(|window| (window.features[feature] - centre).powi(2))).max(1e-12)
    });
    // Set against the share of real windows outside the fold, which would otherwise leak the fold's own labels.
    let vote = |window: &Window| {
        let distance = |other: &Window| {
            (0..8)
                .map(|feature| scales[feature] * (window.features[feature] - other.features[feature]).powi(2))
                .sum::<f64>()
        };
        let mut others: Vec<(f64, f64)> = all
            .iter()
            .filter(|other| other.fold != window.fold)
            .map(|other| (distance(other), f64::from(other.is_real)))
            .collect();
        let Some(last) = others.len().min(NEIGHBOURS).checked_sub(1) else { return 0.0 };
        let reach = others.select_nth_unstable_by(last, |a, b| a.0.total_cmp(&b.0)).1.0;
        mean(others.iter().filter(|other| other.0 <= reach).map(|other| other.1))
            - mean(others.iter().map(|other| other.1))
    };
    let votes: Vec<f64> = all.iter().map(vote).collect();
    let (real, made) = votes.split_at(real_count);
    Ok(mean(
        real.iter()
            .flat_map(|real| made.iter().map(move |made| if real == made { 0.5 } else { f64::from(real > made) })),
    ))
}
