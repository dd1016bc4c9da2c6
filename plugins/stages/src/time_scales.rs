//! The time scales of an input, which the contextual statistics and the shared clock both work in.

use skx_core::calendar::DAY;
use skx_core::{Observations, Scope, Trace};

use crate::runs::Run;

/// The cycle is looked for in this many samples of each workload's replicas.
const CYCLE_SAMPLES: usize = 512;
/// How far a peak must rise. Lower finds weaker cycles, and takes more noise for one.
const MIN_CORRELATION: f64 = 0.3;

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

    /// The period with which replicas repeat: the strongest that fits twice in the input, or else a day if that does.
    pub fn cycle(&self, observed: &Observations) -> Option<i64> {
        let spacing = (self.duration / CYCLE_SAMPLES as i64 / self.tick + 1) * self.tick;
        let samples = (self.duration / spacing) as usize;
        let (mut correlations, mut series) = (vec![0.0; samples / 2 + 2], 0.0);
        for (trace, changes) in
            all_changes(observed).filter(|(trace, changes)| changes.len() >= 8 && trace.duration() >= self.duration)
        {
            let level = |index: usize| {
                changes[changes.partition_point(|change| change.0 <= trace.start() + index as i64 * spacing).max(1) - 1]
                    .1 as f64
            };
            let levels: Vec<f64> = (0..samples).map(level).collect();
            let mean = levels.iter().sum::<f64>() / samples as f64;
            let centred: Vec<f64> = levels.iter().map(|level| level - mean).collect();
            let covariance = |lag: usize| centred.iter().zip(centred.iter().skip(lag)).map(|(a, b)| a * b).sum::<f64>();
            let variance = covariance(0);
            if variance > 0.0 {
                correlations.iter_mut().enumerate().for_each(|(lag, sum)| *sum += covariance(lag) / variance);
                series += 1.0;
            }
        }
        // A cycle shows as a peak that stands above the dip at half its lag.
        let rise = |lag: usize| (correlations[lag] - correlations[lag / 2]) / series;
        let peaks = (4..correlations.len() - 1)
            .filter(|&lag| correlations[lag] >= correlations[lag - 1].max(correlations[lag + 1]));
        let strongest = peaks.filter(|&lag| rise(lag) > MIN_CORRELATION).max_by(|&a, &b| rise(a).total_cmp(&rise(b)));
        let period = strongest.map(|lag| lag as i64 * spacing).or((self.duration >= 2 * DAY).then_some(DAY))?;
        let whole_days = (period + DAY / 2) / DAY * DAY;
        let period =
            if whole_days > 0 && (period - whole_days).abs() <= spacing.max(period / 20) { whole_days } else { period };
        (period >= 2 * self.tick).then_some(period)
    }
}

fn all_changes(observed: &Observations) -> impl Iterator<Item = (&Trace, Vec<(i64, i64)>)> {
    let traces = observed.traces.iter().enumerate();
    traces.flat_map(|(index, trace)| member_changes(observed, index).map(move |changes| (trace, changes)))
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
