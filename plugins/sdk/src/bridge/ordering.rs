//! The library keeps a copy of the working graph, and is sent the rows that each removal has changed.

use skx_core::{Chain, Error, Node, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Object};

pub fn serve(plugin: Box<dyn OrderingHeuristic>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "start" => {
            let (chain, seed) = call.arguments()?;
            let graph = WorkGraph::new(&chain);
            let queue = plugin.start(&chain, &graph, seed)?;
            Answer::lasting(&(queue.is_fixed(), queue.separators().to_vec()), serve_queue(queue, graph))
        }
        _ => Err(call.unknown()),
    })
}

fn serve_queue(mut queue: Box<dyn RemovalQueue>, mut graph: WorkGraph) -> Object<'static> {
    Object::local(move |call| match call.method {
        "pop" => Answer::of(&queue.pop(&graph)),
        "removed" => {
            let (patch, node, neighbours): (_, Node, Vec<Node>) = call.arguments()?;
            graph
                .apply(patch)
                .map_err(|cause| Error::Plugin(format!("the contractor broke its copy of the graph: {cause}")))?;
            queue.removed(&graph, node, &neighbours);
            Answer::of(&())
        }
        _ => Err(call.unknown()),
    })
}

impl OrderingHeuristic for Loaded {
    named_at_run_time!();

    fn start(&self, chain: &Chain, _graph: &WorkGraph, seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let answer = self.object.call("start", &(chain, seed), &[], &[])?;
        let (is_fixed, separators) = answer.value()?;
        Ok(Box::new(RemoteQueue { object: answer.into_lasting()?, is_fixed, separators }))
    }
}

struct RemoteQueue {
    object: Object<'static>,
    is_fixed: bool,
    separators: Vec<Node>,
}

impl RemovalQueue for RemoteQueue {
    fn pop(&mut self, _graph: &WorkGraph) -> Option<Node> {
        self.object.insist("pop", &(), &[], &[])
    }

    fn removed(&mut self, graph: &WorkGraph, node: Node, neighbours: &[Node]) {
        self.object.insist("removed", &(graph.patch(), node, neighbours), &[], &[])
    }

    fn is_fixed(&self) -> bool {
        self.is_fixed
    }

    fn separators(&self) -> &[Node] {
        &self.separators
    }
}
