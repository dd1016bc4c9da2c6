use hashbrown::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Amounts, BestScore, ClusterNode, Placement, PlacementTask, Placer, Resource, Result, Share};
use smallvec::SmallVec;

use super::best_fit::Leftover;
use super::scarce_resource;

/// Rarer sizes of pod are not counted.
const MAX_SIZES: usize = 256;
/// Bounds the memory of the cache. It changes no result.
const MAX_REMEMBERED: usize = 1 << 18;

/// The node and GPU whose fragmentation grows least, and among those the best fit.
///
/// A node's fragmentation is how much of its free GPU a pod drawn from the workload's mix of sizes could not use, as in
/// Fragmentation Gradient Descent (Weng et al., "Beware of Fragmentation", USENIX ATC 2023). That measure looks one pod
/// ahead. Here it is blended with what would be left once the node had taken all that it can of that size, which also
/// sees CPU or memory that will run out later. In a cluster without GPUs, CPU takes their place.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct LeastFragmentation {
    /// The weight of what would be left in the end. 0 looks only one pod ahead.
    lookahead: Share,
}

impl Default for LeastFragmentation {
    fn default() -> Self {
        Self { lookahead: Share(0.5) }
    }
}

skx_core::register!(Placement, LeastFragmentation);

#[typetag::serde(name = "least-fragmentation")]
impl Placement for LeastFragmentation {
    fn start(&self, task: &PlacementTask) -> Result<Box<dyn Placer>> {
        let (scarce, lookahead, leftover) = (scarce_resource(task), self.lookahead.0, Leftover::new(task));
        let mix: Vec<_> = task.mix.iter().copied().take(MAX_SIZES).collect();
        let mut known: HashMap<Room, f64> = HashMap::new();
        let mut fragmentation = move |node: &ClusterNode| {
            let room = Room::of(node);
            if let Some(found) = known.get(&room) {
                return *found;
            } else if known.len() > MAX_REMEMBERED {
                known.clear();
            }
            let expected = mix.iter().map(|&(pod, share)| {
                let [now, at_last] = unusable(node, pod, scarce);
                share * ((1.0 - lookahead) * now as f64 + lookahead * at_last as f64)
            });
            *known.entry(room).or_insert(expected.sum())
        };
        Ok(BestScore::placer(move |pod, node, gpu| {
            fragmentation(node) - fragmentation(&node.with(pod, gpu)) - 1e-6 * leftover.of(pod, node, gpu)
        }))
    }
}

/// All of a node that its fragmentation depends on. Many nodes share this, whatever pods they have.
#[derive(PartialEq, Eq, Hash)]
struct Room {
    free: Amounts,
    free_gpus: SmallVec<[u16; 8]>,
    takes_more_pods: bool,
}

impl Room {
    fn of(node: &ClusterNode) -> Self {
        let free_gpus = SmallVec::from_slice(node.free_gpus());
        Self { free: node.free(), free_gpus, takes_more_pods: node.fits(Amounts::default()) }
    }
}

/// How much of a node's free `scarce` is of no use to the next pod of this size, and how much would be left once the
/// node had taken all that it can of them.
fn unusable(node: &ClusterNode, pod: Amounts, scarce: Resource) -> [i64; 2] {
    let free = node.free();
    if pod[scarce] == 0 || !node.fits(pod) {
        return [free[scarce].max(0); 2];
    }
    let gpus = || node.free_gpus().iter().map(|&free| i64::from(free));
    let by_gpu = match pod.gpu {
        0 => i64::MAX,
        share if pod.shares_gpu() => gpus().map(|free| free / share).sum(),
        _ => (node.idle_gpus() / pod.whole_gpus()) as i64,
    };
    let count = by_gpu.min(free.cpu / pod.cpu.max(1)).min(free.memory / pod.memory.max(1));
    let too_small = gpus().filter(|free| scarce == Resource::Gpu && *free < pod.gpu.min(Resource::WHOLE_GPU)).sum();
    [too_small, free[scarce] - count * pod[scarce]]
}
