//! What an autoscaler would never do, and so a workload does not do in a walk.

use std::ops::RangeInclusive;

use skx_core::{Autoscaler, AutoscalerHistory, ObjectId, Observations, Trace};

use crate::runs::{Replicas, Run, retirement};

/// Kubernetes' default stabilisation window. It holds where the input has no scale-down to go by.
const DEFAULT_SCALE_DOWN_WAIT: i64 = 300;
/// With fewer waits than this, a workload's shortest says little, and the shortest of any workload is taken.
pub const MIN_OWN_WAITS: usize = 10;

/// The rules of one workload.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    /// By input trace.
    autoscalers: Vec<AutoscalerHistory>,
    /// By input trace, the time of a change of this workload, or else of any. Its ticks are counted from there.
    recorded_changes: Vec<i64>,
    /// The shortest time from a scale-up to a scale-down in the input.
    shortest_wait: i64,
    /// Whether it never scaled although the load moved, as a database does not.
    never_scales: bool,
    /// 0 if it has scaled to none, and otherwise 1.
    fewest: i64,
    /// By input trace: if that ends with it retired, the seconds at 0 replicas after which it stays there.
    retires_after: Vec<Option<i64>>,
}

impl Rules {
    /// By object of the input.
    pub fn learn(observed: &Observations, runs: &[Run<'_>], slot: i64, load_moved: bool) -> Vec<Self> {
        let waits_of = |workload: ObjectId| -> Vec<i64> {
            runs.iter().flat_map(|run| scale_down_waits(run.of(workload))).collect()
        };
        let shortest_of_all = observed.catalog.workloads().flat_map(|(workload, _)| waits_of(workload)).min();
        let autoscalers: Vec<_> = observed.traces.iter().map(|trace| trace.autoscalers()).collect();
        let rules = |(workload, _)| {
            let waits = waits_of(workload);
            let own = waits.iter().copied().min().filter(|_| waits.len() >= MIN_OWN_WAITS);
            let last_change = |run: &Run<'_>| {
                let of_any = || run.trace().later_changes().last().map_or(0, |change| change.time);
                run.of(workload).steps().last().map_or_else(of_any, |(time, _)| time)
            };
            Self {
                recorded_changes: runs.iter().filter(|run| !run.is_prior).map(last_change).collect(),
                autoscalers: autoscalers.iter().map(|all| all.get(&workload).cloned().unwrap_or_default()).collect(),
                shortest_wait: own.or(shortest_of_all).unwrap_or(DEFAULT_SCALE_DOWN_WAIT),
                fewest: runs.iter().filter_map(|run| run.of(workload).fewest_since_start).min().unwrap_or(0).min(1),
                retires_after: (0..observed.traces.len()).map(|run| retirement(runs, run, workload, slot)).collect(),
                never_scales: load_moved && runs.iter().all(|run| run.of(workload).steps().next().is_none()),
            }
        };
        observed.catalog.objects().map(rules).collect()
    }

    fn autoscaler(&self, trace: usize, time: i64) -> Option<Autoscaler> {
        self.autoscalers.get(trace)?.iter().rfind(|(since, _)| *since <= time)?.1
    }

    /// The fewest and the most replicas while it runs.
    pub fn bounds(&self, trace: usize, time: i64) -> (i64, i64) {
        self.autoscaler(trace, time).map_or((self.fewest, i64::MAX), |autoscaler| (autoscaler.min, autoscaler.max))
    }

    /// The least seconds from a scale-up to a scale-down.
    pub fn scale_down_wait(&self, trace: usize, time: i64) -> i64 {
        let window = self.autoscaler(trace, time).and_then(|autoscaler| autoscaler.scale_down_window);
        window.unwrap_or(0).clamp(0, Trace::MAX_TIME).max(self.shortest_wait)
    }

    /// Whether its replicas stay as they are throughout a walk from this input trace.
    pub fn holds_replicas(&self, trace: usize) -> bool {
        self.never_scales && self.autoscalers[trace].is_empty()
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
        let fewest = if replicas == 0 { 0 } else { fewest };
        let held = replicas.clamp(fewest, most);
        if self.never_scales {
            return held..=held;
        }
        let wait = self.scale_down_wait(trace, time);
        if last_scale_up.is_some_and(|scaled_up| time - scaled_up < wait) { held..=most } else { fewest..=most }
    }
}

/// The seconds from each scale-up to a scale-down that is the next change.
pub fn scale_down_waits(replicas: &Replicas) -> impl Iterator<Item = i64> + '_ {
    let pairs = replicas.steps().zip(replicas.steps().skip(1));
    pairs.filter(|((_, first), (_, second))| *first > 0 && *second < 0).map(|((up, _), (down, _))| down - up)
}
