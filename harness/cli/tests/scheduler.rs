//! Holds `least-allocated` and `most-allocated` to the real kube-scheduler.

use serde_json::{Value, json};
use skx_cluster::{Replay, Workload};
use skx_core::{Placement, Seed, build_plugin, fixtures};

use crate::cluster::Cluster;
use crate::support::{Sandbox, wait_until};

const STRATEGIES: [(&str, &str); 2] = [("least-allocated", "LeastAllocated"), ("most-allocated", "MostAllocated")];
const CASES: usize = 24;
const PODS: usize = 10;

/// Some nodes, and the pods that are kept to them.
struct Case {
    placement: &'static str,
    /// Its nodes are alike, and so are its pods: scores tie, but the number that is bound cannot depend on that.
    is_uniform: bool,
    nodes: Vec<Value>,
    pods: Vec<Value>,
}

fn case(index: usize) -> Case {
    let (placement, is_uniform, label) = (STRATEGIES[index % 2].0, index < 4, json!({ "case": index.to_string() }));
    let pick = |what: &str, number: usize, choices: &[&'static str]| {
        let seed = Seed(index as u64).derive(what, if is_uniform { 0 } else { number });
        choices[seed.stream().below(choices.len())]
    };
    let node = |number: usize| {
        let offered = json!({
            "cpu": pick("cores", number, &["2", "3", "3500m", "5", "6"]), "memory": pick("size", number, &["3Gi", "5Gi", "7000Mi", "12Gi"]),
            "nvidia.com/gpu": pick("gpus", number, &["0", "1", "2"]), "pods": pick("pods", number, &["3", "110", "110"]),
        });
        json!({
            "apiVersion": "v1", "kind": "Node", "metadata": { "name": format!("node-{index}-{number}"), "labels": label },
            "status": { "allocatable": offered, "capacity": offered, "conditions": [{ "type": "Ready", "status": "True" }] },
        })
    };
    let pod = |number: usize| {
        let asked = [
            ("cpu", &["", "250m", "1", "1700m", "3"][..]),
            ("memory", &["", "300Mi", "1Gi", "2500Mi"]),
            ("nvidia.com/gpu", &["", "", "", "1"]),
        ];
        let limits: Value = asked
            .into_iter()
            .map(|(key, choices)| (key, pick(key, number, choices)))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let mut containers = vec![json!({ "name": "main", "image": "pause", "resources": { "limits": limits } })];
        // kube-scheduler scores each of these as asking for something.
        let without_requests: usize = pick("helpers", number, &["0", "0", "1", "3", "6"]).parse().unwrap();
        containers
            .extend((0..without_requests).map(|own| json!({ "name": format!("helper-{own}"), "image": "pause" })));
        json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": { "name": format!("pod-{index}-{number}"), "namespace": "cases" },
            "spec": { "schedulerName": placement, "nodeSelector": label, "containers": containers },
        })
    };
    Case { placement, is_uniform, nodes: (0..3).map(node).collect(), pods: (0..PODS).map(pod).collect() }
}

fn start_scheduler(cluster: &mut Cluster) {
    let profile = |(name, strategy): (&str, &str)| {
        json!({
            "schedulerName": name,
            "plugins": { "score": { "disabled": [{ "name": "*" }], "enabled": [{ "name": "NodeResourcesFit" }] } },
            "pluginConfig": [{ "name": "NodeResourcesFit", "args": { "scoringStrategy": { "type": strategy } } }],
        })
    };
    let config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
        "clientConnection": { "kubeconfig": cluster.kubeconfig(), "qps": 1000, "burst": 1000 },
        "leaderElection": { "leaderElect": false }, "profiles": STRATEGIES.map(profile),
    });
    cluster.write("scheduler.json", &config);
    cluster.spawn("kube-scheduler --config scheduler.json --secure-port 0");
}

#[test]
#[ignore = "needs a Kubernetes control plane"]
fn kube_scheduler_binds_as_many_pods_and_to_the_same_nodes_unless_scores_tie() {
    let (mut cluster, sandbox, cases) = (Cluster::start(), Sandbox::new(), Vec::from_iter((0..CASES).map(case)));
    cluster.add_namespace("cases");
    cluster.create(&cases.iter().flat_map(|case| case.nodes.clone()).collect::<Vec<_>>()).unwrap();
    start_scheduler(&mut cluster);
    let pods = || cluster.get("pods --namespace cases")["items"].as_array().unwrap().clone();
    for number in 0..PODS {
        cluster.create(&cases.iter().map(|case| case.pods[number].clone()).collect::<Vec<_>>()).unwrap();
        wait_until(|| {
            pods().iter().all(|pod| {
                pod["spec"]["nodeName"].is_string() || pod["status"]["conditions"][0]["reason"] == "Unschedulable"
            })
        });
    }

    let (pods, mut compared, mut counted, mut unbound) = (pods(), 0, 0, 0);
    for (index, case) in cases.iter().enumerate() {
        let node_of = |wanted: &Value| {
            let pod = pods.iter().find(|pod| pod["metadata"]["name"] == wanted["metadata"]["name"]).unwrap();
            pod["spec"]["nodeName"].as_str().map(str::to_owned)
        };
        let real: Vec<Option<String>> = case.pods.iter().map(node_of).collect();
        sandbox.write("nodes.json", cluster.get(&format!("nodes --selector case={index}")).to_string());
        let mut nodes = skx_formats::read_nodes(&sandbox.path("nodes.json")).unwrap().0;
        let workload = Workload::of_trace(&fixtures::trace_of((0..).zip(case.pods.clone()), 100).unwrap()).unwrap();
        let placement = build_plugin::<dyn Placement>(&case.placement.into()).unwrap();
        // The first node wins a tie, so the nodes in reverse show where there is one.
        let [forward, backward] = [(); 2].map(|()| {
            let (outcome, mut chosen) =
                (Replay::new(&*placement, Seed(1)).run(&workload, &nodes).unwrap(), vec![None; PODS]);
            outcome
                .bound_at(outcome.end)
                .into_iter()
                .for_each(|(pod, slot)| chosen[pod] = Some(nodes[slot.node].name.clone()));
            nodes.reverse();
            chosen
        });
        let untied = forward.iter().zip(&backward).take_while(|(a, b)| a == b).count();
        assert_eq!(forward[..untied], real[..untied], "case {index}");
        compared += untied;
        if untied == PODS || case.is_uniform {
            sandbox.write_trace("pods.json", &Vec::from_iter((1..).zip(case.pods.iter().map(|pod| vec![pod.clone()]))));
            let replayed = sandbox.json(&format!("replay pods.json --nodes nodes.json --placement {}", case.placement));
            assert_eq!(replayed["placed"], real.iter().flatten().count(), "case {index}");
            counted += 1;
            unbound += replayed["never_placed"].as_u64().unwrap();
        }
    }
    eprintln!(
        "{compared} pods on the same nodes; {counted} cases with the same count, of which {unbound} pods were not bound"
    );
    assert!(compared > CASES * PODS / 2 && counted > CASES / 2 && unbound > 10);
}
