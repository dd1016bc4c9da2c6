use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

/// Removes first the states with the fewest edges.
///
/// `skx plugin show` prints this comment, and those of the options.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {
    /// Removes those with the most edges first instead.
    reversed: bool,
}

skx_core::register!(OrderingHeuristic, Plugin);

#[typetag::serde(name = "example-ordering")]
impl OrderingHeuristic for Plugin {
    // To change the order as states are removed, return a `RemovalQueue` of your own.
    fn start(&self, chain: &Chain, graph: &WorkGraph, _seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let priority = |node: Node| graph.predecessors(node).len() + graph.out_degree(node);
        let mut order: Vec<Node> = chain.nodes().collect();
        order.sort_by_key(|&node| priority(node));
        if self.reversed {
            order.reverse();
        }
        Ok(FixedOrder::queue(order))
    }
}
