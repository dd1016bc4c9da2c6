//! The time scales of an input, which the contextual statistics and the shared clock both work in.

use skx_core::{Observations, Scope};

use crate::runs::Run;

#[derive(Debug, Clone, Copy)]
pub struct TimeScales {
    /// The mean length of the input traces.
    pub duration: i64,
    /// The input's sampling step, or 1.
    pub tick: i64,
    /// The median time between two changes of a workload.
    pub gap: i64,
    /// A workload that is still for this long has settled: twice the median gap, within 1/256 to 1/16 of the duration.
    pub slot: i64,
}

impl TimeScales {
    pub fn of(observed: &Observations) -> Self {
        Self::of_runs(&Run::inputs(observed))
    }

    pub fn of_runs(runs: &[Run<'_>]) -> Self {
        let duration = (runs.iter().map(|run| run.trace().duration()).sum::<i64>() / runs.len() as i64).max(1);
        // A run with few changes does not show its sampling step, and gives 1.
        let shown = runs.iter().map(|run| (run.is_prior, run.trace().sampling_step()));
        let tick = shown.filter(|&(is_prior, step)| !is_prior || step > 1).map(|(_, step)| step).min().unwrap_or(1);
        let mut gaps: Vec<i64> = runs
            .iter()
            .flat_map(|run| member_changes(run.source, run.index))
            .flat_map(|changes| changes.windows(2).map(|pair| pair[1].0 - pair[0].0).collect::<Vec<_>>())
            .collect();
        gaps.sort_unstable();
        let gap = *gaps.get(gaps.len() / 2).unwrap_or(&duration);
        let scales = Self { duration, tick, gap, slot: 0 };
        Self { slot: scales.in_whole_ticks((2 * gap).clamp(duration / 256, duration / 16)), ..scales }
    }

    /// Rounded up, and one tick at least.
    pub fn in_whole_ticks(&self, seconds: i64) -> i64 {
        (seconds.max(1) + self.tick - 1) / self.tick * self.tick
    }
}

/// For each workload in one input trace, the time of each change and the replicas after it.
pub fn member_changes(observed: &Observations, trace: usize) -> impl Iterator<Item = Vec<(i64, i64)>> {
    observed.scopes.iter().flat_map(move |scope: &Scope| {
        let mut changes = vec![Vec::new(); scope.members.len()];
        scope.paths[trace].replay(|step, state| {
            for (member, _) in scope.by_member(&step.edits) {
                changes[member].push((step.time, state[scope.members[member].replicas_field()]));
            }
        });
        changes
    })
}
