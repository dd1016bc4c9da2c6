use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Amounts, Cluster, Placement, PlacementTask, Placer, Result, Slot, Stream};

/// Any node with room, and any of its GPUs with room. The control.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RandomFit {}

skx_core::register!(Placement, RandomFit);

#[typetag::serde(name = "random-fit")]
impl Placement for RandomFit {
    fn start(&self, task: &PlacementTask) -> Result<Box<dyn Placer>> {
        Ok(Box::new(Draws(task.seed.stream())))
    }
}

struct Draws(Stream);

impl Placer for Draws {
    fn place(&mut self, pod: Amounts, cluster: &Cluster) -> Slot {
        let fitting: Vec<usize> = (0..cluster.nodes().len()).filter(|&node| cluster.nodes()[node].fits(pod)).collect();
        let node = fitting[self.0.below(fitting.len())];
        let free = cluster.nodes()[node].free_gpus();
        let gpus: Vec<usize> = (0..free.len()).filter(|&gpu| i64::from(free[gpu]) >= pod.gpu).collect();
        Slot { node, gpu: pod.shares_gpu().then(|| gpus[self.0.below(gpus.len())]) }
    }
}
