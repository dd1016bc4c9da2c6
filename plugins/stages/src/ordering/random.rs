use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

/// Removes states in a random order: the control.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Random {}

skx_core::register!(OrderingHeuristic, Random);

#[typetag::serde(name = "random")]
impl OrderingHeuristic for Random {
    fn start(&self, chain: &Chain, _graph: &WorkGraph, seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let mut order: Vec<Node> = chain.nodes().collect();
        seed.stream().shuffle(&mut order);
        Ok(FixedOrder::queue(order))
    }
}
