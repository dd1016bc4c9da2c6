//! What the HorizontalPodAutoscalers of a trace allow their workloads.

use std::collections::BTreeMap;

use super::{ObjectId, ObjectKey, Trace};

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

impl Trace {
    /// For each workload that a HorizontalPodAutoscaler of the trace targets.
    pub fn autoscalers(&self) -> BTreeMap<ObjectId, AutoscalerHistory> {
        let (catalog, mut histories) = (self.catalog(), BTreeMap::<_, AutoscalerHistory>::new());
        let mut targets = BTreeMap::new();
        for change in self.changes() {
            let key = catalog.key(change.object);
            if key.kind != "HorizontalPodAutoscaler" {
                continue;
            }
            if let Some(target) = targets.remove(&change.object) {
                histories.entry(target).or_default().push((change.time, None));
            }
            let Some(applied) = &change.to else { continue };
            let spec = &catalog.manifest(applied.manifest).body()["spec"];
            let [kind, name] = ["kind", "name"].map(|field| spec["scaleTargetRef"][field].as_str().unwrap_or_default());
            let target = catalog.find(&ObjectKey::new("apps/v1", kind, &key.namespace, name));
            let (Some(target), Some(max)) = (target, spec["maxReplicas"].as_i64()) else { continue };
            let max = max.clamp(0, i32::MAX.into());
            let autoscaler = Autoscaler {
                min: spec["minReplicas"].as_i64().unwrap_or(1).clamp(0, max),
                max,
                scale_down_window: spec["behavior"]["scaleDown"]["stabilizationWindowSeconds"].as_i64(),
            };
            targets.insert(change.object, target);
            histories.entry(target).or_default().push((change.time, Some(autoscaler)));
        }
        histories
    }
}
