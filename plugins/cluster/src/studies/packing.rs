use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skx_core::{
    Amounts, Error, Goal, Mistake, NonNegative, PluginKind, Resource, Result, Score, Seed, SettingsReader, Study,
    StudyData, StudySetup,
};

use super::{nodes_of, placement_in, read_placement};
use crate::outcome::Fate;
use crate::replay::Replay;
use crate::workload::{Pod, Workload};

/// How much of a cluster's GPUs a placement can hand out before the rest is too fragmented to use.
///
/// The trace's pods arrive one at a time in shuffled order, and never leave. Pods are drawn again, or dropped, until
/// together they ask for `demand` times the GPUs. A pod that finds no room is passed over. A variant sets `placement`.
/// The protocol is that of Weng et al., "Beware of Fragmentation", USENIX ATC 2023.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Packing {
    /// What the pods ask for, as a multiple of the cluster's GPUs.
    demand: NonNegative,
}

impl Default for Packing {
    fn default() -> Self {
        Self { demand: NonNegative(1.3) }
    }
}

skx_core::register!(Study, Packing);

#[typetag::serde(name = "packing")]
impl Study for Packing {
    fn set_up(&self, settings: Value) -> Result<StudySetup, Vec<Mistake>> {
        let mut reader = SettingsReader::new(settings);
        let placement = read_placement(&mut reader);
        let plugins = vec![(PluginKind::Placement, placement.typetag_name())];
        reader.finish(|| Some(StudySetup::new(json!({ "placement": placement }), plugins)))
    }

    fn run(&self, data: &StudyData, settings: &Value, seed: Seed) -> Result<Vec<Score>> {
        let trace = data.trace.as_ref().ok_or(Error::Input("this study needs a `source` of traces".into()))?;
        let (nodes, recorded) = (nodes_of(data)?, Workload::of_trace(trace)?);
        let gpus = nodes.iter().map(|node| node.capacity.gpu).sum::<i64>();
        let sizes: Vec<Amounts> = recorded.pods.iter().map(|pod| pod.size).collect();
        if gpus == 0 || sizes.iter().all(|size| size.gpu == 0) {
            return Err(Error::Input("this study needs nodes that have GPUs, and pods that ask for them".into()));
        }
        let arrivals = arrivals(&sizes, self.demand.0 * gpus as f64, seed)?;
        let pods = arrivals.into_iter().zip(0..).map(|(size, time)| Pod::new(0, size, time)).collect();
        let outcome =
            Replay::new(&*placement_in(settings)?, seed).run(&Workload::new(pods, vec![String::new()], 0), nodes)?;
        let percent = |resource| Ok(100.0 * outcome.utilization(outcome.end..outcome.end, resource));
        Ok(vec![
            Score::new("gpu_allocated_percent", percent(Resource::Gpu)),
            Score::new("cpu_allocated_percent", percent(Resource::Cpu)),
            Score::new("pods_placed", Ok(outcome.count(Fate::Placed) as f64)),
        ])
    }

    fn goal(&self, _score: &str) -> Option<Goal> {
        Some(Goal::Higher)
    }
}

/// Every pod and as many random copies as stay within `wanted` GPU, or else a random part of the pods, shuffled.
fn arrivals(sizes: &[Amounts], wanted: f64, seed: Seed) -> Result<Vec<Amounts>> {
    let (mut stream, mut originals) = (seed.derive("arrivals", 0).stream(), sizes.to_vec());
    stream.shuffle(&mut originals);
    let copies = std::iter::repeat_with(|| sizes[stream.below(sizes.len())]);
    let mut asked = 0.0;
    let is_within = |pod: &Amounts| {
        asked += pod.gpu as f64;
        asked <= wanted
    };
    let mut pods: Vec<_> =
        originals.into_iter().chain(copies).take_while(is_within).take(Workload::MAX_PODS + 1).collect();
    if pods.len() > Workload::MAX_PODS {
        return Err(Error::Limit(format!("`demand` takes more than {} pods", Workload::MAX_PODS)));
    }
    stream.shuffle(&mut pods);
    Ok(pods)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pod_comes_once_before_any_is_copied() {
        let sizes: Vec<_> = (1..=10).map(|cpu| Amounts { cpu, memory: 1, gpu: 500 }).collect();
        let (more, fewer) = (arrivals(&sizes, 6600.0, Seed(1)).unwrap(), arrivals(&sizes, 2000.0, Seed(1)).unwrap());
        assert!(more.len() == 13 && sizes.iter().all(|size| more.contains(size)));
        assert_eq!(std::collections::BTreeSet::from_iter(fewer).len(), 4);
        assert_ne!(more, arrivals(&sizes, 6600.0, Seed(2)).unwrap());
    }
}
