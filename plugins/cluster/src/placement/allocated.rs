//! The two scoring strategies of kube-scheduler's NodeResourcesFit, with its default resources and weights.

use hashbrown::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Amounts, BestScore, Cluster, ClusterNode, Placement, PlacementTask, Placer, Resource, Result, Slot};

use super::left_on_gpu;

/// kube-scheduler's LeastAllocated, its default, which spreads pods.
///
/// A node scores the mean, over CPU and memory, of 100 x (capacity - requested) / capacity, each step rounded down.
/// The first node wins a tie, where kube-scheduler draws one. A share takes the node's fullest GPU with room.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LeastAllocated {}

/// kube-scheduler's MostAllocated, which packs pods.
///
/// A node scores the mean, over CPU and memory, of 100 x requested / capacity, each step rounded down. The first node
/// wins a tie, where kube-scheduler draws one. A share takes the node's fullest GPU with room.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct MostAllocated {}

skx_core::register!(Placement, LeastAllocated);
skx_core::register!(Placement, MostAllocated);

#[typetag::serde(name = "least-allocated")]
impl Placement for LeastAllocated {
    fn start(&self, _: &PlacementTask) -> Result<Box<dyn Placer>> {
        Ok(placer(|requested, capacity| capacity - requested))
    }
}

#[typetag::serde(name = "most-allocated")]
impl Placement for MostAllocated {
    fn start(&self, _: &PlacementTask) -> Result<Box<dyn Placer>> {
        Ok(placer(|requested, _| requested))
    }
}

/// The part of a resource's capacity that scores, from what is requested and the capacity.
type Counted = fn(i64, i64) -> i64;

fn placer(counted: Counted) -> Box<dyn Placer> {
    Box::new(Scorer { counted, by_assumed: HashMap::new() })
}

struct Scorer {
    counted: Counted,
    /// Pods of one size score differently if more of their containers lack requests.
    by_assumed: HashMap<Amounts, Box<dyn Placer>>,
}

impl Placer for Scorer {
    fn place(&mut self, pod: Amounts, cluster: &Cluster) -> Slot {
        let (counted, assumed) = (self.counted, cluster.assumed.unwrap_or(pod.assumed_for_one_container()));
        let score = move |pod: Amounts, node: &ClusterNode, gpu| {
            let percent = |resource: Resource| {
                let (capacity, added) = (node.capacity()[resource], node.assumed()[resource] + assumed[resource]);
                let requested =
                    capacity.saturating_sub(node.free()[resource]).saturating_add(pod[resource]).saturating_add(added);
                counted(requested.min(capacity), capacity) * 100 / capacity.max(1)
            };
            ((percent(Resource::Cpu) + percent(Resource::Memory)) / 2) as f64 - 0.5 * left_on_gpu(pod, node, gpu)
        };
        self.by_assumed.entry(assumed).or_insert_with(|| BestScore::placer(score)).place(pod, cluster)
    }
}
