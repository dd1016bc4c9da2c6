use std::sync::{Mutex, PoisonError};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Amounts, BestScore, ClusterNode, Error, Placement, PlacementTask, Placer, Result, Seed};

use super::best_fit::Leftover;
use super::node_game::{FEATURES, NodeGame, Units};
use crate::learning::{Network, Updates, train};

/// The node and GPU for which a deep Q-network expects the least waste.
///
/// The network learns on a game with one node, which is offered pods drawn from the workload's mix of sizes. It may take
/// or decline each; after one that it does not take the offers may stop, and it loses what it has left unused: GPUs, or
/// CPU where there are none. A pod then goes where taking it is best against declining it. Training never sees the order
/// in which pods arrive. It has experience replay and a target network (Mnih et al., Nature 518, 2015), and runs on
/// the CPU.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Learned {
    /// The steps of gradient descent.
    updates: Updates,
    /// What `skx train` wrote. Without it, a replay first trains from its own seed.
    #[schemars(with = "serde_json::Value")]
    model: Option<Model>,
    /// Replays of one workload on more or fewer nodes would each train the same network.
    #[serde(skip)]
    latest: Mutex<Option<(TrainingInput, Model)>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Model {
    units: Units,
    weights: Network,
}

/// All that training depends on.
#[derive(Debug, PartialEq)]
struct TrainingInput {
    kinds: Vec<ClusterNode>,
    mix: Vec<(Amounts, f64)>,
    seed: Seed,
}

skx_core::register!(Placement, Learned);

impl Learned {
    /// The same placement, with a model that is trained for `task`.
    pub fn trained(&self, task: &PlacementTask) -> Result<Self> {
        Ok(Self { updates: self.updates, model: Some(self.train(task)?), latest: Mutex::default() })
    }

    fn train(&self, task: &PlacementTask) -> Result<Model> {
        let mut kinds: Vec<_> = task.nodes.iter().collect();
        kinds.sort_by_key(|node| (node.capacity, node.max_pods));
        kinds.dedup_by_key(|node| (node.capacity, node.max_pods));
        let input = TrainingInput {
            kinds: kinds.into_iter().map(ClusterNode::new).collect(),
            mix: task.mix.clone(),
            seed: task.seed,
        };
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, model)) = latest().as_ref().filter(|(known, _)| *known == input) {
            return Ok(model.clone());
        } else if input.kinds.is_empty() {
            return Err(Error::Input("there is no node to train on".into()));
        }
        let units = Units::of(task);
        let weights = train(&mut NodeGame::new(units, &input.mix, &input.kinds), self.updates, input.seed);
        Ok(latest().insert((input, Model { units, weights })).1.clone())
    }
}

#[typetag::serde(name = "learned")]
impl Placement for Learned {
    fn start(&self, task: &PlacementTask) -> Result<Box<dyn Placer>> {
        let Model { units, weights } = self.model.clone().map_or_else(|| self.train(task), Ok)?;
        if weights.inputs() != FEATURES {
            return Err(Error::plugin("learned", "its `model` is not one that `skx train` wrote"));
        }
        let (value, leftover) =
            (move |node: &ClusterNode| f64::from(weights.value(&units.features(node))), Leftover::new(task));
        Ok(BestScore::placer(move |pod, node, gpu| {
            value(&node.with(pod, gpu)) - value(node) - 1e-6 * leftover.of(pod, node, gpu)
        }))
    }
}
