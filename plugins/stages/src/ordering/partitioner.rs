//! Lends the bisection and the separator to any ordering, through [`WeightedGraph`].

use skx_core::{LinkedPartitioner, Partitioner, Result, Seed, WeightedGraph};

use super::metis_calls::{Weights, bisect};
use super::undirected::Undirected;
use super::vertex_cover::cover_of_cut;

/// METIS adds weights up in 32 bits. Each is at least 1, and the rest of them have this sum.
const TOTAL: f64 = (1 << 24) as f64;

struct Metis;

skx_core::inventory::submit!(LinkedPartitioner(&Metis));

fn shape(graph: &WeightedGraph) -> Undirected {
    Undirected::from_pairs(graph.states.len(), graph.edges.iter().map(|&(a, b, _)| (a, b)))
}

fn whole_numbers(amounts: &[f64]) -> Vec<i32> {
    let sum: f64 = amounts.iter().sum();
    amounts.iter().map(|amount| 1 + (amount / sum * TOTAL) as i32).collect()
}

impl Partitioner for Metis {
    fn bisect(&self, graph: &WeightedGraph, seed: Seed) -> Result<Vec<bool>> {
        let shape = shape(graph);
        let (row_starts, adjacent) = shape.arrays();
        let mut costs = vec![0.0; adjacent.len()];
        for (from, to, cost) in graph.edges.iter().flat_map(|&(a, b, cost)| [(a, b, cost), (b, a, cost)]) {
            let (start, end) = (row_starts[from] as usize, row_starts[from + 1] as usize);
            if let Ok(place) = adjacent[start..end].binary_search(&(to as i32)) {
                costs[start + place] += cost;
            }
        }
        bisect(&shape, Some(&Weights { vertices: whole_numbers(&graph.weights), edges: whole_numbers(&costs) }), seed)
    }

    fn separator(&self, graph: &WeightedGraph, sides: &[bool]) -> Result<Vec<bool>> {
        Ok(cover_of_cut(&shape(graph), sides))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(weights: Vec<f64>, edges: impl Iterator<Item = (usize, usize, f64)>) -> WeightedGraph {
        let mut graph = WeightedGraph::default();
        (graph.states, graph.edges) = ((0..weights.len() as u32).collect(), edges.collect());
        graph.weights = weights;
        graph
    }

    #[test]
    fn a_ring_is_cut_where_that_is_cheap_and_a_path_where_the_weight_is_halved() {
        let cuts = |graph: &WeightedGraph| {
            let sides = graph.bisect(Seed(1)).unwrap();
            graph.edges.iter().filter(|(a, b, _)| sides[*a] != sides[*b]).map(|edge| edge.0).collect::<Vec<_>>()
        };
        for cheap in [3, 11, 17] {
            let ring = (0..40).map(|at| (at, (at + 1) % 40, if at % 20 == cheap { 0.01 } else { 1.0 }));
            assert_eq!(cuts(&graph(vec![1.0; 40], ring)), [cheap, cheap + 20]);
        }
        let weights = (0..100).map(|at| if at < 10 { 9.0 } else { 1.0 }).collect();
        let found = cuts(&graph(weights, (0..99).map(|at| (at, at + 1, 1.0))));
        assert!(matches!(found[..], [7..=28]), "{found:?}");
    }

    #[test]
    fn pieces_match_a_search_and_a_separator_parts_the_sides() {
        for seed in 0..50 {
            let plain = Undirected::random(60, &mut Seed(seed).stream());
            let edges = (0..plain.len()).flat_map(|a| plain.neighbours(a).map(move |b| (a, b, 1.0)));
            let graph = graph(vec![1.0; plain.len()], edges);
            let sides = graph.bisect(Seed(seed)).unwrap();
            let separator = graph.separator(&sides).unwrap();
            let (pieces, expected) = (graph.pieces(&separator), plain.components(&separator));
            assert_eq!(pieces.len(), expected.len());
            for (piece, (mut vertices, own)) in pieces.into_iter().zip(expected) {
                vertices.sort_unstable();
                assert!(piece.states.iter().map(|&state| state as usize).eq(vertices.iter().copied()));
                assert_eq!(piece.edges.len(), own.arrays().1.len());
                assert!(vertices.iter().all(|&vertex| sides[vertex] == sides[vertices[0]]));
            }
        }
    }
}
