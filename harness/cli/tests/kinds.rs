//! An input with everything that real traces hold, in which every text of the user's has the word `secret`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use skx_core::fixtures::deployment;

use crate::support::{Sandbox, events};

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({ "name": name, "namespace": "secret-team", "labels": { "secret": "secret" }, "annotations": { "secret": "secret" } });
    let mut object = json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata });
    object[if kind == "ConfigMap" { "data" } else { "spec" }] = spec;
    object
}

fn pod(image: u32, cpu: u32) -> Value {
    let container = json!({
        "name": "secret", "image": format!("secret:{image}"), "command": ["secret"], "env": [{ "name": "SECRET", "value": "secret" }],
        "envFrom": [{ "configMapRef": { "name": "secret-settings" } }], "resources": { "requests": { "cpu": cpu, "memory": "1Gi" }, "limits": { "secret.example/device": 1 } },
    });
    json!({ "containers": [container], "nodeSelector": { "secret": "secret" } })
}

fn workload(kind: &str, name: &str, replicas: u32, pod: Value) -> Value {
    let mut spec = deployment("", name, replicas, &json!({}))["spec"].take();
    spec["template"]["spec"] = pod;
    object("apps/v1", kind, name, spec)
}

/// Writes `kinds.json`: 40 minutes in which something happens each minute.
pub fn with_every_kind() -> Sandbox {
    let mut once = pod(0, 1);
    once["restartPolicy"] = json!("Never");
    let job = json!({ "template": { "spec": once } });
    let mut events = Vec::new();
    for minute in 0..=40 {
        let mut recorded_job = job.clone();
        recorded_job["selector"] = json!({ "matchLabels": { "batch.kubernetes.io/controller-uid": "secret" } });
        recorded_job["template"]["metadata"] =
            json!({ "labels": { "batch.kubernetes.io/controller-uid": "secret", "job-name": "secret" } });
        let visitors = |minute: u32| {
            [
                object("batch/v1", "Job", &format!("secret-job-{minute}"), recorded_job.clone()),
                object("v1", "Pod", &format!("secret-pod-{minute}"), once.clone()),
            ]
        };
        let passing = workload("Deployment", "secret-passing", 2, pod(0, 1));
        let mut applied = vec![
            object("v1", "ConfigMap", "secret-settings", json!({ "secret": "secret" })),
            object(
                "batch/v1",
                "CronJob",
                "secret-cron",
                json!({ "schedule": "*/5 * * * *", "jobTemplate": { "spec": job } }),
            ),
            workload("StatefulSet", "secret-scaling", 1 + minute % 4, pod(0, 1)),
            workload("Deployment", "secret-resized", 1, pod(0, 1 + minute / 2 % 3)),
            workload("Deployment", "secret-rolling", 3, pod(minute / 3, 1)),
        ];
        applied.extend(
            visitors(minute).into_iter().filter(|_| minute % 2 == 1).chain((minute % 6 < 3).then(|| passing.clone())),
        );
        let finished = minute.checked_sub(3).filter(|started| started % 2 == 1).map(visitors).into_iter().flatten();
        let deleted: Vec<_> = finished.chain((minute % 6 == 3).then_some(passing)).collect();
        events.push(json!({ "ts": 1_750_000_000 + 60 * minute, "applied_objs": applied, "deleted_objs": deleted }));
    }
    let sandbox = Sandbox::new();
    sandbox.write("kinds.json", json!({ "version": 2, "config": { "trackedObjects": {} }, "events": events, "index": {}, "pod_lifecycles": {} }).to_string());
    sandbox
}

