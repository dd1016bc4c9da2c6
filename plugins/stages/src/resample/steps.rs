//! A trace as steps of replicas, and a continuation from such steps.

use std::sync::Arc;

use skx_core::{Catalog, Change, Ending, EventSink, EventSource, ObjectId, Result, Trace};

/// A change of replicas, at so many seconds from the start.
#[derive(Clone, Copy)]
pub struct ReplicaStep {
    pub time: i64,
    pub object: ObjectId,
    pub size: i64,
}

pub fn steps_of(trace: &Trace) -> Vec<ReplicaStep> {
    let replicas = |spec: Option<&skx_core::Spec>| spec.map_or(0, |spec| i64::from(spec.replicas));
    let changes = trace
        .transitions()
        .filter(|(_, change)| change.time > trace.start() && trace.catalog().key(change.object).is_workload());
    let steps = changes.map(|(before, change)| ReplicaStep {
        time: change.time - trace.start(),
        object: change.object,
        size: replicas(change.to.as_ref()) - replicas(before),
    });
    steps.filter(|step| step.size != 0).collect()
}

/// Takes `steps` from the prefix's last state. Replicas stay at 1 or more, unless the workload has had none.
pub fn continued(prefix: &Trace, steps: Vec<ReplicaStep>, seconds: i64) -> Result<Trace> {
    let mut floors = vec![0; prefix.catalog().objects().len()];
    prefix.opening().iter().for_each(|change| floors[change.object.index()] = 1);
    for change in prefix.changes().iter().filter(|change| change.to.as_ref().is_none_or(|spec| spec.replicas == 0)) {
        floors[change.object.index()] = 0;
    }
    continued_above(&floors, prefix, steps, seconds)
}

/// The same, with the fewest replicas of each object given.
pub fn continued_above(floors: &[i64], prefix: &Trace, mut steps: Vec<ReplicaStep>, seconds: i64) -> Result<Trace> {
    let (mut changes, mut live) = (prefix.live_at(prefix.end()), vec![None; floors.len()]);
    changes.iter().for_each(|change| live[change.object.index()].clone_from(&change.to));
    steps.sort_by_key(|step| (step.time, step.object));
    for together in
        steps.chunk_by(|a, b| (a.time, a.object) == (b.time, b.object)).take_while(|steps| steps[0].time <= seconds)
    {
        let ReplicaStep { time, object, .. } = together[0];
        let Some(spec) = &mut live[object.index()] else { continue };
        let replicas = together.iter().fold(i64::from(spec.replicas), |level, step| {
            (level + step.size).clamp(floors[object.index()], i32::MAX.into())
        });
        if std::mem::replace(&mut spec.replicas, replicas as u32) != spec.replicas {
            changes.push(Change { time: prefix.end() + time, object, to: Some(spec.clone()) });
        }
    }
    Trace::collect(&Continuation { prefix, changes, seconds })
}

struct Continuation<'a> {
    prefix: &'a Trace,
    changes: Vec<Change>,
    seconds: i64,
}

impl EventSource for Continuation<'_> {
    fn catalog(&self) -> &Arc<Catalog> {
        self.prefix.catalog()
    }

    fn stream(&self, sink: &mut EventSink<'_>) -> Result<Ending> {
        let (opening, later) =
            self.changes.split_at(self.changes.partition_point(|change| change.time == self.prefix.end()));
        sink(self.prefix.end(), opening)?;
        later.chunk_by(|a, b| a.time == b.time).try_for_each(|event| sink(event[0].time, event))?;
        Ok(Ending { end: self.prefix.end() + self.seconds, ..Ending::default() })
    }
}
