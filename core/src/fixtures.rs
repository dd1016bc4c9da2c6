//! Small traces for tests, in this workspace and in plugins.

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::trace::{Trace, TraceBuilder};

/// A valid Deployment with one container that has the given `resources`.
pub fn deployment(namespace: &str, name: &str, replicas: u32, resources: &Value) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "name": name, "namespace": namespace },
        "spec": {
            "replicas": replicas,
            "selector": { "matchLabels": { "app": name } },
            "template": {
                "metadata": { "labels": { "app": name } },
                "spec": { "containers": [{ "name": "main", "image": "pause", "resources": resources }] },
            },
        },
    })
}

/// A trace from 0 to `end` that applies each object at its time.
pub fn trace_of(objects: impl IntoIterator<Item = (i64, Value)>, end: i64) -> Result<Trace> {
    let mut objects: Vec<_> = objects.into_iter().collect();
    objects.sort_by_key(|(time, _)| *time);
    let mut builder = TraceBuilder::default();
    builder.advance(0).map_err(Error::Input)?;
    for (time, object) in objects {
        builder.advance(time).and_then(|()| builder.apply(object)).map_err(Error::Input)?;
    }
    builder.advance(end).and_then(|()| builder.finish()).map_err(Error::Input)
}

/// A trace from 0 to `end` of Deployments without requests, from the (time, replicas) pairs of each.
pub fn replica_trace(workloads: &[(&str, &[(i64, u32)])], end: i64) -> Result<Trace> {
    let points = workloads.iter().flat_map(|(name, points)| points.iter().map(move |point| (name, point)));
    trace_of(points.map(|(name, &(time, replicas))| (time, deployment("default", name, replicas, &json!({})))), end)
}
