use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use skx_core::fixtures::{deployment, replica_trace, trace_of};
use skx_core::*;

use crate::support::*;

fn sample(model: &Model, index: usize, length: Length) -> Trace {
    Trace::collect(&model.sample(index, length).unwrap()).unwrap()
}

fn replicas(trace: &Trace) -> Vec<(i64, u32)> {
    trace.changes().iter().map(|change| (change.time, change.to.as_ref().unwrap().replicas)).collect()
}

#[test]
fn a_long_walk_has_the_chain_s_probabilities_and_mean_waits() {
    let trace = replica_trace(&[("a", &[(0, 3), (100, 4), (500, 6), (550, 5), (1400, 3), (1500, 4)])], 2000).unwrap();
    let model = model(trace, json!({ "expand": { "depth": 1 }, "contract": { "type": "exact", "fraction": 0.5 } }));
    let (graph, steps) = (&model.graphs()[0], replicas(&sample(&model, 0, Length::Events(60_000))));
    assert!(graph.chain().nodes().any(|node| graph.chain().row(node).iter().any(|edge| edge.target == node)));
    for node in graph.chain().nodes() {
        let visits: Vec<_> = steps.windows(2).filter(|pair| i64::from(pair[0].1) == state(graph, node)[1]).collect();
        let row = graph.chain().row(node);
        let leaving: f64 = row.iter().filter(|edge| edge.target != node).map(|edge| edge.probability).sum();
        let holding = row.iter().map(|edge| edge.probability * edge.mean_wait).sum::<f64>() / leaving;
        let waited = visits.iter().map(|pair| (pair[1].0 - pair[0].0) as f64).sum::<f64>() / visits.len() as f64;
        assert!((waited / holding - 1.0).abs() < 0.05, "{waited} is not {holding}");
        for edge in row.iter().filter(|edge| edge.target != node) {
            let taken = visits.iter().filter(|pair| i64::from(pair[1].1) == state(graph, edge.target)[1]).count();
            assert!((taken as f64 / visits.len() as f64 - edge.probability / leaving).abs() < 0.02);
        }
    }
}

#[test]
fn lengths_are_kept() {
    let model = model(two_services(), json!({ "scope": "workload" }));
    assert_eq!(sample(&model, 0, Length::AsInput).duration(), 1000);
    assert_eq!(sample(&model, 0, Length::Duration(Seconds(86_400))).duration(), 86_400);
    let counted = sample(&model, 0, Length::Events(20));
    assert_eq!(counted.events().count(), 20);
    assert!(counted.end() > counted.changes().last().unwrap().time);
}

#[test]
fn a_state_with_no_exit_holds_to_the_end_and_is_reported() {
    let one_way = replica_trace(&[("a", &[(0, 1), (10, 5)])], 20).unwrap();
    let model = model(one_way, json!({ "expand": { "depth": 0 } }));
    let ending = |length| model.sample(0, length).unwrap().stream(&mut |_, _| Ok(())).unwrap();
    let timed = ending(Length::Duration(Seconds(5000)));
    assert_eq!((timed.end, timed.events, timed.held_scopes), (5000, 1, 1));
    assert_eq!(ending(Length::Events(10)).events, 1);
}

#[test]
fn a_continuation_starts_at_the_last_state_and_knows_how_long_it_has_been_still() {
    // A change every 100 s, the last one 90 s before the end.
    let points: Vec<(i64, u32)> = (0..200).map(|index| (100 * index, 3 + index as u32 % 2)).collect();
    let trace = replica_trace(&[("a", &points)], 19_990).unwrap();
    let model =
        Model::build(vec![trace], Arc::new(config(json!({}))), BuildOptions::new(Origin::LastState, Seed(1))).unwrap();
    let samples: Vec<_> = (0..50).map(|index| replicas(&sample(&model, index, Length::Events(1)))).collect();
    assert!(samples.iter().all(|steps| steps[0] == (19_990, 4)));
    assert!(samples.iter().filter(|steps| steps[1].0 == 20_000).count() >= 47);
}

#[test]
fn several_inputs_are_starts_in_turn_and_share_a_graph() {
    let traces =
        [replica_trace(&[("a", &[(0, 1), (5, 2)])], 10), replica_trace(&[("b", &[(0, 9)]), ("a", &[(0, 7)])], 30)];
    let options = BuildOptions::new(Origin::FirstState, Seed(1));
    let model = Model::build(traces.map(Result::unwrap).to_vec(), Arc::new(config(json!({}))), options).unwrap();
    let opening = |index| {
        let trace = sample(&model, index, Length::AsInput);
        (replicas(&trace)[..trace.opening().len()].to_vec(), trace.duration())
    };
    assert_eq!([0, 1, 2].map(opening), [(vec![(0, 1)], 10), (vec![(0, 7), (0, 9)], 30), (vec![(0, 1)], 10)]);
    assert_eq!(model.graphs()[0].chain().row(model.graphs()[0].chain().starts()[1])[0].mean_wait, 40.0);
}

