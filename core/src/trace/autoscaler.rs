//! What the HorizontalPodAutoscalers of a trace allow their workloads.
//!
//! A live HPA would scale its workload beside SimKube's driver, whose next apply then conflicts and ends the simulation.
//! So skx writes each as a ConfigMap that holds its bounds, and reads both forms.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{ObjectId, ObjectKey, Trace};

/// Marks a ConfigMap that stands for an HPA.
const ANNOTATION: &str = "skx-autoscaler";
const WINDOW_KEY: &str = "scaleDownWindowSeconds";

/// What one HorizontalPodAutoscaler allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Autoscaler {
    /// `minReplicas`, or Kubernetes' default of 1.
    pub min: i64,
    /// `maxReplicas`.
    pub max: i64,
    /// `behavior.scaleDown.stabilizationWindowSeconds`, if it is set.
    pub scale_down_window: Option<i64>,
}

/// One workload's autoscaler from each time on, in time order. `None` where it is deleted.
pub type AutoscalerHistory = Vec<(i64, Option<Autoscaler>)>;

impl Autoscaler {
    /// The workload and its bounds, if `object` is the HPA of a Deployment or StatefulSet, or stands for one.
    #[doc(hidden)]
    pub fn of(key: &ObjectKey, object: &Value) -> Option<(ObjectKey, Self)> {
        let (target, [min, max, window]) = if key.is_autoscaler() {
            let spec = &object["spec"];
            let window = &spec["behavior"]["scaleDown"]["stabilizationWindowSeconds"];
            (&spec["scaleTargetRef"], [&spec["minReplicas"], &spec["maxReplicas"], window].map(Value::as_i64))
        } else if key.kind == "ConfigMap" && object["metadata"]["annotations"][ANNOTATION] == "true" {
            let data = &object["data"];
            (data, ["minReplicas", "maxReplicas", WINDOW_KEY].map(|name| data[name].as_str()?.parse().ok()))
        } else {
            return None;
        };
        let target = ObjectKey::new("apps/v1", target["kind"].as_str()?, &key.namespace, target["name"].as_str()?);
        let max = max?.clamp(0, i32::MAX.into());
        let autoscaler = Self { min: min.unwrap_or(1).clamp(0, max), max, scale_down_window: window };
        target.is_workload().then_some((target, autoscaler))
    }

    /// The ConfigMap called `name` that stands for the HPA of `target`.
    #[doc(hidden)]
    pub fn to_config_map(self, name: &str, target: &ObjectKey) -> Value {
        let (min, max) = (self.min.to_string(), self.max.to_string());
        let mut data = json!({ "kind": target.kind, "name": target.name, "minReplicas": min, "maxReplicas": max });
        if let Some(window) = self.scale_down_window {
            data[WINDOW_KEY] = window.to_string().into();
        }
        let metadata = json!({ "name": name, "namespace": target.namespace, "annotations": { ANNOTATION: "true" } });
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data })
    }
}

impl Trace {
    /// For each workload that a HorizontalPodAutoscaler of the trace targets.
    pub fn autoscalers(&self) -> BTreeMap<ObjectId, AutoscalerHistory> {
        let (catalog, mut histories) = (self.catalog(), BTreeMap::<_, AutoscalerHistory>::new());
        let mut targets = BTreeMap::new();
        for change in self.changes() {
            if let Some(target) = targets.remove(&change.object) {
                histories.entry(target).or_default().push((change.time, None));
            }
            if let Some(applied) = &change.to
                && let Some((target, autoscaler)) =
                    Autoscaler::of(catalog.key(change.object), catalog.manifest(applied.manifest).body())
                && let Some(target) = catalog.find(&target)
            {
                targets.insert(change.object, target);
                histories.entry(target).or_default().push((change.time, Some(autoscaler)));
            }
        }
        histories
    }
}
