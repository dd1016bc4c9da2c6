//! The input, as the stages see it: traces split into scopes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::grouping::groups;
use crate::calendar::Timezone;
use crate::error::{Error, Result};
use crate::model::{Edit, ObservedPath, ObservedStep, Scope, Scoping};
use crate::trace::{Catalog, ObjectId, Trace};

/// Where walks begin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// At an input's first state and time: other histories of the same cluster.
    FirstState,
    /// At its last state and time: continuations.
    LastState,
}

impl Origin {
    /// When a walk from this end of `trace` begins.
    pub fn time(self, trace: &Trace) -> i64 {
        if self == Self::FirstState { trace.start() } else { trace.end() }
    }
}

/// One or more traces with a shared catalog, and their workloads in scopes.
#[derive(Debug, Clone)]
pub struct Observations {
    /// What the ids stand for.
    pub catalog: Arc<Catalog>,
    /// At least one.
    pub traces: Vec<Trace>,
    /// Each workload is in exactly one.
    pub scopes: Vec<Scope>,
    /// Where walks will begin.
    pub origin: Origin,
    /// Other traces, which statistics may learn from where these say little.
    pub prior: Option<Box<Observations>>,
    /// The workloads whose replicas follow a load, in order. The chain's stages see each with one replica.
    pub followers: Vec<ObjectId>,
}

impl Observations {
    /// Splits the workloads of `traces` into scopes.
    pub fn new(traces: Vec<Trace>, scoping: Scoping) -> Result<Self> {
        let traces = Trace::with_shared_catalog(traces)?;
        let workloads: Vec<ObjectId> =
            traces.iter().take(1).flat_map(|first| first.catalog().workloads()).map(|(object, _)| object).collect();
        let chunks = |size: usize| workloads.chunks(size.max(1)).map(<[ObjectId]>::to_vec).collect();
        let groups: Vec<Vec<ObjectId>> = match scoping {
            Scoping::Cluster => chunks(workloads.len()),
            Scoping::Workload => chunks(1),
            Scoping::Group => groups(&traces, &workloads),
        };
        Self::in_groups(traces, &groups)
    }

    /// The traces must share a catalog.
    pub(crate) fn in_groups(traces: Vec<Trace>, groups: &[Vec<ObjectId>]) -> Result<Self> {
        let catalog = traces.first().ok_or(Error::Input("there is no input trace".into()))?.catalog().clone();
        let groups = groups.iter().enumerate();
        let mut scopes: Vec<Scope> = groups.map(|(index, group)| Scope::lay_out(index, &catalog, group)).collect();
        traces.iter().for_each(|trace| add_paths(trace, &mut scopes));
        Ok(Self { catalog, traces, scopes, origin: Origin::FirstState, prior: None, followers: Vec::new() })
    }

    /// Whether a workload is one of the [followers](Self::followers).
    pub fn is_follower(&self, workload: ObjectId) -> bool {
        self.followers.binary_search(&workload).is_ok()
    }

    /// The clock that their cycles keep, in the input and in a walk.
    pub fn timezone(&self) -> &Timezone {
        self.traces[0].timezone()
    }

    /// The seconds that the traces last, together.
    pub fn duration(&self) -> i64 {
        self.traces.iter().map(Trace::duration).sum()
    }
}

fn add_paths(trace: &Trace, scopes: &mut [Scope]) {
    let mut places = vec![None; trace.catalog().objects().len()];
    let counts = trace.changes_by_object();
    for scope in scopes.iter_mut() {
        let mut nothing = vec![0; scope.fields.len()];
        for (index, member) in scope.members.iter().enumerate() {
            places[member.object.index()] = Some((scope.index, index));
            member.encode(None, &mut nothing);
        }
        let (start, end) = (trace.start(), trace.end());
        // Steps are most of a model's memory, and lists that grow side by side would leave gaps in it.
        let steps = Vec::with_capacity(scope.members.iter().map(|own| counts[own.object.index()]).max().unwrap_or(0));
        scope.paths.push(ObservedPath { start, end, opening: nothing.clone(), steps, closing: nothing });
    }
    for change in trace.changes() {
        let Some((scope, member)) = places[change.object.index()] else { continue };
        let Scope { members, paths, .. } = &mut scopes[scope];
        let (member, Some(path)) = (&members[member], paths.last_mut()) else { continue };
        let before = path.closing[member.fields.clone()].to_vec();
        member.encode(change.to.as_ref(), &mut path.closing);
        if change.time == path.start {
            member.encode(change.to.as_ref(), &mut path.opening);
            continue;
        }
        let edits = Edit::between(&before, &path.closing[member.fields.clone()]);
        let edits = edits.map(|edit| Edit { field: edit.field + member.fields.start, ..edit });
        match path.steps.last_mut().filter(|step| step.time == change.time) {
            Some(step) => {
                step.edits.extend(edits);
                step.edits.sort_unstable();
            }
            None => path.steps.push(ObservedStep { time: change.time, edits: edits.collect() }),
        }
    }
}
