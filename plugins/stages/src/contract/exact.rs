use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, Contraction, Contractor, Edge, Fill, Node, Result, WorkGraph};

use super::dense::{self, Paths};

/// State elimination: the walk is the original one, watched only while it is in a surviving state.
///
/// Removing v gives P'(x,y) = P(x,y) + P(x,v) P(v,y) / (1 - P(v,v)). No mass is lost, and self-loops stay. The result
/// depends on which states survive, and the order decides only the cost.
///
/// Each edge's mean time is exact. Its distribution is approximated by that of a single wait, scaled to the mean, so
/// the time of an edge that stands for a long path varies more than the path's would.
///
/// Reference: the stochastic complement, with the divisor taken as the sum of v's other edges so that nothing is
/// subtracted (Grassmann, Taksar and Heyman's state reduction).
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exact {}

skx_core::register!(Contractor, Exact);

#[typetag::serde(name = "exact")]
impl Contractor for Exact {
    fn start(&self, _chain: &Chain) -> Result<Box<dyn Contraction>> {
        Ok(Box::new(Elimination::default()))
    }
}

#[derive(Default)]
pub(super) struct Elimination {
    /// Whether a removed state takes no time.
    is_instant: bool,
    sources: Vec<Node>,
    onward: Vec<Edge>,
}

impl Elimination {
    pub fn instant() -> Self {
        Self { is_instant: true, ..Self::default() }
    }

    /// Calls `tidy` with each state as soon as its row has been rerouted.
    pub fn reroute(&mut self, graph: &mut WorkGraph, node: Node, mut tidy: impl FnMut(&mut WorkGraph, Node)) {
        let leaving: f64 = graph.exits(node).map(|edge| edge.probability).sum();
        let looping = graph.edge(node, node).map_or(0.0, |edge| edge.probability * edge.mean_wait / leaving);
        self.onward.clear();
        self.onward.extend(graph.exits(node).map(|edge| Edge {
            target: edge.target,
            probability: edge.probability / leaving,
            mean_wait: if self.is_instant { 0.0 } else { edge.mean_wait + looping },
        }));
        graph.predecessors(node).clone_into(&mut self.sources);
        for &from in &self.sources {
            if let Some(first) = graph.edge(from, node) {
                graph.merge(from, self.onward.iter().map(|edge| first.then(*edge)), Edge::or);
                tidy(graph, from);
            }
        }
    }
}

impl Contraction for Elimination {
    fn bypass(&mut self, graph: &mut WorkGraph, node: Node) {
        self.reroute(graph, node, |_, _| {});
    }

    fn remove_many(&mut self, graph: &mut WorkGraph, order: &[Node]) -> Option<Fill> {
        let paths = if self.is_instant { Paths::Instant } else { Paths::Sum };
        dense::pays_off(graph).then(|| dense::remove_in_order(graph, order, paths))
    }
}
