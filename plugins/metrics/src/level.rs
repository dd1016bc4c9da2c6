use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::{mean, median};
use skx_core::{Comparison, Goal, Measure, Metric, Score};

use crate::history::{Histories, Measures, grid, total_at};

/// Many more than other metrics take, so that a short spike counts for as long as it lasts.
const POINTS: usize = 1000;

/// How high the samples' total is beside the real one. It suits a scenario, whose whole point is another level.
///
/// `level` is the samples' mean total over the real trace's: 1 is right. `level_error` is the mean distance of their
/// median from the real total, as a share of its mean, so it also charges for being high or low at the wrong time. For a
/// request the total is that of all pods.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Level {
    /// Which of `replicas`, `cpu`, `memory` and `gpu` to score. The scores of requests get their name as a prefix.
    measures: Measures,
}

skx_core::register!(Metric, Level);

#[typetag::serde(name = "level")]
impl Metric for Level {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        self.measures.scores(|measure| {
            let figures = figures(comparison, measure);
            vec![
                Score::new("level", figures.clone().map(|both| both.0)),
                Score::new("level_error", figures.map(|both| both.1)),
            ]
        })
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        Some(if score.ends_with("level") { Goal::Near(1.0) } else { Goal::Lower })
    }
}

fn figures(comparison: &Comparison<'_>, measure: Measure) -> Result<(f64, f64), String> {
    let Histories { real, samples, span } = Histories::of_demand(comparison, measure)?;
    let (mut real_sum, mut samples_sum, mut error_sum) = (0.0, 0.0, 0.0);
    for time in grid(span, POINTS) {
        let (truth, totals) =
            (total_at(&real, time), Vec::from_iter(samples.iter().map(|sample| total_at(sample, time))));
        real_sum += truth;
        samples_sum += mean(totals.iter().copied());
        error_sum += (median(totals).unwrap_or(0.0) - truth).abs();
    }
    if real_sum == 0.0 {
        return Err(format!("the real total of {} is always 0", measure.name()));
    }
    Ok((samples_sum / real_sum, error_sum / real_sum))
}

#[cfg(test)]
mod tests {
    use skx_core::fixtures::replica_trace;

    use super::*;

    #[test]
    fn a_spike_at_the_wrong_time_has_the_right_level_and_an_error() {
        let spike = |from: i64| replica_trace(&[("web", &[(0, 10), (from, 30), (from + 1000, 10)])], 10_000).unwrap();
        let doubled = replica_trace(&[("web", &[(0, 20), (2000, 60), (3000, 20)])], 10_000).unwrap();
        let of = |sample| figures(&Comparison::new(&spike(2000), &[sample]), Measure::Replicas).unwrap();
        assert_eq!([of(spike(2000)), of(spike(6000)), of(doubled)], [(1.0, 0.0), (1.0, 4.0 / 12.0), (2.0, 1.0)]);
    }
}
