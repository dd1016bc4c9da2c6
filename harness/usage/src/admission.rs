//! The answer of a mutating admission webhook.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::profiles::Profiles;

/// Answers an `AdmissionReview`. It allows everything, and patches only new pods that have a confident profile.
///
/// The error says why `body` is no review. Without its `uid` there can be no answer, and the API server's
/// `failurePolicy` decides.
pub fn review(profiles: &Profiles, body: &[u8]) -> Result<Value, String> {
    let asked: Value = serde_json::from_slice(body).map_err(|error| format!("the body is not JSON: {error}"))?;
    let request = &asked["request"];
    let uid = request["uid"].as_str().ok_or("the body is no AdmissionReview: it has no `request.uid`")?;
    let mut response = json!({ "uid": uid, "allowed": true });

    let is_pod = request["kind"]["kind"].as_str().or(request["object"]["kind"].as_str()) == Some("Pod");
    let is_new = request["operation"] == "CREATE" && request["subResource"].as_str().is_none_or(str::is_empty);
    // A mirror pod only shows what a kubelet runs already.
    let is_mirror = !request["object"]["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_null();
    let mut spec = request["object"]["spec"].clone();
    let changed = if is_pod && is_new && !is_mirror { profiles.set_requests(&mut spec) } else { Vec::new() };
    if !changed.is_empty() {
        let operation = |index: usize| json!({ "op": "add", "path": format!("/spec/containers/{index}/resources"), "value": spec["containers"][index]["resources"] });
        response["patch"] = STANDARD.encode(changed.into_iter().map(operation).collect::<Value>().to_string()).into();
        response["patchType"] = "JSONPatch".into();
    }
    let version = asked["apiVersion"].as_str().unwrap_or("admission.k8s.io/v1");
    Ok(json!({ "apiVersion": version, "kind": "AdmissionReview", "response": response }))
}
