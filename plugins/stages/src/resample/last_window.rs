use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Resampler, Result, Seed, Trace};

use super::steps::{ReplicaStep, continued, steps_of};

/// Repeats the prefix's last changes of replicas: how far real data is from real data.
///
/// A prefix shorter than the continuation is repeated whole, as often as is needed.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LastWindow {}

skx_core::register!(Resampler, LastWindow);

#[typetag::serde(name = "last-window")]
impl Resampler for LastWindow {
    fn continuation(&self, prefix: &Trace, seconds: i64, _seed: Seed) -> Result<Trace> {
        let (known, size) = (steps_of(prefix), seconds.min(prefix.duration()).max(1));
        let start = prefix.duration() - size;
        let window = |offset: i64| {
            known
                .iter()
                .filter(move |step| step.time > start)
                .map(move |step| ReplicaStep { time: step.time - start + offset, ..*step })
        };
        continued(prefix, (0..seconds).step_by(size as usize).flat_map(window).collect(), seconds)
    }
}
