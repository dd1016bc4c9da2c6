//! The chain while it is being contracted: rows that can grow, and each state's predecessors.

use crate::chain::{Chain, Edge, Node};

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
        };
        graph.keep_only(chain.nodes().map(|node| (node, chain.row(node).to_vec())).collect());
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
    pub fn predecessors(&self, node: Node) -> &[Node] {
        &self.predecessors[node as usize]
    }

    /// The edge from one state to another.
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
    }

    /// Lets `keep` change each edge of a row, but not its target, and drops those for which it says no.
    pub fn retain(&mut self, from: Node, mut keep: impl FnMut(&mut Edge) -> bool) {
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

fn forget(list: &mut Vec<Node>, node: Node) {
    if let Some(index) = list.iter().position(|&other| other == node) {
        list.swap_remove(index);
    }
}
