//! Builds a trace from applications and deletions in time order, and keeps only what changes something.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::catalog::Catalog;
use super::ids::ObjectId;
use super::manifest::Manifest;
use super::object::ObjectKey;
use super::{Change, Gauge, Gauges, Hole, Lifecycle, Lifecycles, Spec, Trace, check_size};

fn check_time(time: i64) -> Result<(), String> {
    if time.unsigned_abs() > Trace::MAX_TIME as u64 {
        return Err(format!("the time {time} is out of range; times are in seconds"));
    }
    Ok(())
}

/// Collects a trace. Errors are plain causes, to which the reader of a file adds the place.
#[derive(Debug, Clone, Default)]
pub struct TraceBuilder {
    catalog: Catalog,
    span: Option<(i64, i64)>,
    changes: Vec<Change>,
    /// Each object as it was before the current second.
    settled: Vec<Option<Spec>>,
    /// What the current second has done to each object, and whether it deleted the object on the way.
    pending: BTreeMap<ObjectId, (Option<Spec>, bool)>,
    lifecycles: Lifecycles,
    gauges: Gauges,
    holes: Vec<Hole>,
}

impl TraceBuilder {
    /// Moves the clock to `time`, in Unix seconds. The first call starts the trace, and the last ends it.
    pub fn advance(&mut self, time: i64) -> Result<(), String> {
        check_time(time)?;
        let (start, now) = self.span.unwrap_or((time, time));
        if time < now {
            return Err(format!("time goes backwards, from {now} to {time}"));
        }
        if time > now {
            self.settle(now);
        }
        self.span = Some((start, time));
        check_size(self.catalog.objects().len(), self.changes.len())
    }

    /// Applies a whole object now, and gives what it has become.
    pub fn apply(&mut self, object: Value) -> Result<(ObjectId, Spec), String> {
        let key = ObjectKey::of(&object)?;
        let (manifest, replicas, requests) =
            Manifest::split(&key, object).map_err(|cause| format!("{key}: {cause}"))?;
        let (object, manifest) = self.catalog.add(key, Arc::new(manifest));
        let spec = Spec { manifest, replicas, requests };
        self.set(object, Some(spec.clone()));
        Ok((object, spec))
    }

    /// Sets or deletes, now, an object that was applied before. The manifest must be one of that object's.
    pub fn set(&mut self, object: ObjectId, to: Option<Spec>) {
        let entry = self.pending.entry(object).or_default();
        entry.1 |= to.is_none();
        entry.0 = to;
    }

    /// The object's spec at this moment, if it exists.
    pub fn current(&self, object: ObjectId) -> Option<&Spec> {
        self.pending.get(&object).map(|(to, _)| to).or_else(|| self.settled.get(object.index()))?.as_ref()
    }

    /// The objects and manifests so far.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Says where the pod templates of a custom kind are.
    pub fn declare_templates(&mut self, gvk: String, paths: Vec<String>) {
        self.catalog.custom_templates.insert(gvk, paths);
    }

    /// Records one pod of `owner`. `pod_hash` is SimKube's hash of the pod's spec.
    pub fn add_lifecycle(&mut self, owner: ObjectId, pod_hash: u64, lifecycle: Lifecycle) -> Result<(), String> {
        [lifecycle.start].into_iter().chain(lifecycle.end).try_for_each(check_time)?;
        if let Some(end) = lifecycle.end.filter(|end| *end < lifecycle.start) {
            return Err(format!("a pod ends at {end}, before its start at {}", lifecycle.start));
        }
        self.lifecycles.entry(owner).or_default().entry(pod_hash).or_default().push(lifecycle);
        Ok(())
    }

    /// Sets what else is known of a workload. What lies outside the trace is left out.
    pub fn set_gauge(&mut self, workload: ObjectId, gauge: Gauge) -> Result<(), String> {
        let key = self.catalog.key(workload);
        if !key.is_workload() || !gauge.is_valid() {
            return Err(format!("{key} is no workload, or its utilization or demand is negative or out of order"));
        }
        self.gauges.insert(workload, gauge);
        Ok(())
    }

    /// Says that nothing is known of these stretches. What lies outside the trace is left out.
    pub fn add_holes(&mut self, holes: &[Hole]) {
        self.holes.extend(holes);
    }

    /// Copies a change of another trace, at the current time.
    pub(super) fn copy(&mut self, from: &Catalog, object: ObjectId, to: Option<&Spec>) {
        let key = from.key(object);
        match to {
            Some(spec) => {
                let (object, manifest) = self.catalog.add(key.clone(), from.manifest(spec.manifest).clone());
                self.set(object, Some(Spec { manifest, ..spec.clone() }));
            }
            None => {
                if let Some(object) = self.catalog.find(key) {
                    self.set(object, None);
                }
            }
        }
    }

    pub(super) fn with_catalog(catalog: Catalog) -> Self {
        Self { catalog, ..Self::default() }
    }

    fn settle(&mut self, time: i64) {
        self.settled.resize(self.catalog.objects().len(), None);
        for (object, (to, deleted)) in std::mem::take(&mut self.pending) {
            let before = &mut self.settled[object.index()];
            // A Job that is deleted and made again runs again, even if nothing in it differs.
            if deleted && to.is_some() && before.is_some() && !self.catalog.key(object).is_workload() {
                self.changes.push(Change { time, object, to: None });
                *before = None;
            }
            if *before != to {
                before.clone_from(&to);
                self.changes.push(Change { time, object, to });
            }
        }
    }

    /// The trace. Lifecycles that began before it are clipped to its start.
    pub fn finish(mut self) -> Result<Trace, String> {
        let (start, end) = self.span.ok_or("the trace has no events")?;
        self.settle(end);
        check_size(self.catalog.objects().len(), self.changes.len())?;
        let gauges = self.gauges.into_iter().map(|(workload, gauge)| (workload, gauge.window(start, end)));
        let gauges = gauges.filter(|(_, gauge)| *gauge != Gauge::default()).collect();
        let mut trace = Trace {
            catalog: Arc::new(self.catalog),
            start,
            end,
            changes: self.changes.into(),
            lifecycles: self.lifecycles,
            gauges: Arc::new(gauges),
            holes: Vec::new(),
            timezone: Default::default(),
        };
        trace.add_holes(&self.holes);
        trace.clip_lifecycles();
        Ok(trace)
    }
}
