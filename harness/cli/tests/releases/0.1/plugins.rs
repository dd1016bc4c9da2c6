//! A plugin of each kind, as written against release 0.1.

use std::ops::ControlFlow;

use skx_core::*;

/// The least that keeps each trait's laws.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Released {
    /// Added to every weight.
    extra: u8,
}

register!(StatsExtractor, Released);
#[typetag::serde(name = "released-0-1")]
impl StatsExtractor for Released {
    fn extract(&self, _: &Observations) -> Result<Box<dyn Statistics>> {
        Ok(Box::new(self.clone()))
    }
}

impl Statistics for Released {
    fn mean_wait(&self, _: &Scope, _: &Transition<'_>) -> f64 {
        60.0
    }

    fn weight(&self, _: &Scope, transition: &Transition<'_>) -> f64 {
        f64::from(transition.times_seen + 1 + u32::from(self.extra))
    }
}

register!(ActionSet, Released);
#[typetag::serde(name = "released-0-1")]
impl ActionSet for Released {
    fn prepare(&self, _: &Observations) -> Result<Box<dyn Actions>> {
        Ok(Box::new(self.clone()))
    }
}

impl Actions for Released {
    fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList) {
        let fields = scope.members.iter().filter(|member| member.exists(state)).map(Member::replicas_field);
        fields
            .filter(|&field| state[field] != 1)
            .for_each(|field| out.push(&[Edit { field, from: state[field], to: 1 }]));
    }
}

register!(OrderingHeuristic, Released);
#[typetag::serde(name = "released-0-1")]
impl OrderingHeuristic for Released {
    fn start(&self, chain: &Chain, graph: &WorkGraph, seed: Seed) -> Result<Box<dyn RemovalQueue>> {
        let mut order: Vec<Node> = chain.nodes().collect();
        seed.stream().shuffle(&mut order);
        order.sort_by_key(|&node| graph.out_degree(node));
        Ok(FixedOrder::queue(order))
    }
}

register!(Contractor, Released);
#[typetag::serde(name = "released-0-1")]
impl Contractor for Released {
    fn start(&self, _: &Chain) -> Result<Box<dyn Contraction>> {
        Ok(Box::new(self.clone()))
    }
}

impl Contraction for Released {
    fn bypass(&mut self, graph: &mut WorkGraph, node: Node) {
        let (exits, sources): (Vec<Edge>, _) =
            (graph.exits(node).copied().collect(), graph.predecessors(node).to_vec());
        for (from, first) in sources
            .into_iter()
            .filter_map(|from| Some((from, graph.edge(from, node)?)))
            .map(|(from, first)| (from, first.then(exits[0])))
            .collect::<Vec<_>>()
        {
            graph.merge(from, [first].into_iter(), Edge::or);
        }
    }
}

register!(Walker, Released);
#[typetag::serde(name = "released-0-1")]
impl Walker for Released {
    fn prepare(&self, _: &Observations) -> Result<Box<dyn Walks>> {
        Ok(Box::new(self.clone()))
    }
}

impl Walks for Released {
    fn walk(&self, walk: &Walk<'_>, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) -> Result<()> {
        for (scope, graph) in walk.graphs.iter().enumerate() {
            let start = walk.start.node(graph);
            let exit = graph.chain().row(start).iter().find(|edge| edge.target != start);
            exit.into_iter().for_each(|edge| _ = emit(Step { time: walk.start.time + 1, scope, node: edge.target }));
        }
        Ok(())
    }
}

register!(Metric, Released);
#[typetag::serde(name = "released-0-1")]
impl Metric for Released {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let changes = comparison.samples.iter().chain([comparison.real]).flat_map(Trace::changes);
        vec![Score::new(
            "replicas",
            Ok(changes.filter_map(|change| change.to.as_ref()).map(|spec| f64::from(spec.replicas)).sum()),
        )]
    }
}

register!(Placement, Released);
#[typetag::serde(name = "released-0-1")]
impl Placement for Released {
    fn start(&self, _: &PlacementTask) -> Result<Box<dyn Placer>> {
        Ok(BestScore::placer(|pod: Amounts, node: &ClusterNode, _| (node.free().cpu - pod.cpu) as f64))
    }
}
