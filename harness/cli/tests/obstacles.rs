//! What would stop a simulation: `validate` names it, and nothing that skx writes has it.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use skx_core::fixtures::deployment;
use skx_formats::simkube;

use crate::support::{Sandbox, events};

/// Each file of `cases/replay`, and what `validate` must say of it if the driver cannot run it.
pub const CASES: [(&str, Option<&str>); 14] = [
    ("priority-pod", Some("PriorityClass")),
    ("priority-deployment", Some("PriorityClass")),
    ("volume-claim", Some("volume claim")),
    ("static-pod", Some("static pod")),
    ("repeated-env", Some("repeats a variable")),
    ("scheduling-gate", Some("scheduling gate")),
    ("kind-without-path", Some("v1.ConfigMap has no template path")),
    ("replaced-job", Some("does not wait")),
    ("replaced-pod", Some("does not wait")),
    ("suspended-job", None),
    ("pod-level-requests", None),
    ("with-hpa", None),
    ("deleted-job", None),
    ("late-objects", None),
];

fn merge(into: &mut Value, more: &Value) {
    match more.as_object() {
        Some(fields) => fields.iter().for_each(|(name, field)| merge(&mut into[name], field)),
        None => *into = more.clone(),
    }
}

/// An object of this kind with one pod, and with `more` merged into it.
pub fn object(kind: &str, name: &str, more: &Value) -> Value {
    let mut object = deployment("a", name, 1, &json!({}));
    let mut template = object["spec"]["template"].clone();
    template["spec"]["restartPolicy"] = json!("Never");
    match kind {
        "Pod" => (object["apiVersion"], object["spec"]) = (json!("v1"), template["spec"].take()),
        "Job" => (object["apiVersion"], object["spec"]) = (json!("batch/v1"), json!({ "template": template })),
        _ => {}
    }
    object["kind"] = json!(kind);
    merge(&mut object, more);
    object
}

pub fn tracked() -> Value {
    json!({ "apps/v1.Deployment": {}, "apps/v1.StatefulSet": {}, "batch/v1.Job": {}, "v1.Pod": {} })
}

/// Objects that a cluster may hold, whose pods never run in a simulated one, after what `validate` must say of each.
pub fn objects_with_obstacles() -> Vec<(&'static str, Value)> {
    let main = |more: Value| {
        let mut container = json!({ "name": "main", "image": "pause" });
        merge(&mut container, &more);
        json!([container])
    };
    let claim = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } });
    let mounted = main(json!({ "volumeMounts": [{ "name": "data", "mountPath": "/data" }] }));
    let required = |kind: &str, rule: Value| json!({ "affinity": { kind: { "requiredDuringSchedulingIgnoredDuringExecution": rule } } });
    let on_node = json!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": ["node-7"] }] });
    let beside =
        json!([{ "topologyKey": "type", "namespaces": ["b"], "labelSelector": { "matchLabels": { "app": "db" } } }]);
    let of_pods = [
        ("no PriorityClass", json!({ "priority": 7 })),
        ("RuntimeClass", json!({ "runtimeClassName": "gvisor", "overhead": { "cpu": "100m" } })),
        ("names a scheduler", json!({ "schedulerName": "volcano" })),
        (
            "volume claim",
            json!({ "containers": mounted, "volumes": [{ "name": "data", "ephemeral": { "volumeClaimTemplate": { "spec": claim } } }] }),
        ),
        (
            "claims devices",
            json!({
                "resourceClaims": [{ "name": "gpu", "resourceClaimName": "gpu" }],
                "containers": main(json!({ "resources": { "claims": [{ "name": "gpu" }] } })),
            }),
        ),
        ("tied to a node", json!({ "nodeName": "node-7" })),
        ("tied to a node", json!({ "nodeSelector": { "kubernetes.io/hostname": "node-7" } })),
        ("tied to a node", required("nodeAffinity", json!({ "nodeSelectorTerms": [on_node] }))),
        ("namespace that SimKube renames", required("podAffinity", beside)),
        ("ephemeral containers", json!({ "ephemeralContainers": [{ "name": "debug", "image": "pause" }] })),
        ("repeats a", json!({ "imagePullSecrets": [{ "name": "pull" }, { "name": "pull" }] })),
        (
            "repeats a",
            json!({ "hostAliases": [{ "ip": "127.0.0.2", "hostnames": ["a"] }, { "ip": "127.0.0.2", "hostnames": ["b"] }] }),
        ),
        (
            "repeats a",
            json!({ "initContainers": [{ "name": "init", "image": "pause", "ports": [{ "containerPort": 80 }, { "containerPort": 80 }] }] }),
        ),
        (
            "more than their pod's own",
            json!({
                "resources": { "requests": { "cpu": "1" } },
                "containers": (["a", "b"].map(|name| json!({ "name": name, "image": "pause", "resources": { "requests": { "cpu": "600m" } } }))),
            }),
        ),
    ];
    let uid = json!({ "batch.kubernetes.io/controller-uid": "1234" });
    let of_objects = [
        (
            "volume claim",
            "StatefulSet",
            json!({ "spec": {
            "volumeClaimTemplates": [{ "metadata": { "name": "data" }, "spec": claim }],
            "template": { "spec": { "containers": mounted } },
        } }),
        ),
        ("managed by a controller", "Job", json!({ "spec": { "managedBy": "kueue.x-k8s.io/multikueue" } })),
        (
            "recorded Job's uid",
            "Job",
            json!({ "spec": { "selector": { "matchLabels": uid }, "template": { "metadata": { "labels": uid } } } }),
        ),
        ("is paused", "Deployment", json!({ "spec": { "paused": true } })),
        (
            "`managedFields`",
            "Deployment",
            json!({ "metadata": { "managedFields": [{ "manager": "kubectl", "operation": "Update" }] } }),
        ),
        ("namespace of over 55", "Deployment", json!({ "metadata": { "namespace": "n".repeat(62) } })),
    ];
    let pods = of_pods.into_iter().map(|(cause, spec)| (cause, "Pod", json!({ "spec": spec })));
    pods.chain(of_objects)
        .zip(0..)
        .map(|((cause, kind, more), index)| (cause, object(kind, &format!("o{index}"), &more)))
        .collect()
}

