use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

/// Metric-dependent: removes first the states that walks from the start visit least.
///
/// The expected visits are computed, not sampled. Among states that are visited equally, the one found last goes first.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VisitProbability {
    /// The length of the walks. By default it is the steps that a sample will take, up to 256.
    steps: Option<u16>,
}

skx_core::register!(OrderingHeuristic, VisitProbability);

#[typetag::serde(name = "visit-probability")]
impl OrderingHeuristic for VisitProbability {
    fn start(&self, chain: &Chain, _graph: &WorkGraph, _seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        Ok(FixedOrder::queue(least_visited_first(chain, self.steps)))
    }
}

pub fn least_visited_first(chain: &Chain, steps: Option<u16>) -> Vec<Node> {
    let visits = chain.visits(steps);
    let mut order: Vec<Node> = chain.nodes().rev().collect();
    order.sort_by(|&a, &b| visits[a as usize].total_cmp(&visits[b as usize]));
    order
}
