use std::collections::BTreeMap;
use std::sync::Arc;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skx_core::*;

/// Removes states in the order of their numbers, and can hide that this order is fixed.
#[derive(Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct InOrder {
    hidden: bool,
}

register!(OrderingHeuristic, InOrder);

#[typetag::serde(name = "in-order")]
impl OrderingHeuristic for InOrder {
    fn start(&self, chain: &Chain, _: &WorkGraph, _: Seed) -> Result<Box<dyn RemovalQueue>> {
        struct OneByOne(std::ops::Range<Node>);

        impl RemovalQueue for OneByOne {
            fn pop(&mut self, _: &WorkGraph) -> Option<Node> {
                self.0.next()
            }
        }

        Ok(if self.hidden { Box::new(OneByOne(chain.nodes())) } else { FixedOrder::queue(chain.nodes().collect()) })
    }
}

/// A configuration that does not contract, with some top-level keys replaced.
pub fn config(changes: Value) -> Config {
    let mut settings = json!({
        "scope": "cluster", "stats": "frequency", "actions": "atomic", "ordering": "random", "walker": "markov",
        "contract": { "type": "exact", "fraction": 0 }, "load": "none", "autoscaler": "auto", "arrivals": "resample",
    });
    settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Config::from_settings(settings).unwrap()
}

pub fn model(trace: Trace, changes: Value) -> Model {
    Model::build(vec![trace], Arc::new(config(changes)), BuildOptions::new(Origin::FirstState, Seed(1))).unwrap()
}

pub fn names(kind: PluginKind) -> impl Iterator<Item = &'static str> {
    plugins().into_iter().filter(move |plugin| plugin.kind == kind).map(|plugin| plugin.name.as_str())
}

/// Each row lists (target, weight, mean wait).
pub fn chain_of(starts: &[Node], rows: &[Vec<(Node, f64, f64)>]) -> Chain {
    let mut chain = Chain::new(starts.to_vec());
    for row in rows {
        let edge = |&(target, probability, mean_wait)| Edge { target, probability, mean_wait };
        chain.push_row(&mut row.iter().map(edge).collect::<Vec<_>>());
    }
    chain
}

/// Rows of `degrees` edges. Low degrees give dead ends, several closed classes and unconnected parts.
pub fn random_chain(seed: u64, states: usize, degrees: std::ops::Range<usize>, starts: &[Node]) -> Chain {
    let mut stream = Seed(seed).stream();
    let mut row = |_| {
        let degree = degrees.start + stream.below(degrees.len());
        (0..degree)
            .map(|_| (stream.below(states) as Node, 0.05 + stream.uniform(), 1.0 + 99.0 * stream.uniform()))
            .collect()
    };
    chain_of(starts, &(0..states).map(&mut row).collect::<Vec<_>>())
}

/// The probabilities, and the probabilities times the mean waits.
pub fn matrices(chain: &Chain) -> (DMatrix<f64>, DMatrix<f64>) {
    let entry = |from: usize, to: usize| chain.row(from as Node).iter().find(|edge| edge.target == to as Node);
    let matrix =
        |of: fn(&Edge) -> f64| DMatrix::from_fn(chain.len(), chain.len(), |from, to| entry(from, to).map_or(0.0, of));
    (matrix(|edge| edge.probability), matrix(|edge| edge.probability * edge.mean_wait))
}

pub fn block(matrix: &DMatrix<f64>, rows: &[usize], columns: &[usize]) -> DMatrix<f64> {
    matrix.select_rows(rows).select_columns(columns)
}

/// P_CC + P_CE (I - P_EE)^-1 P_EC, and the same for times by the product rule.
pub fn complement(chain: &Chain, kept: &[usize]) -> (DMatrix<f64>, DMatrix<f64>) {
    let gone: Vec<usize> = (0..chain.len()).filter(|node| !kept.contains(node)).collect();
    let (p, t) = matrices(chain);
    let visits = (DMatrix::identity(gone.len(), gone.len()) - block(&p, &gone, &gone)).try_inverse().unwrap();
    let (enter, leave) = (block(&p, kept, &gone) * &visits, &visits * block(&p, &gone, kept));
    let times =
        block(&t, kept, &gone) * &leave + &enter * block(&t, &gone, &gone) * &leave + &enter * block(&t, &gone, kept);
    (block(&p, kept, kept) + enter * block(&p, &gone, kept), block(&t, kept, kept) + times)
}

