//! Builds the graph of one scope: each phase expands it, and then contracts it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::contract::{Contracted, Removals, remove_states};
use super::expand::Explorer;
use super::options::{BuildOptions, Length};
use super::stages::Stages;
use crate::error::Result;
use crate::graph::{Chain, ContractionReport, Node, Phase, PhaseGraphs, ScopeGraph};
use crate::model::{Observations, Scope};
use crate::settings::Config;

/// To remove less than this share of the states is next to nothing.
const NEXT_TO_NOTHING: f64 = 0.02;
/// A walk cannot move if it is expected to stay at its start for this many times the length of the input.
const STRANDED_FOR: f64 = 10.0;

pub(super) fn build_graph(
    observed: &Arc<Observations>,
    scope: &Scope,
    stages: Stages<'_>,
    options: BuildOptions<'_>,
) -> Result<ScopeGraph> {
    let config = stages.config;
    let mut explorer = Explorer::new(scope, stages, options.origin)?;
    let (mut chain, mut phases) = (Chain::new(Vec::new()), Vec::new());
    for (index, plan) in config.phases.iter().enumerate() {
        options.progress.detail("expanding");
        let (mut expanded, expansion) = explorer.expand(&chain, plan.expand)?;
        let removals = removals(config, &phases, expanded.len());
        let seed = options.seed.derive("ordering", scope.index).derive("phase", index);
        let states = options.keep_phases.then(|| explorer.states().to_vec());
        if removals.count == 0 && states.is_none() {
            // A copy of the chain would double the peak of memory.
            phases.push(Phase { expansion, contraction: ContractionReport::unchanged(&expanded), graphs: None });
            chain = expanded;
            continue;
        }
        expanded.meaning = Some(Arc::new(explorer.meaning(horizon(observed, scope, options.length))));
        let Contracted { chain: contracted, survivors, separators, report } =
            remove_states(&expanded, plan, removals, config.max_edges, seed, options.progress)?;
        expanded.meaning = None;
        explorer.keep_only(&survivors);
        let graphs = states.map(|states| PhaseGraphs {
            expanded,
            contracted: contracted.clone(),
            survivors,
            separators,
            states,
        });
        phases.push(Phase { expansion, contraction: report, graphs });
        chain = contracted;
    }
    let (table, states) = explorer.into_states();
    Ok(ScopeGraph { observed: observed.clone(), scope: scope.index, table, states, chain, phases })
}

/// What the phase after those that are `done` removes of its `states`. Phases must not wear a graph away. So one that
/// could not grow it back removes a share of its largest size, and each leaves the next a frontier to grow from.
fn removals(config: &Config, done: &[Phase], states: usize) -> Removals {
    let plan = &config.phases[done.len()];
    let largest = done.iter().map(|phase| phase.expansion.states.min(plan.expand.max_states)).fold(states, usize::max);
    let kept = largest - plan.contract.removals(largest);
    let is_last = done.len() + 1 == config.phases.len();
    // A line of states has two ends.
    Removals { count: states.saturating_sub(kept), spared_frontier: if is_last { 0 } else { (kept / 2).max(2) } }
}

/// See [`Chain::horizon`].
fn horizon(observed: &Observations, scope: &Scope, length: Length) -> usize {
    let steps = |scope: &Scope| scope.paths.iter().map(|path| path.steps.len()).sum::<usize>() as f64;
    let times_the_input = match length {
        Length::AsInput => 1.0 / observed.traces.len() as f64,
        Length::Duration(seconds) => seconds.0 as f64 / observed.duration().max(1) as f64,
        Length::Events(count) => count as f64 / observed.scopes.iter().map(steps).sum::<f64>().max(1.0),
    };
    let mean = times_the_input * steps(scope);
    ((mean + 2.0 * mean.sqrt()).ceil() as usize).max(1)
}

/// What makes a contraction's result mislead.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContractionFaults {
    /// It was asked for, and left the graphs much as they were.
    pub removed_next_to_nothing: bool,
    cannot_move: bool,
}

impl ContractionFaults {
    pub(super) fn of(graphs: &[ScopeGraph], config: &Config) -> Self {
        let phases = || graphs.iter().flat_map(ScopeGraph::phases);
        let states: usize = phases().map(|phase| phase.expansion.states).sum();
        let kept: usize = phases().map(|phase| phase.contraction.states).sum();
        let contracts = config.phases.iter().any(|plan| plan.contract.removals(usize::MAX) > 0);
        Self {
            removed_next_to_nothing: contracts && ((states - kept) as f64) < NEXT_TO_NOTHING * states as f64,
            cannot_move: graphs.iter().any(is_stranded),
        }
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A sentence for each.
    pub fn warnings(self) -> impl Iterator<Item = &'static str> {
        let nothing = "contraction removed under 2% of the states, so the generator is much the same without it";
        let stuck = "contraction left a graph that cannot move from its start; keep more states";
        [(self.removed_next_to_nothing, nothing), (self.cannot_move, stuck)]
            .into_iter()
            .filter(|(has, _)| *has)
            .map(|(_, text)| text)
    }
}

/// Whether its input moved, and contraction has left a start from which a walk cannot.
fn is_stranded(graph: &ScopeGraph) -> bool {
    let stays = |start: &Node| {
        let row = graph.chain().row(*start);
        let leaves: f64 = row.iter().filter(|edge| edge.target != *start).map(|edge| edge.probability).sum();
        let waits: f64 = row.iter().map(|edge| edge.probability * edge.mean_wait).sum();
        if leaves > 0.0 { waits / leaves } else { f64::INFINITY }
    };
    graph.scope().paths.iter().any(|path| !path.steps.is_empty())
        && graph.phases().iter().any(|phase| phase.contraction.states < phase.expansion.states)
        && graph.chain().starts().iter().any(|start| stays(start) > STRANDED_FOR * graph.observed().duration() as f64)
}
