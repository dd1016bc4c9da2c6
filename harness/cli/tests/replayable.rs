//! SimKube's own client and a real API server judge what skx writes.
#![cfg(unix)]

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use skx_core::fixtures::deployment;

use crate::cluster::Cluster;
use crate::kinds::with_every_kind;
use crate::recorded::HUNDRED_TRACES;
use crate::support::{Sandbox, events};

/// skctl exits 0 whatever it finds, and lists the findings below a dashed line.
fn skctl_findings(file: &Path) -> Vec<String> {
    let output = Command::new("skctl").args(["validate", "check"]).arg(file).output().expect("skctl");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() && text.contains("-----"),
        "{}: {text}{}",
        file.display(),
        String::from_utf8_lossy(&output.stderr)
    );
    let below = text.lines().skip_while(|line| !line.contains("-----")).skip(1);
    below.filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
}

/// Applies and deletes as the events do, in namespaces that start with `prefix`.
fn replay(cluster: &Cluster, file: &Path, prefix: &str) -> Result<(), String> {
    let (mut events, mut namespaces) = (events(file), BTreeSet::new());
    for object in events.iter_mut().flat_map(|event| event.applied_objs.iter_mut().chain(&mut event.deleted_objs)) {
        let namespace = format!("{prefix}-{}", object["metadata"]["namespace"].as_str().unwrap());
        object["metadata"]["namespace"] = json!(namespace);
        namespaces.insert(namespace);
    }
    namespaces.iter().for_each(|namespace| cluster.add_namespace(namespace));
    for stretch in events.split_inclusive(|event| !event.deleted_objs.is_empty()) {
        cluster.apply(&stretch.iter().flat_map(|event| event.applied_objs.clone()).collect::<Vec<_>>())?;
        cluster.delete(&stretch[stretch.len() - 1].deleted_objs)?;
    }
    Ok(())
}

pub fn assert_replayable(cluster: &Cluster, files: &[PathBuf]) {
    for (index, file) in files.iter().enumerate() {
        assert_eq!(skctl_findings(file), [""; 0], "{}", file.display());
        assert_eq!(replay(cluster, file, &format!("virtual{index}")), Ok(()), "{}", file.display());
    }
}

#[test]
#[ignore = "needs recorded data, skctl and Kubernetes"]
fn the_hundred_traces_are_accepted() {
    let (sandbox, cluster) = (Sandbox::with_data(), Cluster::start());
    sandbox.ok(&format!("{HUNDRED_TRACES} --out out"));
    let mut objects = HashSet::new();
    for file in sandbox.files("out") {
        assert_eq!(skctl_findings(&file), [""; 0], "{}", file.display());
        objects.extend(events(&file).into_iter().flat_map(|event| event.applied_objs));
    }
    cluster.add_namespace("dsb");
    assert_eq!(cluster.apply(&Vec::from_iter(objects)), Ok(()));
}

#[test]
#[ignore = "needs recorded data, skctl and Kubernetes"]
fn every_recording_and_simulation_gives_a_trace_that_replays() {
    let (sandbox, mut files) = (Sandbox::with_data(), Vec::new());
    let recordings = sandbox.files("data/simkube").into_iter().filter(|file| !file.ends_with("LICENSE"));
    let mut commands: Vec<_> =
        recordings.map(|file| format!("generate data/simkube/{}", file.file_name().unwrap().display())).collect();
    assert_eq!(commands.len(), 8);
    commands.extend(["social-network", "hotel-reservation", "media"].map(|app| format!("dsb {app} --duration 20m")));
    commands.push("generate data/simkube/dsb-2-services.json data/simkube/dsb-4-services.json --config paper --set expand.depth=2".into());
    for (index, command) in commands.iter().enumerate() {
        sandbox.ok(&format!("{command} --out {index}"));
        sandbox.ok(&format!("validate {index}/trace-000.sktrace"));
        files.extend(sandbox.files(&index.to_string()));
    }
    assert_replayable(&Cluster::start(), &files);
}

