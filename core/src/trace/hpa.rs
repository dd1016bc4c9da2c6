//! The HorizontalPodAutoscalers of a trace.
//!
//! A live HPA would scale its workload beside SimKube's driver, whose next apply then conflicts and ends the simulation.
//! So skx writes each as a ConfigMap that holds its spec, and reads both forms.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ObjectId, ObjectKey, Trace};
use crate::error::{Error, Result};
use crate::step_series::StepSeries;

/// Marks a ConfigMap that stands for an HPA.
const ANNOTATION: &str = "skx-autoscaler";
/// All that some stored traces have of a `behavior`.
const WINDOW_KEY: &str = "scaleDownWindowSeconds";
/// autoscaling/v1 keeps the fields of v2 in annotations.
const V1_BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";

/// The spec of one HorizontalPodAutoscaler.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hpa {
    /// `minReplicas`, or Kubernetes' default of 1.
    pub min: i64,
    /// `maxReplicas`.
    pub max: i64,
    /// Kubernetes runs an older form of its algorithm where this is not set.
    pub behavior: Option<Behavior>,
    /// `metrics`, as autoscaling/v2 writes them.
    pub metrics: Vec<Value>,
}

/// An HPA's `behavior`. The aliases are how autoscaling/v1 spells the keys.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Behavior {
    /// How it scales up.
    #[serde(alias = "ScaleUp", skip_serializing_if = "Option::is_none")]
    pub scale_up: Option<ScalingRules>,
    /// How it scales down.
    #[serde(alias = "ScaleDown", skip_serializing_if = "Option::is_none")]
    pub scale_down: Option<ScalingRules>,
}

/// How an HPA scales in one direction. What is not set has Kubernetes' default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ScalingRules {
    /// It goes only as far as it has wanted to throughout this time.
    #[serde(alias = "StabilizationWindowSeconds", skip_serializing_if = "Option::is_none")]
    pub stabilization_window_seconds: Option<u32>,
    /// Which of the policies holds.
    #[serde(alias = "SelectPolicy", skip_serializing_if = "Option::is_none")]
    pub select_policy: Option<SelectPolicy>,
    /// How far it may go within a period.
    #[serde(alias = "Policies", skip_serializing_if = "Option::is_none")]
    pub policies: Option<Vec<ScalingPolicy>>,
    /// A quantity, such as `50m`: the share by which the demand may be off before it acts.
    #[serde(alias = "Tolerance", skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<Value>,
}

/// Which of an HPA's policies holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SelectPolicy {
    /// The one that allows the largest change.
    Max,
    /// The one that allows the smallest.
    Min,
    /// It never scales in this direction.
    Disabled,
}

/// The most that an HPA may change within a period.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScalingPolicy {
    /// What `value` counts.
    #[serde(rename = "type", alias = "Type")]
    pub unit: PolicyUnit,
    /// How many.
    #[serde(alias = "Value")]
    pub value: u32,
    /// Within how long.
    #[serde(alias = "PeriodSeconds")]
    pub period_seconds: u32,
}

/// What a [`ScalingPolicy`] counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PolicyUnit {
    /// Replicas.
    Pods,
    /// Hundredths of the replicas at the start of the period.
    Percent,
}

impl Hpa {
    /// Kubernetes' default stabilization window for a scale-down, in seconds.
    pub const SCALE_DOWN_WINDOW: i64 = 300;

    /// The workload and the spec, if `object` is a valid HPA of a Deployment or StatefulSet, or stands for one.
    pub fn of(key: &ObjectKey, object: &Value) -> Option<(ObjectKey, Self)> {
        let spec = spec_of(key, object)?;
        let target = &spec["scaleTargetRef"];
        let target = ObjectKey::new("apps/v1", target["kind"].as_str()?, &key.namespace, target["name"].as_str()?);
        let max = spec["maxReplicas"].as_i64()?.clamp(0, i32::MAX.into());
        let hpa = Self {
            min: spec["minReplicas"].as_i64().unwrap_or(1).clamp(0, max),
            max,
            behavior: Deserialize::deserialize(&spec["behavior"]).ok()?,
            metrics: spec["metrics"].as_array().cloned().unwrap_or_default(),
        };
        target.is_workload().then_some((target, hpa))
    }

    /// One that has these bounds and Kubernetes' defaults, and may aim at a utilization of CPU, in percent.
    pub fn new(min: i64, max: i64, target: Option<i64>) -> Self {
        Self {
            min,
            max,
            behavior: None,
            metrics: target.map(|percent| cpu_metric(percent.into())).into_iter().collect(),
        }
    }

