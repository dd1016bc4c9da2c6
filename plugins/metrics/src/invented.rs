use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Metric, ObjectKey, Resource, Score, Trace};

use crate::history::{GRID_POINTS, compared_workloads, grid, history, value_at};

/// How much of what the samples request is in sizes of pod that the real workloads never had.
///
/// `cpu.invented` is the share of a sample's requested CPU, at 50 times, whose pods ask for more or less than their
/// workload ever did in the prefix or the real trace. It is the mean over the samples, and 0 is right. `memory.invented`
/// and `gpu.invented` are the same for those.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invented {}

skx_core::register!(Metric, Invented);

#[typetag::serde(name = "invented")]
impl Metric for Invented {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let score = |measure: Measure| Score::new(measure.score_name("invented"), share(comparison, measure));
        Resource::ALL.map(Measure::from).map(score).into()
    }

    fn goal(&self, _score: &str) -> Option<Goal> {
        Some(Goal::Lower)
    }
}

/// For each workload, the least and the most that one of its pods requests.
fn ranges(traces: &[&Trace], workloads: &[&ObjectKey], measure: Measure) -> Vec<(i64, i64)> {
    let mut ranges = vec![(i64::MAX, 0); workloads.len()];
    for trace in traces {
        for ((least, most), own) in ranges.iter_mut().zip(history(trace, workloads, measure, trace.duration())) {
            for value in own.values().filter(|value| *value > 0) {
                (*least, *most) = (value.min(*least), value.max(*most));
            }
        }
    }
    ranges
}

fn share(comparison: &Comparison<'_>, measure: Measure) -> Result<f64, String> {
    let (workloads, span) = (compared_workloads(comparison), comparison.real.duration());
    let ranges = ranges(&Vec::from_iter(comparison.prefix.into_iter().chain([comparison.real])), &workloads, measure);
    let of_sample = |sample: &Trace| {
        let [requests, replicas] =
            [measure, Measure::Replicas].map(|measure| history(sample, &workloads, measure, span));
        let (mut invented, mut all) = (0.0, 0.0);
        for ((requests, replicas), (least, most)) in requests.iter().zip(&replicas).zip(&ranges) {
            for time in grid(span, GRID_POINTS) {
                let requested = value_at(requests, time) as f64 * value_at(replicas, time) as f64;
                all += requested;
                invented += if (*least..=*most).contains(&value_at(requests, time)) { 0.0 } else { requested };
            }
        }
        (all > 0.0).then_some(invented / all)
    };
    let shares: Vec<_> = comparison.samples.par_iter().map(of_sample).collect();
    if shares.iter().all(Option::is_none) {
        return Err(format!("no sample requests {}", measure.name()));
    }
    Ok(mean(shares.into_iter().map(|share| share.unwrap_or(0.0))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use skx_core::fixtures::{deployment, trace_of};

    use super::*;

    #[test]
    fn only_requests_outside_the_real_range_count_and_by_their_size() {
        let with_cpu = |cores: [u32; 2]| {
            let web = |cores: u32| deployment("n", "web", 2, &json!({ "requests": { "cpu": cores.to_string() } }));
            trace_of([(0, web(cores[0])), (501, web(cores[1]))], 1000).unwrap()
        };
        let of = |cores| share(&Comparison::new(&with_cpu([2, 4]), &[with_cpu(cores)]), Measure::Cpu).unwrap();
        assert_eq!([of([4, 3]), of([2, 6]), of([1, 3])], [0.0, 0.75, 0.25]);
    }
}
