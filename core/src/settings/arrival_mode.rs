//! Which objects are modelled as arrivals.

use serde::{Deserialize, Serialize};

use crate::trace::ObjectKey;

/// What becomes of Jobs, CronJobs and bare Pods.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ArrivalMode {
    /// New ones arrive, with resampled gaps and lifetimes.
    Resample,
    /// They do what they did in the input.
    Replay,
    /// New ones arrive with the recorded time of day, day of the week, slow changes of rate, and bursts.
    Patterns,
}

impl ArrivalMode {
    /// Whether objects like this one arrive anew in each sample.
    pub(crate) fn resamples(self, key: &ObjectKey) -> bool {
        self != Self::Replay
            && matches!((&*key.api_version, &*key.kind), ("batch/v1", "Job" | "CronJob") | ("v1", "Pod"))
    }
}
