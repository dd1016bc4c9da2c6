//! The game that `learned` trains on: one node is offered pods, and loses what it leaves unused.

use serde::{Deserialize, Serialize};
use skx_core::{Amounts, ClusterNode, PlacementTask, Resource, Stream};

use super::scarce_resource;
use crate::learning::{Choice, Game};

const BUCKETS: usize = 10;
pub(super) const FEATURES: usize = 8 + BUCKETS;
/// The chance that offers go on after one that the node did not take.
const PATIENCE: f32 = 0.9;
const MAX_OFFERS: usize = 200;

/// What the workload's mean pod takes of the scarce resource and beside it, by which a node is measured.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Units {
    /// Whether the unit is one GPU. Otherwise it is an eighth of the largest node's CPU.
    counts_gpus: bool,
    /// The thousandths of a core that go with one unit.
    cpu: f64,
    /// The bytes that go with one unit.
    memory: f64,
}

impl Units {
    pub fn of(task: &PlacementTask) -> Self {
        let scarce = scarce_resource(task);
        let users = || task.mix.iter().filter(|(pod, _)| pod[scarce] > 0);
        let mean = |resource: Resource| users().map(|(pod, share)| pod[resource] as f64 * share).sum::<f64>();
        let largest_cpu = task.nodes.iter().map(|node| node.capacity.cpu).fold(1, i64::max) as f64;
        let unit = if scarce == Resource::Gpu { Resource::WHOLE_GPU as f64 } else { largest_cpu / 8.0 };
        let beside = |resource: Resource| (unit * mean(resource) / mean(scarce).max(1e-9)).max(1.0);
        let cpu = if scarce == Resource::Gpu { beside(Resource::Cpu) } else { unit };
        Self { counts_gpus: scarce == Resource::Gpu, cpu, memory: beside(Resource::Memory) }
    }

    fn unused(&self, node: &ClusterNode) -> f32 {
        let free = node.free();
        (if self.counts_gpus { free.gpu as f64 / Resource::WHOLE_GPU as f64 } else { free.cpu as f64 / self.cpu })
            as f32
    }

    pub fn features(&self, node: &ClusterNode) -> [f32; FEATURES] {
        let unused = self.unused(node);
        let [cpu, memory] =
            [node.free().cpu as f64 / self.cpu, node.free().memory as f64 / self.memory].map(|units| units as f32);
        let served = cpu.min(memory);
        let mut features = [0.0; FEATURES];
        features[..8].copy_from_slice(&[
            unused / 4.0,
            unused.min(1.0),
            (node.idle_gpus() as f32).min(2.0) / 2.0,
            (unused - cpu).max(0.0),
            (unused - memory).max(0.0),
            (cpu - unused).clamp(0.0, 2.0) / 2.0,
            (memory - unused).clamp(0.0, 2.0) / 2.0,
            served.min(unused).min(1.5),
        ]);
        for &free in node.free_gpus().iter().filter(|free| i64::from(**free) < Resource::WHOLE_GPU) {
            features[8 + usize::from(free) * BUCKETS / Resource::WHOLE_GPU as usize] += f32::from(free) / 500.0;
        }
        features
    }
}

pub(super) struct NodeGame<'a> {
    units: Units,
    mix: &'a [(Amounts, f64)],
    kinds: &'a [ClusterNode],
    node: ClusterNode,
    /// What each move of the last offer leaves. The first is to decline.
    outcomes: Vec<ClusterNode>,
    offers: usize,
}

impl<'a> NodeGame<'a> {
    /// `kinds` has at least one empty node.
    pub fn new(units: Units, mix: &'a [(Amounts, f64)], kinds: &'a [ClusterNode]) -> Self {
        Self { units, mix, kinds, node: kinds[0].clone(), outcomes: Vec::new(), offers: 0 }
    }
}

impl Game<FEATURES> for NodeGame<'_> {
    fn restart(&mut self, stream: &mut Stream) {
        (self.node, self.offers) = (self.kinds[stream.below(self.kinds.len())].clone(), 0);
    }

    fn offer(&mut self, stream: &mut Stream) -> Vec<Choice<FEATURES>> {
        let pod = stream.choose(self.mix.iter().map(|(_, share)| *share)).map(|index| self.mix[index].0);
        let taken = pod.into_iter().flat_map(|pod| self.node.places_for(pod).map(move |gpu| (pod, gpu)));
        self.outcomes =
            [self.node.clone()].into_iter().chain(taken.map(|(pod, gpu)| self.node.with(pod, gpu))).collect();
        let choice = |(index, node): (usize, &ClusterNode)| {
            let discount = if index == 0 { PATIENCE } else { 1.0 };
            Choice { reward: (discount - 1.0) * self.units.unused(node), discount, features: self.units.features(node) }
        };
        self.outcomes.iter().enumerate().map(choice).collect()
    }

    fn take(&mut self, choice: usize, stream: &mut Stream) -> bool {
        (self.node, self.offers) = (self.outcomes.swap_remove(choice), self.offers + 1);
        self.offers < MAX_OFFERS && (choice > 0 || stream.uniform() < f64::from(PATIENCE))
    }
}
