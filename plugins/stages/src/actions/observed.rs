use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    ABSENT, ActionList, ActionSet, ActionType, Actions, Edit, Measure, Member, NonNegative, Observations, Origin,
    Result, Role, Scope,
};

use super::atomic::{Atomic, AtomicActions};
use super::replica_range::{ReplicaRange, replica_ranges};
use crate::runs::Run;

/// Step sizes above this are rounded to a scale that grows by `COARSE_GROWTH`, which bounds the edges of a state.
const FINE_STEPS: i64 = 12;
const COARSE_GROWTH: f64 = 1.15;
/// The most settings of its requests, and joint changes, that a workload may return to.
const MAX_REMEMBERED: usize = 16;
/// A workload that has had this many different requests only returns to those. Doubling and halving each of them would
/// multiply its states by about 25, with requests far outside its range.
const ENOUGH_REQUESTS: usize = 4;

/// The step sizes and composite changes that the input has, with atomic ones to reach new states.
///
/// Replicas may step by any size that any workload took, either way, within `headroom` of the workload's own range,
/// and not past a maximum that several workloads reach and none exceeds.
/// A workload may return to requests that it has had, roll out its next manifest, and repeat a change of replicas that
/// it made together with others of its scope. If the input deletes workloads, any may be deleted, and one that does
/// not exist may be created as it first was. If it has had fewer than four different requests, `atomic` also
/// changes its CPU, memory or GPUs, if the input changes those of any workload.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Observed {
    /// Replicas may exceed the most that the workload had by this share of it, and always by 2.
    headroom: NonNegative,
    /// Whether the graph has every number of replicas that a load may ask for, whatever `expand.depth` is: those of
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
        let changes = |measure: &Measure| {
            types.contains(&ActionType::Up(*measure)) || types.contains(&ActionType::Down(*measure))
        };
        let runs = if self.look_ahead { Run::all(observed) } else { Run::inputs(observed) };
        let ranges = replica_ranges(observed, &runs, self.headroom.0, self.look_ahead);
        Ok(Box::new(ObservedActions {
            sizes: sizes.into_iter().collect(),
            deletes: types.contains(&ActionType::Delete),
            atomic: Atomic { measures: Measure::ALL[1..].iter().copied().filter(changes).collect() }.actions(observed),
            scopes: observed.scopes.iter().map(|scope| ScopeChanges::of(scope, &ranges)).collect(),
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
    /// Its part of the first state in which it existed.
    first: Vec<i64>,
    manifests: Vec<i64>,
    /// Its parts of states with other requests or manifests, without the replicas.
    settings: Vec<Vec<i64>>,
    has_enough_requests: bool,
}

struct ScopeChanges {
    members: Vec<WorkloadChanges>,
    /// Steps of the replicas of several members, as (member, step).
    joint: Vec<Vec<(usize, i64)>>,
}

fn remember<T: PartialEq>(list: &mut Vec<T>, item: T) {
    list.retain(|known| *known != item);
    list.push(item);
    list.drain(..list.len().saturating_sub(MAX_REMEMBERED));
}

impl ScopeChanges {
    fn of(scope: &Scope, ranges: &[ReplicaRange]) -> Self {
        let values = scope.observed_values();
        let seen = |member: &Member| WorkloadChanges {
            replicas: ranges[member.object.index()],
            manifests: values[member.fields.start].clone(),
            ..WorkloadChanges::default()
        };
        let mut found = Self { members: scope.members.iter().map(seen).collect(), joint: Vec::new() };
        for path in &scope.paths {
            let mut state = path.opening.clone();
            (0..scope.members.len()).for_each(|member| found.note(scope, member, &state));
            for step in &path.steps {
                step.edits.iter().for_each(|edit| state[edit.field] = edit.to);
                scope.by_member(&step.edits).for_each(|(member, _)| found.note(scope, member, &state));
                if step.edits.len() > 1 && step.edits.iter().all(|edit| scope.fields[edit.field].role == Role::Replicas)
                {
                    remember(
                        &mut found.joint,
                        step.edits.iter().map(|edit| (scope.fields[edit.field].member, edit.to - edit.from)).collect(),
                    );
                }
            }
        }
        for seen in &mut found.members {
            let requests: BTreeSet<&[i64]> = seen.settings.iter().map(|setting| &setting[2..]).collect();
            seen.has_enough_requests = requests.len() >= ENOUGH_REQUESTS;
        }
        found
    }

    fn note(&mut self, scope: &Scope, member: usize, state: &[i64]) {
        let (seen, mut own) = (&mut self.members[member], state[scope.members[member].fields.clone()].to_vec());
        if own[0] != ABSENT {
            if seen.first.is_empty() {
                seen.first.clone_from(&own);
            }
            own[1] = 0;
            remember(&mut seen.settings, own);
        }
    }
}

struct ObservedActions {
    sizes: Vec<i64>,
    deletes: bool,
    atomic: AtomicActions,
    scopes: Vec<ScopeChanges>,
    /// Where walks begin, if the graph has all levels.
    look_ahead: Option<Origin>,
}

impl Actions for ObservedActions {
    fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList) {
        let seen = &self.scopes[scope.index];
        for (member, _) in scope.members.iter().zip(&seen.members).filter(|(_, seen)| !seen.has_enough_requests) {
            self.atomic.list_for(scope, member, state, out);
        }
        for (member, seen) in scope.members.iter().zip(&seen.members) {
            self.list_replacements(member, seen, state, out);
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
    fn list_replacements(&self, member: &Member, seen: &WorkloadChanges, state: &[i64], out: &mut ActionList) {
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
            return turn_into(&seen.first);
        }
        let with_replicas = |setting: &[i64], replicas: i64| [&[setting[0], replicas], &setting[2..]].concat();
        let next_manifest = seen.manifests.iter().find(|&&manifest| manifest > own[0]).or(seen.manifests.first());
        for setting in seen.settings.iter().filter(|setting| setting[0] == own[0] || Some(&setting[0]) == next_manifest)
        {
            turn_into(&with_replicas(setting, own[1]));
        }
        if self.deletes {
            turn_into(&with_replicas(&vec![ABSENT; own.len()], 0));
        }
    }
}
