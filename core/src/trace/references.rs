//! The ServiceAccounts, Secrets and ConfigMaps that a pod template refers to.

use serde_json::{Value, json};

/// For each way to refer to an object: the pointer to its name, and its kind.
type Pointers = [(&'static str, &'static str); 2];
const IN_VOLUME: Pointers = [("/configMap/name", "ConfigMap"), ("/secret/secretName", "Secret")];
const IN_PROJECTION: Pointers = [("/configMap/name", "ConfigMap"), ("/secret/name", "Secret")];
const IN_ENV_FROM: Pointers = [("/configMapRef/name", "ConfigMap"), ("/secretRef/name", "Secret")];
const IN_ENV: Pointers = [("/valueFrom/configMapKeyRef/name", "ConfigMap"), ("/valueFrom/secretKeyRef/name", "Secret")];
/// Kubernetes puts this ConfigMap into every namespace.
const ROOT_CERTIFICATE: &str = "kube-root-ca.crt";

/// Asks `keep(kind, name)` about each reference in a pod template, and removes those that it turns down.
///
/// A volume becomes an `emptyDir`, so that its mounts stay valid.
pub fn retain_references(template: &mut Value, keep: &mut dyn FnMut(&str, &str) -> bool) {
    let Some(spec) = template.get_mut("spec").and_then(Value::as_object_mut) else { return };
    for field in ["serviceAccount", "serviceAccountName"] {
        if spec.get(field).and_then(Value::as_str).is_some_and(|name| !keep("ServiceAccount", name)) {
            spec.remove(field);
        }
    }
    let mut kept = |item: &Value, pointers: Pointers| {
        pointers
            .iter()
            .all(|(pointer, kind)| item.pointer(pointer).and_then(Value::as_str).is_none_or(|name| keep(kind, name)))
    };
    for volume in items(spec.get_mut("volumes")) {
        if !kept(volume, IN_VOLUME) {
            *volume = json!({ "name": volume["name"], "emptyDir": {} });
        } else if let Some(Value::Array(sources)) = volume.pointer_mut("/projected/sources") {
            sources.retain(|source| source["configMap"]["name"] == ROOT_CERTIFICATE || kept(source, IN_PROJECTION));
        }
    }
    for list in ["containers", "initContainers"] {
        for container in items(spec.get_mut(list)) {
            for (field, pointers) in [("env", IN_ENV), ("envFrom", IN_ENV_FROM)] {
                if let Some(Value::Array(entries)) = container.get_mut(field) {
                    entries.retain(|entry| kept(entry, pointers));
                }
            }
        }
    }
}

fn items(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut).into_iter().flatten()
}
