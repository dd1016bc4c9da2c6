//! What the scheduler counts as a pod's request.

use serde_json::Value;
use skx_core::{Amounts, Requests, Resource};

/// The size of the pods of `template`. `known` has its containers' requests, if the trace keeps them apart.
///
/// Init containers run one at a time before the others, beside the sidecars that came before them.
pub(super) fn pod_size(template: &Value, known: &[Requests]) -> Result<Amounts, String> {
    let list = |key: &str| template["spec"][key].as_array().into_iter().flatten();
    let mut running = Amounts::default();
    for requests in known {
        running = running + Amounts::from_fn(|resource| requests[resource].max(0));
    }
    if known.is_empty() {
        for container in list("containers") {
            running = running + requests_of(&container["resources"])?;
        }
    }
    let (mut sidecars, mut peak) = (Amounts::default(), Amounts::default());
    for container in list("initContainers") {
        let own = sidecars + requests_of(&container["resources"])?;
        peak = Amounts::from_fn(|resource| peak[resource].max(own[resource]));
        if container["restartPolicy"] == "Always" {
            sidecars = own;
        }
    }
    let overhead = amounts_in(&template["spec"]["overhead"], &Value::Null)?;
    let mut size = Amounts::from_fn(|resource| peak[resource].max((running + sidecars)[resource])) + overhead;
    if !size.shares_gpu() {
        size.gpu = (size.whole_gpus() as i64).saturating_mul(Resource::WHOLE_GPU);
    }
    Ok(size)
}

/// A limit with no request is the request.
fn requests_of(resources: &Value) -> Result<Amounts, String> {
    amounts_in(&resources["requests"], &resources["limits"])
}

fn amounts_in(table: &Value, otherwise: &Value) -> Result<Amounts, String> {
    let amount = |resource: Resource| {
        let is_named = |(key, _): &(&String, &Value)| match resource {
            Resource::Cpu => *key == "cpu",
            Resource::Memory => *key == "memory",
            Resource::Gpu => key.ends_with("/gpu"),
        };
        let found = [table, otherwise].into_iter().filter_map(Value::as_object).flatten().find(is_named);
        found.map_or(Ok(0), |(key, value)| resource.parse_value(value).map_err(|cause| format!("`{key}`: {cause}")))
    };
    Ok(Amounts { cpu: amount(Resource::Cpu)?, memory: amount(Resource::Memory)?, gpu: amount(Resource::Gpu)? })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn init_containers_sidecars_and_overhead_count_as_in_kubernetes() {
        let with = |cpu: &str, memory: &str| json!({ "resources": { "requests": { "cpu": cpu }, "limits": { "memory": memory } } });
        let mut sidecar = with("100m", "10");
        sidecar["restartPolicy"] = json!("Always");
        let template = json!({ "spec": {
            "containers": [with("1", "100"), with("1", "100")],
            "initContainers": [with("3", "1"), sidecar, with("2950m", "1")],
            "overhead": { "cpu": "1m" },
        } });
        assert_eq!(pod_size(&template, &[]), Ok(Amounts { cpu: 3051, memory: 210, gpu: 0 }));
    }
}
