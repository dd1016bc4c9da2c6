//! A trace: which objects change when, whatever file it came from.

mod autoscaler;
mod builder;
mod catalog;
mod change;
mod cut;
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

pub use self::autoscaler::{Autoscaler, AutoscalerHistory};
pub use self::builder::TraceBuilder;
pub use self::catalog::Catalog;
pub use self::change::{Change, ContainerRequests, Lifecycle, Lifecycles, Spec};
pub use self::cut::Cut;
pub use self::ids::{ManifestId, ObjectId};
pub use self::manifest::Manifest;
pub use self::object::ObjectKey;
pub use self::quantity::{Quantity, QuantityError};
pub use self::references::retain_references;
pub use self::resources::{ABSENT, Measure, Requests, Resource};
pub use self::shifted::Shifted;
pub use self::time_point::TimePoint;
#[cfg(feature = "readers")]
#[doc(hidden)]
pub use self::timestamp::{format_date, read_date, spell_date, unix_seconds};
use crate::error::{Error, Result};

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
#[non_exhaustive]
pub struct Ending {
    /// Unix seconds.
    pub end: i64,
    /// The pods that ran.
    pub lifecycles: Lifecycles,
    /// Change events after the opening.
    pub events: u64,
    /// Scopes that ended in a state with no exit.
    pub held_scopes: usize,
    /// The input's workloads that stayed long at the most replicas that their graph has, above all that they had.
    pub at_ceiling: Vec<ObjectId>,
    /// Under a scenario: the input's workloads that wanted more replicas than their recorded autoscaler allows.
    pub at_autoscaler_max: Vec<ObjectId>,
    /// Under a scenario: the most replicas that all workloads had at once.
    pub peak_replicas: Option<i64>,
}

/// A trace in memory. Every change in it changes something.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trace {
    catalog: Arc<Catalog>,
    start: i64,
    end: i64,
    changes: Vec<Change>,
    lifecycles: Lifecycles,
}

impl Trace {
    /// The annotation on objects that come from a simulation, so that they are never taken for a recording.
    pub const SIMULATED_ANNOTATION: &str = "skx-simulated";

    /// Times beyond this are mistakes, and sums of times within it cannot overflow.
    pub const MAX_TIME: i64 = 1 << 40;

    /// The most objects in a trace that is read or built.
    pub const MAX_OBJECTS: usize = 1_000_000;
    /// The most changes in a trace that is held in memory.
    pub const MAX_CHANGES: usize = 8_000_000;

    /// Holds all that `source` sends.
    pub fn collect(source: &dyn EventSource) -> Result<Self> {
        let (mut start, mut changes) = (None, Vec::new());
        let ending = source.stream(&mut |time, event| {
            start.get_or_insert(time);
            changes.extend_from_slice(event);
            check_size(0, changes.len()).map_err(Error::Limit)
        })?;
        let (catalog, end) = (source.catalog().clone(), ending.end);
        Ok(Self { catalog, start: start.unwrap_or(end), end, changes, lifecycles: ending.lifecycles })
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

    /// The greatest number of seconds that divides the time between any two changes of a workload, if at least ten
    /// such times show it. Data that was sampled every 15 s gives 15.
    pub fn sampling_step(&self) -> i64 {
        let mut latest = vec![None; self.catalog.objects().len()];
        let gaps = self
            .later_changes()
            .iter()
            .filter_map(|change| Some(change.time - latest[change.object.index()].replace(change.time)?));
        let divisor = |(mut a, count): (i64, usize), mut b: i64| {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            (a, count + 1)
        };
        let (step, count) = gaps.fold((0, 0), divisor);
        if count >= 10 { step.max(1) } else { 1 }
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

    /// The objects that exist after all changes up to `time`, as changes at that time.
    pub fn live_at(&self, time: i64) -> Vec<Change> {
        let past = self.changes.iter().take_while(|change| change.time <= time);
        let latest: BTreeMap<ObjectId, &Change> = past.map(|change| (change.object, change)).collect();
        latest
            .into_values()
            .filter(|change| change.to.is_some())
            .map(|change| Change { time, ..change.clone() })
            .collect()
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
        Ok(Ending { end: self.end, lifecycles: self.lifecycles.clone(), events, ..Ending::default() })
    }
}
