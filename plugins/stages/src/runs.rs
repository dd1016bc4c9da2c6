//! The runs of the input's application: the input traces, and the prior traces that have the same workloads.

use std::collections::BTreeSet;

use skx_core::calendar::{A_SATURDAY, DAY, WEEK};
use skx_core::{Measure, ObjectId, Observations, Origin, StepSeries, Trace};

/// A state that has lasted this many times as long as it ever did before is taken to be for good.
pub const FAR_LONGER: i64 = 3;
/// So many times.
pub const AGAIN_AND_AGAIN: usize = 3;
/// From Friday to Monday, in any time zone.
const LONG_WEEKEND: i64 = 4 * DAY;

pub struct Run<'a> {
    /// The input or the prior, and the run's place among its traces.
    pub source: &'a Observations,
    pub index: usize,
    pub is_prior: bool,
    /// For each object of `source`, the input's workload of that name.
    pub namesakes: Vec<Option<ObjectId>>,
    /// By object of the input. They are empty if the run never has the workload.
    pub replicas: Vec<StepSeries<i64>>,
    late_starts: Vec<i64>,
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
        let (namesakes, workloads) = (observed.catalog.namesakes(&prior.catalog), observed.catalog.workloads().count());
        for index in 0..prior.traces.len() {
            let run = Self::new(observed, (prior, index), &namesakes, true);
            let shared = run.replicas.iter().filter(|replicas| !replicas.points().is_empty()).count();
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
        let mut replicas = vec![StepSeries::default(); input.catalog.objects().len()];
        for (own, namesake) in source.traces[index].histories(Measure::Replicas).into_iter().zip(namesakes) {
            if let Some(workload) = namesake.filter(|_| !own.points().is_empty()) {
                replicas[workload.index()] = own;
            }
        }
        let late_starts = replicas.iter().map(StepSeries::late_start).collect();
        Self { source, index, is_prior, namesakes: namesakes.to_vec(), replicas, late_starts }
    }

    pub fn trace(&self) -> &'a Trace {
        &self.source.traces[self.index]
    }

    pub fn of(&self, workload: ObjectId) -> &StepSeries<i64> {
        &self.replicas[workload.index()]
    }

    /// Its replicas, as if a workload that starts late had always had its first ones. Its start is no move of a load.
    pub fn settled_at(&self, workload: ObjectId, time: i64) -> Option<i64> {
        self.of(workload).at(time.max(self.late_starts[workload.index()]))
    }
}

/// If a workload ends `runs[run]` retired, the seconds at 0 replicas that make it so: far more than any that it came
/// back from in any run and a sixteenth of the run, and more than a weekend if it stopped at the start of one.
pub fn retirement(runs: &[Run<'_>], run: usize, workload: ObjectId) -> Option<i64> {
    let &(stopped, 0) = runs[run].of(workload).points().last()? else { return None };
    let longest_pause = |other: &Run<'_>| {
        // Before it was first created it did not pause, but other runs show when it may still be.
        let was_there = other.is_prior || other.trace().opening().iter().any(|change| change.object == workload);
        let stays = other.of(workload).points().windows(2).skip(usize::from(!was_there));
        stays.filter(|pair| pair[0].1 == 0).map(|pair| pair[1].0 - pair[0].0).max()
    };
    let limit =
        (runs[run].trace().duration() / 16).max(FAR_LONGER * runs.iter().filter_map(longest_pause).max().unwrap_or(0));
    let is_friday_or_saturday = (stopped - A_SATURDAY + DAY).rem_euclid(WEEK) < 2 * DAY;
    let may_be_weekend = is_friday_or_saturday && runs[run].trace().has_every_hour();
    let limit = if may_be_weekend { limit.max(LONG_WEEKEND) } else { limit };
    (runs[run].trace().end() - stopped > limit).then_some(limit)
}

/// Whether a continuation of any input trace leaves a workload at 0 replicas.
pub fn stays_retired(observed: &Observations, runs: &[Run<'_>], workload: ObjectId) -> bool {
    let mut inputs = 0..observed.traces.len();
    observed.origin == Origin::LastState && inputs.all(|run| retirement(runs, run, workload).is_some())
}

/// 0 if a workload has scaled to none in any run, and otherwise 1.
pub fn fewest_replicas(runs: &[Run<'_>], workload: ObjectId) -> i64 {
    i64::from(!runs.iter().any(|run| run.of(workload).sleeps()))
}

/// A workload's most replicas, if it sat there again and again as at an autoscaler's maximum: from the first half of a
/// run on, and for longer than at the count below. `runs` gives its replicas in each run, and that run's end.
pub fn sat_at_maximum<'a>(runs: impl Iterator<Item = (&'a StepSeries<i64>, i64)> + Clone) -> Option<i64> {
    let levels = BTreeSet::from_iter(runs.clone().flat_map(|(replicas, _)| replicas.values()));
    let [.., _, below, most] = Vec::from_iter(levels)[..] else { return None };
    let stays = |level: i64| {
        let by_run = runs.clone().map(|(replicas, end)| replicas.stays_at(level, end));
        by_run.fold((0, 0.0), |(count, share), own| (count + own.0, share + own.1))
    };
    let came_early = |(replicas, end): (&StepSeries<i64>, i64)| {
        replicas
            .points()
            .first()
            .is_some_and(|(start, _)| replicas.within(*start, start.midpoint(end)).any(|own| own == most))
    };
    let (visits, share) = stays(most);
    (visits >= AGAIN_AND_AGAIN && share > stays(below).1 && runs.clone().any(came_early)).then_some(most)
}
