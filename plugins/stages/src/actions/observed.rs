use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    ABSENT, ActionList, ActionSet, ActionType, Actions, Edit, ManifestId, Member, NonNegative, Observations, Origin,
    Result, Role, Scope,
};

use super::replica_range::{ReplicaRange, replica_ranges};
use crate::request_history::{PodRequests, RequestHistory};
use crate::runs::Run;

/// Step sizes above this are rounded to a scale that grows by `COARSE_GROWTH`, which bounds the edges of a state.
const FINE_STEPS: i64 = 12;
const COARSE_GROWTH: f64 = 1.15;
/// The most joint changes that a scope may repeat.
const MAX_JOINT: usize = 16;

/// The step sizes, requests and composite changes that the input has.
///
/// Replicas may step by 1, or by any size that any workload took, either way, within `headroom` of the workload's own
/// range, and not past a maximum that several workloads reach and none exceeds.
/// A workload may take up to 16 of the requests that it has had, and in a continuation only recent ones. It may roll
/// out its next manifest, and repeat a change of replicas that it made together with others of its scope. If the input
/// deletes workloads, any may be deleted, and one that does not exist may be created again.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Observed {
    /// Replicas may exceed the most that the workload had by this share of it, and always by 2.
    headroom: NonNegative,
    /// Whether the graph has every number of replicas up to that, whatever `expand.depth` is, and also those of
    /// other runs among the prior traces, and in a continuation those that the workload's growth leads to.
    look_ahead: bool,
}

impl Default for Observed {
    fn default() -> Self {
        Self { headroom: NonNegative(0.25), look_ahead: false }
    }
}

skx_core::register!(ActionSet, Observed);

#[typetag::serde(name = "observed")]
impl ActionSet for Observed {
    fn prepare(&self, observed: &Observations) -> Result<Box<dyn Actions>> {
        let (mut sizes, mut types) = (BTreeSet::from([1]), BTreeSet::new());
        for scope in observed.scopes.iter().chain(observed.prior.iter().flat_map(|prior| &prior.scopes)) {
            for (_, action, edit) in
                scope.paths.iter().flat_map(|path| &path.steps).flat_map(|step| scope.classify(&step.edits))
            {
                types.insert(action);
                if scope.fields[edit.field].role == Role::Replicas {
                    sizes.insert(coarse((edit.to - edit.from).abs()));
                }
            }
        }
        let runs = if self.look_ahead { Run::all(observed) } else { Run::inputs(observed) };
        let ranges = replica_ranges(observed, &runs, self.headroom.0, self.look_ahead);
        Ok(Box::new(ObservedActions {
            sizes: sizes.into_iter().collect(),
            deletes: types.contains(&ActionType::Delete),
            scopes: observed.scopes.iter().map(|scope| ScopeChanges::of(scope, &ranges, observed.origin)).collect(),
            look_ahead: self.look_ahead.then_some(observed.origin),
        }))
    }
}

fn coarse(size: i64) -> i64 {
    if size <= FINE_STEPS { size } else { COARSE_GROWTH.powf((size as f64).log(COARSE_GROWTH).round()).round() as i64 }
}

#[derive(Default)]
struct WorkloadChanges {
    replicas: ReplicaRange,
    /// Its part of a state when it is created: the first that it had, in a continuation with its latest pod template.
    created: Vec<i64>,
    /// Each of its manifests, with the latest requests that it had under that.
    manifests: BTreeMap<i64, PodRequests>,
    requests: BTreeSet<PodRequests>,
}

struct ScopeChanges {
    members: Vec<WorkloadChanges>,
    /// Steps of the replicas of several members, as (member, step).
    joint: Vec<Vec<(usize, i64)>>,
}

impl ScopeChanges {
    fn of(scope: &Scope, ranges: &[ReplicaRange], origin: Origin) -> Self {
        let seen =
            |member: &Member| WorkloadChanges { replicas: ranges[member.object.index()], ..WorkloadChanges::default() };
        let mut found = Self { members: scope.members.iter().map(seen).collect(), joint: Vec::new() };
        for (trace, path) in scope.paths.iter().enumerate() {
            let mut note =
                |member: usize, state: &[i64]| found.members[member].note(&scope.members[member], state, origin);
            (0..scope.members.len()).for_each(|member| note(member, &path.opening));
            path.replay(|step, state| scope.by_member(&step.edits).for_each(|(member, _)| note(member, state)));
            path.steps.iter().for_each(|step| found.note_joint(scope, &step.edits));
            for (seen, history) in found.members.iter_mut().zip(RequestHistory::all(scope, trace, origin)) {
                if history.resizes() {
                    seen.requests.extend(history.choices);
                }
            }
        }
        found
    }

    /// Keeps the latest changes of several members' replicas.
    fn note_joint(&mut self, scope: &Scope, edits: &[Edit]) {
        if edits.len() > 1 && edits.iter().all(|edit| scope.fields[edit.field].role == Role::Replicas) {
            let steps: Vec<_> =
                edits.iter().map(|edit| (scope.fields[edit.field].member, edit.to - edit.from)).collect();
            self.joint.retain(|known| *known != steps);
            self.joint.push(steps);
            self.joint.drain(..self.joint.len().saturating_sub(MAX_JOINT));
        }
    }
}

