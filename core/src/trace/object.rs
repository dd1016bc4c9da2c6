//! What identifies an object, and what skx knows about its kind.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An object's identity. Two kinds, or two namespaces, may share a name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectKey {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// `metadata.namespace`.
    pub namespace: String,
    /// `metadata.name`.
    pub name: String,
}

impl ObjectKey {
    /// The key with these four parts.
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// Reads the key of a whole object, or of a stub that only names one.
    pub fn of(object: &Value) -> Result<Self, String> {
        let text = |value: &Value, field: &str| match value.as_str() {
            Some(text) if !text.is_empty() => Ok(text.to_owned()),
            _ => Err(format!("the object has no `{field}`, which SimKube needs")),
        };
        Ok(Self {
            api_version: text(&object["apiVersion"], "apiVersion")?,
            kind: text(&object["kind"], "kind")?,
            name: text(&object["metadata"]["name"], "metadata.name")?,
            namespace: text(&object["metadata"]["namespace"], "metadata.namespace")?,
        })
    }

    /// SimKube's name for the kind, such as `apps/v1.Deployment`.
    pub fn gvk(&self) -> String {
        format!("{}.{}", self.api_version, self.kind)
    }

    /// `namespace/name`.
    pub fn namespaced_name(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// Whether skx models it as a workload: a pod template with a number of replicas.
    pub fn is_workload(&self) -> bool {
        self.api_version == "apps/v1" && matches!(self.kind.as_str(), "Deployment" | "StatefulSet")
    }

    /// Whether it arrives, runs and ends: a Job or a bare Pod.
    pub fn is_job_or_pod(&self) -> bool {
        matches!((self.api_version.as_str(), self.kind.as_str()), ("batch/v1", "Job") | ("v1", "Pod"))
    }

    /// Whether it is a HorizontalPodAutoscaler.
    pub fn is_autoscaler(&self) -> bool {
        self.kind == "HorizontalPodAutoscaler"
    }

    /// The JSON pointer to the pod template, for the kinds that are built into Kubernetes.
    pub fn template_path(&self) -> Option<&'static str> {
        match (self.api_version.as_str(), self.kind.as_str()) {
            ("apps/v1", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") | ("batch/v1", "Job") => {
                Some("/spec/template")
            }
            ("batch/v1", "CronJob") => Some("/spec/jobTemplate/spec/template"),
            ("v1", "Pod") => Some(""),
            _ => None,
        }
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}
