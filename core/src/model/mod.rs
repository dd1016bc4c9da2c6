//! What the stages see of the input: scopes of workloads, their states, and the actions that change them.

mod action;
mod arrival_stream;
mod grouping;
mod observations;
mod scope;
mod states;
mod wire;

pub use self::action::{ActionList, ActionType, Edit};
pub use self::arrival_stream::{ArrivalStream, RecordedObject};
pub use self::observations::{Observations, Origin};
pub use self::scope::{Field, Member, ObservedPath, ObservedStep, Role, Scope, Scoping};
pub(crate) use self::states::{StateId, StateIndex, StateTable};
