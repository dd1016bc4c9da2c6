use serde_json::Value;
use skx_cluster::{Outcome, Pod, Replay, Workload};
use skx_core::{Amounts, NodeSpec, Placement, Seed, build_plugin};

pub fn size(cores: i64, gib: i64, gpu: i64) -> Amounts {
    Amounts { cpu: cores * 1000, memory: gib << 30, gpu }
}

pub fn nodes(sizes: &[Amounts]) -> Vec<NodeSpec> {
    sizes.iter().map(|size| NodeSpec::new("node", *size).unwrap()).collect()
}

/// Times are in seconds.
pub fn pod(size: Amounts, arrival: i64, run_time: Option<i64>) -> Pod {
    let mut pod = Pod::new(0, size, arrival * 1000);
    pod.run_time = run_time.map(|seconds| seconds * 1000);
    pod
}

pub fn workload(pods: Vec<Pod>, seconds: i64) -> Workload {
    Workload::new(pods, vec!["owner".into()], seconds * 1000)
}

pub fn placement(settings: impl Into<Value>) -> Box<dyn Placement> {
    build_plugin(&settings.into()).unwrap()
}

pub fn replay(name: &str, workload: &Workload, sizes: &[Amounts]) -> Outcome {
    Replay::new(&*placement(name), Seed(1)).run(workload, &nodes(sizes)).unwrap()
}

pub fn waits(outcome: &Outcome) -> Vec<i64> {
    outcome.pods.iter().map(|(_, wait)| wait / 1000).collect()
}
