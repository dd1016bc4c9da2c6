use serde_json::{Value, json};
use skx_cluster::Workload;
use skx_core::{Error, Lifecycle, TraceBuilder, fixtures};

/// Each pod's thousandths of a core, arrival, run time and deletion, in seconds.
fn pods(workload: &Workload) -> Vec<(i64, i64, Option<i64>, Option<i64>)> {
    let seconds = |time: Option<i64>| time.map(|time| time / 1000);
    workload
        .pods
        .iter()
        .map(|pod| (pod.size.cpu, pod.arrival / 1000, seconds(pod.run_time), seconds(pod.deletion)))
        .collect()
}

fn deployment(replicas: u32, cpu: &str) -> Value {
    fixtures::deployment("n", "a", replicas, &json!({ "requests": { "cpu": cpu } }))
}

#[test]
fn scaling_keeps_the_oldest_pods_and_only_a_new_template_replaces_them() {
    let mut annotated = deployment(2, "1");
    annotated["metadata"]["annotations"] = json!({ "a": "b" });
    let moments = [(0, deployment(1, "1")), (10, deployment(3, "1")), (20, annotated), (30, deployment(1, "2"))];
    let workload = Workload::of_trace(&fixtures::trace_of(moments, 50).unwrap()).unwrap();
    assert_eq!(
        pods(&workload),
        [(1000, 0, None, Some(30)), (1000, 10, None, Some(30)), (1000, 10, None, Some(20)), (2000, 30, None, None)]
    );
}

#[test]
fn lifecycles_give_run_times_and_what_makes_no_pod_is_noted() {
    let template = deployment(1, "1")["spec"]["template"].clone();
    let object = |api: &str, kind: &str, name: &str, spec: Value| json!({ "apiVersion": api, "kind": kind, "metadata": { "name": name, "namespace": "n" }, "spec": spec });
    let mut builder = TraceBuilder::default();
    builder.advance(1000).unwrap();
    let mut apply = |object: Value, lives: &[(i64, Option<i64>)]| {
        let id = builder.apply(object).unwrap().0;
        lives.iter().for_each(|&(start, end)| builder.add_lifecycle(id, 0, Lifecycle { start, end }).unwrap());
        id
    };
    let deleted = [
        apply(object("v1", "Pod", "finished", template["spec"].clone()), &[(1005, Some(1030))]),
        apply(object("v1", "Pod", "killed", template["spec"].clone()), &[]),
        apply(
            object("batch/v1", "Job", "job", json!({ "parallelism": 5, "completions": 1, "template": template })),
            &[],
        ),
    ];
    apply(
        object("batch/v1", "CronJob", "cron", json!({ "jobTemplate": { "spec": { "template": template } } })),
        &[(1010, Some(1015)), (1040, None)],
    );
    apply(object("apps/v1", "DaemonSet", "agent", json!({ "template": template })), &[]);
    builder.advance(1030).unwrap();
    deleted.into_iter().for_each(|object| builder.set(object, None));
    builder.advance(1050).unwrap();
    let workload = Workload::of_trace(&builder.finish().unwrap()).unwrap();
    let until_deleted = (1000, 0, None, Some(30));
    assert_eq!(
        pods(&workload),
        [(1000, 0, Some(25), None), until_deleted, until_deleted, (1000, 10, Some(5), None), (1000, 40, None, None)]
    );
    assert!(workload.notes.len() == 3 && workload.notes[1].contains("DaemonSet n/agent"), "{:?}", workload.notes);
}

/// The seconds from Friday, 1 March 2024, at which the pods of one object start within a week.
fn starts(kind: &str, mut spec: Value, lifetime: i64) -> Vec<i64> {
    const START: i64 = 1_709_251_200;
    let job = if kind == "Job" { &mut spec } else { &mut spec["jobTemplate"]["spec"] };
    job["template"] = deployment(1, "1")["spec"]["template"].take();
    let mut builder = TraceBuilder::default();
    builder.advance(START).unwrap();
    let object =
        json!({ "apiVersion": "batch/v1", "kind": kind, "metadata": { "name": "x", "namespace": "n" }, "spec": spec });
    let owner = builder.apply(object).unwrap().0;
    builder.add_lifecycle(owner, 0, Lifecycle { start: START, end: Some(START + lifetime) }).unwrap();
    builder.advance(START + 7 * 86_400).unwrap();
    pods(&Workload::of_trace(&builder.finish().unwrap()).unwrap()).into_iter().map(|pod| pod.1).collect()
}

#[test]
fn a_job_makes_all_its_completions_and_a_cron_job_fires_by_its_schedule() {
    const HOUR: i64 = 3600;
    assert_eq!(starts("Job", json!({ "parallelism": 2, "completions": 5 }), 10), [0, 0, 10, 10, 20]);
    assert_eq!(starts("CronJob", json!({ "schedule": "30 2 * * SUN,2" }), 10), [50 * HOUR + 1800, 98 * HOUR + 1800]);
    assert_eq!(starts("CronJob", json!({ "schedule": "@daily", "suspend": true }), 10), [0; 0]);
    let never_two_at_once = json!({ "schedule": "@daily", "concurrencyPolicy": "Forbid" });
    assert_eq!(starts("CronJob", never_two_at_once, 60 * HOUR), [24 * HOUR, 84 * HOUR, 144 * HOUR]);
}

#[test]
fn two_billion_replicas_are_refused_before_they_are_made() {
    let trace = fixtures::trace_of([(0, deployment(2_000_000_000, "1"))], 1).unwrap();
    assert!(matches!(Workload::of_trace(&trace), Err(Error::Limit(text)) if text.starts_with("Deployment n/a: ")));
}
