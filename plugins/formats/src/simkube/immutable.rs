//! The fields that Kubernetes does not let an apply change.

use serde_json::Value;
use skx_core::{Catalog, ObjectId, Spec};

const OF_JOB: [&str; 7] = [
    "completionMode",
    "selector",
    "podFailurePolicy",
    "successPolicy",
    "backoffLimitPerIndex",
    "managedBy",
    "completions",
];

/// Whether an object is a Job that may make pods under `spec`.
pub(super) fn is_started_job(catalog: &Catalog, object: ObjectId, spec: &Spec) -> bool {
    catalog.key(object).kind == "Job" && catalog.manifest(spec.manifest).body()["spec"]["suspend"] != true
}

/// The first such field of `spec` in which `after` differs. `has_started` is whether a Job has ever run.
pub(super) fn changed_immutable_field(
    catalog: &Catalog,
    object: ObjectId,
    [before, after]: [&Spec; 2],
    has_started: bool,
) -> Option<&'static str> {
    let key = catalog.key(object);
    if before.manifest == after.manifest && !key.is_job_or_pod() {
        return None;
    }
    let [old, new] = [before, after].map(|spec| catalog.manifest(spec.manifest).body());
    let first_of =
        |fields: &[&'static str]| fields.iter().copied().find(|field| old["spec"][field] != new["spec"][field]);
    let pods_differ = |path: &str, mutable: &[&str]| {
        let [old, new] = [old, new].map(|body| without(body.pointer(path).cloned().unwrap_or_default(), mutable));
        before.requests != after.requests || old != new
    };
    match key.gvk().as_str() {
        "apps/v1.Deployment" | "apps/v1.DaemonSet" | "apps/v1.ReplicaSet" => first_of(&["selector"]),
        "apps/v1.StatefulSet" => first_of(&["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"]),
        "batch/v1.Job" => {
            // An indexed Job may change its completions together with its parallelism.
            let is_elastic = new["spec"]["completionMode"] == "Indexed";
            let differs = match has_started {
                true => pods_differ("/spec/template", &[]),
                false => {
                    pods_differ("/spec/template/spec", &["nodeSelector", "affinity", "tolerations", "schedulingGates"])
                }
            };
            first_of(&OF_JOB[..OF_JOB.len() - usize::from(is_elastic)]).or(differs.then_some("template"))
        }
        "v1.Pod" => {
            let mutable = ["image", "activeDeadlineSeconds", "schedulingGates", "ephemeralContainers"];
            pods_differ("/spec", &mutable).then_some("spec")
        }
        "v1.ConfigMap" | "v1.Secret" if old["immutable"] == true => {
            ["data", "binaryData", "immutable"].into_iter().find(|field| old[field] != new[field])
        }
        _ => None,
    }
}

/// A pod's spec without these fields, in itself or in its containers.
fn without(mut spec: Value, fields: &[&str]) -> Value {
    let strip =
        |value: &mut Value| value.as_object_mut().map(|own| own.retain(|name, _| !fields.contains(&name.as_str())));
    strip(&mut spec);
    for list in ["containers", "initContainers"] {
        spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(|own| _ = strip(own));
    }
    spec
}
