use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Error, Resampler, Result, Seed, Trace};

use super::steps::{ReplicaStep, continued_above};

/// Replays another run, picked at random, from the same time since its start: the baseline for a generator with a prior.
///
/// After one second each workload has the replicas of its namesake in that run. If the run ends sooner, they stay as
/// it ends. It needs a data set with `prior = "others"`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OtherRuns {}

skx_core::register!(Resampler, OtherRuns);

#[typetag::serde(name = "other-runs")]
impl Resampler for OtherRuns {
    fn continuation(&self, prefix: &Trace, seconds: i64, seed: Seed) -> Result<Trace> {
        self.continuation_given(prefix, &[], seconds, seed)
    }

    fn continuation_given(&self, prefix: &Trace, prior: &[Trace], seconds: i64, seed: Seed) -> Result<Trace> {
        let no_run = || Error::Input("`other-runs` has no other run to replay; set `prior = \"others\"`".to_owned());
        let run = prior.get(seed.stream().below(prior.len())).ok_or_else(no_run)?;
        let (namesakes, cut) = (prefix.catalog().namesakes(run.catalog()), run.start() + prefix.duration());
        let mut replicas = vec![0; prefix.catalog().objects().len()];
        for change in prefix.live_at(prefix.end()) {
            replicas[change.object.index()] = change.to.map_or(0, |spec| i64::from(spec.replicas));
        }
        let later = run.changes().iter().filter(|change| change.time > cut + 1).cloned();
        let mut steps = Vec::new();
        for change in run.live_at(cut + 1).into_iter().chain(later) {
            let Some(object) = namesakes[change.object.index()] else { continue };
            let to = change.to.map_or(0, |spec| i64::from(spec.replicas));
            let size = to - std::mem::replace(&mut replicas[object.index()], to);
            steps.push(ReplicaStep { time: change.time - cut, object, size });
        }
        continued_above(&vec![0; replicas.len()], prefix, steps, seconds)
    }

    fn needs_prior(&self) -> bool {
        true
    }
}
