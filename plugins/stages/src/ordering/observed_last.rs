use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

use super::visit_probability::least_visited_first;

/// Keeps the states that the input passed through for as long as any other is left.
///
/// Within each of the two kinds, the order is that of `visit-probability`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObservedLast {
    /// The length of the walks. By default it is the steps that a sample will take, up to 256.
    steps: Option<u16>,
}

skx_core::register!(OrderingHeuristic, ObservedLast);

#[typetag::serde(name = "observed-last")]
impl OrderingHeuristic for ObservedLast {
    fn start(&self, chain: &Chain, _graph: &WorkGraph, _seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let mut order = least_visited_first(chain, self.steps);
        order.sort_by_key(|&node| chain.was_observed(node));
        Ok(FixedOrder::queue(order))
    }
}
