use crate::error::Result;
use crate::model::{ActionList, Observations, Scope};

/// Proposes the changes with which a graph is expanded.
///
/// ```
/// use skx_core::*;
///
/// /// Any workload that exists may get one more replica.
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct OneMore {}
///
/// #[typetag::serde(name = "one-more")]
/// impl ActionSet for OneMore {
///     fn prepare(&self, _: &Observations) -> Result<Box<dyn Actions>> {
///         Ok(Box::new(OneMore {}))
///     }
/// }
///
/// impl Actions for OneMore {
///     fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList) {
///         for member in scope.members.iter().filter(|member| member.exists(state)) {
///             let field = member.replicas_field();
///             out.push(&[Edit { field, from: state[field], to: state[field] + 1 }]);
///         }
///     }
/// }
///
/// let trace = fixtures::replica_trace(&[("web", &[(0, 2), (100, 5), (400, 2)])], 600)?;
/// let observed = Observations::new(vec![trace], Scoping::Workload)?;
/// let (scope, mut actions) = (&observed.scopes[0], ActionList::default());
/// OneMore {}.prepare(&observed)?.list(scope, &scope.paths[0].opening, &mut actions);
/// assert_eq!(actions.get(0)[0].to, 3);
/// # Ok::<(), Error>(())
/// ```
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

    /// States that the graph starts with beside the input's, since walks may go further than `expand.depth` reaches.
    /// They are listed nearest first, and are added while `expand.max_states` allows.
    fn further_states(&self, _scope: &Scope) -> Vec<Vec<i64>> {
        Vec::new()
    }
}
