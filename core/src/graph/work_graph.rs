//! The chain while it is being contracted: rows that can grow, and each state's predecessors.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::graph::{Chain, Edge, Node};

/// A chain from which states are being removed. Rows stay sorted by target, but need not sum to 1 until the end.
#[derive(Debug, Clone)]
pub struct WorkGraph {
    rows: Vec<Vec<Edge>>,
    /// Without the state itself.
    predecessors: Vec<Vec<Node>>,
    removed: Vec<bool>,
    states: usize,
    edges: usize,
    edges_added: usize,
    scratch: Vec<Edge>,
    changed: Changed,
    pub(crate) max_edges: usize,
}

/// The states whose rows have changed, each once.
#[derive(Debug, Clone)]
struct Changed {
    list: Vec<Node>,
    is_listed: Vec<bool>,
}

impl Changed {
    fn note(&mut self, node: Node) {
        if !std::mem::replace(&mut self.is_listed[node as usize], true) {
            self.list.push(node);
        }
    }
}

/// What brings a copy of a [`WorkGraph`] up to date. A plugin library works on such a copy.
#[doc(hidden)]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GraphPatch {
    rows: Vec<(Node, Vec<Edge>)>,
    removed: Vec<Node>,
    edges_added: usize,
}

impl WorkGraph {
    /// A copy of `chain`.
    pub fn new(chain: &Chain) -> Self {
        let mut graph = Self {
            rows: vec![Vec::new(); chain.len()],
            predecessors: vec![Vec::new(); chain.len()],
            removed: vec![false; chain.len()],
            states: 0,
            edges: 0,
            edges_added: 0,
            scratch: Vec::new(),
            max_edges: usize::MAX,
            changed: Changed { list: Vec::new(), is_listed: vec![false; chain.len()] },
        };
        graph.keep_only(chain.nodes().map(|node| (node, chain.row(node).to_vec())).collect());
        graph.forget_changes();
        graph
    }

    /// The states that have not been removed.
    pub fn remaining(&self) -> impl Iterator<Item = Node> {
        (0..self.rows.len() as Node).filter(|&node| !self.is_removed(node))
    }

    /// Whether a state has been removed.
    pub fn is_removed(&self, node: Node) -> bool {
        self.removed[node as usize]
    }

    /// The edges out of a state, a self-loop included.
    #[inline]
    pub fn row(&self, node: Node) -> &[Edge] {
        &self.rows[node as usize]
    }

    /// The edges from a state to other states.
    pub fn exits(&self, node: Node) -> impl Iterator<Item = &Edge> + Clone {
        self.row(node).iter().filter(move |edge| edge.target != node)
    }

    /// The number of [`WorkGraph::exits`].
    pub fn out_degree(&self, node: Node) -> usize {
        self.row(node).len() - usize::from(self.edge(node, node).is_some())
    }

    /// The other states with an edge to this one, in no fixed order.
    #[inline]
    pub fn predecessors(&self, node: Node) -> &[Node] {
        &self.predecessors[node as usize]
    }

    /// The edge from one state to another.
    #[inline]
    pub fn edge(&self, from: Node, to: Node) -> Option<Edge> {
        let row = self.row(from);
        row.binary_search_by_key(&to, |edge| edge.target).ok().map(|index| row[index])
    }

    /// The number of states that have not been removed.
    pub fn state_count(&self) -> usize {
        self.states
    }

    /// The number of edges now.
    pub fn edge_count(&self) -> usize {
        self.edges
    }

    /// How many edges have been made between states that had none.
    pub fn edges_added(&self) -> usize {
        self.edges_added
    }

    /// Adds `additions`, which must be sorted by target, to the row of `from`. Where the row has the target already,
    /// the edge becomes `combine(old, new)`. An addition whose probability has underflowed is left out.
    #[inline]
    pub fn merge(&mut self, from: Node, additions: impl Iterator<Item = Edge>, combine: impl Fn(Edge, Edge) -> Edge) {
        self.changed.note(from);
        let row = &mut self.rows[from as usize];
        // Edges that exist are updated in place, so a row that has filled in is not copied.
        let mut place = 0;
        for addition in additions.filter(|edge| edge.probability >= f64::MIN_POSITIVE) {
            while row.get(place).is_some_and(|edge| edge.target < addition.target) {
                place += 1;
            }
            match row.get_mut(place).filter(|edge| edge.target == addition.target) {
                Some(edge) => *edge = combine(*edge, addition),
                None => self.scratch.push(addition),
            }
        }
        self.edges += self.scratch.len();
        self.edges_added += self.scratch.len();
        // The new ones are merged in from the back.
        let mut unmoved = row.len();
        row.extend_from_slice(&self.scratch);
        while let Some(fresh) = self.scratch.pop() {
            while unmoved > 0 && row[unmoved - 1].target > fresh.target {
                unmoved -= 1;
                row[unmoved + self.scratch.len() + 1] = row[unmoved];
            }
            row[unmoved + self.scratch.len()] = fresh;
            if fresh.target != from {
                self.predecessors[fresh.target as usize].push(from);
            }
        }
        // Removing one hub could fill all memory. The margin is for the edges that are about to go with it.
        self.check_size(2 * self.rows.len()).unwrap_or_else(|error| error.raise());
    }