#[test]
#[ignore = "needs skctl and Kubernetes"]
fn atomic_actions_at_the_edges_make_valid_objects() {
    let sandbox = Sandbox::new();
    let resources = [
        json!({ "requests": { "cpu": "1m", "memory": "1Ei" } }),
        json!({ "requests": { "cpu": "700m", "memory": "5Mi" }, "limits": { "cpu": "1", "memory": "5Mi" } }),
        json!({ "limits": { "cpu": 2, "nvidia.com/gpu": "1" } }),
        json!({ "requests": { "nvidia.com/gpu": "0.5" } }),
    ];
    let workloads = |replicas: u32| {
        resources.iter().zip(0..).map(move |(own, index)| deployment("a", &format!("w{index}"), replicas, own))
    };
    let relabelled = |mut object: Value| {
        object["spec"]["selector"]["matchLabels"] = json!({ "tier": "new" });
        object["spec"]["template"]["metadata"]["labels"] = json!({ "tier": "new" });
        object
    };
    sandbox.write_trace(
        "edges.json",
        &[(0, workloads(0).collect()), (10, workloads(2).map(relabelled).collect()), (20, workloads(0).collect())],
    );
    sandbox.ok("generate edges.json --config paper --set scope=workload --set stats=uniform --events 150 --out out");
    assert_replayable(&Cluster::start(), &sandbox.files("out"));
}

#[test]
#[ignore = "needs recorded data, skctl and Kubernetes"]
fn the_judges_do_refuse_bad_traces() {
    assert!(!skctl_findings(&Sandbox::with_data().path("data/simkube/dsb-scaling-2.0.trace")).is_empty());
    let cluster = Cluster::start();
    cluster.add_namespace("a");
    let greedy = deployment("a", "x", 1, &json!({ "requests": { "cpu": "2" }, "limits": { "cpu": "1" } }));
    assert!(cluster.apply(&[greedy]).unwrap_err().contains("less than or equal"));
}

#[test]
#[ignore = "needs skctl and Kubernetes"]
fn every_kind_replays_also_when_scaled_and_anonymized() {
    let (sandbox, mut files) = (with_every_kind(), Vec::new());
    for (index, options) in
        ["", "--continue --set scope=group", "--scale 3", "--anonymize --scale 2"].iter().enumerate()
    {
        sandbox.ok(&format!("generate kinds.json --duration 20m --out {index} {options}"));
        files.extend(sandbox.files(&index.to_string()));
    }
    assert_replayable(&Cluster::start(), &files);
}

#[test]
#[ignore = "needs recorded data, skctl and Kubernetes"]
fn imported_data_gives_traces_that_replay() {
    let (sandbox, mut files) = (Sandbox::with_data(), Vec::new());
    sandbox.write("2018.csv", "c_1,m_1,0,app_5,started,400,400,1.56\nM1,3,j_1,1,Terminated,10,50,100,0.3\nM2,1,j_1,1,Terminated,60,70,50,0.2\n");
    let imports = [
        ("alibaba-gpu-2025 data/alibaba-gpu-2025/disaggregated_DLRM_trace.csv", "--scale 0.2 --duration 6h"),
        ("alibaba-gpu-2023 data/alibaba-gpu-2023/openb_pod_list_default.csv", "--events 40"),
        ("alibaba-ms data/alibaba-ms-2021/Resource.csv", "--scale 0.05"),
        ("alibaba-2018 2018.csv", "--duration 5m"),
        ("csv data/ibm-code-engine/requests.csv", "--scale 0.005"),
    ];
    for (index, (import, options)) in imports.iter().enumerate() {
        sandbox.ok(&format!("import {import} --out {index}.sktrace"));
        assert_eq!(skctl_findings(&sandbox.path(&format!("{index}.sktrace"))), [""; 0]);
        sandbox.ok(&format!("generate {index}.sktrace --out {index} {options}"));
        files.extend(sandbox.files(&index.to_string()));
    }
    assert_replayable(&Cluster::start(), &files);
}
