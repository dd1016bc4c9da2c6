//! Traces that are built again from another: a part of it, an edited copy, or one with a shared catalog.

use std::sync::Arc;

use super::{Catalog, Lifecycle, ObjectKey, Trace, TraceBuilder};
use crate::error::{Error, Result};

impl Trace {
    /// The part from `start` to `end`. It keeps nothing from outside, not even in its catalog: a generator that is
    /// given a prefix cannot see the tail.
    pub fn window(&self, start: i64, end: i64) -> Result<Self> {
        self.window_into(Catalog::default(), start, end)
    }

    /// The same trace after `edit` has seen each whole object that is applied. It must not change their names.
    pub fn with_objects_edited(
        &self,
        mut edit: impl FnMut(&ObjectKey, &mut serde_json::Value),
    ) -> Result<Self, String> {
        let mut builder = TraceBuilder::default();
        self.catalog
            .custom_templates
            .clone()
            .into_iter()
            .for_each(|(gvk, paths)| builder.declare_templates(gvk, paths));
        builder.advance(self.start)?;
        for change in self.changes() {
            builder.advance(change.time)?;
            let Some(spec) = &change.to else {
                builder.copy(&self.catalog, change.object, None);
                continue;
            };
            let mut object = self.catalog.render(change.object, spec);
            edit(self.catalog.key(change.object), &mut object);
            builder.apply(object)?;
        }
        builder.advance(self.end)?;
        self.copy_gauges(&mut builder, self.start, self.end)?;
        builder.add_holes(&self.holes);
        let mut edited = builder.finish()?;
        let renumbered = self
            .lifecycles
            .iter()
            .filter_map(|(owner, lists)| Some((edited.catalog.find(self.catalog.key(*owner))?, lists.clone())));
        edited.lifecycles = renumbered.collect();
        Ok(edited)
    }

    fn copy_gauges(&self, builder: &mut TraceBuilder, start: i64, end: i64) -> Result<(), String> {
        for (workload, gauge) in self.gauges() {
            if let Some(workload) = builder.catalog().find(self.catalog.key(*workload)) {
                builder.set_gauge(workload, gauge.window(start, end))?;
            }
        }
        Ok(())
    }

    /// Whether it opens empty, and all its objects then come in one second and stay as they are.
    fn has_only_late_objects(&self) -> bool {
        self.opening().is_empty() && self.events().take(2).count() == 1
    }

    /// Such a trace shows what exists but no change, and so a generator takes its objects to be there from the start.
    pub(crate) fn with_late_objects_in_opening(mut self) -> Self {
        if self.has_only_late_objects() {
            let start = self.start;
            Arc::make_mut(&mut self.changes).iter_mut().for_each(|change| change.time = start);
        }
        self
    }

    /// The same traces, with ids that mean the same in all of them.
    pub(crate) fn with_shared_catalog(mut traces: Vec<Self>) -> Result<Vec<Self>> {
        if traces.len() > 1 {
            let mut catalog = Arc::default();
            for trace in &mut traces {
                *trace = trace.window_into(Catalog::clone(&catalog), trace.start, trace.end)?;
                catalog = trace.catalog.clone();
            }
            traces.iter_mut().for_each(|trace| trace.catalog = catalog.clone());
        }
        Ok(traces)
    }

    fn window_into(&self, mut catalog: Catalog, start: i64, end: i64) -> Result<Self> {
        catalog.custom_templates.extend(self.catalog.custom_templates.clone());
        let mut builder = TraceBuilder::with_catalog(catalog);
        builder.advance(start).map_err(Error::Input)?;
        let inside = self.changes.iter().filter(|change| start < change.time && change.time <= end);
        for change in self.live_at(start).iter().chain(inside) {
            builder.advance(change.time).map_err(Error::Input)?;
            builder.copy(&self.catalog, change.object, change.to.as_ref());
        }
        builder.advance(end).map_err(Error::Input)?;
        self.copy_gauges(&mut builder, start, end).map_err(Error::Input)?;
        for (owner, lists) in &self.lifecycles {
            let Some(owner) = builder.catalog().find(self.catalog.key(*owner)) else { continue };
            for (hash, pod) in lists.iter().flat_map(|(hash, pods)| pods.iter().map(move |pod| (*hash, pod))) {
                // A recording may end on its last event while its pods finish later; only a cut hides that.
                let visible = |time: i64| time <= end || end >= self.end;
                if visible(pod.start) {
                    let seen = Lifecycle { start: pod.start, end: pod.end.filter(|time| visible(*time)) };
                    builder.add_lifecycle(owner, hash, seen).map_err(Error::Input)?;
                }
            }
        }
        builder.add_holes(&self.holes);
        Ok(Self { timezone: self.timezone.clone(), ..builder.finish().map_err(Error::Input)? })
    }
}