/// The problems that `validate` finds.
fn problems(sandbox: &Sandbox, arguments: &str) -> String {
    let output = sandbox.run(&format!("validate {arguments}"));
    let problems: String = output.stdout.lines().filter(|line| line.contains(": problem: ")).collect();
    assert_eq!(output.status, i32::from(!problems.is_empty()), "{}{}", output.stdout, output.stderr);
    problems
}

#[track_caller]
fn assert_named_and_mended(sandbox: &Sandbox, file: &str, cause: Option<&str>) {
    let found = problems(sandbox, file);
    assert!(cause.map_or(found.is_empty(), |cause| found.contains(cause)), "{file}, {cause:?}: {found}");
    for options in ["", "--anonymize", "--scale 2 --duration 5m"] {
        sandbox.ok(&format!("generate {file} --out out {options}"));
        assert_eq!(problems(sandbox, "out/trace-000.sktrace"), "", "{file}, {cause:?}, {options}");
    }
}

/// All that the samples of a case apply.
fn generated(sandbox: &Sandbox, case: &str, options: &str) -> Vec<Value> {
    _ = std::fs::remove_dir_all(sandbox.path("out"));
    sandbox.ok(&format!("generate {case}.sktrace --out out {options}"));
    sandbox.files("out").iter().flat_map(|file| events(file)).flat_map(|event| event.applied_objs).collect()
}

#[test]
fn each_case_is_named_by_validate_and_mended_by_generate() {
    let sandbox = Sandbox::new().with_cases("replay");
    CASES.iter().for_each(|(case, cause)| assert_named_and_mended(&sandbox, &format!("{case}.sktrace"), *cause));
}

#[test]
fn so_is_each_other_field_that_would_stop_a_simulation() {
    let (sandbox, mut all) = (Sandbox::new(), objects_with_obstacles());
    let service = json!({ "apiVersion": "v1", "spec": { "clusterIP": "10.1.2.3", "ports": [{ "port": 80, "nodePort": 30001 }] } });
    all.push(("address or a node port", object("Service", "s", &service)));
    all.push(("finalizer", object("Job", "j", &json!({ "metadata": { "finalizers": ["kueue.x-k8s.io/managed"] } }))));
    for (cause, object) in all {
        sandbox.write_raw_trace("in.sktrace", &tracked(), &[(100, vec![object]), (200, vec![])]);
        assert_named_and_mended(&sandbox, "in.sktrace", Some(cause));
    }
}

