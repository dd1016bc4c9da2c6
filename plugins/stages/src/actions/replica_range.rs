//! The numbers of replicas that `observed` lets each workload have.

use skx_core::{ObjectId, Observations, Origin};

use crate::runs::{Run, sat_at_maximum};

/// Replicas may always exceed the most that a workload had by this many.
const MIN_HEADROOM: f64 = 2.0;
/// A continuation's trend gains twice the recorded growth at most, and may be drawn steeper by half.
const GROWTH_FACTOR: f64 = 3.0;
/// A range with more levels than this keeps only evenly spaced ones, which bounds the graph of a large workload.
const MAX_LEVELS: i64 = 2000;
/// A workload has scaled, and not just been set, if it has had more levels than this.
const FEW_LEVELS: usize = 3;

#[derive(Debug, Clone, Copy, Default)]
pub struct ReplicaRange {
    fewest: i64,
    most: i64,
    /// Every number is a level up to this. Above it, levels are `spacing` apart.
    dense_to: i64,
    spacing: i64,
}

impl ReplicaRange {
    /// The level nearest to `replicas`, if that is in the range.
    pub fn nearest(&self, replicas: i64) -> Option<i64> {
        let beyond = (replicas - self.dense_to).max(0);
        let level = replicas - beyond + (beyond + self.spacing / 2) / self.spacing * self.spacing;
        (self.fewest..=self.most).contains(&level).then_some(level)
    }

    /// From the fewest up.
    pub fn levels(&self) -> impl Iterator<Item = i64> {
        let dense = (self.fewest..=self.dense_to).step_by((self.dense_to / MAX_LEVELS + 1) as usize);
        dense.chain((self.dense_to + self.spacing..=self.most).step_by(self.spacing as usize))
    }
}

/// By object of the input.
pub fn replica_ranges(observed: &Observations, runs: &[Run<'_>], headroom: f64, look_ahead: bool) -> Vec<ReplicaRange> {
    let levels = recorded_levels(observed, runs);
    let limit = shared_limit(&levels);
    let hpas: Vec<_> = observed.traces.iter().filter(|_| look_ahead).map(|trace| trace.hpas()).collect();
    let range = |(workload, levels): (ObjectId, &Vec<i64>)| {
        if observed.is_follower(workload) {
            return ReplicaRange { fewest: 1, most: 1, dense_to: 1, spacing: 1 };
        }
        let (lowest, highest) = (*levels.first().unwrap_or(&1), *levels.last().unwrap_or(&1));
        let usual = highest as f64 + (headroom * highest as f64).max(MIN_HEADROOM);
        let is_continued = look_ahead && observed.origin == Origin::LastState && runs.len() == 1;
        let grown = if is_continued { highest as f64 + GROWTH_FACTOR * growth(&runs[0], workload) } else { 0.0 };
        let mut most = usual.max(grown).min(limit as f64) as i64;
        if look_ahead {
            most = sat_at_maximum(runs.iter().map(|run| (run.of(workload), run.trace().end()))).unwrap_or(most);
        }
        // Its autoscaler may force it up to a minimum that it has not had yet.
        for (_, hpa) in hpas.iter().filter_map(|all| all.get(&workload)).flat_map(|own| own.points()) {
            most = most.max(hpa.as_ref().map_or(0, |hpa| hpa.min));
        }
        let dense_to = if grown > usual { most.min(usual as i64) } else { most };
        ReplicaRange { fewest: lowest.min(1), most, dense_to, spacing: (most - dense_to) / MAX_LEVELS + 1 }
    };
    observed.catalog.objects().map(|(workload, _)| workload).zip(&levels).map(range).collect()
}

/// By object of the input: each number of replicas that it had while it existed, from the fewest up.
fn recorded_levels(observed: &Observations, runs: &[Run<'_>]) -> Vec<Vec<i64>> {
    let mut levels = vec![Vec::new(); observed.catalog.objects().len()];
    for run in runs {
        for change in run.trace().changes() {
            if let (Some(workload), Some(spec)) = (run.namesakes[change.object.index()], &change.to) {
                levels[workload.index()].push(i64::from(spec.replicas));
            }
        }
    }
    for levels in &mut levels {
        levels.sort_unstable();
        levels.dedup();
    }
    levels
}

/// By how much a workload's peak grew over a run, judged by its two halves. Swings alone give none.
fn growth(run: &Run<'_>, workload: ObjectId) -> f64 {
    let (trace, replicas) = (run.trace(), run.of(workload));
    let middle = trace.start() + trace.duration() / 2;
    let peaks = replicas
        .within(trace.start(), middle)
        .chain(run.settled_at(workload, middle))
        .max()
        .zip(replicas.values().max());
    peaks.map_or(0.0, |(early, highest)| 2.0 * (highest - early) as f64)
}

/// A number of replicas that several workloads scale up to and none passes looks like an autoscaler's maximum.
fn shared_limit(levels: &[Vec<i64>]) -> i64 {
    let top = levels.iter().filter_map(|levels| levels.last().copied()).max().unwrap_or(0);
    let scaling_to_it = levels.iter().filter(|levels| levels.last() == Some(&top) && levels.len() > FEW_LEVELS).count();
    if scaling_to_it >= 2 { top } else { i32::MAX.into() }
}
