use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, Contraction, Contractor, Node, Result, Share, WorkGraph};

use super::exact::Elimination;

/// `exact`, but it drops improbable edges as it goes, so that the graph cannot fill in.
///
/// After each removal, the rows that changed lose the edges under `threshold` and those past `max_degree`. A row keeps
/// its self-loop and its most probable exit. The dropped mass is spread over each row's other edges at the end of the
/// phase, and reported as the mass moved.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pruned {
    /// An edge with less than this share of its state's exits is dropped.
    threshold: Share,
    /// The most exits that a changed row keeps.
    max_degree: NonZeroUsize,
}

impl Default for Pruned {
    fn default() -> Self {
        Self { threshold: Share(1e-4), max_degree: const { NonZeroUsize::new(64).unwrap() } }
    }
}

skx_core::register!(Contractor, Pruned);

#[typetag::serde(name = "pruned")]
impl Contractor for Pruned {
    fn start(&self, _chain: &Chain) -> Result<Box<dyn Contraction>> {
        Ok(Box::new(Pruning { options: *self, elimination: Elimination::default(), ranked: Vec::new() }))
    }
}

struct Pruning {
    options: Pruned,
    elimination: Elimination,
    ranked: Vec<(f64, Node)>,
}

impl Contraction for Pruning {
    fn bypass(&mut self, graph: &mut WorkGraph, node: Node) {
        // Elimination scales the removed row to 1, which would hide what that row has lost. Its lack is handed on.
        let kept: f64 = graph.row(node).iter().map(|edge| edge.probability).sum();
        let leaving: f64 = graph.exits(node).map(|edge| edge.probability).sum();
        let passed_on = leaving / (leaving + (1.0 - kept).max(0.0));
        if kept < 1.0 - 1e-12 {
            for from in graph.predecessors(node).to_vec() {
                graph.retain(from, |edge| {
                    edge.probability *= if edge.target == node { passed_on } else { 1.0 };
                    true
                });
            }
        }
        self.elimination.reroute(graph, node, |graph, from| {
            self.ranked.clear();
            self.ranked.extend(
                graph.exits(from).filter(|edge| edge.target != node).map(|edge| (edge.probability, edge.target)),
            );
            let least = self.options.threshold.0 * self.ranked.iter().map(|exit| exit.0).sum::<f64>();
            let above = self.ranked.iter().filter(|exit| exit.0 >= least).count();
            let keep = above.clamp(1, self.options.max_degree.get());
            if keep < self.ranked.len() {
                let (_, &mut last, _) =
                    self.ranked.select_nth_unstable_by(keep - 1, |a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
                graph.retain(from, |edge| edge.target == from || (edge.probability, edge.target) >= last);
            }
        });
    }
}
