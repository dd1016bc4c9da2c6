use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Resampler, Result, Seed, Trace};

use super::steps::{ReplicaStep, continued, steps_of};

/// Pastes four random blocks of the prefix's changes of replicas, the same blocks for every workload.
///
/// It scores well on `shape`, by copying. A prefix shorter than a quarter of the continuation gives more blocks.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BlockBootstrap {}

skx_core::register!(Resampler, BlockBootstrap);

#[typetag::serde(name = "block-bootstrap")]
impl Resampler for BlockBootstrap {
    fn continuation(&self, prefix: &Trace, seconds: i64, seed: Seed) -> Result<Trace> {
        let (known, mut stream, mut steps) = (steps_of(prefix), seed.stream(), Vec::new());
        let size = ((seconds + 3) / 4).min(prefix.duration()).max(1);
        for offset in (0..seconds).step_by(size as usize) {
            let start = stream.below((prefix.duration() - size + 1).max(1) as usize) as i64;
            let block = known.iter().filter(|step| start < step.time && step.time <= start + size);
            steps.extend(block.map(|step| ReplicaStep { time: step.time - start + offset, ..*step }));
        }
        continued(prefix, steps, seconds)
    }
}
