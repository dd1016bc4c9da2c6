//! A semi-Markov chain in flat arrays.

use std::collections::BinaryHeap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::meaning::Meaning;
use super::probability_key::ProbabilityKey;
use crate::model::Field;

/// The horizon of a chain that no pipeline made.
const USUAL_HORIZON: usize = 64;
/// Bounds the work. By then a walk on these graphs has long forgotten its start.
const MAX_VISIT_STEPS: usize = 256;

/// A state's place in one [`Chain`].
pub type Node = u32;

/// A transition out of a state.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "(Node, f64, f64)", into = "(Node, f64, f64)")]
pub struct Edge {
    /// Where it leads. A self-loop takes time and emits nothing.
    pub target: Node,
    /// The chance that it is the next one taken.
    pub probability: f64,
    /// The mean of the seconds before it happens, given that it is the one taken.
    pub mean_wait: f64,
}

impl Edge {
    /// The row of a state that is never left.
    pub fn hold(node: Node) -> Self {
        Self { target: node, probability: 1.0, mean_wait: 1.0 }
    }

    pub(crate) fn is_lawful(&self) -> bool {
        [self.probability, self.mean_wait].iter().all(|value| *value > 0.0 && value.is_finite())
    }

    /// One edge that stands for either of two with the same target.
    #[must_use]
    #[inline]
    pub fn or(self, other: Self) -> Self {
        let probability = self.probability + other.probability;
        let mean_wait = (self.probability * self.mean_wait + other.probability * other.mean_wait) / probability;
        Self { target: self.target, probability, mean_wait }
    }

    /// One edge that stands for this one followed by `next`.
    #[must_use]
    #[inline]
    pub fn then(self, next: Self) -> Self {
        Self { probability: self.probability * next.probability, mean_wait: self.mean_wait + next.mean_wait, ..next }
    }
}

/// States, the edges out of each, and where walks start. Each row is sorted by target and sums to 1.
/// It holds fewer than 2^32 edges.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    row_starts: Vec<u32>,
    edges: Vec<Edge>,
    starts: Vec<Node>,
    pub(crate) meaning: Option<Arc<Meaning>>,
}

impl Chain {
    /// A chain with no rows yet, whose walks will begin at `starts`.
    pub fn new(starts: Vec<Node>) -> Self {
        Self { row_starts: vec![0], edges: Vec::new(), starts, meaning: None }
    }

    /// Adds the next state. The probabilities may be any positive weights: edges with one target are merged, and
    /// the row is scaled to sum to 1. An empty row becomes a self-loop.
    pub fn push_row(&mut self, row: &mut [Edge]) {
        row.sort_by_key(|edge| edge.target);
        let total: f64 = row.iter().map(|edge| edge.probability).sum();
        let merged = row.chunk_by(|a, b| a.target == b.target).filter_map(|same| same.iter().copied().reduce(Edge::or));
        self.edges.extend(merged.map(|edge| Edge { probability: edge.probability / total, ..edge }));
        if row.is_empty() {
            self.edges.push(Edge::hold(self.len() as Node));
        }
        self.row_starts.push(self.edges.len() as u32);
    }

