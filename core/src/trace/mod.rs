//! A trace: which objects change when, whatever file it came from.

mod builder;
mod catalog;
mod change;
mod cut;
mod filling;
mod gauge;
mod hole;
mod hpa;
mod ids;
mod manifest;
mod object;
mod overlap;
mod quantity;
mod references;
mod resources;
mod shifted;
mod time_point;
#[cfg(feature = "readers")]
mod timestamp;
mod window;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::builder::TraceBuilder;
pub use self::catalog::Catalog;
pub use self::change::{Change, ContainerRequests, Lifecycle, Lifecycles, Spec};
pub use self::cut::Cut;
pub use self::gauge::{Gauge, Gauges};
pub use self::hole::Hole;
pub use self::hpa::{Behavior, Hpa, PolicyUnit, ScalingPolicy, ScalingRules, SelectPolicy};
pub use self::ids::{ManifestId, ObjectId};
pub use self::manifest::Manifest;
pub use self::object::ObjectKey;
pub use self::quantity::{Quantity, QuantityError};
pub use self::references::retain_references;
pub use self::resources::{ABSENT, Measure, Requests, Resource};
pub use self::shifted::Shifted;
pub use self::time_point::TimePoint;
#[cfg(feature = "readers")]
pub use self::timestamp::{format_date, read_date, spell_date, unix_seconds};
use crate::calendar::Timezone;
use crate::error::{Error, Result};
use crate::step_series::StepSeries;

/// Receives the changes of one second at a time.
pub type EventSink<'a> = dyn FnMut(i64, &[Change]) -> Result<()> + 'a;

/// A trace that can be written without being held in memory.
pub trait EventSource {
    /// What the ids in the changes stand for.
    fn catalog(&self) -> &Arc<Catalog>;

    /// Sends the opening, which may be empty, and then each later second in which something changes.
    fn stream(&self, sink: &mut EventSink<'_>) -> Result<Ending>;
}

/// What is known of a trace once its events have been sent.
#[derive(Debug, Clone, Default)]
pub struct Ending {
    /// Unix seconds.
    pub end: i64,
    /// The pods that ran.
    pub lifecycles: Lifecycles,
    /// What else is known of its workloads.
    pub gauges: Gauges,
    /// In a recording: where nothing is known.
    pub holes: Vec<Hole>,
    /// Change events after the opening.
    pub events: u64,
    /// Scopes that ended in a state with no exit.
    pub held_scopes: usize,
    /// The input's workloads that stayed long at the most replicas that their graph has, above all that they had.
    pub at_ceiling: Vec<ObjectId>,
    /// The input's workloads that wanted more replicas than their HPA allows, each with the seconds for which it did.
    pub at_autoscaler_max: BTreeMap<ObjectId, i64>,
    /// In a sample: the most replicas that all workloads had at once.
    pub peak_replicas: i64,
}

/// A trace in memory. Every change in it changes something.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trace {
    catalog: Arc<Catalog>,
    start: i64,
    end: i64,
    /// The changes and the gauges are most of its memory, so its clones share them.
    changes: Arc<Vec<Change>>,
    lifecycles: Lifecycles,
    gauges: Arc<Gauges>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    holes: Vec<Hole>,
    #[serde(default, skip_serializing_if = "Timezone::is_default")]
    timezone: Timezone,
}

impl Trace {
    /// The annotation on objects that come from a simulation, so that they are never taken for a recording.
    pub const SIMULATED_ANNOTATION: &str = "skx-simulated";

    /// Times beyond this are mistakes, and sums of times within it cannot overflow.
    pub const MAX_TIME: i64 = 1 << 40;

    /// The most objects in a trace that is read or built.
    pub const MAX_OBJECTS: usize = 1_000_000;
    /// The most changes in a trace that is held in memory.
    pub const MAX_CHANGES: usize = 32_000_000;

    /// Holds all that `source` sends.
    pub fn collect(source: &dyn EventSource) -> Result<Self> {
        Self::collect_with_ending(source).map(|(trace, _)| trace)
    }

