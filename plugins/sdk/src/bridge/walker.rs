use std::ops::ControlFlow;

use skx_core::{Observations, Result, Step, Walk, Walker, Walks};

use super::loaded::{Loaded, named_at_run_time};
use super::stats::{GraphCopies, Lent, RemoteStatistics, supply};
use crate::abi::{Answer, Object, Shared};

pub fn serve(plugin: Box<dyn Walker>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "prepare" => {
            let graphs = GraphCopies::new(call.arguments()?);
            Answer::lasting(&(), serve_walks(plugin.prepare(&graphs.observed)?, graphs))
        }
        _ => Err(call.unknown()),
    })
}

fn serve_walks(walks: Box<dyn Walks>, copies: GraphCopies) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "walk" => {
            let (scopes, start, seed): (Vec<usize>, _, _) = call.arguments()?;
            let (supplier, statistics, sink) =
                (call.lent(0)?, RemoteStatistics(call.lent(1)?.into_shared()?), call.lent(2)?);
            let graphs: Vec<_> = scopes.into_iter().map(|scope| copies.get(scope, &supplier)).collect();
            let mut emit = |step: Step| {
                if sink.insist("emit", &step, &[], &[]) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            Answer::of(&walks.walk(&Walk::new(&graphs, &copies.observed, &statistics, start, seed), &mut emit)?)
        }
        _ => Err(call.unknown()),
    })
}

impl Walker for Loaded {
    named_at_run_time!();

    fn prepare(&self, observed: &Observations) -> Result<Box<dyn Walks>> {
        Ok(Box::new(RemoteWalks(self.object.make("prepare", observed)?)))
    }
}

struct RemoteWalks(Shared<'static>);

impl Walks for RemoteWalks {
    fn walk(&self, walk: &Walk<'_>, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) -> Result<()> {
        let scopes: Vec<usize> = walk.graphs.iter().map(|graph| graph.scope().index).collect();
        let sink = Object::local(|call| Answer::of(&emit(call.arguments()?).is_continue()));
        let lent = [&supply(walk.graphs), &Object::serving(Lent(*walk)), &sink];
        self.0.ask("walk", &(scopes, walk.start, walk.seed), &[], &lent)
    }
}
