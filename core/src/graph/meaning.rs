//! What the states of a chain stand for, as orderings and contractors may ask.

use serde::{Deserialize, Serialize};

use super::chain::{Chain, Node};
use crate::model::{Field, StateId, StateTable};

/// The horizon of a chain that no pipeline made.
const USUAL_HORIZON: usize = 64;
/// Bounds the work. By then a walk on these graphs has long forgotten its start.
const MAX_VISIT_STEPS: usize = 256;

/// The pipeline gives it to a chain for as long as that is being contracted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Meaning {
    pub fields: Vec<Field>,
    pub table: StateTable,
    /// By node.
    pub states: Vec<StateId>,
    pub on_frontier: Vec<bool>,
    /// The states with an id below this are those of the input.
    pub observed: StateId,
    pub horizon: usize,
    pub composite_share: f64,
}

/// A chain that was built by hand has no fields, no observed state and no frontier.
impl Chain {
    pub(crate) fn without_meaning(&self) -> Self {
        let mut chain = self.clone();
        chain.meaning = None;
        chain
    }

    /// What each integer of a state is, such as the replicas of some workload.
    pub fn fields(&self) -> &[Field] {
        self.meaning.as_ref().map_or(&[], |meaning| &meaning.fields)
    }

    /// Replaces the contents of `out` with the integers of a state: one for each of [`Chain::fields`].
    pub fn read_state(&self, node: Node, out: &mut Vec<i64>) {
        out.clear();
        self.meaning.iter().for_each(|meaning| meaning.table.read(meaning.states[node as usize], out));
    }

    /// Whether the input passed through this state.
    pub fn was_observed(&self, node: Node) -> bool {
        self.meaning.as_ref().is_some_and(|meaning| meaning.states[node as usize] < meaning.observed)
    }

    /// Whether the state has an action that leads out of the graph. A later phase grows from such states.
    pub fn is_on_frontier(&self, node: Node) -> bool {
        self.meaning.as_ref().is_some_and(|meaning| meaning.on_frontier[node as usize])
    }

    /// How many steps a walk will take, at the input's rate: the mean and two standard deviations, and 1 at least.
    pub fn horizon(&self) -> usize {
        self.meaning.as_ref().map_or(USUAL_HORIZON, |meaning| meaning.horizon)
    }

    /// [`Chain::expected_arrivals`] in so many `steps`, or else in those of the horizon, up to 256.
    pub fn visits(&self, steps: Option<u16>) -> Vec<f64> {
        self.expected_arrivals(steps.map_or(self.horizon().min(MAX_VISIT_STEPS), usize::from))
    }

    /// The share of the input's events that change more than one field.
    pub fn composite_share(&self) -> f64 {
        self.meaning.as_ref().map_or(0.0, |meaning| meaning.composite_share)
    }
}