#[test]
fn a_change_that_kubernetes_refuses_is_named_and_written_as_a_replacement() {
    let sandbox = Sandbox::new();
    let pinned = json!({ "nodeSelector": { "pool": "a" } });
    let cases = [
        ("Job", json!({ "spec": { "template": { "spec": pinned } } }), "`template`"),
        ("Job", json!({ "spec": { "completions": 3 } }), "`completions`"),
        ("Pod", json!({ "spec": pinned }), "`spec`"),
        ("StatefulSet", json!({ "spec": { "serviceName": "other" } }), "`serviceName`"),
    ];
    for (kind, change, field) in cases {
        let moments =
            [(100, vec![object(kind, "x", &json!({}))]), (110, vec![object(kind, "x", &change)]), (200, vec![])];
        sandbox.write_raw_trace("in.sktrace", &tracked(), &moments);
        assert_named_and_mended(&sandbox, "in.sktrace", Some(field));
    }
}

#[test]
fn a_file_that_the_driver_cannot_load_is_a_problem() {
    let (sandbox, moments) = (Sandbox::new(), [(100, vec![object("ReplicaSet", "x", &json!({}))]), (200, vec![])]);
    let listed = [
        (json!({ "apps/v1.ReplicaSet": { "podSpecTemplatePaths": ["/spec/template"] } }), Some("ReplicaSet is listed")),
        (json!({ "apps/v1.Deployment": { "podSpecTemplatePaths": ["/spec"] } }), Some("another template path")),
        (json!({ "apps/v1.Deployment": { "trackLifecycles": true } }), Some("unknown setting `trackLifecycles`")),
        (json!({}), None),
    ];
    for (tracked, cause) in listed {
        sandbox.write_raw_trace("in.sktrace", &tracked, &moments);
        assert_named_and_mended(&sandbox, "in.sktrace", cause);
    }
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packed, &sandbox.contents("out")[0]).unwrap();
    sandbox.write("in.gz", packed.finish().unwrap());
    sandbox.write_trace("in.json", &moments);
    assert_named_and_mended(&sandbox, "in.gz", Some("layout is gzip"));
    assert_named_and_mended(&sandbox, "in.json", Some("layout is JSON"));
}

#[test]
fn what_is_left_out_is_told_and_stays_if_the_cluster_has_it() {
    let sandbox = Sandbox::new().with_cases("replay");
    for (case, provision, field) in
        [("priority-deployment", "priority-classes", "priorityClassName"), ("volume-claim", "storage", "claimName")]
    {
        let warned = sandbox.ok(&format!("generate {case}.sktrace --out out")).stderr;
        assert!(warned.contains(&format!("--cluster-has {provision} keeps it")), "{warned}");
        let has_field = |options: &str| generated(&sandbox, case, options)[0].to_string().contains(field);
        assert!(!has_field("") && has_field(&format!("--cluster-has {provision}")));
        assert_eq!(problems(&sandbox, &format!("{case}.sktrace --cluster-has {provision}")), "");
    }
}

#[test]
fn an_hpa_is_written_as_bounds_that_every_later_walk_obeys() {
    let sandbox = Sandbox::new().with_cases("replay");
    sandbox.ok("generate with-hpa.sktrace --anonymize --out first");
    for (input, options) in
        [("with-hpa", ""), ("with-hpa", "--scale 3"), ("with-hpa", "--anonymize"), ("first/trace-000", "")]
    {
        let objects = generated(&sandbox, input, &format!("--samples 10 --duration 20m {options}"));
        let replicas: BTreeSet<_> = objects.iter().filter_map(|object| object["spec"]["replicas"].as_u64()).collect();
        assert_eq!(replicas, [2, 3].into(), "{input} {options}");
        assert!(objects.iter().all(|object| object["kind"] != "HorizontalPodAutoscaler"));
    }
    let mut opening = events(&sandbox.path("with-hpa.sktrace")).remove(0).applied_objs;
    opening[0]["spec"]["replicas"] = json!(4);
    sandbox.write_raw_trace("in.sktrace", &tracked(), &[(100, opening), (200, vec![])]);
    assert!(problems(&sandbox, "in.sktrace").contains("outside its HPA's bounds"));
}

