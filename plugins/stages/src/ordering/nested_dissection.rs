use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

use super::dissection::dissect;
use super::undirected::Undirected;

/// The paper's order: removes all but the separators first, and the top separator last.
///
/// METIS bisects the graph, a minimum vertex cover of the cut is the separator, local moves shrink it if the piece is
/// large, and each piece that is left is dissected in turn. States go by the height of their separator in that tree,
/// lowest first, so that a contraction that stops part of the way has thinned the whole graph evenly. Probabilities
/// play no part.
///
/// Reference: the sk-gen report, section 3.4.3.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NestedDissection {}

skx_core::register!(OrderingHeuristic, NestedDissection);

#[typetag::serde(name = "nested-dissection")]
impl OrderingHeuristic for NestedDissection {
    fn start(&self, chain: &Chain, _graph: &WorkGraph, seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let graph = Undirected::of(chain);
        let (tree, mut heights) = (dissect(&graph, seed)?, vec![0; graph.len()]);
        let mut piece_heights = vec![0; tree.len()];
        for (index, piece) in tree.iter().enumerate().rev() {
            piece.separator.iter().for_each(|&vertex| heights[vertex] = piece_heights[index]);
            if let Some(parent) = piece.parent {
                piece_heights[parent] = piece_heights[parent].max(piece_heights[index] + 1);
            }
        }
        let mut order: Vec<Node> = chain.nodes().rev().collect();
        order.sort_by_key(|&node| (heights[node as usize], graph.neighbours(node as usize).len()));
        let top = tree.iter().filter(|piece| piece.parent.is_none()).flat_map(|piece| &piece.separator);
        Ok(FixedOrder::with_separators(order, top.map(|&vertex| vertex as Node).collect()))
    }
}
