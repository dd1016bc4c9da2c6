use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, Edge, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

use super::lowest_first::LowestFirst;
use super::min_fill::fill_bound;
use crate::witness::WitnessSearch;

/// A neighbour with at most this many paths through it is scored again at once; others, when they come to the front.
const CHEAP_PATHS: i64 = 16;
/// For a state with more predecessors than this, the shortcuts are counted for that many and scaled up.
const MAX_SOURCES: usize = 16;

/// Metric-dependent: removes the state that needs the fewest shortcuts under weights -log p.
///
/// A state's priority is the shortcuts that its removal needs, less the edges that go with it, plus its level: one
/// more than the highest level of a removed neighbour. The level spreads removals over the graph. Priorities are
/// updated lazily, and for a state with over 16 predecessors the shortcuts are estimated from 16 of them.
///
/// Reference: the node ordering of contraction hierarchies (Geisberger, Sanders, Schultes and Delling).
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EdgeDifference {
    /// How many edges a witness search may look at. Fewer is faster and overestimates the shortcuts.
    witness_edges: u32,
}

impl Default for EdgeDifference {
    fn default() -> Self {
        Self { witness_edges: 100 }
    }
}

skx_core::register!(OrderingHeuristic, EdgeDifference);

#[typetag::serde(name = "edge-difference")]
impl OrderingHeuristic for EdgeDifference {
    fn start(&self, chain: &Chain, graph: &WorkGraph, _seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let search = WitnessSearch::new(chain.len(), self.witness_edges as usize);
        let mut scorer = Scorer { search, shortcuts: Vec::new(), levels: vec![0; chain.len()] };
        let queue = LowestFirst::new(chain.nodes().map(|node| scorer.priority(graph, node)));
        Ok(Box::new(ByEdgeDifference { queue, scorer, outdated: vec![false; chain.len()] }))
    }
}

struct Scorer {
    search: WitnessSearch,
    shortcuts: Vec<Edge>,
    levels: Vec<i64>,
}

impl Scorer {
    fn priority(&mut self, graph: &WorkGraph, node: Node) -> i64 {
        let sources = graph.predecessors(node);
        let tried = sources.len().min(MAX_SOURCES);
        let mut needed = 0;
        for index in 0..tried {
            self.search.shortcuts(graph, sources[index * sources.len() / tried], node, &mut self.shortcuts);
            needed += self.shortcuts.len();
        }
        let needed = needed * sources.len() / tried.max(1);
        needed as i64 - (sources.len() + graph.out_degree(node)) as i64 + self.levels[node as usize]
    }
}

struct ByEdgeDifference {
    queue: LowestFirst,
    scorer: Scorer,
    outdated: Vec<bool>,
}

impl RemovalQueue for ByEdgeDifference {
    fn pop(&mut self, graph: &WorkGraph) -> Option<Node> {
        while let Some(node) = self.queue.peek().filter(|&node| std::mem::take(&mut self.outdated[node as usize])) {
            self.queue.update(node, self.scorer.priority(graph, node));
        }
        self.queue.pop()
    }

    fn removed(&mut self, graph: &WorkGraph, node: Node, neighbours: &[Node]) {
        let above = self.scorer.levels[node as usize] + 1;
        for &neighbour in neighbours {
            let level = &mut self.scorer.levels[neighbour as usize];
            *level = above.max(*level);
            let is_cheap = fill_bound(graph, neighbour) <= CHEAP_PATHS;
            self.outdated[neighbour as usize] = !is_cheap;
            if is_cheap && self.queue.contains(neighbour) {
                self.queue.update(neighbour, self.scorer.priority(graph, neighbour));
            }
        }
    }
}
