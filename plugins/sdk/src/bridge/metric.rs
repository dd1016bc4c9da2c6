use std::sync::Arc;

use skx_core::{Comparison, Goal, GraphRecord, Metric, NodeSpec, Observations, Score, Trace};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Object};

/// The real trace, the samples, the prefix, the prior, the generator's input and graphs, and the nodes.
type Compared =
    (Trace, Vec<Trace>, Option<Trace>, Vec<Trace>, Option<Arc<Observations>>, Vec<GraphRecord>, Vec<NodeSpec>);

pub fn serve(plugin: Box<dyn Metric>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "score" => Answer::of(&score(&*plugin, call.arguments()?)),
        "needs_nodes" => Answer::of(&plugin.needs_nodes()),
        "goal" => Answer::of(&plugin.goal(&call.arguments::<String>()?)),
        _ => Err(call.unknown()),
    })
}

fn score(plugin: &dyn Metric, compared: Compared) -> Vec<Score> {
    let (real, samples, prefix, prior, observed, records, nodes) = compared;
    let graphs: Vec<_> = records.into_iter().filter_map(|record| Some(record.restore(observed.clone()?))).collect();
    let mut comparison = Comparison::new(&real, &samples);
    (comparison.prefix, comparison.prior) = (prefix.as_ref(), &prior);
    (comparison.graphs, comparison.nodes) = (&graphs, &nodes);
    plugin.score(&comparison)
}

impl Metric for Loaded {
    named_at_run_time!();

    fn needs_nodes(&self) -> bool {
        self.object.insist("needs_nodes", &(), &[], &[])
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        self.object.insist("goal", &score, &[], &[])
    }

    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let Comparison { real, samples, prefix, prior, graphs, nodes, .. } = comparison;
        let (observed, records): (_, Vec<_>) =
            (graphs.first().map(|graph| graph.observed()), graphs.iter().map(GraphRecord::of).collect());
        self.object.insist("score", &(real, samples, prefix, prior, observed, records, nodes), &[], &[])
    }
}
