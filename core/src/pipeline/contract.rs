//! The contraction loop: the ordering picks a state, the contractor bypasses it, and it is removed.

use std::collections::VecDeque;

use serde::Serialize;

use crate::chain::{Chain, Edge, Node};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::random::Seed;
use crate::work_graph::WorkGraph;

/// How many steps from the start the event rates are averaged over.
const RATE_STEPS: usize = 32;
const ROW_SUM_TOLERANCE: f64 = 1e-6;

/// What a contraction cost, and what it changed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ContractionReport {
    /// The states that are left.
    pub states: usize,
    /// The edges that are left.
    pub edges: usize,
    /// Edges made between states that had none, whether or not they last.
    pub edges_added: usize,
    /// The most edges that the graph had after any removal, or at the start.
    pub peak_edges: usize,
    /// The share of a surviving row that was lost and then spread over its other edges, averaged over the rows.
    pub mass_moved: f64,
    /// Events a second in the first 32 steps of a walk, over the same figure before contraction.
    pub event_rate_ratio: f64,
}

/// The result of [`contract`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Contracted {
    /// The chain of the surviving states.
    pub chain: Chain,
    /// For each of its nodes, the node that it was before.
    pub survivors: Vec<Node>,
    /// The figures.
    pub report: ContractionReport,
}

/// Removes up to `removals` states with the configuration's ordering and contractor.
///
/// Start states stay. So does a state with no exit left, which is how each closed class keeps a state.
pub fn contract(
    chain: &Chain,
    config: &Config,
    removals: usize,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Contracted> {
    let (states, edges) = (chain.len(), chain.edge_count());
    let mut report =
        ContractionReport { states, edges, edges_added: 0, peak_edges: edges, mass_moved: 0.0, event_rate_ratio: 1.0 };
    if removals == 0 {
        return Ok(Contracted { chain: chain.clone(), survivors: chain.nodes().collect(), report });
    }
    progress.detail(&format!("ordering {states} states"));
    let mut graph = WorkGraph::new(chain);
    let mut queue = config.ordering.start(chain, &graph, seed)?;
    let mut contraction = config.contract.contractor.start(chain)?;
    let is_fixed = queue.is_fixed();
    let (mut popped, mut upcoming, mut neighbours) = (vec![false; states], VecDeque::new(), Vec::new());
    let mut removed = 0;
    while removed < removals {
        while (is_fixed || upcoming.is_empty())
            && upcoming.len() < removals - removed
            && let Some(node) = queue.pop(&graph)
        {
            if popped.get_mut(node as usize).is_none_or(|popped| std::mem::replace(popped, true)) {
                let cause = format!("it gave state {node} twice, or it is not one of the {states}");
                return Err(Error::plugin(config.ordering.typetag_name(), cause));
            }
            if graph.out_degree(node) > 0 && !chain.starts().contains(&node) {
                upcoming.push_back(node);
            }
        }
        if is_fixed
            && graph.state_count().pow(2) <= config.max_edges
            && upcoming.front().is_some_and(|&next| graph.out_degree(next) > 0)
            && let Some(fill) =
                contraction.remove_many(&mut graph, upcoming.make_contiguous()).filter(|fill| fill.removed > 0)
        {
            upcoming.drain(..fill.removed.min(upcoming.len()));
            removed += fill.removed;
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
        queue.removed(&graph, node, &neighbours);
        removed += 1;
        report.peak_edges = report.peak_edges.max(graph.edge_count());
        if graph.edge_count() > config.max_edges {
            return Err(Error::Limit(format!(
                "contraction passed max_edges = {} after removing {removed} of {states} states; set scope = \
                 \"workload\" or contract.type = \"pruned\", lower contract.fraction, or raise max_edges",
                config.max_edges
            )));
        }
        if removed % 1024 == 0 {
            progress.detail(&format!("removed {removed} of {removals} states"));
        }
    }
    let survivors: Vec<Node> = graph.remaining().collect();
    let (contracted, mass_moved) = freeze(&graph, &survivors, chain)
        .map_err(|cause| Error::plugin(config.contract.contractor.typetag_name(), cause))?;
    let rate_before = chain.event_rate(RATE_STEPS);
    let report = ContractionReport {
        states: contracted.len(),
        edges: contracted.edge_count(),
        edges_added: report.edges_added + graph.edges_added(),
        mass_moved,
        event_rate_ratio: if rate_before > 0.0 { contracted.event_rate(RATE_STEPS) / rate_before } else { 1.0 },
        ..report
    };
    Ok(Contracted { chain: contracted, survivors, report })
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
            let lawful = edge.probability > 0.0 && edge.mean_wait > 0.0;
            let target = renumbered[edge.target as usize].filter(|_| lawful);
            row.push(Edge {
                target: target.ok_or_else(|| format!("it gave state {node} the invalid {edge:?}"))?,
                ..*edge
            });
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
