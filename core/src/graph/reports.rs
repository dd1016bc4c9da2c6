//! What an expansion and a contraction did to a graph.

use serde::{Deserialize, Serialize};

use super::chain::Chain;

/// Why an expansion stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpansionStop {
    /// No action leads to a new state.
    Exhausted,
    /// Every state within `expand.depth` is in the graph.
    Depth,
    /// The graph has `expand.max_states` states.
    MaxStates,
}

/// The graph after an expansion.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ExpansionReport {
    /// Its states.
    pub states: usize,
    /// Its edges.
    pub edges: usize,
    /// Why it is no larger.
    pub stop: ExpansionStop,
}

/// What a contraction cost, and what it changed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ContractionReport {
    /// The states that are left.
    pub states: usize,
    /// The edges that are left.
    pub edges: usize,
    /// Edges made between states that had none, whether or not they last.
    pub edges_added: usize,
    /// The most edges that the graph had after any removal, or at the start.
    pub peak_edges: usize,
    /// The share of a surviving row that was lost and then spread over its other edges, averaged over the rows.
    pub mass_moved: f64,
}

impl ContractionReport {
    pub(crate) fn unchanged(chain: &Chain) -> Self {
        let (states, edges) = (chain.len(), chain.edge_count());
        Self { states, edges, edges_added: 0, peak_edges: edges, mass_moved: 0.0 }
    }
}
