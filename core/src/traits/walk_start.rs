use serde::{Deserialize, Serialize};

use crate::graph::{Node, ScopeGraph};
use crate::model::Origin;

/// Where and when a walk begins.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct WalkStart {
    /// The input trace that it sets out from.
    pub trace: usize,
    /// At which end of that trace.
    pub origin: Origin,
    /// The clock, in Unix seconds. For a sample on another date it is later than that end of the trace.
    pub time: i64,
    /// The time after which no step is wanted.
    pub end: i64,
    /// For so many seconds the walk only brings replicas to those of their hour. The sample leaves that time out.
    pub lead_in: i64,
}

impl WalkStart {
    /// The state in which a scope begins.
    pub fn node(&self, graph: &ScopeGraph) -> Node {
        graph.chain().starts()[self.trace]
    }

    /// How many seconds a scope has already been in that state, as far as is known.
    pub fn still_for(&self, graph: &ScopeGraph) -> i64 {
        match self.origin {
            Origin::FirstState => 0,
            Origin::LastState => graph.scope().paths[self.trace].still_for(),
        }
    }
}
