//! Shrinks a vertex separator by local moves, after Fiduccia and Mattheyses.
//!
//! A vertex of the separator joins one side, and its neighbours on the other side take its place. A pass makes the
//! best moves towards one side, through losses too, and then goes back to the best point on the way.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::undirected::Undirected;

const SEPARATOR: u8 = 2;
/// Only bounds the time: refinement ends when a pass gains nothing.
const MAX_PASSES: usize = 20;
/// The share of the vertices past which a side does not grow. With more, the smaller separators cost more fill.
const MAX_SIDE: f64 = 0.6;

/// Marks a separator whose size, for the balance that it gives, is no worse than that of `cover`.
pub fn refine(graph: &Undirected, sides: &[bool], cover: &[bool]) -> Vec<bool> {
    let parts: Vec<u8> =
        sides.iter().zip(cover).map(|(side, taken)| if *taken { SEPARATOR } else { u8::from(*side) }).collect();
    let sizes = [0, 1, SEPARATOR].map(|part| parts.iter().filter(|own| **own == part).count());
    let mut split = Split { graph, parts, sizes, pulls: vec![0; graph.len()] };
    let (mut side, mut idle) = (u8::from(sizes[1] < sizes[0]), 0);
    for _ in 0..MAX_PASSES {
        idle = if split.improve_towards(side) { 0 } else { idle + 1 };
        side = 1 - side;
        if idle == 2 {
            break;
        }
    }
    split.parts.into_iter().map(|part| part == SEPARATOR).collect()
}

struct Split<'a> {
    graph: &'a Undirected,
    parts: Vec<u8>,
    sizes: [usize; 3],
    /// For a vertex of the separator, its neighbours on the side that is shrinking.
    pulls: Vec<u32>,
}

impl Split<'_> {
    /// A larger separator is worth it if it splits the rest more evenly.
    fn cost(&self) -> f64 {
        let [a, b, separator] = self.sizes.map(|size| size as f64);
        separator / (a * b)
    }

    fn set(&mut self, vertex: usize, part: u8) {
        self.sizes[usize::from(std::mem::replace(&mut self.parts[vertex], part))] -= 1;
        self.sizes[usize::from(part)] += 1;
    }

    fn count_pulls(&mut self, vertex: usize, other: u8) -> u32 {
        self.pulls[vertex] = self.graph.neighbours(vertex).filter(|&next| self.parts[next] == other).count() as u32;
        self.pulls[vertex]
    }

    fn improve_towards(&mut self, side: u8) -> bool {
        let (graph, other) = (self.graph, 1 - side);
        let separator: Vec<usize> = (0..graph.len()).filter(|&vertex| self.parts[vertex] == SEPARATOR).collect();
        let patience = 3 * separator.len() + 20;
        // Among equals the latest comes first, which keeps a pass digging in one place.
        let mut stamps = 0..;
        let mut entry = |pulls: u32, vertex: usize| (Reverse(pulls), stamps.next(), vertex);
        let mut queue: BinaryHeap<_> =
            separator.into_iter().map(|vertex| entry(self.count_pulls(vertex, other), vertex)).collect();
        let (mut undo, mut best_cost, mut best_length, mut fruitless) = (Vec::new(), self.cost(), 0, 0);
        while let Some((Reverse(pulls), _, vertex)) = queue.pop() {
            if self.parts[vertex] != SEPARATOR || pulls != self.pulls[vertex] {
                continue;
            } else if fruitless > patience || self.sizes[usize::from(side)] as f64 >= MAX_SIDE * graph.len() as f64 {
                break;
            }
            self.set(vertex, side);
            undo.push((vertex, SEPARATOR));
            for pulled in graph.neighbours(vertex) {
                if self.parts[pulled] != other {
                    continue;
                }
                self.set(pulled, SEPARATOR);
                undo.push((pulled, other));
                queue.push(entry(self.count_pulls(pulled, other), pulled));
                for next in graph.neighbours(pulled).filter(|&next| self.parts[next] == SEPARATOR) {
                    self.pulls[next] -= 1;
                    queue.push(entry(self.pulls[next], next));
                }
            }
            fruitless += 1;
            if self.cost() < best_cost {
                (best_cost, best_length, fruitless) = (self.cost(), undo.len(), 0);
            }
        }
        undo.drain(best_length..).rev().for_each(|(vertex, part)| self.set(vertex, part));
        best_length > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_beside_a_waist_moves_into_it() {
        // Two cliques of 20 share vertex 19, and the cut has strayed into the second.
        let clique = |first: usize| (first..first + 20).flat_map(move |a| (first..a).map(move |b| (a, b)));
        let graph = Undirected::from_pairs(39, clique(0).chain(clique(19)));
        let marks = |range: std::ops::Range<usize>| (0..39).map(|vertex| range.contains(&vertex)).collect::<Vec<_>>();
        assert_eq!(refine(&graph, &marks(23..39), &marks(19..23)), marks(19..20));
    }
}