    #[inline]
    pub(crate) fn check_size(&self, margin: usize) -> Result<(), Error> {
        if self.edges.saturating_sub(margin) <= self.max_edges {
            return Ok(());
        }
        Err(too_many_edges(self.max_edges, self.rows.len() - self.states, self.rows.len()))
    }

    /// Lets `keep` change each edge of a row, but not its target, and drops those for which it says no.
    pub fn retain(&mut self, from: Node, mut keep: impl FnMut(&mut Edge) -> bool) {
        self.changed.note(from);
        self.rows[from as usize].retain_mut(|edge| {
            let kept = keep(edge);
            if !kept {
                self.edges -= 1;
                forget(&mut self.predecessors[edge.target as usize], from);
            }
            kept
        });
    }

    /// Removes all states but these, and gives them these rows, which must be sorted and lead only to each other.
    pub fn keep_only(&mut self, rows: Vec<(Node, Vec<Edge>)>) {
        (0..self.rows.len() as Node).for_each(|node| self.changed.note(node));
        self.rows.fill(Vec::new());
        self.predecessors.fill(Vec::new());
        self.removed.fill(true);
        (self.states, self.edges) = (rows.len(), 0);
        for (node, row) in rows {
            let onward = row.iter().filter(|edge| edge.target != node);
            onward.for_each(|edge| self.predecessors[edge.target as usize].push(node));
            self.edges += row.len();
            (self.rows[node as usize], self.removed[node as usize]) = (row, false);
        }
    }

    /// Drops a state with all the edges into and out of it. Does nothing the second time.
    pub fn remove(&mut self, node: Node) {
        self.states -= usize::from(!std::mem::replace(&mut self.removed[node as usize], true));
        for from in std::mem::take(&mut self.predecessors[node as usize]) {
            let row = &mut self.rows[from as usize];
            if let Ok(index) = row.binary_search_by_key(&node, |edge| edge.target) {
                row.remove(index);
                self.edges -= 1;
            }
        }
        self.retain(node, |_| false);
        self.rows[node as usize] = Vec::new();
    }
}

#[doc(hidden)]
impl WorkGraph {
    /// All that has happened since [`WorkGraph::forget_changes`].
    pub fn patch(&self) -> GraphPatch {
        let (removed, kept): (Vec<Node>, Vec<Node>) =
            self.changed.list.iter().partition(|&&node| self.is_removed(node));
        let rows = kept.into_iter().map(|node| (node, self.row(node).to_vec())).collect();
        GraphPatch { rows, removed, edges_added: self.edges_added }
    }

    pub fn forget_changes(&mut self) {
        self.changed.list.drain(..).for_each(|node| self.changed.is_listed[node as usize] = false);
    }

    /// Fails, with the cause, if the patch would not leave a graph.
    pub fn apply(&mut self, patch: GraphPatch) -> Result<(), String> {
        // Only the other copy has seen the edges that did not last.
        let edges_added = self.edges_added.max(patch.edges_added);
        for (from, row) in patch.rows {
            let remains = |node: Node| self.removed.get(node as usize) == Some(&false);
            if !remains(from) || !row.is_sorted_by(|a, b| a.target < b.target) {
                return Err(format!(
                    "it gave state {from} a row that is not sorted by target, or there is no such state"
                ));
            }
            if let Some(edge) = row.iter().find(|edge| !remains(edge.target) || !edge.is_lawful()) {
                return Err(format!("it gave state {from} the invalid {edge:?}"));
            }
            self.retain(from, |old| row.binary_search_by_key(&old.target, |new| new.target).is_ok());
            self.merge(from, row.into_iter(), |_, new| new);
        }
        for node in patch.removed {
            self.removed.get(node as usize).ok_or_else(|| format!("it removed state {node}, which does not exist"))?;
            self.remove(node);
        }
        self.edges_added = edges_added;
        Ok(())
    }
}

#[cold]
fn too_many_edges(max_edges: usize, removed: usize, states: usize) -> Error {
    Error::Limit(format!(
        "contraction passed max_edges = {max_edges} after removing {removed} of {states} states; set scope = \"workload\" or \
         contract.type = \"pruned\", lower contract.fraction, or raise max_edges"
    ))
}

fn forget(list: &mut Vec<Node>, node: Node) {
    if let Some(index) = list.iter().position(|&other| other == node) {
        list.swap_remove(index);
    }
}
