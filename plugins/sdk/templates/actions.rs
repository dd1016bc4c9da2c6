use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{ActionList, ActionSet, Actions, Edit, Observations, Result, Scope};

/// Doubles or halves the replicas of one workload.
///
/// `skx plugin show` prints this comment, and those of the options.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {
    /// No action leads to more replicas than this.
    max_replicas: u16,
}

impl Default for Plugin {
    fn default() -> Self {
        Self { max_replicas: 64 }
    }
}

skx_core::register!(ActionSet, Plugin);

#[typetag::serde(name = "example-actions")]
impl ActionSet for Plugin {
    fn prepare(&self, _observed: &Observations) -> Result<Box<dyn Actions>> {
        Ok(Box::new(self.clone()))
    }
}

impl Actions for Plugin {
    fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList) {
        for member in scope.members.iter().filter(|member| member.exists(state)) {
            let field = member.replicas_field();
            let from = state[field];
            for to in [from * 2, from / 2] {
                if (1..=self.max_replicas.into()).contains(&to) {
                    out.push(&[Edit { field, from, to }]);
                }
            }
        }
    }
}
