//! The objects that are not modelled. They do in each synthetic trace what they did in the input.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Observations;
use crate::trace::{Catalog, Change, Lifecycles, ObjectId, Trace};

/// The changes that no walk makes: those of objects that pass through, and arrivals.
#[derive(Debug, Clone)]
pub(super) struct Background {
    /// The objects that exist at the start.
    pub opening: Vec<Change>,
    /// Their later changes, in time order.
    pub later: Vec<Change>,
    pub lifecycles: Lifecycles,
}

impl Background {
    /// Makes what began at `from` open at `time` instead.
    pub fn skip(&mut self, from: i64, time: i64, catalog: &Catalog) {
        // Applying a finished Job or Pod would run it again.
        let mut finished = BTreeSet::new();
        for (owner, lists) in &mut self.lifecycles {
            let key = catalog.key(*owner);
            if key.is_job_or_pod() && lists.values().flatten().all(|pod| pod.end.is_some_and(|end| end <= time)) {
                finished.insert(*owner);
            }
            for pod in lists.values_mut().flatten() {
                if key.is_job_or_pod() {
                    (pod.start, pod.end) = (pod.start.max(time), pod.end.map(|end| end.max(time)));
                } else if key.kind == "CronJob" {
                    // They only say how long its pods run, so none may be cut short.
                    (pod.start, pod.end) = (pod.start + time - from, pod.end.map(|end| end + time - from));
                }
            }
        }
        let passed = self.later.partition_point(|change| change.time <= time);
        let changes = self.opening.drain(..).chain(self.later.drain(..passed));
        let latest: BTreeMap<_, _> = changes.map(|change| (change.object, Change { time, ..change })).collect();
        let is_kept = |change: &Change| !finished.contains(&change.object);
        self.opening = latest.into_values().filter(|change| change.to.is_some() && is_kept(change)).collect();
        self.later.retain(is_kept);
        self.lifecycles.retain(|owner, _| !finished.contains(owner));
    }
}

/// One for each input trace. `is_drawn` says by object whether it is among the arrivals.
pub(super) fn backgrounds(observed: &Observations, is_drawn: &[bool]) -> Vec<Background> {
    let catalog = &observed.catalog;
    let needed: BTreeSet<ObjectId> = catalog.all_references().iter().filter_map(|key| catalog.find(key)).collect();
    let background = |trace: &Trace| {
        let time = observed.origin.time(trace);
        let passes = |change: &Change| !catalog.key(change.object).is_workload() && !is_drawn[change.object.index()];
        let mut opening: BTreeMap<ObjectId, Change> =
            trace.live_at(time).into_iter().filter(passes).map(|change| (change.object, change)).collect();
        // A walk may need a ConfigMap sooner or later than the input did, so one that is referred to is always there.
        let everywhere = std::iter::once(trace).chain(&observed.traces).flat_map(Trace::changes);
        for change in everywhere.filter(|change| needed.contains(&change.object) && change.to.is_some()) {
            opening.entry(change.object).or_insert_with(|| Change { time, ..change.clone() });
        }
        let mut latest: BTreeMap<_, _> = opening.iter().map(|(object, change)| (*object, &change.to)).collect();
        let later = trace.changes().iter().filter(|change| change.time > time && passes(change)).filter(|change| {
            let is_kept = change.to.is_some() || !needed.contains(&change.object);
            is_kept && latest.insert(change.object, &change.to) != Some(&change.to)
        });
        let later = later.cloned().collect();
        let mut lifecycles = trace.lifecycles().clone();
        lifecycles.retain(|owner, _| !is_drawn[owner.index()]);
        Background { opening: opening.into_values().collect(), later, lifecycles }
    };
    observed.traces.iter().map(background).collect()
}
