//! What a trace knows of a workload that is no part of any object: how busy it was, or what it needed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ids::ObjectId;
use crate::step_series::StepSeries;

/// By workload, for those that have any.
pub type Gauges = BTreeMap<ObjectId, Gauge>;

/// Either series may be empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gauge {
    /// In a recording: its pods' mean use of CPU, in percent of their request, as `kubectl get hpa` prints it.
    pub utilization: StepSeries<f64>,
    /// In a sample: the replicas that it needed, before they were rounded up.
    pub demand: StepSeries<f64>,
}

impl Gauge {
    /// Only what holds from `start` to `end`.
    pub(super) fn window(&self, start: i64, end: i64) -> Self {
        self.map(|series| {
            let later = series.after(start).iter().copied().take_while(|(time, _)| *time <= end);
            series.get(start).map(|value| (start, *value)).into_iter().chain(later).collect()
        })
    }

    pub(super) fn later(&self, seconds: i64) -> Self {
        self.map(|series| series.points().iter().map(|(time, value)| (time + seconds, *value)).collect())
    }

    /// A file may hold anything.
    pub(super) fn is_valid(&self) -> bool {
        [&self.utilization, &self.demand].iter().all(|series| {
            series.points().is_sorted_by(|a, b| a.0 < b.0) && series.values().all(|value| (0.0..1e12).contains(&value))
        })
    }

    fn map(&self, change: impl Fn(&StepSeries<f64>) -> StepSeries<f64>) -> Self {
        Self { utilization: change(&self.utilization), demand: change(&self.demand) }
    }
}
