use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, Contraction, Contractor, Edge, Node, Result, WorkGraph};

/// Sends each edge into a removed state on along that state's most probable exit.
///
/// `skx plugin show` prints this comment, and those of any options that you add as fields.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {}

skx_core::register!(Contractor, Plugin);

#[typetag::serde(name = "example-contract")]
impl Contractor for Plugin {
    fn start(&self, _chain: &Chain) -> Result<Box<dyn Contraction>> {
        Ok(Box::new(Self {}))
    }
}

impl Contraction for Plugin {
    fn bypass(&mut self, graph: &mut WorkGraph, node: Node) {
        let Some(&best) = graph.exits(node).max_by(|a, b| a.probability.total_cmp(&b.probability)) else { return };
        let certain = Edge { probability: 1.0, ..best };
        for from in graph.predecessors(node).to_vec() {
            let shortcut = graph.edge(from, node).map(|first| first.then(certain));
            graph.merge(from, shortcut.into_iter(), Edge::or);
        }
    }
}
