use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Metric, Score};

use crate::history::{Histories, History, Measures, demand, grid, moving, moving_in_prefix, value_at};

/// These are part of the definition: published scores depend on them.
const POINTS: usize = 200;
const LAGS: [usize; 3] = [5, 20, 50];

/// Whether workloads go up and down together as much as the real ones do.
///
/// `synchrony` is 1 if all workloads move in proportion, 0 if they move independently, and below 0 if one's gain is
/// another's loss. It is the sum of the mean products of each two workloads' moves, over the most that this sum could
/// be, averaged over moves that take 1/40, 1/10 and 1/4 of the trace, and over the samples. `synchrony_real` is the
/// real trace's, and `coupling` the distance between the two. For a request, a workload is the sum of its pods.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Coupling {
    /// Which of `replicas`, `cpu`, `memory` and `gpu` to score. The scores of requests get their name as a prefix.
    measures: Measures,
}

skx_core::register!(Metric, Coupling);

#[typetag::serde(name = "coupling")]
impl Metric for Coupling {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        self.measures.scores(|measure| scores(comparison, measure))
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        score.ends_with("coupling").then_some(Goal::Lower)
    }
}

fn scores(comparison: &Comparison<'_>, measure: Measure) -> Vec<Score> {
    let both = Histories::of_demand(comparison, measure).and_then(|Histories { real, samples, span }| {
        if samples.iter().chain([&real]).all(|history| moving(history) < 2)
            && moving_in_prefix(demand, comparison, measure) < 2
        {
            return Err("no trace has two workloads that change".to_owned());
        }
        Ok((mean(samples.iter().map(|sample| synchrony(sample, span))), synchrony(&real, span)))
    });
    vec![
        Score::new("coupling", both.clone().map(|(made, real)| (made - real).abs())),
        Score::new("synchrony", both.clone().map(|(made, _)| made)),
        Score::new("synchrony_real", both.map(|(_, real)| real)),
    ]
}

fn synchrony(history: &History, span: i64) -> f64 {
    let times: Vec<f64> = std::iter::once(0.0).chain(grid(span, POINTS)).collect();
    let changing = history.iter().filter(|series| series.changes() > 0);
    let levels: Vec<Vec<f64>> =
        changing.map(|series| times.iter().map(|&time| value_at(series, time) as f64).collect()).collect();
    mean(LAGS.map(|lag| synchrony_at(&levels, lag)))
}

fn synchrony_at(levels: &[Vec<f64>], lag: usize) -> f64 {
    let mean_square = |values: &[f64]| mean(values.iter().map(|value| value * value));
    // Both sums are over pairs, and each workload is paired with the sum of those before it.
    let (mut earlier_moves, mut earlier_sizes) = (vec![0.0; POINTS + 1 - lag], 0.0);
    let (mut joint, mut most) = (0.0, 0.0);
    for own in levels {
        let moves: Vec<f64> = own.iter().zip(&own[lag..]).map(|(from, to)| to - from).collect();
        let size = mean_square(&moves).sqrt();
        joint += mean(moves.iter().zip(&earlier_moves).map(|(own, earlier)| own * earlier));
        most += size * earlier_sizes;
        earlier_moves.iter_mut().zip(&moves).for_each(|(earlier, own)| *earlier += own);
        earlier_sizes += size;
    }
    if most > 0.0 { joint / most } else { 0.0 }
}