#[test]
fn a_pod_s_own_resources_bound_its_containers_and_count_in_a_replay() {
    let sandbox = Sandbox::new().with_cases("replay");
    for options in ["", "--anonymize", "--config paper"] {
        for object in generated(&sandbox, "pod-level-requests", &format!("--samples 5 --duration 20m {options}")) {
            let pod = &object["spec"]["template"]["spec"];
            let cpu =
                |owner: &Value| skx_core::Resource::Cpu.parse_value(&owner["resources"]["requests"]["cpu"]).unwrap();
            assert!(cpu(pod) == 600 && cpu(&pod["containers"][0]) <= 600, "{options}: {pod}");
        }
    }
    let trace = simkube::read(&sandbox.path("pod-level-requests.sktrace")).unwrap().trace;
    assert!(skx_cluster::Workload::of_trace(&trace).unwrap().pods.iter().all(|pod| pod.size.cpu == 600));
}

#[test]
fn a_suspended_job_keeps_its_image_when_it_is_anonymized() {
    let sandbox = Sandbox::new().with_cases("replay");
    let jobs = generated(&sandbox, "suspended-job", "--anonymize --duration 10m");
    let images: BTreeSet<_> =
        jobs.iter().map(|job| job["spec"]["template"]["spec"]["containers"][0]["image"].to_string()).collect();
    assert!(images.len() == 1 && jobs.iter().any(|job| job["spec"]["suspend"] == false), "{images:?}");
}

/// The case, as skx writes it when it changes nothing else.
pub fn rewrite(sandbox: &Sandbox, case: &str) -> String {
    let (trace, name) =
        (simkube::read(&sandbox.path(&format!("{case}.sktrace"))).unwrap().trace, format!("{case}-rewritten.sktrace"));
    simkube::write(&trace, &mut std::fs::File::create(sandbox.path(&name)).unwrap()).unwrap();
    name
}

#[test]
fn each_life_of_a_job_or_pod_has_its_own_name_and_a_deleted_job_s_pods_end() {
    let sandbox = Sandbox::new().with_cases("replay");
    for case in ["replaced-job", "replaced-pod"] {
        let applied = events(&sandbox.path(&rewrite(&sandbox, case))).into_iter().flat_map(|event| event.applied_objs);
        assert_eq!(BTreeSet::from_iter(applied.map(|object| object["metadata"]["name"].to_string())).len(), 11);
    }
    assert!(sandbox.ok("validate deleted-job.sktrace").stdout.contains("SimKube leaves its pods running"));
    let trace = simkube::read(&sandbox.path(&rewrite(&sandbox, "deleted-job"))).unwrap().trace;
    let pods: Vec<_> = trace.lifecycles().values().flat_map(|lists| lists.values().flatten()).collect();
    assert_eq!(pods, [&skx_core::Lifecycle { start: trace.start(), end: Some(trace.start() + 5) }]);
}

#[test]
fn objects_that_come_only_at_the_end_are_held_from_the_start() {
    let sandbox = Sandbox::new().with_cases("replay");
    assert!(sandbox.ok("generate late-objects.sktrace --out out").stderr.contains("nothing changes in the input"));
    assert_eq!(events(&sandbox.path("out/trace-000.sktrace"))[0].applied_objs[0]["spec"]["replicas"], 2);
}

#[test]
#[cfg(unix)]
#[ignore = "needs recorded data"]
fn a_cron_job_fires_by_its_schedule_and_no_life_is_cut_short() {
    let sandbox = Sandbox::with_data();
    sandbox.ok("generate data/simkube/cronjob.sktrace --duration 3h --out cron");
    assert_eq!(sandbox.json("replay cron/trace-000.sktrace --nodes small")["placed"], 180);
    sandbox.ok("generate data/simkube/bare-pods.sktrace --duration 1h --out bare");
    let trace = simkube::read(&sandbox.path("bare/trace-000.sktrace")).unwrap().trace;
    let pods = trace.lifecycles().values().flat_map(|lists| lists.values().flatten());
    let lives: Vec<_> =
        pods.filter(|pod| pod.start > trace.start()).filter_map(|pod| Some(pod.end? - pod.start)).collect();
    assert!(lives.len() > 20 && lives.iter().all(|seconds| (29..=31).contains(seconds)), "{lives:?}");
}
