//! The pods that wait, kept by size, so that a freed node is tried once for each size and not for each pod.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use skx_core::{Amounts, Cluster};

#[derive(Default)]
pub(crate) struct Waiting {
    by_size: BTreeMap<Amounts, Line>,
    /// The sizes that have not yet been tried on all nodes.
    untried: Vec<Amounts>,
    /// The nodes that have gained room since the last round.
    freed: Vec<usize>,
    /// The sizes that may fit in this round, each under its oldest pod.
    round: BinaryHeap<Reverse<(usize, Amounts)>>,
    count: usize,
}

#[derive(Default)]
struct Line {
    pods: BTreeSet<usize>,
    /// Whether it fitted no node in an earlier round.
    is_blocked: bool,
}

impl Waiting {
    pub fn count(&self) -> usize {
        self.count
    }

    /// A pod's number is its place in the queue.
    pub fn add(&mut self, pod: usize, size: Amounts) {
        let line = self.by_size.entry(size).or_default();
        if line.pods.is_empty() {
            self.untried.push(size);
        }
        self.count += usize::from(line.pods.insert(pod));
    }

    pub fn remove(&mut self, pod: usize, size: Amounts) {
        let Some(line) = self.by_size.get_mut(&size) else { return };
        self.count -= usize::from(line.pods.remove(&pod));
        if line.pods.is_empty() {
            self.by_size.remove(&size);
        }
    }

    pub fn note_freed(&mut self, node: usize) {
        if self.freed.last() != Some(&node) {
            self.freed.push(node);
        }
    }

    pub fn begin_round(&mut self, cluster: &Cluster) {
        let fits_freed = |size: Amounts| self.freed.iter().any(|&node| cluster.nodes()[node].fits(size));
        let mut sizes: BTreeSet<Amounts> = self.untried.drain(..).collect();
        if !self.freed.is_empty() {
            let unblocked = self.by_size.iter().filter(|(size, line)| line.is_blocked && fits_freed(**size));
            sizes.extend(unblocked.map(|(size, _)| *size));
        }
        let oldest = |size: Amounts| Some(Reverse((*self.by_size.get(&size)?.pods.first()?, size)));
        self.round = sizes.into_iter().filter_map(oldest).collect();
    }

    /// Takes the oldest pod that fits some node. One that fits none does not hold up those behind it.
    pub fn next_that_fits(&mut self, cluster: &Cluster) -> Option<usize> {
        while let Some(Reverse((pod, size))) = self.round.pop() {
            let Some(line) = self.by_size.get_mut(&size) else { continue };
            let fits = match line.is_blocked {
                true => self.freed.iter().any(|&node| cluster.nodes()[node].fits(size)),
                false => cluster.nodes().iter().any(|node| node.fits(size)),
            };
            if fits {
                self.round.extend(line.pods.iter().nth(1).map(|&next| Reverse((next, size))));
                self.remove(pod, size);
                return Some(pod);
            }
            line.is_blocked = true;
        }
        self.freed.clear();
        None
    }
}
