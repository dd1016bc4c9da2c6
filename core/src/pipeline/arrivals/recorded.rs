//! The Jobs, CronJobs and bare Pods of the input, each with its whole life.

use std::collections::HashMap;

use crate::settings::ArrivalMode;
use crate::trace::{Change, Lifecycle, ObjectId, Spec, Trace};

/// One recorded object, from its creation to its deletion.
pub struct RecordedObject {
    pub object: ObjectId,
    pub spec: Spec,
    /// What it became later, and how many seconds after its creation.
    pub updates: Vec<(i64, Spec)>,
    pub trace: usize,
    pub created: i64,
    pub deleted: Option<i64>,
    /// Whether it was there when its trace began, so that it lived for longer than was seen.
    pub is_of_opening: bool,
    /// Until its deletion, or the end of its trace.
    watched: i64,
    pub pods: Vec<(u64, Lifecycle)>,
}

impl RecordedObject {
    /// Whether its deletion, or the end of all its pods, was seen.
    pub fn is_over(&self) -> bool {
        self.deleted.is_some() || (!self.pods.is_empty() && self.pods.iter().all(|(_, pod)| pod.end.is_some()))
    }

    /// Whether it had been created by `time`, and was not yet over.
    pub fn is_running_at(&self, time: i64) -> bool {
        self.created <= time && (!self.is_over() || time < self.created + self.lasted())
    }

    /// Whether both its beginning and its end were seen.
    pub fn is_whole(&self) -> bool {
        !self.is_of_opening && self.is_over()
    }

    /// How long its finished pods ran. One that the trace's start cut short counts only if there is no other.
    pub fn run_times(&self) -> Vec<i64> {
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
pub fn recorded_objects(trace: &Trace, index: usize, mode: ArrivalMode) -> Vec<RecordedObject> {
    let (mut lives, mut by_object) = (Vec::<RecordedObject>::new(), HashMap::<ObjectId, Vec<usize>>::new());
    for &Change { time, object, ref to } in
        trace.changes().iter().filter(|change| mode.resamples(trace.catalog().key(change.object)))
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
    lives
}
