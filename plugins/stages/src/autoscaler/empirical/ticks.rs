//! The moments at which workloads can be seen to scale.

use skx_core::ScaledWorkload;
use skx_core::summary::{mean, sampling_step};

use crate::scale_down::MIN_TIMES;

/// The input's sampling steps.
pub struct Ticks {
    /// The seconds from one to the next.
    pub length: i64,
    /// By run, the time of one, if all workloads have the same ones.
    pub phases: Option<Vec<i64>>,
}

impl Ticks {
    /// Those of an exact grid. Or else those of a poll that drifts, which shows as workloads that change in the same
    /// second. Or else each workload is synced by itself, about as often as the quickest ever changed.
    pub fn of(workloads: &[ScaledWorkload]) -> Self {
        let records = workloads.iter().flat_map(|own| &own.records);
        let own_gaps: Vec<i64> = records.flat_map(|record| record.replicas.waits().skip(1)).collect();
        let runs = workloads.iter().map(|own| own.records.len()).max().unwrap_or(0);
        let times: Vec<Vec<i64>> = (0..runs).map(|run| times_of_changes(workloads, run)).collect();
        let gaps = || times.iter().flat_map(|own| own.windows(2).map(|pair| pair[1] - pair[0]));
        let phases = Some(times.iter().map(|own| own.last().copied().unwrap_or(0)).collect());
        match sampling_step(own_gaps.iter().copied()) {
            1 if gaps().filter(|gap| *gap == 0).count() >= 2 && gaps().count() >= MIN_TIMES => {
                Self { length: usual_shortest(gaps().filter(|gap| *gap > 0)), phases }
            }
            1 if own_gaps.len() >= MIN_TIMES => Self { length: usual_shortest(own_gaps.into_iter()), phases: None },
            length => Self { length, phases: phases.filter(|_| gaps().all(|gap| gap % length == 0)) },
        }
    }
}

/// Of all workloads, in order.
fn times_of_changes(workloads: &[ScaledWorkload], run: usize) -> Vec<i64> {
    let records = workloads.iter().filter_map(|own| own.records.get(run));
    let mut times: Vec<i64> = records.flat_map(|record| record.replicas.steps()).map(|(time, _)| time).collect();
    times.sort_unstable();
    times
}

/// The mean of the gaps that are nearer to the shortest than to twice that.
fn usual_shortest(gaps: impl Iterator<Item = i64> + Clone) -> i64 {
    let Some(shortest) = gaps.clone().min() else { return 1 };
    mean(gaps.filter(|gap| 2 * gap < 3 * shortest).map(|gap| gap as f64)).round() as i64
}

/// The first tick from `time` on.
pub fn next_tick(time: i64, phase: i64, tick: i64) -> i64 {
    time + (phase - time).rem_euclid(tick)
}
