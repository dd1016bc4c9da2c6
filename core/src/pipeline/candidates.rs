//! The ways out of one state: those that the input took, and those that the action set proposes.

use std::collections::HashMap;

use super::Stages;
use crate::action::{ActionList, Edit};
use crate::error::{Error, Result};
use crate::scope::{Role, Scope};
use crate::states::{Fingerprint, StateId, StateTable};
use crate::trace::{ABSENT, ManifestId};
use crate::traits::Transition;

/// For each observed state, the changes that the input made in it, and how often.
pub(super) type ObservedExits<'a> = HashMap<StateId, Vec<(&'a [Edit], u32)>>;

/// A way out whose weight is positive.
#[derive(Debug, Clone, Copy)]
pub(super) struct Candidate {
    pub target: Fingerprint,
    pub weight: f64,
    action: usize,
    times_seen: u32,
    proposed: bool,
}

/// Reusable buffers that hold the candidates of one state.
#[derive(Default)]
pub(super) struct Candidates {
    pub list: Vec<Candidate>,
    state: Vec<i64>,
    actions: ActionList,
}

impl Candidates {
    pub fn gather(
        &mut self,
        scope: &Scope,
        stages: Stages<'_>,
        table: &StateTable,
        observed: &ObservedExits<'_>,
        state: StateId,
    ) -> Result<()> {
        table.read(state, &mut self.state);
        self.actions.clear();
        stages.actions.list(scope, &self.state, &mut self.actions);
        let here = table.fingerprint(state);
        self.list.clear();
        for (action, edits) in self.actions.iter().enumerate() {
            if !is_lawful(scope, &self.state, edits) {
                let cause = format!("it proposed {edits:?}, which is no valid change of the state {:?}", self.state);
                return Err(Error::plugin(stages.config.actions.typetag_name(), cause));
            }
            self.list.push(Candidate { target: here.after(edits), weight: 0.0, action, times_seen: 0, proposed: true });
        }
        for &(edits, times_seen) in observed.get(&state).into_iter().flatten() {
            let target = here.after(edits);
            if let Some(candidate) = self.list.iter_mut().find(|candidate| candidate.target == target) {
                candidate.times_seen = times_seen;
            } else {
                self.list.push(Candidate { target, weight: 0.0, action: self.list.len(), times_seen, proposed: false });
                self.actions.push(edits);
            }
        }
        for index in 0..self.list.len() {
            let weight = stages.statistics.weight(scope, &self.transition(&self.list[index]));
            if !(weight >= 0.0 && weight.is_finite()) {
                return Err(Error::plugin(stages.config.stats.typetag_name(), format!("it gave the weight {weight}")));
            }
            self.list[index].weight = weight;
        }
        self.list.retain(|candidate| candidate.weight > 0.0);
        Ok(())
    }

    pub fn transition(&self, candidate: &Candidate) -> Transition<'_> {
        let Candidate { action, times_seen, proposed, .. } = *candidate;
        Transition { state: &self.state, edits: self.actions.get(action), times_seen, proposed }
    }
}

fn is_lawful(scope: &Scope, state: &[i64], edits: &[Edit]) -> bool {
    let can_be = |edit: &Edit| {
        let field = scope.fields[edit.field];
        let mut manifests =
            std::iter::once_with(|| scope.catalog.manifests_of(scope.members[field.member].object)).flatten();
        match field.role {
            Role::Manifest => edit.to == ABSENT || manifests.any(|ManifestId(id)| i64::from(id) == edit.to),
            Role::Replicas => (0..=i32::MAX.into()).contains(&edit.to),
            Role::Request(..) => edit.to >= ABSENT,
        }
    };
    !edits.is_empty()
        && edits.is_sorted_by(|a, b| a.field < b.field)
        && edits.iter().all(|edit| state.get(edit.field) == Some(&edit.from) && edit.to != edit.from && can_be(edit))
}
