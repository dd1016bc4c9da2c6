use std::sync::Arc;

use skx_core::{Comparison, GraphRecord, Metric, NodeSpec, Observations, Score, Trace};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Object};

/// The real trace, the samples, the prefix, the generator's input and graphs, and the nodes.
type Compared = (Trace, Vec<Trace>, Option<Trace>, Option<Arc<Observations>>, Vec<GraphRecord>, Vec<NodeSpec>);

pub fn serve(plugin: Box<dyn Metric>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "score" => {
            let (real, samples, prefix, observed, records, nodes): Compared = call.arguments()?;
            let graphs: Vec<_> =
                records.into_iter().filter_map(|record| Some(record.restore(observed.clone()?))).collect();
            let mut comparison = Comparison::new(&real, &samples);
            (comparison.prefix, comparison.graphs, comparison.nodes) = (prefix.as_ref(), &graphs, &nodes);
            Answer::of(&plugin.score(&comparison))
        }
        "needs_nodes" => Answer::of(&plugin.needs_nodes()),
        _ => Err(call.unknown()),
    })
}

impl Metric for Loaded {
    named_at_run_time!();

    fn needs_nodes(&self) -> bool {
        // An older library does not know the call.
        self.object.ask("needs_nodes", &(), &[], &[]).unwrap_or(false)
    }

    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let Comparison { real, samples, prefix, graphs, nodes, .. } = comparison;
        let (observed, records): (_, Vec<_>) =
            (graphs.first().map(|graph| graph.observed()), graphs.iter().map(GraphRecord::of).collect());
        self.object.insist("score", &(real, samples, prefix, observed, records, nodes), &[], &[])
    }
}
