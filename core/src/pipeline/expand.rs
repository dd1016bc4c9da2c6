//! Expansion: finds the states near the ones that a phase starts from, then gives each state its row.
//!
//! A later phase starts from the surviving frontier. A survivor's row already stands for every action whose target
//! has been in the graph beside it, removed or not, so only its other actions become new edges. A removed state that
//! one of those reaches comes back with a fresh row. Only new edges lead to it, so no mass is counted twice.

use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::candidates::{Candidates, ObservedExits, Sources, is_lawful};
use super::stages::Stages;
use crate::error::{Error, Result};
use crate::graph::{Chain, Edge, ExpansionReport, ExpansionStop, Meaning, Node, ProbabilityKey};
use crate::model::{Edit, Origin, Scope, StateId, StateIndex, StateTable};
use crate::settings::ExpandBudget;
use crate::summary::weighted_mean;

const NO_NODE: Node = Node::MAX;
/// The probability given to a state with no known path from a start. It is expanded after those that have one.
const UNREACHED: f64 = 1e-150;
/// Rows are made in parallel batches, so that `max_edges` is checked before memory runs out.
const ROWS_PER_BATCH: usize = 4096;

/// What is remembered of each state ever found.
#[derive(Debug, Clone, Copy)]
struct Record {
    node: Node,
    /// The phase in which it last entered the graph, from 1.
    entered: u16,
    /// The last finished phase whose expanded graph had it, or 0.
    last_present: u16,
}

/// How the search has reached a state so far.
#[derive(Debug, Clone, Copy)]
struct Reach {
    depth: u32,
    probability: f64,
    expanded: bool,
}

#[derive(Default)]
struct Row {
    edges: Vec<Edge>,
    weight: f64,
    on_frontier: bool,
}

pub(super) struct Explorer<'a> {
    scope: &'a Scope,
    stages: Stages<'a>,
    index: StateIndex,
    observed: ObservedExits<'a>,
    starts: Vec<StateId>,
    /// How many states the input passed through. They have the first ids.
    observed_states: StateId,
    records: Vec<Record>,
    /// By state, whether it has an action that its row does not stand for.
    on_frontier: Vec<bool>,
    /// By state, the total weight of the actions that its row stands for. Only later phases need it.
    wired_weights: Vec<f64>,
    /// The state of each node of the current graph.
    states: Vec<StateId>,
    phase: u16,
}

impl<'a> Explorer<'a> {
    /// Starts with the states that the input passed through, and those that the action set adds.
    pub fn new(scope: &'a Scope, stages: Stages<'a>, origin: Origin) -> Result<Self> {
        let mut index = StateIndex::new(scope.fields.len());
        let (mut observed, mut starts) = (ObservedExits::new(), Vec::new());
        for path in &scope.paths {
            let first = index.intern(&path.opening);
            let last = path.steps.iter().fold(first, |state, step| {
                let exits = observed.entry(state).or_default();
                match exits.iter_mut().find(|(edits, _)| **edits == *step.edits) {
                    Some((_, times_seen)) => *times_seen += 1,
                    None => exits.push((&step.edits, 1)),
                }
                index.intern_after(state, &step.edits)
            });
            starts.push(if origin == Origin::FirstState { first } else { last });
        }
        let observed_states = index.table.len() as StateId;
        let max_states = stages.config.phases.first().map_or(0, |plan| plan.expand.max_states);
        for state in stages.actions.further_states(scope) {
            let opening = &scope.paths[0].opening;
            let edits: Vec<Edit> = Edit::between(opening, &state).collect();
            if state.len() != opening.len() || !(edits.is_empty() || is_lawful(scope, opening, &edits)) {
                let cause = format!("it added {state:?}, which is no valid state");
                return Err(Error::plugin(stages.config.actions.typetag_name(), cause));
            }
            if index.table.len() < max_states {
                index.intern(&state);
            }
        }
        let (records, states) = (Vec::new(), Vec::new());
        let mut explorer = Self {
            scope,
            stages,
            index,
            observed,
            starts,
            observed_states,
            records,
            on_frontier: Vec::new(),
            wired_weights: Vec::new(),
            states,
            phase: 1,
        };
        (0..explorer.index.table.len()).for_each(|state| explorer.admit(state as StateId));
        Ok(explorer)
    }

