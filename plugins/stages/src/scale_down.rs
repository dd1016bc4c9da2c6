//! For how long a workload waits after a scale-up before it scales down, as far as its replicas show that.

use skx_core::calendar::HOUR;
use skx_core::{Hpa, ScaledWorkload, StepSeries};

use crate::runs::Run;

/// The shortest of fewer times than this says little about how short they can be.
pub const MIN_TIMES: usize = 10;
/// Kubernetes allows no longer window. A recording whose shortest wait is longer was too calm or too coarse to show it.
const MAX_WAIT: i64 = HOUR;

/// By workload.
pub struct ScaleDownWaits(Vec<i64>);

impl ScaleDownWaits {
    /// By object of the input.
    pub fn of_runs(runs: &[Run<'_>]) -> Self {
        Self::new((0..runs[0].replicas.len()).map(|workload| runs.iter().map(move |run| &run.replicas[workload])))
    }

    pub fn of_workloads(workloads: &[ScaledWorkload]) -> Self {
        Self::new(workloads.iter().map(|own| own.records.iter().map(|record| &record.replicas)))
    }

    /// Each workload comes as its replicas in each run. It gets its own shortest wait if it has enough, or else the
    /// shortest of all workloads if they have enough, or else Kubernetes' default unless it was ever quicker.
    fn new<'a>(workloads: impl Iterator<Item = impl Iterator<Item = &'a StepSeries<i64>>>) -> Self {
        let waits: Vec<Vec<i64>> = workloads.map(|runs| runs.flat_map(waits).collect()).collect();
        let shortest =
            |waits: &[i64]| waits.iter().copied().min().filter(|wait| waits.len() >= MIN_TIMES && *wait < MAX_WAIT);
        let of_all = shortest(&waits.concat());
        let wait = |own: &Vec<i64>| {
            shortest(own).or(of_all).unwrap_or(own.iter().copied().fold(Hpa::SCALE_DOWN_WINDOW, i64::min))
        };
        Self(waits.iter().map(wait).collect())
    }

    pub fn of(&self, workload: usize) -> i64 {
        self.0[workload]
    }
}

/// The seconds from each scale-up to a scale-down that is the next change.
fn waits(replicas: &StepSeries<i64>) -> impl Iterator<Item = i64> + '_ {
    let pairs = replicas.steps().zip(replicas.steps().skip(1));
    pairs.filter(|((_, first), (_, second))| *first > 0 && *second < 0).map(|((up, _), (down, _))| down - up)
}
