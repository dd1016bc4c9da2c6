//! The library contracts a copy of the working graph, and sends back the rows that it has changed.

use skx_core::{Chain, Contraction, Contractor, Fill, GraphPatch, Node, Result, WorkGraph};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Object};

pub fn serve(plugin: Box<dyn Contractor>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "start" => {
            let chain = call.arguments()?;
            Answer::lasting(&(), serve_contraction(plugin.start(&chain)?, WorkGraph::new(&chain)))
        }
        _ => Err(call.unknown()),
    })
}

fn serve_contraction(mut contraction: Box<dyn Contraction>, mut graph: WorkGraph) -> Object<'static> {
    Object::local(move |call| {
        graph.forget_changes();
        match call.method {
            "bypass" => {
                let node = call.arguments()?;
                contraction.bypass(&mut graph, node);
                let answer = Answer::of(&graph.patch());
                graph.remove(node);
                answer
            }
            "remove_many" => {
                let order: Vec<Node> = call.arguments()?;
                Answer::of(&(contraction.remove_many(&mut graph, &order), graph.patch()))
            }
            _ => Err(call.unknown()),
        }
    })
}

impl Contractor for Loaded {
    named_at_run_time!();

    fn start(&self, chain: &Chain) -> Result<Box<dyn Contraction>> {
        Ok(Box::new(RemoteContraction(self.object.call("start", chain, &[], &[])?.into_lasting()?)))
    }
}

struct RemoteContraction(Object<'static>);

impl RemoteContraction {
    fn apply(&self, graph: &mut WorkGraph, patch: GraphPatch) {
        graph.apply(patch).unwrap_or_else(|cause| self.0.fault(cause).raise());
    }
}

impl Contraction for RemoteContraction {
    fn bypass(&mut self, graph: &mut WorkGraph, node: Node) {
        self.apply(graph, self.0.insist("bypass", &node, &[], &[]));
    }

    fn remove_many(&mut self, graph: &mut WorkGraph, order: &[Node]) -> Option<Fill> {
        let (fill, patch) = self.0.insist("remove_many", &order, &[], &[]);
        self.apply(graph, patch);
        fill
    }
}
