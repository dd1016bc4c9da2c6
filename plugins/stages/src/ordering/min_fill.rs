use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

use super::lowest_first::LowestFirst;

/// Removes the state with the least in-degree x out-degree, kept up to date.
///
/// The product bounds the edges that a removal can add. In sparse linear algebra this is Markowitz's rule.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MinFill {}

skx_core::register!(OrderingHeuristic, MinFill);

#[typetag::serde(name = "min-fill")]
impl OrderingHeuristic for MinFill {
    fn start(&self, chain: &Chain, graph: &WorkGraph, _seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        Ok(Box::new(ByFill(LowestFirst::new(chain.nodes().map(|node| fill_bound(graph, node))))))
    }
}

pub(super) fn fill_bound(graph: &WorkGraph, node: Node) -> i64 {
    (graph.predecessors(node).len() * graph.out_degree(node)) as i64
}

struct ByFill(LowestFirst);

impl RemovalQueue for ByFill {
    fn pop(&mut self, _graph: &WorkGraph) -> Option<Node> {
        self.0.pop()
    }

    fn removed(&mut self, graph: &WorkGraph, _node: Node, neighbours: &[Node]) {
        neighbours.iter().for_each(|&node| self.0.update(node, fill_bound(graph, node)));
    }
}