    /// The utilization of CPU that it aims at, in percent.
    pub fn target(&self) -> Option<f64> {
        let sources = self.metrics.iter().flat_map(|metric| [&metric["resource"], &metric["containerResource"]]);
        let mut targets = sources
            .filter(|source| source["name"] == "cpu")
            .filter_map(|source| source["target"]["averageUtilization"].as_f64());
        targets.find(|percent| *percent > 0.0)
    }

    /// Its stabilization window for a scale-down, if it sets one.
    pub fn scale_down_window(&self) -> Option<i64> {
        Some(self.behavior.as_ref()?.scale_down.as_ref()?.stabilization_window_seconds?.into())
    }

    /// The ConfigMap called `name` that stands for the HPA of `target`.
    pub fn to_config_map(&self, name: &str, target: &ObjectKey) -> Value {
        let (min, max) = (self.min.to_string(), self.max.to_string());
        let mut data = json!({ "kind": target.kind, "name": target.name, "minReplicas": min, "maxReplicas": max });
        if let Some(behavior) = &self.behavior {
            data["behavior"] = json!(behavior).to_string().into();
        }
        if !self.metrics.is_empty() {
            data["metrics"] = json!(self.metrics).to_string().into();
        }
        let metadata = json!({ "name": name, "namespace": target.namespace, "annotations": { ANNOTATION: "true" } });
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data })
    }
}

/// As autoscaling/v2 has it, if `object` is an HPA or stands for one.
fn spec_of(key: &ObjectKey, object: &Value) -> Option<Value> {
    if key.is_autoscaler() {
        return Some(spec_as_v2(object));
    }
    let stands_for_one = key.kind == "ConfigMap" && object["metadata"]["annotations"][ANNOTATION] == "true";
    stands_for_one.then(|| spec_in_config_map(&object["data"]))
}

/// The JSON in a string. Null for anything else.
fn parsed(text: &Value) -> Value {
    text.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

fn cpu_metric(percent: Value) -> Value {
    let cpu = json!({ "name": "cpu", "target": { "type": "Utilization", "averageUtilization": percent } });
    json!({ "type": "Resource", "resource": cpu })
}

fn spec_as_v2(object: &Value) -> Value {
    let mut spec = object["spec"].as_object().cloned().unwrap_or_default();
    spec.entry("behavior").or_insert_with(|| parsed(&object["metadata"]["annotations"][V1_BEHAVIOR]));
    if let Some(percent) = spec.remove("targetCPUUtilizationPercentage") {
        spec.insert("metrics".to_owned(), json!([cpu_metric(percent)]));
    }
    spec.into()
}

fn spec_in_config_map(data: &Value) -> Value {
    let mut spec = json!({ "scaleTargetRef": data });
    for key in ["minReplicas", "maxReplicas", "behavior", "metrics"] {
        spec[key] = parsed(&data[key]);
    }
    if let Some(window) = parsed(&data[WINDOW_KEY]).as_u64() {
        spec["behavior"] = json!({ "scaleDown": { "stabilizationWindowSeconds": window } });
    }
    spec
}

impl Trace {
    /// Refuses an HPA whose `behavior` cannot be read, since its workload would otherwise scale with no bounds.
    pub(crate) fn check_hpas(&self) -> Result<()> {
        let catalog = self.catalog();
        for (object, key) in catalog.objects().filter(|(_, key)| key.is_autoscaler() || key.kind == "ConfigMap") {
            for spec in catalog.manifests_of(object).filter_map(|own| spec_of(key, catalog.manifest(own).body())) {
                Option::<Behavior>::deserialize(&spec["behavior"])
                    .map_err(|cause| Error::input(format!("the `behavior` of {key}"), cause))?;
            }
        }
        Ok(())
    }

    /// For each workload that a HorizontalPodAutoscaler of the trace targets: its spec, or `None` once it is deleted.
    pub fn hpas(&self) -> BTreeMap<ObjectId, StepSeries<Option<Hpa>>> {
        let (catalog, mut histories) = (self.catalog(), BTreeMap::<_, StepSeries<_>>::new());
        let mut targets = BTreeMap::new();
        for change in self.changes() {
            if let Some(target) = targets.remove(&change.object) {
                histories.entry(target).or_default().push(change.time, None);
            }
            if let Some(applied) = &change.to
                && let Some((target, hpa)) =
                    Hpa::of(catalog.key(change.object), catalog.manifest(applied.manifest).body())
                && let Some(target) = catalog.find(&target)
            {
                targets.insert(change.object, target);
                histories.entry(target).or_default().push(change.time, Some(hpa));
            }
        }
        histories
    }
}
