//! What an autoscaler would never do does not happen in a walk.

use serde_json::{Value, json};
use skx_core::fixtures::{deployment, trace_of};
use skx_core::*;

use crate::support::*;

const END: i64 = 36_000;

fn walks(trace: Trace, origin: Origin, changes: Value) -> Vec<Trace> {
    samples(&Model::build(vec![trace], driven(changes), BuildOptions::new(origin, Seed(1))).unwrap(), 10, 3 * END)
}

fn without_rules() -> Value {
    json!({ "load": "none", "stats": { "type": "context", "back_off": 20 } })
}

/// The rules hold whether an autoscaler or the chain makes the replicas.
fn both_ways() -> [Value; 2] {
    [json!({}), json!({ "load": "none" })]
}

/// Three services under one load, and an HPA for `w0` with this `spec` from each of these times.
fn with_autoscaler(specs: &[(i64, Value)]) -> Trace {
    let (load, mut objects) = (wandering_load(1, 600), Vec::new());
    for (index, size) in [8.0, 6.0, 4.0].into_iter().enumerate() {
        let bounded = |replicas: u32| if index == 0 { replicas.clamp(5, 11) } else { replicas };
        let points = following(&load, size).into_iter();
        objects.extend(points.map(|(time, replicas)| {
            (time, deployment("default", &format!("w{index}"), bounded(replicas), &json!({})))
        }));
    }
    for (time, spec) in specs {
        let mut hpa = json!({
            "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
            "metadata": { "name": "scaler", "namespace": "default" }, "spec": spec,
        });
        hpa["spec"]["scaleTargetRef"] = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "w0" });
        objects.push((*time, hpa));
    }
    trace_of(objects, END).unwrap()
}

fn range(made: &[Trace], times: std::ops::Range<i64>) -> (u32, u32) {
    let all = || {
        made.iter().flat_map(|made| points_of(made, 0)).filter(|(time, _)| times.contains(time)).map(|point| point.1)
    };
    (all().min().unwrap(), all().max().unwrap())
}

#[test]
fn replicas_stay_within_the_bounds_of_the_hpa_that_is_in_force() {
    let trace = with_autoscaler(&[(0, json!({ "minReplicas": 5, "maxReplicas": 11 }))]);
    for (origin, way) in
        [Origin::FirstState, Origin::LastState].into_iter().flat_map(|own| both_ways().map(|way| (own, way)))
    {
        assert_eq!(range(&walks(trace.clone(), origin, way), 0..i64::MAX), (5, 11));
    }
    assert_ne!(range(&walks(trace, Origin::FirstState, without_rules()), 0..i64::MAX), (5, 11));

    let tightened =
        [(0, json!({ "minReplicas": 5, "maxReplicas": 11 })), (END - 1, json!({ "minReplicas": 7, "maxReplicas": 8 }))];
    assert_eq!(range(&walks(with_autoscaler(&tightened), Origin::LastState, json!({})), 1200..i64::MAX), (7, 8));
}

/// The least seconds from a scale-up of `w0` to its next scale-down.
fn shortest_wait(made: &[Trace]) -> i64 {
    let mut waits = Vec::new();
    for points in made.iter().map(|made| points_of(made, 0)) {
        let turns = points.windows(3).filter(|three| three[0].1 < three[1].1 && three[1].1 > three[2].1);
        waits.extend(turns.map(|three| three[2].0 - three[1].0));
    }
    waits.into_iter().min().unwrap()
}

#[test]
fn the_shortest_wait_before_a_scale_down_is_kept() {
    let load = wandering_load(2, 610);
    let held: Vec<f64> = load.windows(10).map(|window| window.iter().copied().fold(0.0, f64::max)).collect();
    let trace = trace_from(vec![following(&held, 14.0), following(&load[9..], 9.0)], END);
    assert!(shortest_wait(std::slice::from_ref(&trace)) >= 600);
    assert!(both_ways().into_iter().all(|way| shortest_wait(&walks(trace.clone(), Origin::FirstState, way)) >= 600));
    assert!(shortest_wait(&walks(trace, Origin::FirstState, without_rules())) < 600);

    let window = json!({ "maxReplicas": 11, "behavior": { "scaleDown": { "stabilizationWindowSeconds": 1500 } } });
    assert!(shortest_wait(&walks(with_autoscaler(&[(0, window)]), Origin::LastState, json!({}))) >= 1500);
}

#[test]
fn a_workload_that_never_moved_while_the_load_did_stays_still() {
    let load = wandering_load(1, 60);
    let mut workloads = vec![vec![(0, 3)]; 8];
    workloads.extend([8.0, 6.0].map(|size| following(&load, size)));
    let changes = |load: &str| {
        // So much backing off lets any workload draw the examples of any other.
        let stats = json!({ "type": "context", "back_off": 1000 });
        let made =
            walks(trace_from(workloads.clone(), 3600), Origin::FirstState, json!({ "stats": stats, "load": load }));
        made.iter().flat_map(|made| (0..8).map(|index| points_of(made, index).len() - 1)).sum::<usize>()
    };
    assert!(changes("shared") == 0 && changes("none") > 0);
}

#[test]
fn a_walk_that_is_held_at_the_edge_of_its_graph_says_so() {
    let growing = trace_from(vec![(0..=100).map(|step| (60 * i64::from(step), 10 + step)).collect()], 6000);
    let at_ceiling = |look_ahead: bool| {
        let config = driven(json!({ "load": "none", "actions": { "type": "observed", "look_ahead": look_ahead } }));
        let model = Model::build(vec![growing.clone()], config, BuildOptions::new(Origin::LastState, Seed(1))).unwrap();
        model.sample(0, Length::AsInput).unwrap().stream(&mut |_, _| Ok(())).unwrap().at_ceiling
    };
    assert_eq!((at_ceiling(true), at_ceiling(false)), (vec![], vec![ObjectId(0)]));
}
