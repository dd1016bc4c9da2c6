//! A minimum vertex cover of the edges between two sides, by König's theorem from a Hopcroft-Karp matching.

use super::undirected::Undirected;

const NONE: usize = usize::MAX;

/// Marks the fewest vertices that touch every edge whose ends are on different sides.
pub fn cover_of_cut(graph: &Undirected, sides: &[bool]) -> Vec<bool> {
    let across = |vertex: usize| graph.neighbours(vertex).filter(move |&other| sides[other] != sides[vertex]);
    let left: Vec<usize> =
        (0..graph.len()).filter(|&vertex| !sides[vertex] && across(vertex).next().is_some()).collect();
    let mut mates = vec![NONE; graph.len()];
    let mut layers = vec![NONE; graph.len()];
    loop {
        // Layers of the left vertices that alternating paths reach from the unmatched ones.
        left.iter().for_each(|&vertex| layers[vertex] = if mates[vertex] == NONE { 0 } else { NONE });
        let unmatched: Vec<usize> = left.iter().copied().filter(|&vertex| mates[vertex] == NONE).collect();
        let (mut queue, mut next, mut can_grow) = (unmatched.clone(), 0, false);
        while let Some(&vertex) = queue.get(next) {
            next += 1;
            for mate in across(vertex).map(|right| mates[right]) {
                if mate == NONE {
                    can_grow = true;
                } else if layers[mate] == NONE {
                    layers[mate] = layers[vertex] + 1;
                    queue.push(mate);
                }
            }
        }
        if !can_grow {
            break;
        }
        for root in unmatched {
            // Each entry: a left vertex, its edges that are still to be tried, and the right vertex that led to it.
            let mut path = vec![(root, across(root), NONE)];
            while let Some((vertex, untried, _)) = path.last_mut() {
                let layer = layers[*vertex];
                match untried.find(|&right| mates[right] == NONE || layers[mates[right]] == layer + 1) {
                    Some(right) if mates[right] != NONE => path.push((mates[right], across(mates[right]), right)),
                    Some(mut right) => {
                        while let Some((vertex, _, came_by)) = path.pop() {
                            (mates[vertex], mates[right], layers[vertex]) = (right, vertex, NONE);
                            right = came_by;
                        }
                    }
                    None => {
                        layers[*vertex] = NONE;
                        path.pop();
                    }
                }
            }
        }
    }
    // One end of each matched edge: the right one if an alternating path reaches the edge.
    let mut cover = vec![false; graph.len()];
    left.into_iter().filter(|&vertex| mates[vertex] != NONE).for_each(|vertex| {
        cover[if layers[vertex] == NONE { vertex } else { mates[vertex] }] = true;
    });
    cover
}

#[cfg(test)]
mod tests {
    use petgraph::algo::maximum_matching;
    use petgraph::graph::UnGraph;
    use skx_core::Seed;

    use super::*;

    /// Draws a graph with sides, checks that the cover covers, and gives the cut and the cover's size.
    fn cut_and_cover_size(seed: u64, max_vertices: usize) -> (Vec<(u32, u32)>, usize) {
        let mut stream = Seed(seed).stream();
        let graph = Undirected::random(max_vertices, &mut stream);
        let sides: Vec<bool> = (0..graph.len()).map(|_| stream.below(2) == 1).collect();
        let edges = (0..graph.len()).flat_map(|a| graph.neighbours(a).map(move |b| (a, b)));
        let cut: Vec<_> = edges.filter(|&(a, b)| sides[a] && !sides[b]).collect();
        let cover = cover_of_cut(&graph, &sides);
        assert!(cut.iter().all(|&(a, b)| cover[a] || cover[b]), "seed {seed}");
        (cut.into_iter().map(|(a, b)| (a as u32, b as u32)).collect(), cover.into_iter().filter(|taken| *taken).count())
    }

    #[test]
    fn no_smaller_set_covers_a_small_cut() {
        for seed in 0..300 {
            let (cut, size) = cut_and_cover_size(seed, 12);
            let covers = |set: &u32| cut.iter().all(|(a, b)| set >> a & 1 == 1 || set >> b & 1 == 1);
            assert_eq!((0..1 << 12).filter(covers).map(u32::count_ones).min(), Some(size as u32), "seed {seed}");
        }
    }

    #[test]
    fn a_large_cover_is_as_small_as_a_maximum_matching() {
        for seed in 0..200 {
            let (cut, size) = cut_and_cover_size(seed, 400);
            assert_eq!(maximum_matching(&UnGraph::<(), ()>::from_edges(cut)).len(), size, "seed {seed}");
        }
    }
}
