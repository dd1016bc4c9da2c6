use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

/// Metric-dependent: removes first the states that walks from the start visit least.
///
/// The expected visits are computed, not sampled. Among states that are visited equally, the one found last goes first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VisitProbability {
    /// The length of the walks.
    steps: u16,
}

impl Default for VisitProbability {
    fn default() -> Self {
        Self { steps: 64 }
    }
}

skx_core::register!(OrderingHeuristic, VisitProbability);

#[typetag::serde(name = "visit-probability")]
impl OrderingHeuristic for VisitProbability {
    fn start(&self, chain: &Chain, _graph: &WorkGraph, _seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let visits = chain.expected_arrivals(self.steps.into());
        let mut order: Vec<Node> = chain.nodes().rev().collect();
        order.sort_by(|&a, &b| visits[a as usize].total_cmp(&visits[b as usize]));
        Ok(FixedOrder::queue(order))
    }
}