fn action_types(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    sandbox.json(&format!("inspect {file}"))["actions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|action| action["action"].clone())
        .collect()
}

#[test]
fn every_type_of_action_in_the_input_is_generated() {
    let sandbox = with_every_kind();
    assert_eq!(action_types(&sandbox, "kinds.json").len(), 7);
    for options in ["", "--continue", "--anonymize", "--set scope=group"] {
        sandbox.ok(&format!("generate kinds.json --duration 2h --out out {options}"));
        sandbox.ok("validate out/trace-000.sktrace");
        assert_eq!(action_types(&sandbox, "out/trace-000.sktrace"), action_types(&sandbox, "kinds.json"), "{options}");
        let objects = &sandbox.json("inspect out/trace-000.sktrace")["objects"];
        assert!(
            ["Job", "Pod"].iter().all(|kind| (45..75).contains(&objects[kind].as_u64().unwrap()))
                && objects["CronJob"] == 1,
            "{objects}"
        );
    }
}

#[test]
fn anonymized_output_has_no_text_of_the_input_and_its_references_still_match() {
    let sandbox = with_every_kind();
    let has_secret = |options: &str| {
        sandbox.ok(&format!("generate kinds.json --scale 2 --out out {options}"));
        sandbox.contents("out")[0].windows(6).any(|bytes| bytes.eq_ignore_ascii_case(b"secret"))
    };
    assert!(has_secret("") && !has_secret("--anonymize"));
    sandbox.ok("validate out/trace-000.sktrace");
    let opening = events(&sandbox.path("out/trace-000.sktrace")).remove(0).applied_objs;
    let user = opening.iter().find(|object| object["kind"] == "StatefulSet").unwrap();
    assert_eq!(
        (&opening[0]["kind"], &opening[0]["metadata"]["name"]),
        (&json!("ConfigMap"), &user["spec"]["template"]["spec"]["volumes"][0]["configMap"]["name"])
    );
}

#[test]
fn scale_multiplies_the_workloads_and_gives_each_its_own_history() {
    let sandbox = Sandbox::with_input();
    for (scale, count) in [("0.1", 3), ("1.5", 41), ("10", 270)] {
        sandbox.ok(&format!("generate in/trace-000.sktrace --scale {scale} --out out"));
        sandbox.ok("validate out/trace-000.sktrace");
        let opening = events(&sandbox.path("out/trace-000.sktrace")).remove(0).applied_objs;
        for field in ["/metadata/name", "/spec/selector"] {
            assert_eq!(
                BTreeSet::from_iter(opening.iter().map(|object| object.pointer(field).unwrap().to_string())).len(),
                count
            );
        }
    }
    let made = events(&sandbox.path("out/trace-000.sktrace"));
    let times = |name: String| {
        made.iter()
            .filter(|event| event.applied_objs.iter().any(|object| object["metadata"]["name"] == name))
            .map(|event| event.ts)
            .collect::<Vec<_>>()
    };
    assert_eq!(BTreeSet::from_iter((2..=10).map(|copy| times(format!("nginx-thrift-{copy}")))).len(), 9);
    for scale in ["0", "NaN", "1e9"] {
        sandbox.fails(&format!("generate in/trace-000.sktrace --scale {scale} --out out"), 2, &["scale"]);
    }
}

#[test]
fn a_prior_lends_its_steps_but_no_objects() {
    let sandbox = Sandbox::with_input();
    let at = |time: i64, replicas: u32| (time, vec![deployment("a", "x", replicas, &json!({}))]);
    sandbox.write_trace("short.json", &[at(0, 5), at(300, 6), at(700, 5), at(1000, 5)]);
    let sizes = |options: &str| {
        sandbox.ok(&format!("generate short.json --duration 2d --out out {options}"));
        let activity = sandbox.json("inspect out/trace-000.sktrace");
        assert_eq!(activity["objects"], json!({ "Deployment": 1 }));
        activity["actions"][1]["sizes"].as_array().unwrap().len()
    };
    assert!(sizes("") == 1 && sizes("--prior in/trace-000.sktrace") > 1);
}

#[test]
fn with_a_prefix_the_baselines_are_scored_too() {
    let sandbox = Sandbox::with_input();
    sandbox.ok("generate in/trace-000.sktrace --samples 4 --duration 30m --out out");
    let scores = sandbox.json("score in/trace-000.sktrace out --cut 50%");
    assert!(
        ["pooled-steps", "block-bootstrap", "last-window"]
            .iter()
            .all(|name| scores["baselines"][name]["shape"].is_f64())
    );
}
