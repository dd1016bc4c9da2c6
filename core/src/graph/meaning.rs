//! What the states of a chain stand for, as orderings and contractors may ask.

use serde::{Deserialize, Serialize};

use crate::model::{Field, StateId, StateTable};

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
