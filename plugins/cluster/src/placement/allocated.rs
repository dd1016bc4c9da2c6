//! The two scoring strategies of kube-scheduler's NodeResourcesFit, with its default resources and weights.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Amounts, BestScore, ClusterNode, Placement, PlacementTask, Placer, Result};

use super::left_on_gpu;

/// What kube-scheduler scores a pod as asking for, if it asks for no CPU or no memory.
const ASSUMED: [i64; 2] = [100, 200 << 20];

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

/// `counted` gives the part of a resource's capacity that scores.
fn placer(counted: impl Fn(i64, i64) -> i64 + 'static) -> Box<dyn Placer> {
    BestScore::placer(move |pod: Amounts, node: &ClusterNode, gpu| {
        let (capacity, held) = (node.capacity(), node.capacity() - node.free());
        let percent = |index: usize, own: i64, held: i64, capacity: i64| {
            let without_request = i64::from(node.pods_without_request()[index]) + i64::from(own == 0);
            counted((held + own + without_request * ASSUMED[index]).min(capacity), capacity) * 100 / capacity.max(1)
        };
        let sum = percent(0, pod.cpu, held.cpu, capacity.cpu) + percent(1, pod.memory, held.memory, capacity.memory);
        (sum / 2) as f64 - 0.5 * left_on_gpu(pod, node, gpu)
    })
}
