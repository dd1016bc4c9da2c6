//! Splits an object into the numbers that skx models and a manifest of everything else, and joins them again.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ContainerRequests;
use super::object::ObjectKey;
use super::resources::{ABSENT, Requests, Resource};

/// The API server takes whole GPUs only, so a share is kept in this pod annotation, followed by the container's name.
const GPU_SHARE_PREFIX: &str = "skx-gpu-share/";
const DEFAULT_GPU: &str = "nvidia.com/gpu";
const SERVER_SET_METADATA: [&str; 9] = [
    "uid",
    "resourceVersion",
    "managedFields",
    "ownerReferences",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
];
const SERVER_SET_ANNOTATIONS: [&str; 2] =
    ["deployment.kubernetes.io/revision", "kubectl.kubernetes.io/last-applied-configuration"];
const SERVER_SET_JOB_LABELS: [&str; 4] =
    ["controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"];

/// How a container's limit relates to its request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Serialize, Deserialize)]
enum Limit {
    #[default]
    None,
    /// Equal to the request, and follows it.
    Tied,
    /// Only the limit is written, and Kubernetes takes it as the request.
    Alone,
    Fixed(i64),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Default, Serialize, Deserialize)]
struct ContainerLimits {
    limits: [Limit; 3],
    gpu_name: Option<String>,
    /// The CPU and memory that the pod has as a whole, if it states them. No container may ask for more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    of_pod: Option<Requests>,
}

impl ContainerLimits {
    fn key(&self, resource: Resource) -> &str {
        match resource {
            Resource::Cpu => "cpu",
            Resource::Memory => "memory",
            Resource::Gpu => self.gpu_name.as_deref().unwrap_or(DEFAULT_GPU),
        }
    }
}

/// An object without its name, replicas and requests, and without what the API server sets.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Manifest {
    body: Value,
    containers: Vec<ContainerLimits>,
}

impl Manifest {
    /// Takes `object` apart into its manifest, replicas and requests.
    pub fn split(key: &ObjectKey, mut object: Value) -> Result<(Self, u32, ContainerRequests), String> {
        strip_server_fields(key, &mut object);
        let replicas = if key.is_workload() { take_replicas(&mut object)? } else { 1 };
        let (mut containers, mut requests) = (Vec::new(), ContainerRequests::new());
        if let Some(template) = key.template_path().and_then(|path| object.pointer_mut(path)) {
            let shares = take_gpu_shares(template);
            let of_pod = pod_level_amounts(&template["spec"]["resources"])?;
            for container in containers_of(template) {
                let name = container["name"].as_str().unwrap_or_default().to_owned();
                let (limits, mut own) =
                    take_resources(container).map_err(|cause| format!("container `{name}`: {cause}"))?;
                let share = shares.get(&name).and_then(|share| Resource::Gpu.parse(share.as_str()?).ok());
                if let Some(share) = share.filter(|share| whole_gpus(*share) == own[Resource::Gpu]) {
                    own[Resource::Gpu] = share;
                }
                containers.push(ContainerLimits { of_pod, ..limits });
                requests.push(own);
            }
        }
        Ok((Self { body: object, containers }, replicas, requests))
    }

    /// The whole object. A limit is raised to its request, and GPUs are rounded up, as the API server demands.
    pub fn join(&self, key: &ObjectKey, replicas: u32, requests: &[Requests]) -> Value {
        let mut object = self.body.clone();
        let metadata = table(&mut object, "metadata");
        metadata["name"] = key.name.clone().into();
        metadata["namespace"] = key.namespace.clone().into();
        if key.is_workload() {
            table(&mut object, "spec")["replicas"] = replicas.into();
        }
        if let Some(template) = key.template_path().and_then(|path| object.pointer_mut(path)) {
            let mut shares = Vec::new();
            for ((container, limits), own) in containers_of(template).zip(&self.containers).zip(requests) {
                put_resources(container, limits, own);
                let gpu = own[Resource::Gpu];
                if gpu > 0 && gpu != whole_gpus(gpu) {
                    shares.push((container["name"].as_str().unwrap_or_default().to_owned(), gpu));
                }
            }
            for (name, share) in shares {
                table(table(template, "metadata"), "annotations")[format!("{GPU_SHARE_PREFIX}{name}")] =
                    Resource::Gpu.spell(share).into();
            }
        }
        object
    }

    /// The same workload manifest with one more label, on its pods and in its selector.
    pub(crate) fn with_selector_label(&self, label: &str, value: &str) -> Self {
        let mut labelled = self.clone();
        let spec = table(&mut labelled.body, "spec");
        table(table(spec, "selector"), "matchLabels")[label] = value.into();
        table(table(table(spec, "template"), "metadata"), "labels")[label] = value.into();
        labelled
    }

    /// The part of the object that skx does not model.
    pub fn body(&self) -> &Value {
        &self.body
    }

    /// How many containers the pod template has, init containers aside.
    pub fn containers(&self) -> usize {
        self.containers.len()
    }

