//! A scope is a set of workloads that share a graph. Its states are rows of integers.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::model::{ActionType, Edit};
use crate::trace::{ABSENT, Catalog, Manifest, ManifestId, Measure, ObjectId, Requests, Resource, Spec};

/// Which workloads share a graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scoping {
    /// All of them, as in the paper.
    Cluster,
    /// None: each has its own.
    Workload,
    /// Those that tend to change in the same second, up to four.
    Group,
}

/// What one integer of a state means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A [`ManifestId`], or [`ABSENT`] if the workload does not exist.
    Manifest,
    /// The number of replicas; 0 if the workload does not exist.
    Replicas,
    /// A request of the container at this index, or [`ABSENT`].
    Request(usize, Resource),
}

impl Role {
    /// What goes up or down when the field does.
    pub fn measure(self) -> Option<Measure> {
        match self {
            Self::Manifest => None,
            Self::Replicas => Some(Measure::Replicas),
            Self::Request(_, resource) => Some(resource.into()),
        }
    }
}

/// One integer of a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// An index into [`Scope::members`].
    pub member: usize,
    /// What the integer means.
    pub role: Role,
}

/// A workload of a scope.
#[derive(Debug, Clone)]
pub struct Member {
    /// The workload.
    pub object: ObjectId,
    /// Its part of a state: the manifest, the replicas, then CPU, memory and GPU for each container.
    pub fields: Range<usize>,
}

impl Member {
    /// Whether it exists in `state`.
    pub fn exists(&self, state: &[i64]) -> bool {
        state[self.fields.start] != ABSENT
    }

    /// The field of its replicas.
    pub fn replicas_field(&self) -> usize {
        self.fields.start + 1
    }

    /// Its requests in `state`: CPU, memory and GPU for each container.
    pub fn requests<'a>(&self, state: &'a [i64]) -> &'a [i64] {
        &state[self.fields.start + 2..self.fields.end]
    }

    /// Writes `spec` into its part of `state`.
    pub fn encode(&self, spec: Option<&Spec>, state: &mut [i64]) {
        let own = &mut state[self.fields.clone()];
        own.fill(ABSENT);
        own[1] = 0;
        if let Some(spec) = spec {
            own[0] = spec.manifest.0.into();
            own[1] = spec.replicas.into();
            own[2..].chunks_mut(3).zip(&spec.requests).for_each(|(slots, requests)| slots.copy_from_slice(&requests.0));
        }
    }
}

/// The changes of one second in one scope.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ObservedStep {
    /// Unix seconds.
    pub time: i64,
    /// In the order of their fields. Most steps have one.
    pub edits: SmallVec<[Edit; 1]>,
}

/// What one input trace did in one scope.
#[derive(Debug, Clone)]
pub struct ObservedPath {
    /// When the trace began.
    pub start: i64,
    /// When it ended.
    pub end: i64,
    /// The first state.
    pub opening: Vec<i64>,
    /// The changes, in time order.
    pub steps: Vec<ObservedStep>,
    /// The last state.
    pub closing: Vec<i64>,
}

impl ObservedPath {
    /// The seconds before each step: since the step before it, or since the start.
    pub fn waits(&self) -> impl Iterator<Item = i64> {
        let times = self.steps.iter().map(|step| step.time);
        times.clone().zip(std::iter::once(self.start).chain(times)).map(|(time, before)| time - before)
    }

    /// Shows `visit` each step, with the state after it.
    pub fn replay(&self, mut visit: impl FnMut(&ObservedStep, &[i64])) {
        let mut state = self.opening.clone();
        for step in &self.steps {
            step.edits.iter().for_each(|edit| state[edit.field] = edit.to);
            visit(step, &state);
        }
    }

    /// How long the scope had been still when the trace ended.
    pub fn still_for(&self) -> i64 {
        self.end - self.steps.last().map_or(self.start, |step| step.time)
    }
}

