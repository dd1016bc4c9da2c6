//! Gives containers the requests of their profiles: in a new pod, in a running one, or in a trace.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};
use skx_core::{Error, Measure, ObjectKey, Resource, Result, Trace};

use crate::profiles::Profiles;

/// A trace with advised requests.
#[derive(Debug)]
pub struct Rewritten {
    /// The trace.
    pub trace: Trace,
    /// How many of its objects have other requests now.
    pub changed: usize,
    /// The objects of custom kinds that keep their requests, because SimKube would lose their pods' lifecycles.
    pub left_alone: Vec<ObjectKey>,
}

/// An in-place resize of a running pod.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Resize {
    /// The pod's namespace.
    pub namespace: String,
    /// Its name.
    pub pod: String,
    /// A strategic merge patch for its `resize` subresource.
    pub patch: Value,
    /// Why Kubernetes would refuse it, if it would.
    pub refused: Option<String>,
}

fn amount(resources: &Value, section: &str, resource: Resource) -> Option<i64> {
    resource.parse_value(resources[section].get(Measure::from(resource).name())?).ok()
}

impl Profiles {
    /// Sets the requests in a pod's `spec`, never above a limit. Gives the index of each container that changed.
    ///
    /// Init containers are left alone, and so is a pod with resources of its own, within which its containers must stay.
    pub(crate) fn set_requests(&self, spec: &mut Value) -> Vec<usize> {
        let has_own = spec["resources"].as_object().is_some_and(|resources| !resources.is_empty());
        if has_own {
            return Vec::new();
        }
        let containers = spec.get_mut("containers").and_then(Value::as_array_mut);
        let changed = containers.into_iter().flatten().map(|container| self.set_in_container(container));
        changed.enumerate().filter(|(_, changed)| *changed).map(|(index, _)| index).collect()
    }

    fn set_in_container(&self, container: &mut Value) -> bool {
        let is_table = |value: &Value| value.is_null() || value.is_object();
        let is_sound = is_table(&container["resources"]) && is_table(&container["resources"]["requests"]);
        if !is_sound {
            return false;
        }
        let profile = container["image"].as_str().and_then(|image| self.of_image(image));
        let mut changed = false;
        for (resource, advised) in profile.into_iter().flat_map(|profile| profile.requests()) {
            let (resources, name) = (&container["resources"], Measure::from(resource).name());
            let (written_limit, limit) = (resources["limits"][name].clone(), amount(resources, "limits", resource));
            let wanted = advised.min(limit.unwrap_or(i64::MAX));
            let is_unreadable = limit.is_none() && !written_limit.is_null();
            if is_unreadable || amount(resources, "requests", resource).or(limit) == Some(wanted) {
                continue;
            }
            // A limit is read rounded up, so only its own spelling is sure not to pass it.
            let request = if limit == Some(wanted) { written_limit } else { resource.spell(wanted).into() };
            container["resources"]["requests"][name] = request;
            changed = true;
        }
        changed
    }

    /// The same trace with advised requests. Limits stay as they are.
    pub fn apply(&self, trace: &Trace) -> Result<Rewritten> {
        let (catalog, mut changed, mut left_alone) = (trace.catalog(), BTreeSet::new(), BTreeSet::new());
        let rewritten = trace.with_objects_edited(|key, object| {
            let has_lifecycles = catalog.find(key).is_some_and(|object| trace.lifecycles().contains_key(&object));
            let is_found_by_hash = has_lifecycles && key.template_path().is_none();
            for path in catalog.template_paths(key) {
                let Some(spec) = object.pointer_mut(&format!("{path}/spec")) else { continue };
                if is_found_by_hash {
                    left_alone.extend((!self.set_requests(&mut spec.clone()).is_empty()).then(|| key.clone()));
                } else if !self.set_requests(spec).is_empty() {
                    changed.insert(key.clone());
                }
            }
        });
        Ok(Rewritten {
            trace: rewritten.map_err(Error::Input)?,
            changed: changed.len(),
            left_alone: Vec::from_iter(left_alone),
        })
    }

    /// What would give a running pod its advised requests, if it lacks them.
    pub fn resize(&self, pod: &Value) -> Option<Resize> {
        let has_ended = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        let mut spec = pod["spec"].clone();
        let changed = Some(self.set_requests(&mut spec)).filter(|changed| !changed.is_empty() && !has_ended)?;
        let entry = |index: usize| {
            let (container, requests) =
                (&spec["containers"][index], &spec["containers"][index]["resources"]["requests"]);
            let resizable: Value =
                ["cpu", "memory"].into_iter().filter_map(|name| Some((name, requests.get(name)?.clone()))).collect();
            json!({ "name": container["name"], "resources": { "requests": resizable } })
        };
        Some(Resize {
            namespace: pod["metadata"]["namespace"].as_str().unwrap_or("default").to_owned(),
            pod: pod["metadata"]["name"].as_str()?.to_owned(),
            patch: json!({ "spec": { "containers": changed.into_iter().map(entry).collect::<Value>() } }),
            refused: why_refused(pod, &spec),
        })
    }
}

/// Why the API server would not resize `pod` to `spec`.
fn why_refused(pod: &Value, spec: &Value) -> Option<String> {
    let (before, after) = (quality_class(&pod["spec"]), quality_class(spec));
    if !pod["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_null() {
        Some("a static pod cannot be resized; change its file on the node".to_owned())
    } else if spec["os"]["name"] == "windows" {
        Some("a Windows pod cannot be resized".to_owned())
    } else {
        (before != after).then(|| format!("a resize cannot turn a {before} pod into a {after} one"))
    }
}

fn quality_class(spec: &Value) -> &'static str {
    let containers = ["containers", "initContainers"].into_iter().filter_map(|list| spec[list].as_array()).flatten();
    let pair = |container: &Value, resource| {
        let [request, limit] = ["requests", "limits"].map(|section| amount(&container["resources"], section, resource));
        (request.or(limit).unwrap_or(0), limit.unwrap_or(0))
    };
    let pairs: Vec<_> =
        containers.flat_map(|container| [pair(container, Resource::Cpu), pair(container, Resource::Memory)]).collect();
    if pairs.iter().all(|pair| *pair == (0, 0)) {
        "BestEffort"
    } else if pairs.iter().all(|(request, limit)| request == limit && *limit > 0) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}