    /// What a request must stay within: its limit, unless that follows it, and what its pod has as a whole.
    #[inline]
    pub fn ceiling(&self, container: usize, resource: Resource) -> Option<i64> {
        let own = self.containers.get(container)?;
        let of_pod = own.of_pod.map(|amounts| amounts[resource]).filter(|amount| *amount != ABSENT);
        match own.limits[resource as usize] {
            Limit::Fixed(limit) => Some(limit.min(of_pod.unwrap_or(limit))),
            _ => of_pod,
        }
    }
}

/// A pod's own requests, or else its own limits.
fn pod_level_amounts(resources: &Value) -> Result<Option<Requests>, String> {
    let mut amounts = Requests::NONE;
    for (resource, name) in [(Resource::Cpu, "cpu"), (Resource::Memory, "memory")] {
        if let Some(value) = resources["requests"].get(name).or(resources["limits"].get(name)) {
            amounts[resource] = resource.parse_value(value).map_err(|cause| format!("the pod's {name}: {cause}"))?;
        }
    }
    Ok((amounts != Requests::NONE).then_some(amounts))
}

fn strip_server_fields(key: &ObjectKey, object: &mut Value) {
    take(object, "status");
    if let Some(metadata) = object.get_mut("metadata") {
        for field in SERVER_SET_METADATA.into_iter().chain(["name", "namespace"]) {
            take(metadata, field);
        }
        for annotation in SERVER_SET_ANNOTATIONS {
            take_nested(metadata, "annotations", annotation);
        }
    }
    if key.template_path() == Some("")
        && let Some(spec) = object.get_mut("spec")
    {
        take(spec, "nodeName");
    }
    // The API server ties a Job to its pods by its uid, and refuses those ties on a new Job.
    if key.gvk() == "batch/v1.Job" && object["spec"]["manualSelector"] != true {
        object.get_mut("spec").and_then(|spec| take(spec, "selector"));
        for pointer in ["/metadata", "/spec/template/metadata"] {
            for label in SERVER_SET_JOB_LABELS {
                object.pointer_mut(pointer).and_then(|metadata| take_nested(metadata, "labels", label));
            }
        }
    }
}

fn take_replicas(object: &mut Value) -> Result<u32, String> {
    let Some(replicas) = object.get_mut("spec").and_then(|spec| take(spec, "replicas")) else { return Ok(1) };
    let count = replicas.as_u64().filter(|count| *count <= i32::MAX as u64);
    count
        .map(|count| count as u32)
        .ok_or(format!("`replicas` is {replicas}, not a whole number from 0 to {}", i32::MAX))
}

fn take_gpu_shares(template: &mut Value) -> Map<String, Value> {
    let Some(metadata) = template.get_mut("metadata") else { return Map::new() };
    let keys = metadata["annotations"].as_object().into_iter().flat_map(Map::keys);
    let names: Vec<String> = keys.filter_map(|key| Some(key.strip_prefix(GPU_SHARE_PREFIX)?.to_owned())).collect();
    let mut share = |name: &str| take_nested(metadata, "annotations", &format!("{GPU_SHARE_PREFIX}{name}"));
    names.into_iter().filter_map(|name| share(&name).map(|share| (name, share))).collect()
}

fn take_resources(container: &mut Value) -> Result<(ContainerLimits, Requests), String> {
    let (mut limits, mut requests) = (ContainerLimits::default(), Requests::NONE);
    let Some(resources) = container.get_mut("resources") else { return Ok((limits, requests)) };
    let sections = ["limits", "requests"].into_iter().filter_map(|section| resources.get(section)?.as_object());
    limits.gpu_name = sections.flat_map(Map::keys).find(|name| name.ends_with("/gpu")).cloned();
    for resource in Resource::ALL {
        let mut amount = |section: &str| {
            let name = limits.key(resource);
            let value = take_nested(resources, section, name);
            value
                .map(|value| resource.parse_value(&value).map_err(|cause| format!("{section}.{name}: {cause}")))
                .transpose()
        };
        let (request, limit) = match (amount("requests")?, amount("limits")?) {
            (None, None) => continue,
            (Some(request), None) => (request, Limit::None),
            (None, Some(limit)) => (limit, Limit::Alone),
            (Some(request), Some(limit)) if request == limit => (request, Limit::Tied),
            (Some(request), Some(limit)) => (request, Limit::Fixed(limit)),
        };
        requests[resource] = request;
        limits.limits[resource as usize] = limit;
    }
    Ok((limits, requests))
}

fn put_resources(container: &mut Value, limits: &ContainerLimits, requests: &Requests) {
    for resource in Resource::ALL.into_iter().filter(|resource| requests[*resource] != ABSENT) {
        let is_gpu = resource == Resource::Gpu;
        let amount = if is_gpu { whole_gpus(requests[resource]) } else { requests[resource] };
        let (request, limit) = match limits.limits[resource as usize] {
            Limit::Alone => (None, Some(amount)),
            Limit::None if !is_gpu => (Some(amount), None),
            Limit::Fixed(limit) if !is_gpu => (Some(amount), Some(limit.max(amount))),
            // A GPU request needs an equal limit.
            _ => (Some(amount), Some(amount)),
        };
        for (section, amount) in [("requests", request), ("limits", limit)] {
            if let Some(amount) = amount {
                table(table(container, "resources"), section)[limits.key(resource)] = resource.spell(amount).into();
            }
        }
    }
}