    /// Expands the graph that the last phase left, which is empty before the first.
    pub fn expand(&mut self, contracted: &Chain, budget: ExpandBudget) -> Result<(Chain, ExpansionReport)> {
        let complete = self.search(contracted, budget)?;
        let chain = self.wire(contracted)?;
        self.states.iter().for_each(|&state| self.records[state as usize].last_present = self.phase);
        self.phase += 1;
        let stop = match complete {
            false => ExpansionStop::MaxStates,
            true if self.states.iter().any(|&state| self.on_frontier[state as usize]) => ExpansionStop::Depth,
            true => ExpansionStop::Exhausted,
        };
        let report = ExpansionReport { states: chain.len(), edges: chain.edge_count(), stop };
        Ok((chain, report))
    }

    /// Renumbers the nodes as a contraction did.
    pub fn keep_only(&mut self, survivors: &[Node]) {
        self.states.iter().for_each(|&state| self.records[state as usize].node = NO_NODE);
        self.states = survivors.iter().map(|&node| self.states[node as usize]).collect();
        self.states.iter().zip(0..).for_each(|(&state, node)| self.records[state as usize].node = node);
    }

    /// Of the current graph, whose walks take `horizon` steps.
    pub fn meaning(&self, horizon: usize) -> Meaning {
        let steps = self.scope.paths.iter().flat_map(|path| &path.steps);
        let is_composite = steps.map(|step| (f64::from(self.scope.classify(&step.edits).nth(1).is_some()), 1.0));
        Meaning {
            fields: self.scope.fields.clone(),
            table: self.index.table.clone(),
            states: self.states.clone(),
            on_frontier: self.states.iter().map(|&state| self.on_frontier[state as usize]).collect(),
            observed: self.observed_states,
            horizon,
            composite_share: weighted_mean(is_composite),
        }
    }

    pub fn states(&self) -> &[StateId] {
        &self.states
    }

    pub fn into_states(self) -> (StateTable, Vec<StateId>) {
        (self.index.table, self.states)
    }

