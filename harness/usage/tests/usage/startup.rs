use serde_json::{Value, json};
use skx_usage::{Standing, Startups};

fn at(second: i64) -> String {
    jiff::Timestamp::from_second(1_700_000_000 + second).unwrap().to_string()
}

/// The seconds at which it was created, scheduled, started and ready.
fn pod(name: &str, node: &str, [created, scheduled, started, ready]: [i64; 4], restarts: u32) -> Value {
    let condition =
        |kind: &str, second: i64| json!({ "type": kind, "status": "True", "lastTransitionTime": at(second) });
    json!({
        "kind": "Pod", "metadata": { "name": name, "namespace": "n", "uid": name, "creationTimestamp": at(created) }, "spec": { "nodeName": node },
        "status": {
            "phase": "Running", "conditions": [condition("PodScheduled", scheduled), condition("Ready", ready)],
            "containerStatuses": [{ "name": "c", "restartCount": restarts, "state": { "running": { "startedAt": at(started) } } }],
        },
    })
}

fn event(pod: &str, reason: &str, first: i64, last: i64) -> Value {
    let subject =
        json!({ "kind": "Pod", "name": pod, "namespace": "n", "uid": pod, "fieldPath": "spec.containers{c}" });
    json!({ "kind": "Event", "involvedObject": subject, "reason": reason, "message": "image \"i\"", "firstTimestamp": at(first), "lastTimestamp": at(last) })
}

fn pull(pod: &str, start: i64, end: i64) -> [Value; 2] {
    [event(pod, "Pulling", start, start), event(pod, "Pulled", end, end)]
}

#[test]
fn phases_add_up_and_only_pulls_on_one_node_overlap() {
    let pods = [
        pod("a", "x", [0, 2, 44, 47], 0),
        pod("b", "x", [10, 10, 14, 14], 0),
        pod("c", "y", [10, 10, 14, 14], 0),
        pod("d", "x", [42, 42, 46, 46], 0),
    ];
    let found = Startups::new(
        &[&pods[..], &pull("a", 3, 43), &pull("b", 11, 13), &pull("c", 11, 13), &pull("d", 43, 45)].concat(),
        None,
    );
    let summary: Vec<_> = found.pods.iter().map(|pod| (pod.phases, pod.slow, pod.pull_overlaps.join(" "))).collect();
    let quick = |overlaps: &str| ([0, 2, 2, 0, 0], false, overlaps.to_owned());
    assert_eq!(summary, [([2, 40, 2, 3, 0], true, "n/b".to_owned()), quick("n/a"), quick(""), quick("")]);
    let (fit, logarithms) = (found.fit.unwrap(), [45f64.ln(), 4f64.ln()]);
    assert!((fit.median_seconds - (45.0 * 64f64).powf(0.25)).abs() < 1e-9);
    assert!((fit.sigma - (logarithms[0] - logarithms[1]) * 3f64.sqrt() / 4.0).abs() < 1e-9);
    assert!((found.density.iter().map(|bin| bin.density * (bin.to - bin.from) as f64).sum::<f64>() - 1.0).abs() < 1e-9);
}

#[test]
fn back_off_is_its_own_phase_and_a_later_restart_is_no_start_up() {
    let mut namesake = event("old", "Pulling", 1, 1);
    namesake["involvedObject"]["uid"] = json!("an earlier pod");
    let objects = [
        pod("crashed", "x", [0, 0, 30, 32], 2),
        event("crashed", "Scheduled", 0, 0),
        event("crashed", "Started", 2, 30),
        event("crashed", "BackOff", 5, 25),
        pod("old", "x", [0, 0, 90_000, 90_001], 1),
        event("old", "Started", 90_000, 90_000),
        pod("flapped", "x", [0, 0, 1, 80_000], 0),
        namesake,
    ];
    let found = Startups::new(&objects, None);
    let summary: Vec<_> = found.pods.iter().map(|pod| (&*pod.name, pod.standing, pod.latency_seconds)).collect();
    assert_eq!(
        summary,
        [
            ("crashed", Standing::Ready, Some(32)),
            ("flapped", Standing::Unknown, None),
            ("old", Standing::Unknown, None)
        ]
    );
    assert_eq!((found.pods[0].phases, found.deleted_pods.len(), found.fit.unwrap().pods), ([0, 0, 2, 10, 20], 1, 1));
}

#[test]
fn a_stuck_pod_s_phase_runs_to_the_latest_time_in_the_dump() {
    let mut stuck = pod("stuck", "x", [0, 0, 0, 0], 0);
    stuck["status"] = json!({ "phase": "Pending" });
    let found =
        Startups::new(&[stuck, event("stuck", "Pulling", 1, 1), pod("later", "y", [590, 590, 599, 600], 0)], None);
    assert_eq!((found.pods[0].phases, found.pods[0].slow), ([0, 599, 1, 0, 0], true));
}
