use serde::{Deserialize, Serialize};

use crate::chain::{Chain, Node};
use crate::error::Result;
use crate::work_graph::WorkGraph;

/// Replaces the paths through a removed state with edges.
#[typetag::serde(tag = "type")]
pub trait Contractor: Send + Sync {
    /// Starts one phase's contraction of `chain`.
    fn start(&self, chain: &Chain) -> Result<Box<dyn Contraction>>;
}

/// One contraction under way.
///
/// # Laws
/// - New edges lead to remaining states, with a positive probability and a finite, positive mean wait.
/// - No row sums to more than 1. At the end the pipeline scales each row to 1, reports the mass that this moved,
///   and gives an emptied row a self-loop.
pub trait Contraction {
    /// Adds the edges that stand in for `node`, which has an exit. The pipeline then removes the state and its edges.
    fn bypass(&mut self, graph: &mut WorkGraph, node: Node);

    /// May remove the first states of `order` in one go, if that is faster now and has the same result. It must stop
    /// before a state that has no exit when its turn comes. This is offered only while the order cannot change, and
    /// a full matrix of the remaining states is within `max_edges`.
    fn remove_many(&mut self, _graph: &mut WorkGraph, _order: &[Node]) -> Option<Fill> {
        None
    }
}

/// What [`Contraction::remove_many`] did, counted as if the states had gone one by one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fill {
    /// How many states it removed.
    pub removed: usize,
    /// Edges made between states that had none.
    pub edges_added: usize,
    /// The most edges after any of the removals.
    pub peak_edges: usize,
}
