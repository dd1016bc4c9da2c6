use base64::Engine;
use serde_json::{Value, json};
use skx_core::fixtures;
use skx_usage::{Profiles, review};

fn profiles() -> Profiles {
    let file = json!({ "profiles": [
        { "image": "docker.io/library/pause:latest", "cpu": 0.25, "memory": 1 << 28, "confident": true },
        { "image": "unsure", "cpu": 0.25, "memory": 1 << 28, "confident": false },
    ] });
    Profiles::parse(file.to_string().as_bytes()).unwrap()
}

fn pod(containers: &[(&str, Value)]) -> Value {
    let containers: Value = containers
        .iter()
        .map(|(image, resources)| json!({ "name": image, "image": image, "resources": resources }))
        .collect();
    json!({ "kind": "Pod", "metadata": { "name": "p", "namespace": "n" }, "spec": { "containers": containers } })
}

fn patch(operation: &str, object: &Value) -> Option<Value> {
    let asked = json!({ "request": { "uid": "7", "operation": operation, "object": object } });
    let response = &review(&profiles(), asked.to_string().as_bytes()).unwrap()["response"];
    assert!(response["allowed"] == true && response["uid"] == "7");
    Some(
        serde_json::from_slice(&base64::engine::general_purpose::STANDARD.decode(response["patch"].as_str()?).unwrap())
            .unwrap(),
    )
}

#[test]
fn a_new_pod_gets_confident_requests_within_its_limits_and_keeps_the_rest() {
    let limited =
        json!({ "requests": { "cpu": "1m", "example.com/x": "1" }, "limits": { "cpu": "0.1005", "memory": "1Gi" } });
    let found = patch("CREATE", &pod(&[("unsure", json!({})), ("pause", limited.clone())])).unwrap();
    let value = json!({ "requests": { "cpu": "0.1005", "memory": "256Mi", "example.com/x": "1" }, "limits": limited["limits"] });
    assert_eq!(found, json!([{ "op": "add", "path": "/spec/containers/1/resources", "value": value }]));
}

#[test]
fn everything_else_passes_unchanged() {
    let (plain, mut with_own, mut other_kind) =
        (pod(&[("pause", json!(null))]), pod(&[("pause", json!({}))]), pod(&[("pause", json!({}))]));
    (with_own["spec"]["resources"], other_kind["kind"]) = (json!({ "limits": { "cpu": "1m" } }), json!("Other"));
    let odd = [
        json!(null),
        json!({ "kind": "Pod", "spec": 3 }),
        json!({ "kind": "Pod", "spec": { "containers": [1, null] } }),
        pod(&[("pause", json!("x"))]),
    ];
    let right = pod(&[("pause", json!({ "requests": { "cpu": "0.25", "memory": "268435456" } }))]);
    assert!(patch("CREATE", &plain).is_some() && patch("UPDATE", &plain).is_none());
    for object in odd.into_iter().chain([with_own, other_kind, right, pod(&[("pause:2", json!({}))])]) {
        assert_eq!(patch("CREATE", &object), None, "{object}");
    }
    assert!(review(&profiles(), b"{}").is_err() && review(&profiles(), b"\xff").is_err());
}

#[test]
fn a_resize_that_would_change_the_quality_class_is_marked() {
    let both = json!({ "cpu": "1", "memory": "1Gi" });
    let refusal = |resources: Value| profiles().resize(&pod(&[("pause", resources)])).unwrap().refused;
    assert_eq!(refusal(json!({ "requests": both })), None);
    assert!(
        refusal(json!({ "limits": both })).unwrap().contains("Guaranteed")
            && refusal(json!({})).unwrap().contains("BestEffort")
    );
}

#[test]
fn a_trace_keeps_its_limits_and_its_times() {
    let both = json!({ "cpu": "1", "memory": "128Mi" });
    let apply = |replicas| fixtures::deployment("n", "a", replicas, &json!({ "requests": both, "limits": both }));
    let rewritten = profiles().apply(&fixtures::trace_of([(0, apply(1)), (10, apply(2))], 30).unwrap()).unwrap();
    let (trace, last) = (&rewritten.trace, &rewritten.trace.changes()[1]);
    let resources = &trace.catalog().render(last.object, last.to.as_ref().unwrap())["spec"]["template"]["spec"]["containers"]
        [0]["resources"];
    assert_eq!(resources, &json!({ "requests": { "cpu": "250m", "memory": "128Mi" }, "limits": both }));
    assert_eq!((rewritten.changed, trace.changes().len(), last.time, trace.end()), (1, 2, 10, 30));
}

#[test]
fn a_file_with_a_request_of_0_or_of_a_later_format_is_refused() {
    assert!(
        Profiles::parse(br#"{"profiles": [{"image": "a", "cpu": 0, "confident": true}]}"#)
            .unwrap_err()
            .contains("not above 0")
    );
    assert!(Profiles::parse(br#"{"skx_profile_format": 2, "profiles": {}}"#).unwrap_err().contains("version 2"));
}
