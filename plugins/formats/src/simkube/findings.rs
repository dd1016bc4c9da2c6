//! What may be wrong with a trace that can still be read.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value;
use skx_core::{Catalog, ObjectId, Resource, Spec, Trace};

use super::obstacles::{Provision, remove_obstacles};
use super::replayable::MAX_NAMESPACE;

/// How much a [`Finding`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing, though the trace replays.
    Note,
    /// The trace may not mean what it seems to.
    Warning,
    /// SimKube or the API server would object.
    Problem,
}

/// One thing that was noticed, with the first place at which it was.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// Such as `event 3`.
    pub place: String,
    /// What it is.
    pub message: String,
    /// How often it occurs.
    pub count: usize,
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.place, self.message)?;
        if self.count > 1 { write!(out, " ({} times)", self.count) } else { Ok(()) }
    }
}

/// Findings, with repeats counted.
#[derive(Default)]
pub(super) struct Findings {
    pub list: Vec<Finding>,
    places: HashMap<String, usize>,
}

impl Findings {
    pub fn add(&mut self, severity: Severity, place: &str, message: String) {
        let index = *self.places.entry(message).or_insert_with_key(|message| {
            self.list.push(Finding { severity, place: place.to_owned(), message: message.clone(), count: 0 });
            self.list.len() - 1
        });
        self.list[index].count += 1;
    }
}

/// Why a whole object, as the file has it, would not replay.
pub(super) fn server_set_fields(object: &Value) -> Option<&'static str> {
    if !object["status"].is_null() {
        return Some("has a `status`");
    }
    let is_set = |field: &str| !object["metadata"][field].is_null();
    let job_labels = &object["spec"]["selector"]["matchLabels"];
    let is_tied_to_uid =
        ["controller-uid", "batch.kubernetes.io/controller-uid"].iter().any(|label| job_labels[label].is_string());
    let cases = [
        (is_set("uid") || is_set("resourceVersion"), "has a `uid` or `resourceVersion`, which the API server refuses"),
        (is_set("managedFields"), "has `managedFields`, which an apply refuses"),
        (
            object["kind"] == "Pod" && object["spec"]["nodeName"].as_str().is_some_and(|node| !node.is_empty()),
            "is tied to a node of the recorded cluster, so it never runs",
        ),
        (
            object["kind"] == "Job" && object["spec"]["manualSelector"] != true && is_tied_to_uid,
            "has the selector of the recorded Job's uid, which a new Job may not",
        ),
    ];
    cases.into_iter().find(|(holds, _)| *holds).map(|(_, cause)| cause)
}

/// Whether the pods of an object only go to nodes with certain labels, beyond those that every virtual node has.
pub(super) fn needs_node_labels(template: &Value) -> bool {
    let spec = &template["spec"];
    let mut selected = spec["nodeSelector"].as_object().into_iter().flatten();
    let mut spreads = spec["topologySpreadConstraints"].as_array().into_iter().flatten();
    selected.any(|(label, _)| !["type", "kubernetes.io/hostname"].contains(&label.as_str()))
        || spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"].is_object()
        || spreads.any(|spread| spread["whenUnsatisfiable"] == "DoNotSchedule")
}

pub(super) fn has_long_namespace(catalog: &Catalog, object: ObjectId) -> Option<String> {
    (catalog.key(object).namespace.len() > MAX_NAMESPACE)
        .then(|| format!("has a namespace of over {MAX_NAMESPACE} characters, too long for SimKube's prefix"))
}

/// Why an object would be refused, or its pods would never run, in a cluster that has the `provided`.
pub(super) fn invalid_fields(catalog: &Catalog, object: ObjectId, spec: &Spec, provided: &[Provision]) -> Vec<String> {
    let (key, manifest) = (catalog.key(object), catalog.manifest(spec.manifest));
    let obstacles = remove_obstacles(key, &mut catalog.render(object, spec), &catalog.template_paths(key), provided);
    let mut causes: Vec<String> = obstacles.iter().map(|obstacle| obstacle.cause.to_owned()).collect();
    causes.dedup();
    for (container, requests) in spec.requests.iter().enumerate() {
        let exceeds =
            |resource: Resource| manifest.ceiling(container, resource).is_some_and(|limit| requests[resource] > limit);
        if Resource::ALL.into_iter().any(exceeds) {
            causes.push(format!("has a request above its limit in container {container}"));
        }
    }
    if key.template_path().is_some() && manifest.containers() == 0 {
        causes.push("has no containers".to_owned());
    }
    if key.is_workload() {
        let (selector, template) = (&manifest.body()["spec"]["selector"], &manifest.body()["spec"]["template"]);
        let mut labels = selector["matchLabels"].as_object().into_iter().flatten();
        if selector.is_null() || labels.any(|(label, value)| template["metadata"]["labels"][label] != *value) {
            causes.push("has no selector that matches its template's labels".to_owned());
        }
    }
    causes
}

/// A trace, and what was noticed while it was read.
#[derive(Debug)]
pub struct Reading {
    /// The trace.
    pub trace: Trace,
    /// In the order of their first appearance.
    pub findings: Vec<Finding>,
}

impl Reading {
    /// The findings that change what a trace means, which every command shows.
    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Warning)
    }
}