    /// The number of states.
    pub fn len(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// Whether there is no state.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every state.
    pub fn nodes(&self) -> std::ops::Range<Node> {
        0..self.len() as Node
    }

    /// The number of edges, self-loops included.
    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// The edges out of a state.
    #[inline]
    pub fn row(&self, node: Node) -> &[Edge] {
        &self.edges[self.row_starts[node as usize] as usize..self.row_starts[node as usize + 1] as usize]
    }

    /// Where walks begin: one state for each input trace.
    pub fn starts(&self) -> &[Node] {
        &self.starts
    }

    /// Whether a walk can leave this state.
    pub fn has_exit(&self, node: Node) -> bool {
        self.row(node).iter().any(|edge| edge.target != node)
    }

    /// How often each state is expected to be arrived at in the first `steps` steps from the starts.
    pub fn expected_arrivals(&self, steps: usize) -> Vec<f64> {
        let (mut here, mut next) = (vec![0.0; self.len()], vec![0.0; self.len()]);
        let mut arrivals = vec![0.0; self.len()];
        self.starts.iter().for_each(|&start| here[start as usize] += 1.0 / self.starts.len() as f64);
        for _ in 0..steps {
            for (node, mass) in here.iter_mut().enumerate().filter(|(_, mass)| **mass > 0.0) {
                self.row(node as Node).iter().for_each(|edge| next[edge.target as usize] += *mass * edge.probability);
                *mass = 0.0;
            }
            std::mem::swap(&mut here, &mut next);
            arrivals.iter_mut().zip(&here).for_each(|(sum, mass)| *sum += mass);
        }
        arrivals
    }

    /// For each state, the probability of the likeliest path to it from a start, self-loops aside.
    pub(crate) fn likeliest_paths(&self) -> Vec<f64> {
        let mut best = vec![0.0; self.len()];
        let mut queue: BinaryHeap<_> = self.starts.iter().map(|&start| (ProbabilityKey::new(1.0), start)).collect();
        while let Some((key, node)) = queue.pop() {
            if best[node as usize] > 0.0 {
                continue;
            }
            best[node as usize] = key.get().max(f64::MIN_POSITIVE);
            let exits = self.row(node).iter().filter(|edge| edge.target != node);
            let scale = best[node as usize] / exits.clone().map(|edge| edge.probability).sum::<f64>();
            let unsettled = exits.filter(|edge| best[edge.target as usize] == 0.0);
            queue.extend(unsettled.map(|edge| (ProbabilityKey::new(scale * edge.probability), edge.target)));
        }
        best
    }
}

/// What its states mean, while it is being contracted. A chain that was built by hand has no fields, no observed state and no frontier.
impl Chain {
    pub(crate) fn without_meaning(&self) -> Self {
        let mut chain = self.clone();
        chain.meaning = None;
        chain
    }

    /// What each integer of a state is, such as the replicas of some workload.
    pub fn fields(&self) -> &[Field] {
        self.meaning.as_ref().map_or(&[], |meaning| &meaning.fields)
    }

    /// Replaces the contents of `out` with the integers of a state: one for each of [`Chain::fields`].
    pub fn read_state(&self, node: Node, out: &mut Vec<i64>) {
        out.clear();
        self.meaning.iter().for_each(|meaning| meaning.table.read(meaning.states[node as usize], out));
    }

    /// Whether the input passed through this state.
    pub fn was_observed(&self, node: Node) -> bool {
        self.meaning.as_ref().is_some_and(|meaning| meaning.states[node as usize] < meaning.observed)
    }

    /// Whether the state has an action that leads out of the graph. A later phase grows from such states.
    pub fn is_on_frontier(&self, node: Node) -> bool {
        self.meaning.as_ref().is_some_and(|meaning| meaning.on_frontier[node as usize])
    }

    /// How many steps a walk will take, at the input's rate: the mean and two standard deviations, and 1 at least.
    pub fn horizon(&self) -> usize {
        self.meaning.as_ref().map_or(USUAL_HORIZON, |meaning| meaning.horizon)
    }

    /// [`Chain::expected_arrivals`] in so many `steps`, or else in those of the horizon, up to 256.
    pub fn visits(&self, steps: Option<u16>) -> Vec<f64> {
        self.expected_arrivals(steps.map_or(self.horizon().min(MAX_VISIT_STEPS), usize::from))
    }

    /// The share of the input's events that change more than one field.
    pub fn composite_share(&self) -> f64 {
        self.meaning.as_ref().map_or(0.0, |meaning| meaning.composite_share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edge(target: Node, probability: f64, mean_wait: f64) -> Edge {
        Edge { target, probability, mean_wait }
    }

    #[test]
    fn the_likeliest_path_may_be_the_longer_one() {
        let mut chain = Chain::new(vec![0]);
        chain.push_row(&mut [edge(0, 12.0, 1.0), edge(1, 3.0, 1.0), edge(2, 1.0, 1.0)]);
        chain.push_row(&mut [edge(0, 1.0, 1.0), edge(2, 1.0, 1.0)]);
        (0..2).for_each(|_| chain.push_row(&mut []));
        assert_eq!(chain.likeliest_paths(), [1.0, 0.75, 0.375, 0.0]);
    }

    #[test]
    fn a_repeated_transition_adds_its_weight() {
        let mut chain = Chain::new(vec![0]);
        chain.push_row(&mut [edge(1, 1.0, 10.0), edge(0, 4.0, 5.0), edge(1, 3.0, 30.0)]);
        chain.push_row(&mut []);
        assert_eq!(chain.row(0), [edge(0, 0.5, 5.0), edge(1, 0.5, 25.0)]);
        assert_eq!(chain.row(1), [Edge::hold(1)]);
        assert_eq!(chain.expected_arrivals(2), [0.5 + 0.25, 0.5 + 0.75]);
    }
}
