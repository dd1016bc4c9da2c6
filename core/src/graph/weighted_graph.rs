//! The parts that an order by dissection is made of: bisections, separators and connected pieces.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::chain::{Chain, Edge, Node};
use crate::error::{Error, Result};
use crate::random::Seed;

/// Some states of a chain as a graph without directions. Its vertices count from 0.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WeightedGraph {
    /// The state that each vertex stands for.
    pub states: Vec<Node>,
    /// What each vertex counts for when a bisection balances its sides.
    pub weights: Vec<f64>,
    /// Two vertices, and what it costs to cut between them. The costs of one pair add up.
    pub edges: Vec<(usize, usize, f64)>,
}

/// Does the work of [`WeightedGraph::bisect`] and [`WeightedGraph::separator`], which needs METIS.
#[doc(hidden)]
pub trait Partitioner: Sync {
    fn bisect(&self, graph: &WeightedGraph, seed: Seed) -> Result<Vec<bool>>;
    fn separator(&self, graph: &WeightedGraph, sides: &[bool]) -> Result<Vec<bool>>;
}

#[doc(hidden)]
pub struct LinkedPartitioner(pub &'static dyn Partitioner);
inventory::collect!(LinkedPartitioner);

/// A plugin library has no METIS of its own, and uses that of the skx that loaded it.
static HOST: OnceLock<&'static dyn Partitioner> = OnceLock::new();

#[doc(hidden)]
pub fn partition_in_host(host: &'static dyn Partitioner) {
    _ = HOST.set(host);
}

impl WeightedGraph {
    /// The whole of `chain`, without its self-loops. Only the ratios among weights, and among costs, matter.
    pub fn of(chain: &Chain, weight: impl Fn(Node) -> f64, cost: impl Fn(Node, &Edge) -> f64) -> Self {
        let mut edges = Vec::new();
        for node in chain.nodes() {
            let others = chain.row(node).iter().filter(|edge| edge.target != node);
            edges.extend(others.map(|edge| (node as usize, edge.target as usize, cost(node, edge))));
        }
        Self { states: chain.nodes().collect(), weights: chain.nodes().map(weight).collect(), edges }
    }

    /// Each vertex's side, in a split by METIS into two of about equal weight with a cheap cut between them.
    pub fn bisect(&self, seed: Seed) -> Result<Vec<bool>> {
        self.partitioner()?.bisect(self, seed)
    }

    /// Marks few vertices whose loss parts the `sides`: a minimum vertex cover of the cut. Weights play no part.
    pub fn separator(&self, sides: &[bool]) -> Result<Vec<bool>> {
        if sides.len() != self.states.len() {
            return Err(Error::Plugin("a separator needs a side for each vertex".into()));
        }
        self.partitioner()?.separator(self, sides)
    }

    /// The connected pieces that are left without the vertices that `removed` marks. An empty list marks none.
    pub fn pieces(&self, removed: &[bool]) -> Vec<Self> {
        let is_left = |vertex: usize| removed.get(vertex) != Some(&true);
        let edges = || self.edges.iter().filter(|(a, b, _)| is_left(*a) && is_left(*b));
        let mut leaders: Vec<usize> = (0..self.states.len()).collect();
        for &(a, b, _) in edges() {
            let (a, b) = (leader(&mut leaders, a), leader(&mut leaders, b));
            leaders[a.max(b)] = a.min(b);
        }
        // Each vertex's piece, and its number there. A leader is the first of its piece.
        let (mut pieces, mut places) = (Vec::<Self>::new(), vec![(0, 0); self.states.len()]);
        for vertex in (0..self.states.len()).filter(|&vertex| is_left(vertex)) {
            let first = leader(&mut leaders, vertex);
            if first == vertex {
                places[first].0 = pieces.len();
                pieces.push(Self::default());
            }
            let piece = &mut pieces[places[first].0];
            places[vertex] = (places[first].0, piece.states.len());
            piece.states.push(self.states[vertex]);
            piece.weights.push(self.weights[vertex]);
        }
        edges().for_each(|&(a, b, cost)| pieces[places[a].0].edges.push((places[a].1, places[b].1, cost)));
        pieces
    }

    /// Checks the graph first, since METIS would crash on a wrong one.
    fn partitioner(&self) -> Result<&'static dyn Partitioner> {
        let (vertices, is_amount) = (self.states.len(), |amount: f64| amount.is_finite() && amount >= 0.0);
        if self.weights.len() != vertices || self.edges.iter().any(|&(a, b, _)| a.max(b) >= vertices) {
            return Err(Error::Plugin("a graph's weights or edges do not match its vertices".into()));
        } else if !self.weights.iter().copied().chain(self.edges.iter().map(|edge| edge.2)).all(is_amount) {
            return Err(Error::Plugin("a graph's weights and costs must be finite, and not below 0".into()));
        }
        let linked = || inventory::iter::<LinkedPartitioner>.into_iter().next().map(|linked| linked.0);
        let missing = "METIS is in skx, and not in a library; test this plugin with `skx plugin check`";
        HOST.get().copied().or_else(linked).ok_or(Error::Plugin(missing.into()))
    }
}

fn leader(leaders: &mut [usize], mut vertex: usize) -> usize {
    while leaders[vertex] != vertex {
        leaders[vertex] = leaders[leaders[vertex]];
        vertex = leaders[vertex];
    }
    vertex
}
