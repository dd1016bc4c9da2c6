use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::graph::{Chain, Node, WorkGraph};

/// Replaces the paths through a removed state with edges.
///
/// The [`Chain`] also says what its states mean, as it does to an [`OrderingHeuristic`](crate::OrderingHeuristic).
///
/// ```
/// use skx_core::*;
///
/// /// Gives every path through the removed state an edge of its own, and drops that state's self-loop.
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct EveryPath {}
///
/// #[typetag::serde(name = "every-path")]
/// impl Contractor for EveryPath {
///     fn start(&self, _: &Chain) -> Result<Box<dyn Contraction>> {
///         Ok(Box::new(EveryPath {}))
///     }
/// }
///
/// impl Contraction for EveryPath {
///     fn bypass(&mut self, graph: &mut WorkGraph, node: Node) {
///         for from in graph.predecessors(node).to_vec() {
///             let Some(first) = graph.edge(from, node) else { continue };
///             let paths: Vec<Edge> = graph.exits(node).map(|second| first.then(*second)).collect();
///             graph.merge(from, paths.into_iter(), Edge::or);
///         }
///     }
/// }
///
/// // 0 -> 1 -> 2 -> 0, ten seconds each.
/// let mut chain = Chain::new(vec![0]);
/// for target in [1, 2, 0] {
///     chain.push_row(&mut [Edge { target, probability: 1.0, mean_wait: 10.0 }]);
/// }
/// let mut graph = WorkGraph::new(&chain);
/// EveryPath {}.start(&chain)?.bypass(&mut graph, 1);
/// assert_eq!(graph.edge(0, 2).map(|shortcut| shortcut.mean_wait), Some(20.0));
/// # Ok::<(), Error>(())
/// ```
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
