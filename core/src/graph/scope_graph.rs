//! What the phases make of one scope.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ContractionReport, ExpansionReport};
use crate::graph::{Chain, Node};
use crate::model::{Edit, Observations, Scope, StateId, StateIndex, StateTable};

/// What one expansion and contraction did to one scope.
#[derive(Debug, Clone, Serialize)]
pub struct Phase {
    /// The expansion.
    pub expansion: ExpansionReport,
    /// The contraction.
    pub contraction: ContractionReport,
    /// Its chains, with [`BuildOptions::keep_phases`](crate::BuildOptions::keep_phases).
    #[serde(skip)]
    pub graphs: Option<PhaseGraphs>,
}

/// The chains of one phase.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PhaseGraphs {
    /// After the expansion.
    pub expanded: Chain,
    /// After the contraction.
    pub contracted: Chain,
    /// For each node of `contracted`, its node in `expanded`.
    pub survivors: Vec<Node>,
    /// The ordering's separators, as nodes of `expanded`.
    pub separators: Vec<Node>,
    pub(crate) states: Vec<StateId>,
}

/// One scope's chain after the last phase.
#[derive(Debug)]
pub struct ScopeGraph {
    pub(crate) observed: Arc<Observations>,
    pub(crate) scope: usize,
    pub(crate) table: StateTable,
    pub(crate) states: Vec<StateId>,
    pub(crate) chain: Chain,
    pub(crate) phases: Vec<Phase>,
}

impl ScopeGraph {
    /// Whether the replicas of any of its workloads follow a load, and so are not in its states.
    pub fn has_follower(&self) -> bool {
        self.scope().members.iter().any(|member| self.observed.is_follower(member.object))
    }

    /// False if all its workloads follow a load, and did nothing but scale. The walk then has nothing to add.
    pub fn is_walked(&self) -> bool {
        let scope = self.scope();
        scope.members.iter().any(|member| !self.observed.is_follower(member.object))
            || scope.paths.iter().any(|path| !path.steps.is_empty())
    }

    /// The input, of which this is one scope.
    pub fn observed(&self) -> &Observations {
        &self.observed
    }

    /// The workloads, and the layout of the states.
    pub fn scope(&self) -> &Scope {
        &self.observed.scopes[self.scope]
    }

    /// The chain that is walked.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// Replaces the contents of `out` with the integers of a state.
    pub fn read_state(&self, node: Node, out: &mut Vec<i64>) {
        self.table.read(self.states[node as usize], out);
    }

    /// The same for a node of the expanded chain of one of this graph's phases.
    pub fn read_expanded_state(&self, phase: &PhaseGraphs, node: Node, out: &mut Vec<i64>) {
        self.table.read(phase.states[node as usize], out);
    }

    /// How many different states have been in the graph in any phase.
    pub fn states_seen(&self) -> usize {
        self.table.len()
    }

    /// What each phase did.
    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }
}

/// A [`ScopeGraph`] on its way to a plugin library, which has the observations already.
#[doc(hidden)]
#[derive(Serialize, Deserialize)]
pub struct GraphRecord {
    scope: usize,
    /// Each state ever seen after the first, as edits to that, which is the first trace's opening.
    table: Vec<Vec<Edit>>,
    states: Vec<StateId>,
    chain: Chain,
    phases: Vec<(ExpansionReport, ContractionReport, Option<PhaseGraphs>)>,
}

impl GraphRecord {
    pub fn of(graph: &ScopeGraph) -> Self {
        let (first, mut state) = (&graph.scope().paths[0].opening, Vec::new());
        let edits = |id: StateId| {
            graph.table.read(id, &mut state);
            Edit::between(first, &state).collect()
        };
        Self {
            scope: graph.scope,
            table: (1..graph.table.len() as StateId).map(edits).collect(),
            states: graph.states.clone(),
            chain: graph.chain.clone(),
            phases: graph
                .phases
                .iter()
                .map(|phase| (phase.expansion, phase.contraction, phase.graphs.clone()))
                .collect(),
        }
    }

    pub fn restore(self, observed: Arc<Observations>) -> ScopeGraph {
        let first = &observed.scopes[self.scope].paths[0].opening;
        let mut index = StateIndex::new(first.len());
        let first = index.intern(first);
        self.table.iter().for_each(|edits| _ = index.intern_after(first, edits));
        let phases =
            self.phases.into_iter().map(|(expansion, contraction, graphs)| Phase { expansion, contraction, graphs });
        ScopeGraph {
            observed,
            scope: self.scope,
            table: index.table,
            states: self.states,
            chain: self.chain,
            phases: phases.collect(),
        }
    }
}
