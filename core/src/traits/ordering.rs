use crate::error::Result;
use crate::graph::{Chain, Node, WorkGraph};
use crate::random::Seed;

/// Decides in which order states are removed.
///
/// The [`Chain`] also says what its states mean: their values, which were observed, which are on the frontier, and how
/// many steps a walk will take.
///
/// ```
/// use skx_core::*;
///
/// /// Removes first the states that were found last.
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct NewestFirst {}
///
/// #[typetag::serde(name = "newest-first")]
/// impl OrderingHeuristic for NewestFirst {
///     fn start(&self, chain: &Chain, _: &WorkGraph, _: Seed) -> Result<Box<dyn RemovalQueue>> {
///         Ok(FixedOrder::queue(chain.nodes().rev().collect()))
///     }
/// }
///
/// // 0 -> 1 -> 2 -> 0, ten seconds each.
/// let mut chain = Chain::new(vec![0]);
/// for target in [1, 2, 0] {
///     chain.push_row(&mut [Edge { target, probability: 1.0, mean_wait: 10.0 }]);
/// }
/// let graph = WorkGraph::new(&chain);
/// assert_eq!(NewestFirst {}.start(&chain, &graph, Seed(1))?.pop(&graph), Some(2));
/// # Ok::<(), Error>(())
/// ```
#[typetag::serde(tag = "type")]
pub trait OrderingHeuristic: Send + Sync {
    /// Starts an order for `chain`. `graph` is its copy that contraction will change.
    fn start(&self, chain: &Chain, graph: &WorkGraph, seed: Seed) -> Result<Box<dyn RemovalQueue>>;
}

/// The states that are still to be removed.
///
/// # Laws
/// - `pop` gives each state once, and then `None`. The pipeline passes over those that must stay: the starts, the
///   last state of each closed class, and the last of the frontier if another phase follows.
/// - The chain, the seed and the calls so far fix the answer.
pub trait RemovalQueue {
    /// The next state to remove.
    fn pop(&mut self, graph: &WorkGraph) -> Option<Node>;

    /// Hears that `node` is gone, and that the edges of `neighbours` have changed.
    fn removed(&mut self, _graph: &WorkGraph, _node: Node, _neighbours: &[Node]) {}

    /// Whether the order is the same whatever happens to the graph. The pipeline may then pop all states at once,
    /// and does not call `removed`.
    fn is_fixed(&self) -> bool {
        false
    }

    /// The states whose loss would split the graph, if the order is built on any. Pictures of the graph mark them.
    fn separators(&self) -> &[Node] {
        &[]
    }
}

/// The queue of a heuristic that decides everything at the start.
#[derive(Debug)]
pub struct FixedOrder {
    order: std::vec::IntoIter<Node>,
    separators: Vec<Node>,
}

impl FixedOrder {
    /// Removes states in the order of the list.
    pub fn queue(order: Vec<Node>) -> Box<dyn RemovalQueue> {
        Self::with_separators(order, Vec::new())
    }

    /// The same, for an order that has [`RemovalQueue::separators`].
    pub fn with_separators(order: Vec<Node>, separators: Vec<Node>) -> Box<dyn RemovalQueue> {
        Box::new(Self { order: order.into_iter(), separators })
    }
}

impl RemovalQueue for FixedOrder {
    fn pop(&mut self, _graph: &WorkGraph) -> Option<Node> {
        self.order.next()
    }

    fn separators(&self) -> &[Node] {
        &self.separators
    }

    fn is_fixed(&self) -> bool {
        true
    }
}
