use std::sync::Arc;

use skx_core::{Comparison, Goal, GraphRecord, Metric, NodeSpec, Observations, Score, Trace};

use super::loaded::{Loaded, named_at_run_time};
use crate::abi::{Answer, Object};

/// The real trace, the samples, the prefix, the generator's input and graphs, and the nodes.
type Compared = (Trace, Vec<Trace>, Option<Trace>, Option<Arc<Observations>>, Vec<GraphRecord>, Vec<NodeSpec>);

pub fn serve(plugin: Box<dyn Metric>) -> Object<'static> {
    Object::shared(move |call| match call.method {
        "score" => Answer::of(&score(&*plugin, call.arguments()?, &[])),
        "takes_prior" => Answer::of(&true),
        "score_with_prior" => {
            let (compared, prior): (Compared, Vec<Trace>) = call.arguments()?;
            Answer::of(&score(&*plugin, compared, &prior))
        }
        "needs_nodes" => Answer::of(&plugin.needs_nodes()),
        "goal" => Answer::of(&plugin.goal(&call.arguments::<String>()?)),
        _ => Err(call.unknown()),
    })
}

fn score(plugin: &dyn Metric, compared: Compared, prior: &[Trace]) -> Vec<Score> {
    let (real, samples, prefix, observed, records, nodes) = compared;
    let graphs: Vec<_> = records.into_iter().filter_map(|record| Some(record.restore(observed.clone()?))).collect();
    let mut comparison = Comparison::new(&real, &samples);
    (comparison.prefix, comparison.prior) = (prefix.as_ref(), prior);
    (comparison.graphs, comparison.nodes) = (&graphs, &nodes);
    plugin.score(&comparison)
}

// An older library knows no call but `score`.
impl Metric for Loaded {
    named_at_run_time!();

    fn needs_nodes(&self) -> bool {
        self.object.ask_if_known("needs_nodes", &()).unwrap_or(false)
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        self.object.ask_if_known("goal", &score).flatten()
    }

    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let Comparison { real, samples, prefix, prior, graphs, nodes, .. } = comparison;
        let (observed, records): (_, Vec<_>) =
            (graphs.first().map(|graph| graph.observed()), graphs.iter().map(GraphRecord::of).collect());
        let compared = (real, samples, prefix, observed, records, nodes);
        if self.object.ask_if_known("takes_prior", &()).unwrap_or(false) {
            self.object.insist("score_with_prior", &(compared, prior), &[], &[])
        } else {
            self.object.insist("score", &compared, &[], &[])
        }
    }
}
