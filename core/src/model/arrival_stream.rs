//! The Jobs, CronJobs and bare Pods of the input, each with its whole life.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::Observations;
use crate::calendar::Timezone;
use crate::trace::{Change, Hole, Lifecycle, ObjectId, ObjectKey, Spec, Trace};

/// The recorded objects of one kind in one namespace, such as all Jobs in `batch`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ArrivalStream {
    /// Trace by trace, in the order of their creation.
    pub objects: Vec<RecordedObject>,
    /// When each input trace began and ended.
    pub spans: Vec<(i64, i64)>,
    /// Whether they are CronJobs, which start Jobs by their own schedule.
    pub is_cron: bool,
    /// The clock that their hours keep.
    pub timezone: Timezone,
}

impl ArrivalStream {
    pub(crate) fn all(observed: &Observations) -> Vec<Self> {
        let spans: Vec<_> = observed.traces.iter().map(|trace| (trace.start(), trace.end())).collect();
        let mut streams = BTreeMap::new();
        for recorded in observed.traces.iter().enumerate().flat_map(|(index, trace)| recorded_objects(trace, index)) {
            let key = observed.catalog.key(recorded.object);
            let (is_cron, timezone) = (key.kind == "CronJob", observed.timezone());
            let empty = || Self { objects: Vec::new(), spans: spans.clone(), is_cron, timezone: timezone.clone() };
            streams.entry((key.gvk(), &key.namespace)).or_insert_with(empty).objects.push(recorded);
        }
        streams.into_values().collect()
    }
}

/// One recorded object, from its creation to its deletion.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordedObject {
    /// What it is in the input.
    pub object: ObjectId,
    /// What it was created as.
    pub spec: Spec,
    /// What it became later, and how many seconds after its creation.
    pub updates: Vec<(i64, Spec)>,
    /// Its input trace.
    pub trace: usize,
    /// Unix seconds.
    pub created: i64,
    /// `None` if its trace ended first.
    pub deleted: Option<i64>,
    /// Whether it was there when its trace began, so that it lived for longer than was seen.
    pub is_of_opening: bool,
    /// Until its deletion, or the end of its trace.
    watched: i64,
    /// Each after the hash of its spec.
    pub pods: Vec<(u64, Lifecycle)>,
}

impl RecordedObject {
    /// Whether its deletion, or the end of all its pods, was seen.
    pub fn is_over(&self) -> bool {
        self.deleted.is_some() || (!self.pods.is_empty() && self.pods.iter().all(|(_, pod)| pod.end.is_some()))
    }

    /// Whether it had been created by `time`, and was not yet over.
    pub(crate) fn is_running_at(&self, time: i64) -> bool {
        self.created <= time && (!self.is_over() || time < self.created + self.lasted())
    }

    /// Whether both its beginning and its end were seen.
    pub fn is_whole(&self) -> bool {
        !self.is_of_opening && self.is_over()
    }

    /// How long its finished pods ran. One that the trace's start cut short counts only if there is no other.
    pub(crate) fn run_times(&self) -> Vec<i64> {
        let finished = self.pods.iter().filter_map(|(_, pod)| Some((pod.start, pod.end? - pod.start)));
        let (cut_short, whole): (Vec<_>, Vec<_>) =
            finished.partition(|(start, _)| self.is_of_opening && *start <= self.created);
        if whole.is_empty() { cut_short } else { whole }.into_iter().map(|(_, seconds)| seconds).collect()
    }

    /// Until it was over, or else for as long as it was watched.
    pub fn lasted(&self) -> i64 {
        match self.pods.iter().filter_map(|(_, pod)| pod.end).max() {
            Some(end) if self.deleted.is_none() && self.is_over() => end - self.created,
            _ => self.watched,
        }
    }
}

/// The objects that arrive in one input trace, in the order of their creation.
fn recorded_objects(trace: &Trace, index: usize) -> Vec<RecordedObject> {
    let arrives = |key: &ObjectKey| key.is_job_or_pod() || (&*key.api_version, &*key.kind) == ("batch/v1", "CronJob");
    let (mut lives, mut by_object) = (Vec::<RecordedObject>::new(), HashMap::<ObjectId, Vec<usize>>::new());
    for &Change { time, object, ref to } in
        trace.changes().iter().filter(|change| arrives(trace.catalog().key(change.object)))
    {
        let own = by_object.entry(object).or_default();
        match (own.last().map(|&life| &mut lives[life]).filter(|life| life.deleted.is_none()), to.clone()) {
            (Some(life), Some(spec)) => life.updates.push((time - life.created, spec)),
            (Some(life), None) => (life.deleted, life.watched) = (Some(time), time - life.created),
            (None, Some(spec)) => {
                own.push(lives.len());
                let (updates, pods, watched) = (Vec::new(), Vec::new(), trace.end() - time);
                lives.push(RecordedObject {
                    object,
                    spec,
                    updates,
                    trace: index,
                    created: time,
                    deleted: None,
                    is_of_opening: time == trace.start(),
                    watched,
                    pods,
                });
            }
            (None, None) => {}
        }
    }
    for (own, lists) in trace.lifecycles().iter().filter_map(|(object, lists)| Some((by_object.get(object)?, lists))) {
        for (hash, pod) in lists.iter().flat_map(|(hash, pods)| pods.iter().map(move |pod| (*hash, *pod))) {
            // A pod's clock may be a little ahead of its owner's creation.
            let life = own[own.partition_point(|&life| lives[life].created <= pod.start).saturating_sub(1)];
            lives[life].pods.push((hash, pod));
        }
    }
    lives.iter_mut().for_each(|life| life.pods.sort_by_key(|(_, pod)| pod.start));
    let copies: Vec<RecordedObject> =
        trace.stand_ins().into_iter().flat_map(|part| arrivals_in(trace, &lives, part)).collect();
    lives.extend(copies);
    lives.sort_by_key(|life| life.created);
    lives
}

/// The Jobs and Pods of the stretch that stands in for a part of a hole, moved into it.
fn arrivals_in(trace: &Trace, lives: &[RecordedObject], (part, shift): (Hole, i64)) -> Vec<RecordedObject> {
    let is_copied = |life: &&RecordedObject| {
        life.is_whole() && part.contains(life.created - shift) && trace.catalog().key(life.object).is_job_or_pod()
    };
    let moved = |life: &RecordedObject| {
        let pod = |&(hash, pod): &(u64, Lifecycle)| {
            (hash, Lifecycle { start: pod.start - shift, end: pod.end.map(|end| end - shift) })
        };
        let (created, deleted) = (life.created - shift, life.deleted.map(|time| time - shift));
        RecordedObject { created, deleted, pods: life.pods.iter().map(pod).collect(), ..life.clone() }
    };
    lives.iter().filter(is_copied).map(moved).collect()
}
