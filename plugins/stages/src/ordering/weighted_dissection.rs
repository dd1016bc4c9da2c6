use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    Chain, Edge, FixedOrder, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WeightedGraph, WorkGraph,
};

/// Metric-dependent nested dissection: its separators, which are removed last, lie where walks go.
///
/// Half of a state's weight is its share of the expected visits, so a bisection splits the traffic as well as the
/// states. An edge is cheaper to cut the more it is travelled. States go by the height of their separator, as in
/// `nested-dissection`, and among equals the least visited goes first.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WeightedDissection {
    /// The length of the walks. By default it is the steps that a sample will take, up to 256.
    steps: Option<u16>,
}

skx_core::register!(OrderingHeuristic, WeightedDissection);

#[typetag::serde(name = "weighted-dissection")]
impl OrderingHeuristic for WeightedDissection {
    fn start(&self, chain: &Chain, _graph: &WorkGraph, seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let visits = chain.visits(self.steps);
        let mean = (visits.iter().sum::<f64>() / chain.len() as f64).max(f64::MIN_POSITIVE);
        let traffic = |node: Node| visits[node as usize] / mean;
        let cost = |node: Node, edge: &Edge| 1.0 / (1.0 + traffic(node) * edge.probability);
        let whole = WeightedGraph::of(chain, |node| 1.0 + traffic(node), cost);

        // Each separator comes after its parent in this list.
        let mut tree: Vec<(Option<usize>, Vec<Node>)> = Vec::new();
        let mut pending: Vec<_> = whole.pieces(&[]).into_iter().map(|piece| (None, piece)).collect();
        while let Some((parent, piece)) = pending.pop() {
            let mut separator = piece.separator(&piece.bisect(seed.derive("bisection", tree.len()))?)?;
            if !separator.contains(&true) {
                separator.fill(true);
            }
            pending.extend(piece.pieces(&separator).into_iter().map(|inner| (Some(tree.len()), inner)));
            let taken = piece.states.iter().zip(&separator).filter(|(_, taken)| **taken);
            tree.push((parent, taken.map(|(state, _)| *state).collect()));
        }

        let (mut heights, mut order) = (vec![0; tree.len()], Vec::new());
        for (index, (parent, states)) in tree.iter().enumerate().rev() {
            order.extend(states.iter().map(|&state| (heights[index], state)));
            if let Some(parent) = *parent {
                heights[parent] = heights[parent].max(heights[index] + 1);
            }
        }
        order.sort_by(|a, b| a.0.cmp(&b.0).then(traffic(a.1).total_cmp(&traffic(b.1))));
        let top = tree.into_iter().filter(|(parent, _)| parent.is_none()).flat_map(|(_, states)| states);
        Ok(FixedOrder::with_separators(order.into_iter().map(|(_, state)| state).collect(), top.collect()))
    }
}