    fn sources(&self) -> Sources<'_> {
        Sources { scope: self.scope, stages: self.stages, index: &self.index, observed: &self.observed }
    }

    fn record(&self, state: StateId) -> &Record {
        &self.records[state as usize]
    }

    fn admit(&mut self, state: StateId) {
        let node = self.states.len() as Node;
        let fresh = Record { node, entered: self.phase, last_present: 0 };
        match self.records.get_mut(state as usize) {
            Some(record) => *record = Record { last_present: record.last_present, ..fresh },
            None => self.records.push(fresh),
        }
        self.on_frontier.resize(self.records.len(), true);
        self.on_frontier[state as usize] = true;
        if let Some(weight) = self.wired_weights.get_mut(state as usize) {
            *weight = 0.0;
        }
        self.states.push(state);
    }

    fn row_stands_for(&self, from: StateId, target: StateId) -> bool {
        self.record(target).last_present >= self.record(from).entered
    }

    /// Expands first the state with the most probable path from a start. Says whether it got to the full depth.
    fn search(&mut self, contracted: &Chain, budget: ExpandBudget) -> Result<bool> {
        if budget.depth == 0 {
            return Ok(true);
        }
        let mut known = contracted.likeliest_paths();
        known.resize(self.states.len(), 0.0);
        self.starts.iter().for_each(|&start| known[self.record(start).node as usize] = 1.0);
        let begin = |probability: f64| Reach { depth: 0, probability: probability.max(UNREACHED), expanded: false };
        let mut reach: Vec<Reach> = known.into_iter().map(begin).collect();
        // Ties go to the older state.
        let entry = |probability: f64, node: Node| (ProbabilityKey::new(probability), std::cmp::Reverse(node));
        let frontier =
            self.states.iter().filter(|&&state| self.on_frontier[state as usize]).map(|&state| self.record(state));
        let mut queue: BinaryHeap<_> =
            frontier.map(|record| entry(reach[record.node as usize].probability, record.node)).collect();
        let mut candidates = Candidates::default();
        while let Some((_, std::cmp::Reverse(node))) = queue.pop() {
            if std::mem::replace(&mut reach[node as usize].expanded, true) {
                continue;
            }
            let (state, here) = (self.states[node as usize], reach[node as usize]);
            candidates.gather(self.sources(), state, usize::MAX)?;
            candidates.list.sort_by(|a, b| b.weight.total_cmp(&a.weight));
            let total: f64 = candidates.list.iter().map(|candidate| candidate.weight).sum();
            for candidate in &candidates.list {
                let known = candidate.target;
                if known.is_some_and(|target| self.row_stands_for(state, target)) {
                    continue;
                }
                let mut target = known.map_or(NO_NODE, |target| self.record(target).node);
                if target == NO_NODE {
                    if self.states.len() >= budget.max_states {
                        return Ok(false);
                    }
                    let found = self.index.intern_after(state, candidates.transition(candidate).edits);
                    if self.records.get(found as usize).is_some_and(|record| record.node != NO_NODE) {
                        return Err(Error::plugin(
                            self.stages.config.actions.typetag_name(),
                            "it listed an action twice",
                        ));
                    }
                    target = self.states.len() as Node;
                    self.admit(found);
                    reach.push(Reach { depth: u32::MAX, probability: 0.0, expanded: false });
                }
                let (depth, probability) = (here.depth + 1, here.probability * candidate.weight / total);
                let best = &mut reach[target as usize];
                if depth < best.depth || probability > best.probability {
                    // A shorter way to a state brings its successors within reach again.
                    let expanded = best.expanded && depth >= best.depth;
                    *best = Reach {
                        depth: depth.min(best.depth),
                        probability: probability.max(best.probability),
                        expanded,
                    };
                    if best.depth < budget.depth && !expanded && self.on_frontier[self.states[target as usize] as usize]
                    {
                        queue.push(entry(best.probability, target));
                    }
                }
            }
        }
        Ok(true)
    }

    fn wire(&mut self, contracted: &Chain) -> Result<Chain> {
        let max_edges = self.stages.config.max_edges;
        let mut chain = Chain::new(self.starts.iter().map(|&state| self.record(state).node).collect());
        let is_last = usize::from(self.phase) == self.stages.config.phases.len();
        self.wired_weights.resize(if is_last { self.wired_weights.len() } else { self.records.len() }, 0.0);
        while chain.len() < self.states.len() {
            let batch = chain.len()..self.states.len().min(chain.len() + ROWS_PER_BATCH);
            let row_of = |candidates: &mut Candidates, node: usize| self.row(node as Node, contracted, candidates);
            let rows: Vec<_> = batch.into_par_iter().with_min_len(128).map_init(Candidates::default, row_of).collect();
            for row in rows {
                let mut row = row?;
                let state = self.states[chain.len()] as usize;
                self.on_frontier[state] = row.on_frontier;
                if let Some(weight) = self.wired_weights.get_mut(state) {
                    *weight = row.weight;
                }
                chain.push_row(&mut row.edges);
            }
            if chain.edge_count() > max_edges {
                return Err(Error::Limit(format!(
                    "expansion passed max_edges = {max_edges}; set scope = \"workload\", lower expand.depth or \
                     expand.max_states, or raise max_edges"
                )));
            }
        }
        Ok(chain)
    }

    /// A state's edges into the graph, with weights for probabilities.
    fn row(&self, node: Node, contracted: &Chain, candidates: &mut Candidates) -> Result<Row> {
        let state = self.states[node as usize];
        let weight = self.wired_weights.get(state as usize).copied().unwrap_or(0.0);
        let mut row = Row { weight, ..Row::default() };
        if weight > 0.0 {
            let reweighted = |edge: &Edge| Edge { probability: edge.probability * weight, ..*edge };
            row.edges.extend(contracted.row(node).iter().map(reweighted).filter(|edge| edge.probability > 0.0));
        }
        if !self.on_frontier[state as usize] {
            return Ok(row);
        }
        // One way out of the graph is enough to know that the state is on the frontier.
        candidates.gather(self.sources(), state, 1)?;
        row.edges.reserve_exact(candidates.list.len());
        for candidate in &candidates.list {
            match candidate.target {
                Some(target) if self.row_stands_for(state, target) => {}
                Some(target) if self.record(target).node != NO_NODE => {
                    let mean_wait = self.stages.statistics.mean_wait(self.scope, &candidates.transition(candidate));
                    if !(mean_wait > 0.0 && mean_wait.is_finite()) {
                        let name = self.stages.config.stats.typetag_name();
                        return Err(Error::plugin(name, format!("it gave the mean wait {mean_wait}")));
                    }
                    row.edges.push(Edge { target: self.record(target).node, probability: candidate.weight, mean_wait });
                    row.weight += candidate.weight;
                }
                _ => row.on_frontier = true,
            }
        }
        Ok(row)
    }
}
