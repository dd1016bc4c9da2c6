use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

use super::metis_calls::node_nd;
use super::undirected::Undirected;

/// METIS's own nested dissection, as a reference.
///
/// `METIS_NodeND` lists one whole side of the graph before the other. Its order is sorted by height in the elimination
/// tree, which adds the same edges in the end and thins the graph evenly on the way.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MetisNodeNd {}

skx_core::register!(OrderingHeuristic, MetisNodeNd);

#[typetag::serde(name = "metis-node-nd")]
impl OrderingHeuristic for MetisNodeNd {
    fn start(&self, chain: &Chain, _graph: &WorkGraph, seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let graph = Undirected::of(chain);
        let mut order = node_nd(&graph, seed)?;
        let heights = elimination_heights(&graph, &order);
        order.sort_by_key(|&vertex| heights[vertex]);
        Ok(FixedOrder::queue(order.into_iter().map(|vertex| vertex as Node).collect()))
    }
}

/// Each vertex becomes the root of the trees of its eliminated neighbours.
fn elimination_heights(graph: &Undirected, order: &[usize]) -> Vec<u32> {
    let (mut heights, mut ancestors) = (vec![0; graph.len()], vec![None; graph.len()]);
    let mut eliminated = vec![false; graph.len()];
    for &vertex in order {
        for mut below in graph.neighbours(vertex).filter(|&neighbour| eliminated[neighbour]) {
            while let Some(ancestor) = ancestors[below].replace(vertex).filter(|&ancestor| ancestor != vertex) {
                below = ancestor;
            }
            heights[vertex] = heights[vertex].max(heights[below] + 1);
        }
        eliminated[vertex] = true;
    }
    heights
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn heights_match_an_elimination_by_hand() {
        for seed in 0..100 {
            let graph = Undirected::random(60, &mut Seed(seed).stream());
            let order = node_nd(&graph, Seed(seed)).unwrap();
            let mut rows: Vec<BTreeSet<usize>> =
                (0..graph.len()).map(|vertex| graph.neighbours(vertex).collect()).collect();
            let mut heights = vec![0; graph.len()];
            for &vertex in &order {
                let clique = rows[vertex].clone();
                for &other in &clique {
                    heights[other] = heights[other].max(heights[vertex] + 1);
                    rows[other].extend(clique.iter().filter(|&&member| member != other));
                    rows[other].remove(&vertex);
                }
            }
            assert_eq!(elimination_heights(&graph, &order), heights, "seed {seed}");
        }
    }

    #[test]
    fn the_centre_of_a_star_goes_last() {
        let star = Undirected::from_pairs(200, (0..200).map(|leaf| (77, leaf)));
        assert_eq!(node_nd(&star, Seed(1)).unwrap().last(), Some(&77));
    }
}
