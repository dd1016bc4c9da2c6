//! Witness searches: is there a path at least as probable as the one through a state that is about to go?
//!
//! The shortest path under weights -log p is the one with the greatest product, so products are compared directly.

use std::collections::BinaryHeap;

use skx_core::{Edge, Node, ProbabilityKey, WorkGraph};

/// Two paths that take the same actions in another order differ only by rounding.
pub const TIE: f64 = 1.0 - 1e-12;

/// A bounded Dijkstra search with reusable buffers.
pub struct WitnessSearch {
    best: Vec<f64>,
    /// For each target that still lacks a witness, the probability that one needs; otherwise 0.
    needed: Vec<f64>,
    reached: Vec<Node>,
    queue: BinaryHeap<(ProbabilityKey, Node)>,
    /// How many edges beyond those of its source a search may look at.
    pub max_scanned: usize,
}

impl WitnessSearch {
    pub fn new(states: usize, max_scanned: usize) -> Self {
        Self {
            best: vec![0.0; states],
            needed: vec![0.0; states],
            reached: Vec::new(),
            queue: BinaryHeap::new(),
            max_scanned,
        }
    }

    /// Fills `out` with the paths from `from` through `via` to other states for which no witness was found.
    /// Giving up early adds a needless shortcut, and never loses a needed one.
    pub fn shortcuts(&mut self, graph: &WorkGraph, from: Node, via: Node, out: &mut Vec<Edge>) {
        out.clear();
        let Some(first) = graph.edge(from, via) else { return };
        let paths = graph.exits(via).filter(|edge| edge.target != from).map(|edge| first.then(*edge));
        out.extend(paths.filter(|path| path.probability > 0.0));
        out.iter().for_each(|path| self.needed[path.target as usize] = path.probability * TIE);
        let least = out.iter().map(|path| path.probability * TIE).fold(1.0, f64::min);
        self.search(graph, from, via, least, out.len());
        out.retain(|path| std::mem::take(&mut self.needed[path.target as usize]) > 0.0);
    }

    fn search(&mut self, graph: &WorkGraph, from: Node, via: Node, least: f64, mut unwitnessed: usize) {
        let mut budget = self.max_scanned + graph.row(from).len();
        self.best[from as usize] = 1.0;
        self.reached.push(from);
        self.queue.push((ProbabilityKey::new(1.0), from));
        while unwitnessed > 0
            && let Some((key, node)) = self.queue.pop()
        {
            let (here, row) = (key.get(), graph.row(node));
            if here < self.best[node as usize] {
                continue;
            }
            let Some(left) = budget.checked_sub(row.len()) else { break };
            budget = left;
            for edge in row {
                let (target, probability) = (edge.target as usize, here * edge.probability);
                if probability < least || probability <= self.best[target] || edge.target == via {
                    continue;
                }
                self.best[target] = probability;
                self.reached.push(edge.target);
                if self.needed[target] > 0.0 && probability >= self.needed[target] {
                    self.needed[target] = 0.0;
                    unwitnessed -= 1;
                }
                if budget > 0 {
                    self.queue.push((ProbabilityKey::new(probability), edge.target));
                }
            }
        }
        self.queue.clear();
        self.reached.drain(..).for_each(|node| self.best[node as usize] = 0.0);
    }
}
