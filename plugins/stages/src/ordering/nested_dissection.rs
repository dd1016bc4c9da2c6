use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

use super::metis_calls::bisect;
use super::undirected::Undirected;
use super::vertex_cover::cover_of_cut;

/// The paper's order: removes all but the separators first, and the top separator last.
///
/// METIS bisects the graph, a minimum vertex cover of the cut is the separator, and each piece that is left is
/// dissected in turn. States go by the height of their separator in that tree, lowest first, so that a contraction
/// that stops part of the way has thinned the whole graph evenly. Probabilities play no part.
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

/// A connected piece of the graph. It comes after its parent in the tree's list.
struct Piece {
    parent: Option<usize>,
    /// All of its vertices, if it is too small to split.
    separator: Vec<usize>,
}

fn dissect(graph: &Undirected, seed: Seed) -> Result<Vec<Piece>> {
    let mut tree = Vec::new();
    let whole = graph.components(&vec![false; graph.len()]);
    let mut pending: Vec<_> = whole.into_iter().map(|(vertices, graph)| (None, vertices, graph)).collect();
    while let Some((parent, vertices, graph)) = pending.pop() {
        let separator = separator_of(&graph, seed.derive("bisection", tree.len()))?;
        for (inner, piece) in graph.components(&separator) {
            pending.push((Some(tree.len()), inner.into_iter().map(|vertex| vertices[vertex]).collect(), piece));
        }
        let separator = vertices.into_iter().zip(separator).filter_map(|(vertex, taken)| taken.then_some(vertex));
        tree.push(Piece { parent, separator: separator.collect() });
    }
    Ok(tree)
}

/// Marks at least one vertex of a connected graph.
fn separator_of(graph: &Undirected, seed: Seed) -> Result<Vec<bool>> {
    if graph.len() > 2 {
        let cover = cover_of_cut(graph, &bisect(graph, seed)?);
        if cover.contains(&true) {
            return Ok(cover);
        }
    }
    Ok(vec![true; graph.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(side: usize) -> Undirected {
        let right = (0..side * side).filter(|cell| (cell + 1) % side != 0).map(|cell| (cell, cell + 1));
        Undirected::from_pairs(side * side, right.chain((0..side * side - side).map(|cell| (cell, cell + side))))
    }

    /// If every edge joins a piece to itself or to an ancestor, no path joins two subtrees without their separator.
    #[test]
    fn each_separator_separates() {
        for seed in 0..150 {
            let graph = Undirected::random(300, &mut Seed(seed).stream());
            let tree = dissect(&graph, Seed(seed)).unwrap();
            let mut owners = vec![None; graph.len()];
            for (index, piece) in tree.iter().enumerate() {
                assert!(!piece.separator.is_empty());
                assert!(piece.separator.iter().all(|&vertex| owners[vertex].replace(index).is_none()));
            }
            let lineage = |vertex: usize| std::iter::successors(owners[vertex], |&piece| tree[piece].parent);
            let is_below = |a: usize, b: usize| lineage(a).any(|piece| Some(piece) == owners[b]);
            assert!(owners.iter().all(Option::is_some));
            for vertex in 0..graph.len() {
                assert!(graph.neighbours(vertex).all(|other| is_below(vertex, other) || is_below(other, vertex)));
            }
        }
    }

    #[test]
    fn a_grid_is_cut_across_into_two_large_pieces() {
        let graph = grid(30);
        let separator = separator_of(&graph, Seed(1)).unwrap();
        assert!(separator.iter().filter(|taken| **taken).count() <= 33);
        assert_eq!(graph.components(&separator).iter().filter(|(vertices, _)| vertices.len() > 300).count(), 2);
    }
}