impl WorkloadChanges {
    fn note(&mut self, member: &Member, state: &[i64], origin: Origin) {
        if !member.exists(state) {
            return;
        }
        let (manifest, requests) = (state[member.fields.start], member.requests(state));
        if self.created.is_empty() || origin == Origin::LastState {
            let replicas = *self.created.get(1).unwrap_or(&state[member.replicas_field()]);
            self.created = [&[manifest, replicas], requests].concat();
        }
        self.manifests.insert(manifest, requests.to_vec());
    }

    /// Whether a manifest has a place for just these requests, and no limit below them.
    fn fits(&self, scope: &Scope, member: &Member, manifest: i64, requests: &[i64]) -> bool {
        let template = scope.catalog.manifest(ManifestId(manifest as u32));
        let roles = scope.fields[member.fields.clone()][2..].iter().map(|field| field.role);
        roles.zip(requests).zip(&self.manifests[&manifest]).all(|((role, &amount), &recorded)| {
            let Role::Request(container, resource) = role else { return false };
            let is_within_limit = template.ceiling(container, resource).is_none_or(|most| amount <= most);
            amount == recorded || (amount != ABSENT && recorded != ABSENT && is_within_limit)
        })
    }
}

struct ObservedActions {
    sizes: Vec<i64>,
    deletes: bool,
    scopes: Vec<ScopeChanges>,
    /// Where walks begin, if the graph has all levels.
    look_ahead: Option<Origin>,
}

impl Actions for ObservedActions {
    fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList) {
        let seen = &self.scopes[scope.index];
        for (member, seen) in scope.members.iter().zip(&seen.members) {
            self.list_replacements(scope, member, seen, state, out);
        }
        let step = |member: usize, step: i64| {
            let (own, field) = (&scope.members[member], scope.members[member].replicas_field());
            let to = seen.members[member].replicas.nearest(state[field] + step).filter(|to| *to != state[field])?;
            own.exists(state).then_some(Edit { field, from: state[field], to })
        };
        for member in 0..scope.members.len() {
            // Steps of several sizes may be rounded to one level.
            let mut last_listed = [None; 2];
            for &size in &self.sizes {
                for (last, edit) in last_listed.iter_mut().zip([step(member, size), step(member, -size)]) {
                    if let Some(edit) = edit.filter(|edit| last.replace(*edit) != Some(*edit)) {
                        out.push(&[edit]);
                    }
                }
            }
        }
        for joint in &seen.joint {
            let edits =
                joint.iter().map(|&(member, size)| step(member, size).filter(|edit| edit.to - edit.from == size));
            if let Some(edits) = edits.collect::<Option<Vec<_>>>() {
                out.push(&edits);
            }
        }
    }

    /// In a scope of several workloads, each one's levels are listed with the others as they start.
    fn further_states(&self, scope: &Scope) -> Vec<Vec<i64>> {
        let (Some(origin), mut states) = (self.look_ahead, Vec::new()) else { return Vec::new() };
        let start = if origin == Origin::FirstState { &scope.paths[0].opening } else { &scope.paths[0].closing };
        for (member, seen) in scope.members.iter().zip(&self.scopes[scope.index].members) {
            for replicas in seen.replicas.levels().filter(|_| member.exists(start)) {
                let mut state = start.clone();
                state[member.replicas_field()] = replicas;
                states.push(state);
            }
        }
        states
    }
}

impl ObservedActions {
    /// The actions that change more than a member's replicas.
    fn list_replacements(
        &self,
        scope: &Scope,
        member: &Member,
        seen: &WorkloadChanges,
        state: &[i64],
        out: &mut ActionList,
    ) {
        let own = &state[member.fields.clone()];
        let mut turn_into = |other: &[i64]| {
            let edits: Vec<Edit> = Edit::between(own, other)
                .map(|edit| Edit { field: edit.field + member.fields.start, ..edit })
                .collect();
            if !edits.is_empty() && out.iter().all(|known| *known != edits) {
                out.push(&edits);
            }
        };
        if !member.exists(state) {
            return turn_into(&seen.created);
        }
        let (manifest, replicas, requests) = (own[0], own[1], member.requests(state));
        // The manifests from its next one round to its own.
        let in_turn =
            || seen.manifests.range(manifest + 1..).chain(seen.manifests.range(..=manifest)).map(|(id, _)| *id);
        for choice in &seen.requests {
            let mut manifests = [manifest].into_iter().chain(in_turn());
            if let Some(fitting) = manifests.find(|id| seen.fits(scope, member, *id, choice)) {
                turn_into(&[&[fitting, replicas], &choice[..]].concat());
            }
        }
        if let Some(next) = in_turn().find(|id| seen.fits(scope, member, *id, requests)) {
            turn_into(&[&[next, replicas], requests].concat());
        }
        if self.deletes {
            turn_into(&[&[ABSENT, 0], &vec![ABSENT; requests.len()][..]].concat());
        }
    }
}
