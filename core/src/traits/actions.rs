use crate::action::ActionList;
use crate::error::Result;
use crate::observations::Observations;
use crate::scope::Scope;

/// Proposes the changes with which a graph is expanded.
#[typetag::serde(tag = "type")]
pub trait ActionSet: Send + Sync {
    /// Looks at the input once, for all scopes.
    fn prepare(&self, observed: &Observations) -> Result<Box<dyn Actions>>;
}

/// An [`ActionSet`] that has seen its input.
///
/// # Laws
/// - The same state gets the same actions, in the same order, and none twice.
/// - An action changes something. Its edits are in the order of their fields, and start from the state's values.
/// - The result is a state that can exist: replicas fit an `i32`, nothing is below [`ABSENT`](crate::ABSENT), and
///   a manifest is one that its workload has in the input.
pub trait Actions: Send + Sync {
    /// Adds to `out` the actions that `state` allows.
    fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList);
}
