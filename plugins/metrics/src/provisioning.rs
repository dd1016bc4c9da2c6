use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::calendar::HOUR;
use skx_core::summary::mean;
use skx_core::{Comparison, Goal, Measure, Metric, Score, StepSeries, Trace};

/// What an autoscaler costs, and what it fails to give. Variants with one load model and seed get the same demand.
///
/// `replica_hours` is the samples' mean of all replicas times the hours that they ran, and `replica_hours_real` the real
/// trace's. `shortfall` is the share of the demand that the replicas did not meet. It covers the workloads whose demand a
/// sample keeps: those with a recorded utilization, and those that a scenario changes. Lower is better for both, and an
/// autoscaler trades one for the other.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Provisioning {}

skx_core::register!(Metric, Provisioning);

#[typetag::serde(name = "provisioning")]
impl Metric for Provisioning {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let (span, samples) = (comparison.real.duration(), comparison.samples);
        let [unmet, needed] =
            [0, 1].map(|part| samples.iter().map(|own| unmet_and_needed(own, span)[part]).sum::<f64>());
        let shortfall = if needed > 0.0 { Ok(unmet / needed) } else { Err("the samples keep no demand".to_owned()) };
        vec![
            Score::new("shortfall", shortfall),
            Score::new("replica_hours", Ok(mean(samples.iter().map(|own| replica_seconds(own, span))) / HOUR as f64)),
            Score::new("replica_hours_real", Ok(replica_seconds(comparison.real, span) / HOUR as f64)),
        ]
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        (score != "replica_hours_real").then_some(Goal::Lower)
    }
}

/// The sum over the first `span` seconds of a `value` that changes only at `times`.
fn integral(trace: &Trace, span: i64, times: impl Iterator<Item = i64>, value: impl Fn(i64) -> f64) -> f64 {
    let end = trace.start() + span;
    let mut times: Vec<i64> = times.filter(|time| *time < end).chain([end]).collect();
    times.sort_unstable();
    times.windows(2).map(|pair| value(pair[0]) * (pair[1] - pair[0]) as f64).sum()
}

fn times<T>(series: &StepSeries<T>) -> impl Iterator<Item = i64> {
    series.points().iter().map(|(time, _)| *time)
}

fn replica_seconds(trace: &Trace, span: i64) -> f64 {
    let of = |own: &StepSeries<i64>| integral(trace, span, times(own), |time| own.at(time).unwrap_or(0) as f64);
    trace.histories(Measure::Replicas).iter().map(of).sum()
}

fn unmet_and_needed(trace: &Trace, span: i64) -> [f64; 2] {
    let (histories, mut unmet, mut needed) = (trace.histories(Measure::Replicas), 0.0, 0.0);
    for (workload, gauge) in trace.gauges() {
        let (replicas, demand) = (&histories[workload.index()], |time| gauge.demand.get(time).copied().unwrap_or(0.0));
        let lacking = |time: i64| (demand(time) - replicas.at(time).unwrap_or(0) as f64).max(0.0);
        unmet += integral(trace, span, times(replicas).chain(times(&gauge.demand)), lacking);
        needed += integral(trace, span, times(&gauge.demand), demand);
    }
    [unmet, needed]
}