    /// The same, with what the trace does not keep of the source's ending.
    pub fn collect_with_ending(source: &dyn EventSource) -> Result<(Self, Ending)> {
        let (mut start, mut changes) = (None, Vec::new());
        let mut ending = source.stream(&mut |time, event| {
            start.get_or_insert(time);
            changes.extend_from_slice(event);
            check_size(0, changes.len()).map_err(Error::Limit)
        })?;
        let trace = Self {
            catalog: source.catalog().clone(),
            start: start.unwrap_or(ending.end),
            end: ending.end,
            changes: changes.into(),
            lifecycles: std::mem::take(&mut ending.lifecycles),
            gauges: std::mem::take(&mut ending.gauges).into(),
            holes: std::mem::take(&mut ending.holes),
            timezone: Timezone::default(),
        };
        Ok((trace, ending))
    }

    /// The same trace with no [gauges](Self::gauges), which may be most of its memory.
    #[must_use]
    pub fn without_gauges(self) -> Self {
        Self { gauges: Arc::default(), ..self }
    }

    /// What the ids in the changes stand for.
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    /// The time of the first event, in Unix seconds.
    pub fn start(&self) -> i64 {
        self.start
    }

    /// The time of the last event.
    pub fn end(&self) -> i64 {
        self.end
    }

    /// Seconds from the first event to the last.
    pub fn duration(&self) -> i64 {
        self.end - self.start
    }

    /// The [sampling step](crate::summary::sampling_step) of the times between two changes of an object.
    pub fn sampling_step(&self) -> i64 {
        let mut latest = vec![None; self.catalog.objects().len()];
        let gaps = self
            .later_changes()
            .iter()
            .filter_map(|change| Some(change.time - latest[change.object.index()].replace(change.time)?));
        crate::summary::sampling_step(gaps)
    }

    /// The opening and all later changes, in time order.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The objects that exist after all events at the first timestamp.
    pub fn opening(&self) -> &[Change] {
        &self.changes[..self.changes.partition_point(|change| change.time <= self.start)]
    }

    /// The changes after the opening.
    pub fn later_changes(&self) -> &[Change] {
        &self.changes[self.opening().len()..]
    }

    /// The changes after the opening, one slice for each second that has any.
    pub fn events(&self) -> impl Iterator<Item = &[Change]> {
        self.later_changes().chunk_by(|a, b| a.time == b.time)
    }

    /// Each change, opening included, with what its object was before it.
    pub fn transitions(&self) -> impl Iterator<Item = (Option<&Spec>, &Change)> {
        let mut live = vec![None; self.catalog.objects().len()];
        self.changes
            .iter()
            .map(move |change| (std::mem::replace(&mut live[change.object.index()], change.to.as_ref()), change))
    }

    /// By object: a workload's `measure`, which is 0 while it does not exist. Empty for one that the trace never has,
    /// and for other objects.
    pub fn histories(&self, measure: Measure) -> Vec<StepSeries<i64>> {
        let mut histories = vec![StepSeries::default(); self.catalog.objects().len()];
        let is_workload: Vec<bool> = self.catalog.objects().map(|(_, key)| key.is_workload()).collect();
        for change in self.changes.iter().filter(|change| is_workload[change.object.index()]) {
            let own = &mut histories[change.object.index()];
            if own.points().is_empty() {
                own.push(self.start, 0);
            }
            own.push(change.time, change.to.as_ref().map_or(0, |spec| spec.measure(measure)));
        }
        histories.iter_mut().for_each(StepSeries::shrink_to_fit);
        histories
    }

    /// How many changes each object has.
    pub(crate) fn changes_by_object(&self) -> Vec<usize> {
        let mut counts = vec![0; self.catalog.objects().len()];
        self.changes.iter().for_each(|change| counts[change.object.index()] += 1);
        counts
    }