fn whole_gpus(millis: i64) -> i64 {
    millis.saturating_add(Resource::WHOLE_GPU - 1) / Resource::WHOLE_GPU * Resource::WHOLE_GPU
}

fn containers_of(template: &mut Value) -> impl Iterator<Item = &mut Value> {
    let list = template.pointer_mut("/spec/containers").and_then(Value::as_array_mut);
    list.into_iter().flatten().filter(|container| container.is_object())
}

fn take(parent: &mut Value, key: &str) -> Option<Value> {
    parent.as_object_mut()?.remove(key).filter(|value| !value.is_null())
}

/// Removes `parent.section.key`, and the section too if that empties it.
fn take_nested(parent: &mut Value, section: &str, key: &str) -> Option<Value> {
    let inner = parent.get_mut(section)?;
    let value = take(inner, key)?;
    if inner.as_object().is_some_and(Map::is_empty) {
        take(parent, section);
    }
    Some(value)
}

/// The table at `key`, made if there is none.
fn table<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = Map::new().into();
    }
    let slot = &mut parent[key];
    if !slot.is_object() {
        *slot = Map::new().into();
    }
    slot
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn deployment(containers: Value) -> Value {
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "x", "namespace": "a" },
                "spec": { "replicas": 1, "template": { "metadata": {}, "spec": { "containers": containers } } } })
    }

    fn split(object: &Value) -> Result<(Manifest, u32, ContainerRequests), String> {
        Manifest::split(&ObjectKey::of(object).unwrap(), object.clone())
    }

    fn resources_with(resources: Value, requests: [i64; 3]) -> Value {
        let object = deployment(json!([{ "name": "c", "resources": resources }]));
        let joined = split(&object).unwrap().0.join(&ObjectKey::of(&object).unwrap(), 1, &[Requests(requests)]);
        joined["spec"]["template"]["spec"]["containers"][0]["resources"].clone()
    }

    #[test]
    fn each_container_keeps_its_own_requests_or_none() {
        let object = deployment(json!([
            { "name": "a", "resources": { "requests": { "cpu": "500m", "ephemeral-storage": "1Gi" }, "limits": { "cpu": "2" } } },
            { "name": "b" },
            { "name": "c", "resources": { "limits": { "memory": "1Gi", "amd.com/gpu": "2" } } },
        ]));
        let (manifest, replicas, requests) = split(&object).unwrap();
        assert_eq!(requests[..], [Requests([500, ABSENT, ABSENT]), Requests::NONE, Requests([ABSENT, 1 << 30, 2000])]);
        assert_eq!(manifest.join(&ObjectKey::of(&object).unwrap(), replicas, &requests), object);
    }

    #[test]
    fn absent_replicas_are_one_and_zero_stays_zero() {
        let mut object = deployment(json!([]));
        for (value, replicas) in [(json!(null), Some(1)), (json!(0), Some(0)), (json!(-1), None), (json!("3"), None)] {
            object["spec"]["replicas"] = value;
            assert_eq!(split(&object).ok().map(|parts| parts.1), replicas);
        }
    }

    #[test]
    fn a_number_is_a_quantity_and_a_bad_one_names_its_place() {
        let with_cpu =
            |cpu: Value| split(&deployment(json!([{ "name": "c", "resources": { "requests": { "cpu": cpu } } }])));
        assert_eq!(with_cpu(json!(2)).unwrap().2[0][Resource::Cpu], 2000);
        for bad in ["1K", "Mi", "-1"] {
            assert!(with_cpu(json!(bad)).unwrap_err().starts_with(&format!("container `c`: requests.cpu: `{bad}`")));
        }
    }

    #[test]
    fn a_request_never_exceeds_its_limit() {
        let both = |request: &str, limit: &str| json!({ "requests": { "cpu": request }, "limits": { "cpu": limit } });
        assert_eq!(resources_with(both("1", "1500m"), [2000, ABSENT, ABSENT]), both("2", "2"));
        assert_eq!(resources_with(both("1", "1"), [500, ABSENT, ABSENT]), both("500m", "500m"));
    }

    #[test]
    fn half_a_gpu_is_written_whole_and_read_back_as_half() {
        let object = deployment(json!([{ "name": "c", "resources": { "requests": { "nvidia.com/gpu": "0.5" } } }]));
        let (manifest, _, requests) = split(&object).unwrap();
        let joined = manifest.join(&ObjectKey::of(&object).unwrap(), 1, &requests);
        let whole = json!({ "requests": { "nvidia.com/gpu": "1" }, "limits": { "nvidia.com/gpu": "1" } });
        assert_eq!(joined["spec"]["template"]["spec"]["containers"][0]["resources"], whole);
        assert_eq!(split(&joined).unwrap().2[0][Resource::Gpu], 500);
    }
}
