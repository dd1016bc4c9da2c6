use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Node, Observations, Result, Step, Walk, Walker, Walks};

/// Walks each scope by the edges' probabilities alone, with no memory.
///
/// `skx plugin show` prints this comment, and those of any options that you add as fields.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {}

skx_core::register!(Walker, Plugin);

#[typetag::serde(name = "example-walker")]
impl Walker for Plugin {
    fn prepare(&self, _observed: &Observations) -> Result<Box<dyn Walks>> {
        Ok(Box::new(Self {}))
    }
}

impl Walks for Plugin {
    fn walk(&self, walk: &Walk<'_>, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) -> Result<()> {
        let mut stream = walk.seed.stream();
        let mut next = |scope: usize, node: Node, now: i64| {
            let graph = walk.graphs[scope];
            let exits: Vec<_> = graph.chain().row(node).iter().filter(|edge| edge.target != node).collect();
            let edge = exits[stream.choose(exits.iter().map(|edge| edge.probability))?];
            let wait = walk.statistics.draw_wait(graph.scope(), edge.mean_wait, &mut stream);
            Some(Step { time: now.saturating_add((wait as i64).max(1)), scope, node: edge.target })
        };
        let starts = walk.graphs.iter().map(|graph| walk.start.node(graph)).enumerate();
        let mut upcoming: Vec<_> = starts.map(|(scope, node)| next(scope, node, walk.start.time)).collect();
        while let Some(&step) = upcoming.iter().flatten().min() {
            if emit(step).is_break() {
                break;
            }
            upcoming[step.scope] = next(step.scope, step.node, step.time);
        }
        Ok(())
    }
}
