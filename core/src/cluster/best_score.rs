//! Makes a placer of a function that scores one node.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::tournament::Tournament;
use super::{Amounts, Cluster, ClusterNode, Slot};
use crate::traits::Placer;

/// The scores that are kept, over all sizes of pod.
const MAX_SCORES: usize = 1 << 22;

/// Puts each pod where a function scores highest. The first node, and then its first GPU, wins a tie.
///
/// The function gets the pod, a node that it fits, and the [`Slot::gpu`]. It must depend on nothing else: a node is
/// scored again for a size of pod only once it has changed.
pub struct BestScore<F> {
    score: F,
    by_size: HashMap<Amounts, Scores>,
}

#[derive(Default)]
struct Scores {
    /// By node. NaN where the pod does not fit.
    best: Tournament,
    /// For each node, how many changes the cluster had when it was scored.
    scored_at: Vec<usize>,
    changes_seen: usize,
}

impl<F: FnMut(Amounts, &ClusterNode, Option<usize>) -> f64 + 'static> BestScore<F> {
    /// The placer for `score`.
    pub fn placer(score: F) -> Box<dyn Placer> {
        Box::new(Self { score, by_size: HashMap::new() })
    }
}

impl<F: FnMut(Amounts, &ClusterNode, Option<usize>) -> f64> Placer for BestScore<F> {
    fn place(&mut self, pod: Amounts, cluster: &Cluster) -> Slot {
        let (nodes, changes) = (cluster.nodes(), cluster.changes());
        if self.by_size.len() * nodes.len() > MAX_SCORES {
            self.by_size.clear();
        }
        let mut best_of = |node: usize| {
            // Scores are kept for later pods, which other nodes are barred to.
            let mut node = Cow::Borrowed(&nodes[node]);
            if node.is_barred {
                node.to_mut().is_barred = false;
            }
            let scored = node.places_for(pod).map(|gpu| {
                // A score that is no number counts as the lowest, so that the pod still gets a place.
                ((self.score)(pod, &node, gpu).max(f64::NEG_INFINITY), gpu)
            });
            scored.reduce(|best, other| if other.0 > best.0 { other } else { best }).unwrap_or((f64::NAN, None))
        };
        let scores = self.by_size.entry(pod).or_default();
        if scores.scored_at.len() != nodes.len() || changes.len() - scores.changes_seen > 4 * nodes.len() {
            scores.best = Tournament::new((0..nodes.len()).map(|node| best_of(node).0));
            scores.scored_at = vec![changes.len(); nodes.len()];
        } else {
            let unseen = &changes[scores.changes_seen..];
            let is_stale =
                |node: &usize| std::mem::replace(&mut scores.scored_at[*node], changes.len()) != changes.len();
            let stale = unseen.iter().map(|&node| node as usize).filter(is_stale);
            scores.best.set_all(stale.map(|node| (node, best_of(node).0)), unseen.len());
        }
        scores.changes_seen = changes.len();
        let node = scores.best.winner_among(|node| !nodes[node].is_barred);
        Slot { node, gpu: best_of(node).1 }
    }
}
