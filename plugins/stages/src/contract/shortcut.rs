use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, Contraction, Contractor, Edge, Fill, Node, Result, WorkGraph};

use super::dense::{self, Paths};
use crate::witness::WitnessSearch;

/// The paper's contraction: keeps the most probable path between any two surviving states.
///
/// Under weights -log p, a path through the removed state becomes a shortcut unless a bounded search finds a witness,
/// another path that is at least as probable. A shortcut's time is the sum along its path. The mass of all other paths
/// is orphaned; at the end of the phase each row is scaled back to 1, and an emptied row becomes a self-loop. This
/// changes the event rate, and the change is reported.
///
/// Reference: the sk-gen report, section 3.4.4.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shortcut {
    /// How many edges a witness search may look at. Fewer is faster and leaves more needless shortcuts. Once
    /// the average state has half this many edges, only a direct edge counts as a witness.
    witness_edges: u32,
}

impl Default for Shortcut {
    fn default() -> Self {
        Self { witness_edges: 200 }
    }
}

skx_core::register!(Contractor, Shortcut);

#[typetag::serde(name = "shortcut")]
impl Contractor for Shortcut {
    fn start(&self, chain: &Chain) -> Result<Box<dyn Contraction>> {
        let search = WitnessSearch::new(chain.len(), self.witness_edges as usize);
        Ok(Box::new(Shortcutting { search, sources: Vec::new(), shortcuts: Vec::new() }))
    }
}

struct Shortcutting {
    search: WitnessSearch,
    sources: Vec<Node>,
    shortcuts: Vec<Edge>,
}

impl Shortcutting {
    /// Ends the searches for good once they could not get through two average rows.
    fn is_crowded(&mut self, graph: &WorkGraph) -> bool {
        if 2 * graph.edge_count() > self.search.max_scanned * graph.state_count() {
            self.search.max_scanned = 0;
        }
        self.search.max_scanned == 0
    }
}

impl Contraction for Shortcutting {
    fn remove_many(&mut self, graph: &mut WorkGraph, order: &[Node]) -> Option<Fill> {
        (self.is_crowded(graph) && dense::pays_off(graph)).then(|| dense::remove_in_order(graph, order, Paths::Best))
    }

    fn bypass(&mut self, graph: &mut WorkGraph, node: Node) {
        self.is_crowded(graph);
        graph.predecessors(node).clone_into(&mut self.sources);
        for &from in &self.sources {
            self.search.shortcuts(graph, from, node, &mut self.shortcuts);
            // A direct edge that was as probable would have been a witness.
            graph.merge(from, self.shortcuts.iter().copied(), |_, shortcut| shortcut);
        }
    }
}
