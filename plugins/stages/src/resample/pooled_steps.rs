use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Resampler, Result, Seed, Trace};

use super::steps::{ReplicaStep, continued, steps_of};

/// Replicas go up or down by 1 at the prefix's pooled rate and share of ups, the same for every workload.
///
/// This is the paper's chain before contraction.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PooledSteps {}

skx_core::register!(Resampler, PooledSteps);

#[typetag::serde(name = "pooled-steps")]
impl Resampler for PooledSteps {
    fn continuation(&self, prefix: &Trace, seconds: i64, seed: Seed) -> Result<Trace> {
        let (known, mut stream, mut steps) = (steps_of(prefix), seed.stream(), Vec::new());
        if known.is_empty() {
            return continued(prefix, steps, seconds);
        }
        let running = prefix.changes().iter().filter(|change| change.to.as_ref().is_some_and(|spec| spec.replicas > 0));
        let workloads: std::collections::BTreeSet<_> =
            running.map(|change| change.object).filter(|object| prefix.catalog().key(*object).is_workload()).collect();
        let mean_wait = prefix.duration() as f64 * workloads.len() as f64 / known.len() as f64;
        let up_share = known.iter().filter(|step| step.size > 0).count() as f64 / known.len() as f64;
        for &object in &workloads {
            let mut time = mean_wait * stream.exponential();
            while time < seconds as f64 {
                steps.push(ReplicaStep {
                    time: time as i64 + 1,
                    object,
                    size: if stream.uniform() < up_share { 1 } else { -1 },
                });
                time += mean_wait * stream.exponential();
            }
        }
        continued(prefix, steps, seconds)
    }
}
