//! The awkward inputs.

use serde_json::json;
use skx_core::fixtures::{deployment, replica_trace, trace_of};
use skx_core::{Chain, Edge, Node, Result, Seed, Trace};

pub fn chains() -> Vec<(&'static str, Chain)> {
    let mut stream = Seed(1).stream();
    let mut random = |states: usize, max_degree: usize| -> Vec<Vec<Node>> {
        (0..states).map(|_| (0..stream.below(max_degree + 1)).map(|_| stream.below(states) as Node).collect()).collect()
    };
    let targets = [
        ("a graph with no state", vec![]),
        ("a graph of one state", vec![vec![0]]),
        ("a graph with no edge", vec![vec![]; 5]),
        ("a cycle that leads to a dead end", vec![vec![1], vec![0, 2], vec![]]),
        ("a graph in two pieces", vec![vec![1], vec![0, 1], vec![3], vec![2]]),
        ("a sparse random graph", random(300, 3)),
        ("a dense random graph", random(60, 20)),
    ];
    let chain = |rows: Vec<Vec<Node>>| {
        let (mut chain, mut stream) = (Chain::new(vec![0; rows.len().min(1)]), Seed(2).stream());
        for row in rows {
            let edge = |target| Edge {
                target,
                probability: 0.05 + stream.uniform(),
                mean_wait: 1.0 + 99.0 * stream.uniform(),
            };
            chain.push_row(&mut row.into_iter().map(edge).collect::<Vec<_>>());
        }
        chain
    };
    targets.into_iter().map(|(case, rows)| (case, chain(rows))).collect()
}

pub fn inputs() -> Result<Vec<(&'static str, Vec<Trace>)>> {
    let requests = json!({ "requests": { "cpu": "1", "memory": "1Gi" } });
    let points = [(0, "a", 1), (0, "b", 2), (100, "a", 4), (130, "b", 3), (400, "a", 2), (400, "b", 2), (700, "a", 1)];
    let pair = trace_of(points.map(|(time, name, replicas)| (time, deployment("n", name, replicas, &requests))), 1000)?;
    let late = replica_trace(&[("zero", &[(0, 0), (50, 1), (90, 0)]), ("late", &[(300, 2), (310, 5)])], 600)?;
    let pod = |time: i64| {
        let metadata = json!({ "name": format!("pod-{time}"), "namespace": "n" });
        let spec = json!({ "containers": [{ "name": "main", "image": "image" }] });
        (time, json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec }))
    };
    Ok(vec![
        ("pods that arrive", vec![trace_of((0..80).map(|index| pod(index * index)), 7000)?]),
        ("a pod that was always there", vec![trace_of([pod(0)], 100)?]),
        ("two services that scale", vec![pair.clone()]),
        ("a trace with no change", vec![replica_trace(&[("still", &[(0, 1)])], 100)?]),
        ("a trace with no workload", vec![replica_trace(&[], 100)?]),
        ("workloads that start late or have no replicas", vec![late.clone()]),
        ("two traces with different workloads", vec![pair, late]),
    ])
}