#[test]
fn other_kinds_pass_through_and_what_pods_need_is_always_there() {
    let object = |api: &str, kind: &str, size: u32| json!({ "apiVersion": api, "kind": kind, "metadata": { "name": "x", "namespace": "n" }, "data": { "size": size } });
    let mut user = deployment("n", "a", 1, &json!({}));
    user["spec"]["template"]["spec"]["volumes"] = json!([{ "name": "v", "configMap": { "name": "x" } }]);
    let objects = [
        (0, deployment("n", "a", 1, &json!({}))),
        (30, object("example.com/v1", "Widget", 1)),
        (60, object("example.com/v1", "Widget", 2)),
        (80, object("v1", "ConfigMap", 3)),
        (80, user),
    ];
    let made = sample(&model(trace_of(objects.clone(), 100).unwrap(), json!({})), 0, Length::AsInput);
    let others = made.changes().iter().filter(|change| !made.catalog().key(change.object).is_workload());
    let found: Vec<_> =
        others.map(|change| (change.time, made.catalog().render(change.object, change.to.as_ref().unwrap()))).collect();
    assert_eq!(found, [(0, objects[3].1.clone()), objects[1].clone(), objects[2].clone()]);
}

/// Statistics whose context always goes back to where it came from, after 7 s.
#[derive(Default, Serialize, Deserialize, schemars::JsonSchema)]
struct Pendulum {}

register!(StatsExtractor, Pendulum);

#[typetag::serde(name = "pendulum")]
impl StatsExtractor for Pendulum {
    fn extract(&self, _: &Observations) -> Result<Box<dyn Statistics>> {
        Ok(Box::new(Self {}))
    }
}

impl Statistics for Pendulum {
    fn weight(&self, _: &Scope, _: &Transition<'_>) -> f64 {
        1.0
    }

    fn mean_wait(&self, _: &Scope, _: &Transition<'_>) -> f64 {
        1000.0
    }

    fn context<'a>(&'a self, graph: &'a ScopeGraph, start: &WalkStart) -> Option<Box<dyn Context + 'a>> {
        struct CameFrom(Node);

        impl Context for CameFrom {
            fn next(&mut self, node: Node, _: i64, _: &mut dyn Clock, _: &mut Stream) -> Option<Move> {
                Some(Move { target: std::mem::replace(&mut self.0, node), wait: 7.0 })
            }
        }

        let node = start.node(graph);
        Some(Box::new(CameFrom(graph.chain().row(node).iter().find(|edge| edge.target != node)?.target)))
    }
}

#[test]
fn a_context_chooses_the_edge_and_the_wait() {
    let model = model(replica_trace(&[("a", &[(0, 1)])], 30).unwrap(), json!({ "stats": "pendulum" }));
    assert_eq!(replicas(&sample(&model, 0, Length::AsInput)), [(0, 1), (7, 2), (14, 1), (21, 2), (28, 1)]);
}

#[test]
fn a_wide_walk_is_the_same_on_any_number_of_threads() {
    let load = wandering_load(1, 120);
    let trace = trace_from((0..100).map(|index| following(&load, 2.0 + f64::from(index % 9))).collect(), 7200);
    for walker in ["clocked", "markov"] {
        let config = driven(json!({ "load": "none", "walker": walker }));
        let model = Model::build(vec![trace.clone()], config.clone(), BuildOptions::new(Origin::FirstState, Seed(1)));
        let model = model.unwrap();
        let start = WalkStart { trace: 0, origin: Origin::FirstState, time: 0, end: 40_000, lead_in: 0 };
        let statistics = config.stats.extract(model.observed()).unwrap();
        assert!(statistics.for_walk(&start, Seed(1)).unwrap().has_independent_contexts());
        // The first is many batches long, and the second stops while the threads are ahead.
        for length in [Length::Duration(Seconds(40_000)), Length::Events(30)] {
            let on = |threads| Trace::collect(&model.sample(0, length).unwrap().on_threads(threads)).unwrap();
            let alone = on(1);
            assert!(alone.changes().len() > 200, "{walker}");
            assert!([2, 3, 16].into_iter().all(|threads| on(threads).changes() == alone.changes()), "{walker}");
        }
    }
}