    /// The same trace, with other replicas in each change for which `replicas` gives any.
    pub(crate) fn with_replicas(&self, replicas: impl Fn(&Change) -> Option<u32>) -> Self {
        let (mut live, mut changes) = (vec![None; self.catalog.objects().len()], Vec::new());
        for change in self.changes() {
            let Some(replicas) = replicas(change) else {
                changes.push(change.clone());
                continue;
            };
            let to = change.to.clone().map(|spec| Spec { replicas, ..spec });
            if std::mem::replace(&mut live[change.object.index()], to.clone()) != to {
                changes.push(Change { to, ..*change });
            }
        }
        let (catalog, holes, timezone) = (self.catalog.clone(), self.holes.clone(), self.timezone.clone());
        Self {
            catalog,
            changes: changes.into(),
            lifecycles: Lifecycles::new(),
            gauges: Arc::default(),
            holes,
            timezone,
            ..*self
        }
    }

    /// Whether any object has [`Trace::SIMULATED_ANNOTATION`].
    pub fn is_simulated(&self) -> bool {
        let mut manifests = self.catalog.objects().flat_map(|(object, _)| self.catalog.manifests_of(object));
        manifests.any(|id| {
            !self.catalog.manifest(id).body()["metadata"]["annotations"][Self::SIMULATED_ANNOTATION].is_null()
        })
    }

    /// The most replicas that all workloads had at once.
    pub fn peak_replicas(&self) -> i64 {
        let replicas = |spec: Option<&Spec>| spec.map_or(0, |spec| i64::from(spec.replicas));
        let (mut total, mut peak, mut now) = (0, 0, self.start);
        for (before, change) in self.transitions().filter(|(_, change)| self.catalog.key(change.object).is_workload()) {
            if std::mem::replace(&mut now, change.time) < change.time {
                peak = peak.max(total);
            }
            total += replicas(change.to.as_ref()) - replicas(before);
        }
        peak.max(total)
    }

    /// The pods that ran.
    pub fn lifecycles(&self) -> &Lifecycles {
        &self.lifecycles
    }

    /// Its workloads' utilization if it is a recording, or their demand if it is a sample.
    pub fn gauges(&self) -> &Gauges {
        &self.gauges
    }

    /// The clock that its cycles keep. A trace file does not hold it.
    pub fn timezone(&self) -> &Timezone {
        &self.timezone
    }

    /// See [`Self::timezone`].
    pub fn set_timezone(&mut self, timezone: Timezone) {
        self.timezone = timezone;
    }

    /// The objects that exist after all changes up to `time`, as changes at that time.
    pub fn live_at(&self, time: i64) -> Vec<Change> {
        let mut latest = vec![None; self.catalog.objects().len()];
        for change in self.changes.iter().take_while(|change| change.time <= time) {
            latest[change.object.index()] = change.to.is_some().then_some(change);
        }
        latest.into_iter().flatten().map(|change| Change { time, ..change.clone() }).collect()
    }

    fn clip_lifecycles(&mut self) {
        for pod in self.lifecycles.values_mut().flat_map(BTreeMap::values_mut).flatten() {
            pod.start = pod.start.max(self.start);
            pod.end = pod.end.map(|end| end.max(self.start));
        }
    }
}

fn check_size(objects: usize, changes: usize) -> Result<(), String> {
    let counts = [("objects", objects, Trace::MAX_OBJECTS), ("changes", changes, Trace::MAX_CHANGES)];
    match counts.into_iter().find(|(_, count, limit)| count > limit) {
        Some((what, _, limit)) => Err(format!("the trace has more {what} than the limit of {limit}")),
        None => Ok(()),
    }
}

impl EventSource for Trace {
    fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    fn stream(&self, sink: &mut EventSink<'_>) -> Result<Ending> {
        sink(self.start, self.opening())?;
        let mut events = 0;
        for event in self.events() {
            sink(event[0].time, event)?;
            events += 1;
        }
        Ok(Ending {
            end: self.end,
            lifecycles: self.lifecycles.clone(),
            gauges: self.gauges().clone(),
            holes: self.holes.clone(),
            events,
            ..Ending::default()
        })
    }
}
