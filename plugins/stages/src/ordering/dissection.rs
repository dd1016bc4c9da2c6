//! Splits a graph at small separators, again and again.

use skx_core::{Result, Seed};

use super::metis_calls::bisect;
use super::separator::refine;
use super::undirected::Undirected;
use super::vertex_cover::cover_of_cut;

/// In a smaller piece, refining the separator saves no edges.
const MIN_REFINED: usize = 129;

/// A connected piece of the graph. It comes after its parent in the tree's list.
pub struct Piece {
    pub parent: Option<usize>,
    /// All of its vertices, if it is too small to split.
    pub separator: Vec<usize>,
}

pub fn dissect(whole: &Undirected, seed: Seed) -> Result<Vec<Piece>> {
    let mut tree = Vec::new();
    let parts = whole.components(&vec![false; whole.len()]);
    let mut pending: Vec<_> = parts.into_iter().map(|(vertices, graph)| (None, vertices, graph)).collect();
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
        let sides = bisect(graph, None, seed)?;
        let cover = cover_of_cut(graph, &sides);
        let separator = if graph.len() >= MIN_REFINED { refine(graph, &sides, &cover) } else { cover };
        if separator.contains(&true) {
            return Ok(separator);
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
