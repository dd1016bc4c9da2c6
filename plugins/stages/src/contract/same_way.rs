use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, Contraction, Contractor, Edge, Node, Result, WorkGraph};

/// Joins only steps that go the same way, so that a composite change is all up or all down.
///
/// A step up into a removed state goes on along that state's steps up, in their proportions, and likewise down. As under
/// `vanishing`, the removed state takes no time. A step that cannot go on is dropped, and so is one that changes a
/// manifest or goes both ways. Its mass is spread over the row's other edges, and reported.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SameWay {}

skx_core::register!(Contractor, SameWay);

#[typetag::serde(name = "same-way")]
impl Contractor for SameWay {
    fn start(&self, chain: &Chain) -> Result<Box<dyn Contraction>> {
        Ok(Box::new(Joining { chain: chain.clone(), removed: Vec::new(), other: Vec::new() }))
    }
}

struct Joining {
    chain: Chain,
    /// The integers of the state that is being removed, and of a neighbour.
    removed: Vec<i64>,
    other: Vec<i64>,
}

impl Joining {
    /// Whether a neighbour is above the removed state in all that differs, or below. `None` if neither.
    fn side_of(&mut self, neighbour: Node) -> Option<Ordering> {
        self.chain.read_state(neighbour, &mut self.other);
        let fields = self.chain.fields().iter().zip(self.other.iter().zip(&self.removed));
        let mut sides = fields
            .filter(|(_, (other, removed))| other != removed)
            .map(|(field, (other, removed))| field.role.measure().map(|_| other.cmp(removed)));
        let first = sides.next()??;
        sides.all(|side| side == Some(first)).then_some(first)
    }
}

impl Contraction for Joining {
    fn bypass(&mut self, graph: &mut WorkGraph, node: Node) {
        self.chain.read_state(node, &mut self.removed);
        let exits: Vec<(Edge, Option<Ordering>)> =
            graph.exits(node).map(|edge| (*edge, self.side_of(edge.target))).collect();
        for from in graph.predecessors(node).to_vec() {
            let Some((first, side)) = graph.edge(from, node).zip(self.side_of(from)) else { continue };
            let onward = exits.iter().filter(|(_, own)| *own == Some(side.reverse())).map(|(edge, _)| edge);
            let leaving: f64 = onward.clone().map(|edge| edge.probability).sum();
            let joined =
                |edge: &Edge| first.then(Edge { probability: edge.probability / leaving, mean_wait: 0.0, ..*edge });
            graph.merge(from, onward.map(joined), Edge::or);
        }
    }
}