/// The workloads of one graph, the layout of its states, and what the input did with them.
#[derive(Debug, Clone)]
pub struct Scope {
    /// Its place in [`Observations::scopes`](crate::Observations::scopes).
    pub index: usize,
    /// What the ids stand for.
    pub catalog: Arc<Catalog>,
    /// The workloads.
    pub members: Vec<Member>,
    /// The meaning of each integer of a state.
    pub fields: Vec<Field>,
    /// One for each input trace.
    pub paths: Vec<ObservedPath>,
}

impl Scope {
    /// A scope with its layout and no paths yet.
    pub(crate) fn lay_out(index: usize, catalog: &Arc<Catalog>, workloads: &[ObjectId]) -> Self {
        let (mut members, mut fields) = (Vec::new(), Vec::new());
        for (member, &object) in workloads.iter().enumerate() {
            let containers =
                catalog.manifests_of(object).map(|id| catalog.manifest(id).containers()).max().unwrap_or(0);
            let requests =
                (0..containers).flat_map(|index| Resource::ALL.map(|resource| Role::Request(index, resource)));
            let start = fields.len();
            fields.extend(
                [Role::Manifest, Role::Replicas].into_iter().chain(requests).map(|role| Field { member, role }),
            );
            members.push(Member { object, fields: start..fields.len() });
        }
        Self { index, catalog: catalog.clone(), members, fields, paths: Vec::new() }
    }

    /// The manifest of a member in `state`, if it exists.
    #[inline]
    pub fn manifest(&self, member: &Member, state: &[i64]) -> Option<&Manifest> {
        member.exists(state).then(|| &**self.catalog.manifest(ManifestId(state[member.fields.start] as u32)))
    }

    /// What a member is in `state`, if it exists.
    pub fn spec(&self, member: &Member, state: &[i64]) -> Option<Spec> {
        let containers = self.manifest(member, state)?.containers();
        let own = &state[member.fields.clone()];
        let requests = own[2..].chunks(3).take(containers).map(|slots| Requests([slots[0], slots[1], slots[2]]));
        Some(Spec { manifest: ManifestId(own[0] as u32), replicas: own[1] as u32, requests: requests.collect() })
    }

    /// The edits of each member that has any.
    pub fn by_member<'a>(&'a self, edits: &'a [Edit]) -> impl Iterator<Item = (usize, &'a [Edit])> {
        let member = |edit: &Edit| self.fields[edit.field].member;
        edits.chunk_by(move |a, b| member(a) == member(b)).map(move |own| (member(&own[0]), own))
    }

    /// What each edit does, and to which member. A creation or deletion stands for all the edits of its member.
    pub fn classify<'a>(&'a self, edits: &'a [Edit]) -> impl Iterator<Item = (usize, ActionType, &'a Edit)> {
        let mut replaced = None;
        edits.iter().filter_map(move |edit| {
            let Field { member, role } = self.fields[edit.field];
            let action = match role.measure() {
                _ if replaced == Some(member) => return None,
                Some(measure) if edit.to > edit.from => ActionType::Up(measure),
                Some(measure) => ActionType::Down(measure),
                None if edit.from != ABSENT && edit.to != ABSENT => ActionType::Rollout,
                None => {
                    replaced = Some(member);
                    if edit.from == ABSENT { ActionType::Create } else { ActionType::Delete }
                }
            };
            Some((member, action, edit))
        })
    }

    /// Every value that a field takes while its workload exists, in any input trace.
    pub fn observed_values(&self) -> Vec<Vec<i64>> {
        let mut values = vec![Vec::new(); self.fields.len()];
        for path in &self.paths {
            let mut note = |member: &Member, state: &[i64]| {
                for field in member.fields.clone().filter(|&field| member.exists(state) && state[field] != ABSENT) {
                    values[field].push(state[field]);
                }
            };
            self.members.iter().for_each(|member| note(member, &path.opening));
            path.replay(|step, state| {
                step.edits.iter().for_each(|edit| note(&self.members[self.fields[edit.field].member], state));
            });
        }
        for list in &mut values {
            list.sort_unstable();
            list.dedup();
        }
        values
    }

    /// Names the scope in a message.
    pub fn describe(&self) -> String {
        match &self.members[..] {
            [only] => self.catalog.key(only.object).to_string(),
            members => format!("the graph of {} workloads", members.len()),
        }
    }
}
