//! The ways out of one state: those that the input took, and those that the action set proposes.

use hashbrown::HashMap;

use super::stages::Stages;
use crate::error::{Error, Result};
use crate::model::{ActionList, Edit, Role, Scope, StateId, StateIndex};
use crate::trace::{ABSENT, ManifestId};
use crate::traits::Transition;

/// For each observed state, the changes that the input made in it, and how often.
pub(super) type ObservedExits<'a> = HashMap<StateId, Vec<(&'a [Edit], u32)>>;

/// A way out whose weight is positive.
#[derive(Debug, Clone, Copy)]
pub(super) struct Candidate {
    /// `None` if the state has never been seen.
    pub target: Option<StateId>,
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
    /// By action. Empty for a state that the input never left.
    times_seen: Vec<u32>,
    targets: Vec<Option<StateId>>,
}

/// What the candidates of any state come from.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub scope: &'a Scope,
    pub stages: Stages<'a>,
    pub index: &'a StateIndex,
    pub observed: &'a ObservedExits<'a>,
}

impl Candidates {
    /// Of the candidates that lead to states never seen, it lists `max_unseen` at most, and does not weigh the rest.
    pub fn gather(&mut self, sources: Sources<'_>, state: StateId, max_unseen: usize) -> Result<()> {
        let Sources { scope, stages, index, observed } = sources;
        index.table.read(state, &mut self.state);
        self.actions.clear();
        stages.actions.list(scope, &self.state, &mut self.actions);
        let proposals = self.actions.iter().len();
        self.times_seen.clear();
        for &(edits, times_seen) in observed.get(&state).into_iter().flatten() {
            let action =
                self.actions.iter().position(|proposed| proposed == edits).unwrap_or(self.actions.iter().len());
            if action >= proposals {
                self.actions.push(edits);
            }
            self.times_seen.resize(self.actions.iter().len(), 0);
            self.times_seen[action] = times_seen;
        }
        self.list.clear();
        index.find_after(state, &self.actions, &mut self.targets);
        let mut unseen = 0;
        for (action, &target) in self.targets.iter().enumerate() {
            if target.is_none() && unseen == max_unseen {
                continue;
            }
            let edits = self.actions.get(action);
            let (proposed, times_seen) = (action < proposals, self.times_seen.get(action).copied().unwrap_or(0));
            if proposed && !is_lawful(scope, &self.state, edits) {
                let cause = format!("it proposed {edits:?}, which is no valid change of the state {:?}", self.state);
                return Err(Error::plugin(stages.config.actions.typetag_name(), cause));
            }
            let weight =
                stages.statistics.weight(scope, &Transition { state: &self.state, edits, times_seen, proposed });
            if !(weight >= 0.0 && weight.is_finite()) {
                return Err(Error::plugin(stages.config.stats.typetag_name(), format!("it gave the weight {weight}")));
            } else if weight > 0.0 {
                self.list.push(Candidate { target, weight, action, times_seen, proposed });
                unseen += usize::from(target.is_none());
            }
        }
        Ok(())
    }

    pub fn transition(&self, candidate: &Candidate) -> Transition<'_> {
        let Candidate { action, times_seen, proposed, .. } = *candidate;
        Transition { state: &self.state, edits: self.actions.get(action), times_seen, proposed }
    }
}

pub(super) fn is_lawful(scope: &Scope, state: &[i64], edits: &[Edit]) -> bool {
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
