//! The runs of the input's application: the input traces, and the prior traces that have the same workloads.

use std::collections::BTreeMap;

use skx_core::{Catalog, ObjectId, ObjectKey, Observations, Origin, Trace};

use crate::time_scales::{A_SATURDAY, DAY, WEEK};

/// A state that has lasted this many times as long as it ever did before is taken to be for good.
pub const FAR_LONGER: i64 = 3;
/// From Friday to Monday, in any time zone.
const LONG_WEEKEND: i64 = 4 * DAY;

/// One workload's replicas from each time on. It is empty if the run never has the workload.
#[derive(Debug, Clone, Default)]
pub struct Replicas {
    pub points: Vec<(i64, i64)>,
    /// The fewest that it had once it had started.
    pub fewest_since_start: Option<i64>,
}

impl Replicas {
    /// Before the run began, the opening value.
    pub fn at(&self, time: i64) -> Option<i64> {
        let passed = self.points.partition_point(|(since, _)| *since <= time);
        self.points.get(passed.saturating_sub(1)).map(|(_, replicas)| *replicas)
    }

    /// The same, but a workload that starts late, and never returns to none, has always had its first replicas. Its
    /// start is no move of a load.
    pub fn settled_at(&self, time: i64) -> Option<i64> {
        match self.points[..] {
            [(_, 0), (started, first), ..] if time < started && self.fewest_since_start > Some(0) => Some(first),
            _ => self.at(time),
        }
    }

    /// The time and the size of each change.
    pub fn steps(&self) -> impl Iterator<Item = (i64, i64)> + '_ {
        self.points.windows(2).map(|pair| (pair[1].0, pair[1].1 - pair[0].1))
    }

    pub fn values(&self) -> impl Iterator<Item = i64> + '_ {
        self.points.iter().map(|(_, replicas)| *replicas)
    }
}

pub struct Run<'a> {
    /// The input or the prior, and the run's place among its traces.
    pub source: &'a Observations,
    pub index: usize,
    pub is_prior: bool,
    /// For each object of `source`, the input's workload of that name.
    pub namesakes: Vec<Option<ObjectId>>,
    /// By object of the input.
    pub replicas: Vec<Replicas>,
}

impl<'a> Run<'a> {
    /// The input's traces, in their order.
    pub fn inputs(observed: &'a Observations) -> Vec<Self> {
        let themselves: Vec<_> = observed.catalog.objects().map(|(id, key)| key.is_workload().then_some(id)).collect();
        (0..observed.traces.len()).map(|index| Self::new(observed, (observed, index), &themselves, false)).collect()
    }

    /// Those, and then each prior trace that has at least half of the input's workloads.
    pub fn all(observed: &'a Observations) -> Vec<Self> {
        let mut runs = Self::inputs(observed);
        let Some(prior) = observed.prior.as_deref() else { return runs };
        let (namesakes, workloads) =
            (namesakes(&observed.catalog, &prior.catalog), observed.catalog.workloads().count());
        for index in 0..prior.traces.len() {
            let run = Self::new(observed, (prior, index), &namesakes, true);
            let shared = run.replicas.iter().filter(|replicas| !replicas.points.is_empty()).count();
            if shared > 0 && 2 * shared >= workloads {
                runs.push(run);
            }
        }
        runs
    }

    fn new(
        input: &Observations,
        (source, index): (&'a Observations, usize),
        namesakes: &[Option<ObjectId>],
        is_prior: bool,
    ) -> Self {
        let trace = &source.traces[index];
        let mut replicas = vec![Replicas::default(); input.catalog.objects().len()];
        for change in trace.changes() {
            let Some(workload) = namesakes[change.object.index()] else { continue };
            let (points, count) =
                (&mut replicas[workload.index()].points, change.to.as_ref().map_or(0, |to| to.replicas.into()));
            if points.is_empty() && change.time > trace.start() {
                points.push((trace.start(), 0));
            }
            if points.last().is_none_or(|(_, last)| *last != count) {
                points.push((change.time, count));
            }
        }
        for own in &mut replicas {
            own.fewest_since_start = own.values().skip_while(|replicas| *replicas == 0).min();
        }
        Self { source, index, is_prior, namesakes: namesakes.to_vec(), replicas }
    }

    pub fn trace(&self) -> &'a Trace {
        &self.source.traces[self.index]
    }

    pub fn of(&self, workload: ObjectId) -> &Replicas {
        &self.replicas[workload.index()]
    }
}

/// If a workload ends `runs[run]` retired, the seconds at 0 replicas that make it so: far more than any that it came
/// back from in any run, more than a `slot`, and more than a weekend if it stopped at the start of one.
pub fn retirement(runs: &[Run<'_>], run: usize, workload: ObjectId, slot: i64) -> Option<i64> {
    let &(stopped, 0) = runs[run].of(workload).points.last()? else { return None };
    let longest_pause = |other: &Run<'_>| {
        // Before it was first created it did not pause, but other runs show when it may still be.
        let was_there = other.is_prior || other.trace().opening().iter().any(|change| change.object == workload);
        let stays = other.of(workload).points.windows(2).skip(usize::from(!was_there));
        stays.filter(|pair| pair[0].1 == 0).map(|pair| pair[1].0 - pair[0].0).max()
    };
    let limit = slot.max(FAR_LONGER * runs.iter().filter_map(longest_pause).max().unwrap_or(0));
    let is_friday_or_saturday = (stopped - A_SATURDAY + DAY).rem_euclid(WEEK) < 2 * DAY;
    let may_be_weekend = is_friday_or_saturday && runs[run].trace().has_every_hour();
    let limit = if may_be_weekend { limit.max(LONG_WEEKEND) } else { limit };
    (runs[run].trace().end() - stopped > limit).then_some(limit)
}

/// Whether a continuation of any input trace leaves a workload at 0 replicas.
pub fn stays_retired(observed: &Observations, runs: &[Run<'_>], workload: ObjectId, slot: i64) -> bool {
    let mut inputs = 0..observed.traces.len();
    observed.origin == Origin::LastState && inputs.all(|run| retirement(runs, run, workload, slot).is_some())
}

/// Runs are often made in a namespace each, so a name that only one workload of the input has is enough.
pub fn namesakes(input: &Catalog, prior: &Catalog) -> Vec<Option<ObjectId>> {
    let mut by_name: BTreeMap<&str, Option<ObjectId>> = BTreeMap::new();
    for (workload, key) in input.workloads() {
        by_name.entry(&key.name).and_modify(|only| *only = None).or_insert(Some(workload));
    }
    let namesake = |key: &ObjectKey| input.find(key).or_else(|| *by_name.get(key.name.as_str())?);
    prior.objects().map(|(_, key)| namesake(key).filter(|_| key.is_workload())).collect()
}
