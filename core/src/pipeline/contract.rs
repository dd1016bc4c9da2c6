//! The contraction loop: the ordering picks a state, the contractor bypasses it, and it is removed.

use std::collections::VecDeque;

use crate::error::{Error, Result, catching};
use crate::graph::{Chain, ContractionReport, Edge, Node, WorkGraph};
use crate::progress::Progress;
use crate::random::Seed;
use crate::settings::PhasePlan;

/// Well above the rounding of a long row, and well below a path that is counted twice.
const ROW_SUM_TOLERANCE: f64 = 1e-6;

/// The result of [`contract`].
#[derive(Debug, Clone)]
pub struct Contracted {
    /// The chain of the surviving states.
    pub chain: Chain,
    /// For each of its nodes, the node that it was before.
    pub survivors: Vec<Node>,
    /// The ordering's separators, as nodes of the chain before contraction.
    pub separators: Vec<Node>,
    /// The figures.
    pub report: ContractionReport,
}

/// Removes up to `removals` states with the phase's ordering and contractor.
///
/// Start states stay. So does a state with no exit left, which is how each closed class keeps a state.
pub fn contract(
    chain: &Chain,
    plan: &PhasePlan,
    removals: usize,
    max_edges: usize,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Contracted> {
    catching(|| remove_states(chain, plan, Removals { count: removals, spared_frontier: 0 }, max_edges, seed, progress))
}

/// How many states to remove, and how many of those on the frontier must be left for a later phase to grow from.
#[derive(Clone, Copy)]
pub(super) struct Removals {
    pub count: usize,
    pub spared_frontier: usize,
}

pub(super) fn remove_states(
    chain: &Chain,
    plan: &PhasePlan,
    Removals { count: removals, spared_frontier }: Removals,
    max_edges: usize,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Contracted> {
    let ordering_fault = |cause: String| Error::plugin(plan.ordering.typetag_name(), cause);
    let contractor_fault = |cause: String| Error::plugin(plan.contract.contractor.typetag_name(), cause);
    let (states, mut report) = (chain.len(), ContractionReport::unchanged(chain));
    if removals == 0 {
        return Ok(Contracted {
            chain: chain.without_meaning(),
            survivors: chain.nodes().collect(),
            separators: Vec::new(),
            report,
        });
    }
    progress.detail(&format!("ordering {states} states"));
    let mut graph = WorkGraph::new(chain);
    graph.max_edges = max_edges;
    let mut queue = plan.ordering.start(chain, &graph, seed)?;
    let mut contraction = plan.contract.contractor.start(chain)?;
    let (is_fixed, mut separators) = (queue.is_fixed(), queue.separators().to_vec());
    separators.retain(|node| chain.nodes().contains(node));
    let (mut popped, mut upcoming, mut neighbours) = (vec![false; states], VecDeque::new(), Vec::new());
    let (mut removed, mut given) = (0, 0);
    let mut frontier = chain.nodes().filter(|node| chain.is_on_frontier(*node)).count();
    while removed < removals {
        while (is_fixed || upcoming.is_empty()) && upcoming.len() < removals - removed && given < states {
            let ran_out = || ordering_fault(format!("it gave only {given} of the {states} states"));
            let node = queue.pop(&graph).ok_or_else(ran_out)?;
            if popped.get_mut(node as usize).is_none_or(|popped| std::mem::replace(popped, true)) {
                return Err(ordering_fault(format!("it gave state {node} twice, or it is not one of the {states}")));
            }
            given += 1;
            let is_spared = chain.is_on_frontier(node) && frontier <= spared_frontier;
            if graph.out_degree(node) > 0 && !chain.starts().contains(&node) && !is_spared {
                frontier -= usize::from(chain.is_on_frontier(node));
                upcoming.push_back(node);
            }
        }
        if is_fixed
            && graph.state_count().pow(2) <= max_edges
            && upcoming.front().is_some_and(|&next| graph.out_degree(next) > 0)
            && let Some(fill) =
                contraction.remove_many(&mut graph, upcoming.make_contiguous()).filter(|fill| fill.removed > 0)
        {
            removed = removed.saturating_add(fill.removed);
            let mut taken = upcoming.drain(..fill.removed.min(upcoming.len()));
            if taken.len() < fill.removed
                || !taken.all(|node| graph.is_removed(node))
                || graph.state_count() + removed != states
            {
                return Err(contractor_fault("it did not remove the first states of the order".into()));
            }
            report.edges_added += fill.edges_added;
            report.peak_edges = report.peak_edges.max(fill.peak_edges);
            continue;
        }
        let Some(node) = upcoming.pop_front() else { break };
        if graph.out_degree(node) == 0 {
            continue;
        }
        neighbours.clear();
        neighbours.extend(graph.exits(node).map(|edge| edge.target).chain(graph.predecessors(node).iter().copied()));
        neighbours.sort_unstable();
        neighbours.dedup();
        contraction.bypass(&mut graph, node);
        graph.remove(node);
        removed += 1;
        if graph.state_count() + removed != states {
            return Err(contractor_fault(format!("it removed other states along with state {node}")));
        }
        if !is_fixed {
            queue.removed(&graph, node, &neighbours);
        }
        graph.forget_changes();
        report.peak_edges = report.peak_edges.max(graph.edge_count());
        graph.check_size(0)?;
        if removed % 1024 == 0 {
            progress.detail(&format!("removed {removed} of {removals} states"));
        }
    }
    let survivors: Vec<Node> = graph.remaining().collect();
    let (contracted, mass_moved) = freeze(&graph, &survivors, chain).map_err(contractor_fault)?;
    let report = ContractionReport {
        states: contracted.len(),
        edges: contracted.edge_count(),
        edges_added: report.edges_added + graph.edges_added(),
        mass_moved,
        ..report
    };
    Ok(Contracted { chain: contracted, survivors, separators, report })
}

/// The survivors' chain, with each row scaled to 1, and the mean of what the rows lacked.
fn freeze(graph: &WorkGraph, survivors: &[Node], original: &Chain) -> Result<(Chain, f64), String> {
    let mut renumbered = vec![None; original.len()];
    survivors.iter().zip(0..).for_each(|(&old, new)| renumbered[old as usize] = Some(new));
    let mut chain = Chain::new(original.starts().iter().filter_map(|&start| renumbered[start as usize]).collect());
    let (mut row, mut lacking) = (Vec::new(), 0.0);
    for &node in survivors {
        row.clear();
        for edge in graph.row(node) {
            match renumbered[edge.target as usize] {
                Some(target) if edge.is_lawful() => row.push(Edge { target, ..*edge }),
                _ => return Err(format!("it gave state {node} the invalid {edge:?}")),
            }
        }
        let sum: f64 = row.iter().map(|edge| edge.probability).sum();
        if sum > 1.0 + ROW_SUM_TOLERANCE {
            return Err(format!("it left state {node} with probabilities that sum to {sum}"));
        }
        // Rounding is not lost mass.
        lacking += if 1.0 - sum > 1e-9 { 1.0 - sum } else { 0.0 };
        chain.push_row(&mut row);
    }
    Ok((chain, lacking / survivors.len().max(1) as f64))
}
