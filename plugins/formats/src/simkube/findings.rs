//! What may be wrong with a trace that can still be read.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value;
use skx_core::{Manifest, ObjectKey, Resource, Spec, Trace};

/// SimKube puts `virtual-` before a namespace, which may then have 63 characters.
const MAX_NAMESPACE: usize = 55;

/// How much a [`Finding`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing, and mended in what skx writes.
    Note,
    /// The trace may not mean what it seems to.
    Warning,
    /// SimKube or the API server would object.
    Problem,
}

/// One thing that was noticed, with the first place at which it was.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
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
    (is_set("uid") || is_set("resourceVersion"))
        .then_some("has a `uid` or `resourceVersion`, which the API server refuses")
}

/// Why the API server would refuse an object. These are the common reasons, not all of them.
pub(super) fn invalid_fields(key: &ObjectKey, manifest: &Manifest, spec: &Spec) -> Vec<String> {
    let mut causes = Vec::new();
    if key.namespace.len() > MAX_NAMESPACE {
        causes.push(format!("has a namespace of over {MAX_NAMESPACE} characters, too long for SimKube's prefix"));
    }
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
#[non_exhaustive]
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