#[track_caller]
pub fn assert_close(found: &DMatrix<f64>, expected: &DMatrix<f64>, context: impl std::fmt::Debug) {
    assert_eq!(found.shape(), expected.shape(), "{context:?}");
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= 1e-9 * (1.0 + expected.abs()), "{found} is not {expected}: {context:?}");
    }
}

#[track_caller]
pub fn assert_rows_sum_to_one(chain: &Chain) {
    for node in chain.nodes() {
        assert!((chain.row(node).iter().map(|edge| edge.probability).sum::<f64>() - 1.0).abs() < 1e-9);
        assert!(chain.row(node).iter().all(|edge| edge.probability > 0.0 && edge.mean_wait.is_finite()));
    }
}

pub fn state(graph: &ScopeGraph, node: Node) -> Vec<i64> {
    let mut state = Vec::new();
    graph.read_state(node, &mut state);
    state
}

/// Each state's node, in an order that does not depend on how the graph was built.
pub fn nodes_by_state(graph: &ScopeGraph) -> BTreeMap<Vec<i64>, usize> {
    graph.chain().nodes().map(|node| (state(graph, node), node as usize)).collect()
}

/// Two Deployments with requests, which scale now and then and once together.
pub fn two_services() -> Trace {
    let requests = json!({ "requests": { "cpu": "1", "memory": "1Gi" } });
    let points = [(0, "a", 1), (0, "b", 2), (100, "a", 4), (130, "b", 3), (400, "a", 2), (400, "b", 2), (700, "a", 1)];
    let objects = points.map(|(time, name, replicas)| (time, fixtures::deployment("n", name, replicas, &requests)));
    fixtures::trace_of(objects, 1000).unwrap()
}

/// One workload's (time, replicas).
pub type Points = Vec<(i64, u32)>;
pub const DAY: i64 = 86_400;

pub fn trace_from(workloads: Vec<Points>, end: i64) -> Trace {
    let names: Vec<String> = (0..workloads.len()).map(|index| format!("w{index}")).collect();
    fixtures::replica_trace(
        &names.iter().zip(&workloads).map(|(name, points)| (name.as_str(), points.as_slice())).collect::<Vec<_>>(),
        end,
    )
    .unwrap()
}

/// The stages of the default generator, with some top-level keys replaced.
pub fn driven(changes: Value) -> Arc<Config> {
    let mut settings = json!({
        "load": "shared", "scope": "workload", "arrivals": "patterns", "walker": "clocked",
        "stats": { "type": "context", "whole_runs": true, "eras": true, "autoscaler_rules": true, "recency": 2 },
        "actions": { "type": "observed", "look_ahead": true },
    });
    settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Arc::new(config(settings))
}

pub fn samples(model: &Model, count: usize, seconds: i64) -> Vec<Trace> {
    (0..count)
        .map(|index| Trace::collect(&model.sample(index, Length::Duration(Seconds(seconds))).unwrap()).unwrap())
        .collect()
}

/// The (seconds from the start, replicas) of the workload `w{index}`.
pub fn points_of(trace: &Trace, index: usize) -> Points {
    let own = trace.changes().iter().filter(|change| trace.catalog().key(change.object).name == format!("w{index}"));
    own.map(|change| (change.time - trace.start(), change.to.as_ref().map_or(0, |spec| spec.replicas))).collect()
}

/// The replicas of the workload `w{index}` at every `step` seconds from the start.
pub fn levels(trace: &Trace, index: usize, step: i64) -> Vec<f64> {
    let points = points_of(trace, index);
    let at = |time: i64| f64::from(points.iter().rfind(|(since, _)| *since <= time).unwrap().1);
    (0..=trace.duration()).step_by(step as usize).map(at).collect()
}

/// A smooth random load around 1, with a value for each of `steps`.
pub fn wandering_load(seed: u64, steps: usize) -> Vec<f64> {
    let (mut stream, mut quick, mut slow) = (Seed(seed).stream(), 0.0, 0.0);
    let next = |_| {
        quick = 0.9 * quick + 0.3 * stream.normal();
        slow += 0.2 * (quick - slow);
        f64::exp(0.7 * slow)
    };
    (0..steps).map(next).collect()
}

/// A workload that has `size` replicas for each unit of a load that is measured once a minute.
pub fn following(load: &[f64], size: f64) -> Points {
    (0..).step_by(60).zip(load).map(|(time, load)| (time, (size * load).ceil() as u32)).collect()
}
