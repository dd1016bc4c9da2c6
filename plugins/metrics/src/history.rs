//! One measure of each workload over time: what the realism metrics compare.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Comparison, Measure, ObjectKey, Score, Spec, StepSeries, Trace};

/// The points at which ensembles are compared with the real trace.
pub const GRID_POINTS: usize = 50;

/// The measures that a metric is to score.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Measures(Vec<Measure>);

impl Default for Measures {
    fn default() -> Self {
        Self(Measure::ALL.to_vec())
    }
}

impl Measures {
    /// The scores of each measure. Those of a request are called `cpu.shape` and so on.
    pub fn scores(&self, of: impl Fn(Measure) -> Vec<Score>) -> Vec<Score> {
        let named = |measure: Measure, score: Score| Score { name: measure.score_name(&score.name), ..score };
        self.0.iter().flat_map(|&measure| of(measure).into_iter().map(move |score| named(measure, score))).collect()
    }
}

/// One series for each of the compared workloads. Each begins at time 0.
pub type History = Vec<StepSeries<i64>>;

/// At a time of a [`grid`], which may lie between two seconds.
pub fn value_at(series: &StepSeries<i64>, time: f64) -> i64 {
    series.at(time as i64).unwrap_or(0)
}

/// The histories of a comparison, with the same workloads in the same order.
pub struct Histories {
    pub real: History,
    pub samples: Vec<History>,
    /// The real trace's duration, to which the samples are cut.
    pub span: i64,
}

impl Histories {
    /// The same with only the first four samples, for the metrics that are costly for each.
    pub fn of_first_few(comparison: &Comparison<'_>, measure: Measure) -> Result<Self, String> {
        let mut first_few = *comparison;
        first_few.samples = &comparison.samples[..comparison.samples.len().min(4)];
        Self::of(&first_few, measure)
    }

    /// Fails, with the reason, if there is nothing to compare.
    pub fn of(comparison: &Comparison<'_>, measure: Measure) -> Result<Self, String> {
        Self::read_with(history, comparison, measure)
    }

    /// The same for each workload's [`demand`].
    pub fn of_demand(comparison: &Comparison<'_>, measure: Measure) -> Result<Self, String> {
        Self::read_with(demand, comparison, measure)
    }

    fn read_with(read: Reader, comparison: &Comparison<'_>, measure: Measure) -> Result<Self, String> {
        let (workloads, span) = (compared_workloads(comparison), comparison.real.duration());
        let real = read(comparison.real, &workloads, measure, span);
        let samples: Vec<_> =
            comparison.samples.par_iter().map(|sample| read(sample, &workloads, measure, span)).collect();
        if workloads.is_empty() {
            Err("there is no workload to compare".to_owned())
        } else if samples.iter().flatten().chain(&real).all(|series| series.changes() == 0)
            && moving_in_prefix(read, comparison, measure) == 0
        {
            Err(format!("no trace has a change of {}", measure.name()))
        } else {
            Ok(Self { real, samples, span })
        }
    }
}

/// [`history`] or [`demand`].
pub type Reader = fn(&Trace, &[&ObjectKey], Measure, i64) -> History;

/// How many workloads change in the prefix. After a prefix that moves, to stay still with the tail is to be right, and
/// it must get its score as a wrong sample does.
pub fn moving_in_prefix(read: Reader, comparison: &Comparison<'_>, measure: Measure) -> usize {
    let of = |prefix: &Trace| moving(&read(prefix, &compared_workloads(comparison), measure, prefix.duration()));
    comparison.prefix.map_or(0, of)
}

/// How many workloads change.
pub fn moving(history: &History) -> usize {
    history.iter().filter(|series| series.changes() > 0).count()
}

/// Those that the prefix has seen running, since no generator can know of others; without a prefix, the real trace's.
pub fn compared_workloads<'a>(comparison: &Comparison<'a>) -> Vec<&'a ObjectKey> {
    let trace = comparison.prefix.unwrap_or(comparison.real);
    let mut known = vec![comparison.prefix.is_none(); trace.catalog().objects().len()];
    for change in trace.changes().iter().filter(|change| change.to.as_ref().is_some_and(|spec| spec.replicas > 0)) {
        known[change.object.index()] = true;
    }
    trace.catalog().workloads().filter(|(object, _)| known[object.index()]).map(|(_, key)| key).collect()
}

/// The first `span` seconds of a trace. What does not exist has 0 replicas and requests nothing.
pub fn history(trace: &Trace, workloads: &[&ObjectKey], measure: Measure, span: i64) -> History {
    history_by(trace, workloads, span, |spec| spec.measure(measure))
}

/// The same for each workload's replicas, or for the requests of all its pods together.
pub fn demand(trace: &Trace, workloads: &[&ObjectKey], measure: Measure, span: i64) -> History {
    let per_pod = |spec: &Spec| if measure == Measure::Replicas { 1 } else { spec.measure(measure) };
    history_by(trace, workloads, span, |spec| per_pod(spec).saturating_mul(spec.replicas.into()))
}

/// The cluster's total [`demand`] at `points` evenly spaced times, the last at the end.
pub fn totals(trace: &Trace, workloads: &[&ObjectKey], measure: Measure, span: i64, points: usize) -> Vec<f64> {
    let history = demand(trace, workloads, measure, span);
    grid(span, points).map(|time| total_at(&history, time)).collect()
}

pub fn total_at(history: &History, time: f64) -> f64 {
    history.iter().map(|series| value_at(series, time) as f64).sum()
}

pub fn grid(span: i64, points: usize) -> impl Iterator<Item = f64> + Clone {
    let step = span as f64 / points as f64;
    (1..points).map(move |point| point as f64 * step).chain([span as f64])
}

fn history_by(trace: &Trace, workloads: &[&ObjectKey], span: i64, value: impl Fn(&Spec) -> i64) -> History {
    let mut places = vec![None; trace.catalog().objects().len()];
    for (place, object) in
        workloads.iter().enumerate().filter_map(|(place, key)| Some((place, trace.catalog().find(key)?)))
    {
        places[object.index()] = Some(place);
    }
    let mut history = vec![StepSeries::from_iter([(0, 0)]); workloads.len()];
    for change in trace.changes().iter().take_while(|change| change.time - trace.start() <= span) {
        if let Some(place) = places[change.object.index()] {
            history[place].push(change.time - trace.start(), change.to.as_ref().map_or(0, &value));
        }
    }
    history
}
