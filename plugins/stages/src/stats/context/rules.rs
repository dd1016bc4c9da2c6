//! What an autoscaler would never do, and so a workload does not do in a walk.

use std::ops::RangeInclusive;

use skx_core::{Hpa, Observations, StepSeries};

use crate::runs::{Run, fewest_replicas, retirement};
use crate::scale_down::ScaleDownWaits;

/// The rules of one workload.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    /// By input trace.
    hpas: Vec<StepSeries<Option<Hpa>>>,
    /// By input trace, the time of a change of this workload, or else of any. Its ticks are counted from there.
    recorded_changes: Vec<i64>,
    /// From a scale-up to a scale-down, unless its HPA sets a window.
    shortest_wait: i64,
    /// 0 if it has scaled to none, and otherwise 1.
    fewest: i64,
    /// By input trace: if that ends with it retired, the seconds at 0 replicas after which it stays there.
    retires_after: Vec<Option<i64>>,
}

impl Rules {
    /// By object of the input.
    pub fn learn(observed: &Observations, runs: &[Run<'_>]) -> Vec<Self> {
        let (waits, hpas) =
            (ScaleDownWaits::of_runs(runs), Vec::from_iter(observed.traces.iter().map(|trace| trace.hpas())));
        let rules = |(workload, _): (skx_core::ObjectId, _)| {
            let last_change = |run: &Run<'_>| {
                let of_any = || run.trace().later_changes().last().map_or(0, |change| change.time);
                run.of(workload).steps().last().map_or_else(of_any, |(time, _)| time)
            };
            Self {
                recorded_changes: runs.iter().filter(|run| !run.is_prior).map(last_change).collect(),
                hpas: hpas.iter().map(|all| all.get(&workload).cloned().unwrap_or_default()).collect(),
                shortest_wait: waits.of(workload.index()),
                fewest: fewest_replicas(runs, workload),
                retires_after: (0..observed.traces.len()).map(|run| retirement(runs, run, workload)).collect(),
            }
        };
        observed.catalog.objects().map(rules).collect()
    }

    fn hpa(&self, trace: usize, time: i64) -> Option<&Hpa> {
        self.hpas[trace].get(time)?.as_ref()
    }

    /// The fewest and the most replicas while it runs.
    pub fn bounds(&self, trace: usize, time: i64) -> (i64, i64) {
        self.hpa(trace, time).map_or((1, i64::MAX), |hpa| (hpa.min.max(1).min(hpa.max), hpa.max))
    }

    /// The least seconds from a scale-up to a scale-down.
    pub fn scale_down_wait(&self, trace: usize, time: i64) -> i64 {
        self.hpa(trace, time).and_then(Hpa::scale_down_window).unwrap_or(self.shortest_wait)
    }

    /// Whether it may go to none, as under KEDA, whose HPA has a minimum of 1 all the same.
    pub fn sleeps(&self) -> bool {
        self.fewest == 0
    }

    pub fn retires_after(&self, trace: usize) -> Option<i64> {
        self.retires_after[trace]
    }

    pub fn recorded_change(&self, trace: usize) -> i64 {
        self.recorded_changes[trace]
    }

    /// The replicas that it may go to from `replicas` at `time`, in a walk from this input trace.
    pub fn allowed(&self, trace: usize, time: i64, replicas: i64, last_scale_up: Option<i64>) -> RangeInclusive<i64> {
        let (fewest, most) = self.bounds(trace, time);
        // An autoscaler leaves a workload that is at none alone, and so does a walk until the workload starts.
        let fewest = if replicas == 0 || self.sleeps() { 0 } else { fewest };
        let held = replicas.clamp(fewest, most);
        let wait = self.scale_down_wait(trace, time);
        if last_scale_up.is_some_and(|scaled_up| time - scaled_up < wait) { held..=most } else { fewest..=most }
    }
}
