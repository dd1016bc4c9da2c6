use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    ABSENT, ActionList, ActionSet, Actions, Edit, Measure, Member, Observations, Resource, Result, Role, Scope,
};

/// Halving stops here: a container runtime cannot start a pod with much less.
const MIN_MEMORY: i64 = 4 << 20;
/// Keeps doubling far from overflow.
const MAX_REQUEST: i64 = 1 << 61;

/// Changes one field: replicas by 1, CPU or memory by a factor of 2, or GPUs by 1.
///
/// Replicas stay at or above 1, or the lowest value that the workload had if that is 0. A request that is not set
/// stays unset, and none goes past its container's limit; a limit that equals its request follows it. CPU is halved
/// down to 1m and memory down to 4Mi. GPUs change only in containers that have the request, and only by whole GPUs.
///
/// Reference: the sk-gen report, section 3.3.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Atomic {
    /// Which of `replicas`, `cpu`, `memory` and `gpu` may change.
    measures: Vec<Measure>,
}

impl Default for Atomic {
    fn default() -> Self {
        Self { measures: Measure::ALL.to_vec() }
    }
}

skx_core::register!(ActionSet, Atomic);

#[typetag::serde(name = "atomic")]
impl ActionSet for Atomic {
    fn prepare(&self, observed: &Observations) -> Result<Box<dyn Actions>> {
        let floors_of = |scope: &Scope| {
            let lowest = |values: &Vec<i64>| values.first().map_or(1, |lowest| *lowest.min(&1));
            scope.observed_values().iter().map(lowest).collect()
        };
        let floors = observed.scopes.iter().map(floors_of).collect();
        Ok(Box::new(AtomicActions { enabled: Measure::ALL.map(|measure| self.measures.contains(&measure)), floors }))
    }
}

struct AtomicActions {
    enabled: [bool; 4],
    /// By scope and field. Only those of replicas are used.
    floors: Vec<Vec<i64>>,
}

impl Actions for AtomicActions {
    fn list(&self, scope: &Scope, state: &[i64], out: &mut ActionList) {
        scope.members.iter().for_each(|member| self.list_for(scope, member, state, out));
    }
}

impl AtomicActions {
    fn list_for(&self, scope: &Scope, member: &Member, state: &[i64], out: &mut ActionList) {
        let Some(manifest) = scope.manifest(member, state) else { return };
        for field in member.fields.clone() {
            let (role, from) = (scope.fields[field].role, state[field]);
            if from == ABSENT || role.measure().is_none_or(|measure| !self.enabled[measure as usize]) {
                continue;
            }
            let (up, down, floor) = match role {
                Role::Request(_, Resource::Cpu) => (from.saturating_mul(2), from / 2, 1),
                Role::Request(_, Resource::Memory) => (from.saturating_mul(2), from / 2, MIN_MEMORY),
                Role::Request(_, Resource::Gpu) => {
                    (from.saturating_add(Resource::WHOLE_GPU), from - Resource::WHOLE_GPU, 0)
                }
                _ => (from + 1, from - 1, self.floors[scope.index][field]),
            };
            let ceiling = match role {
                Role::Request(container, resource) => manifest.ceiling(container, resource).unwrap_or(MAX_REQUEST),
                _ => i32::MAX.into(),
            };
            if from < up && up <= ceiling {
                out.push(&[Edit { field, from, to: up }]);
            }
            if floor <= down && down < from {
                out.push(&[Edit { field, from, to: down }]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use skx_core::Scoping;
    use skx_core::fixtures::{deployment, trace_of};

    use super::*;

    /// The values that one action can give to `measure`, in the last state of a workload.
    fn next_values(replicas: &[u32], resources: Value, measure: Measure) -> Vec<i64> {
        let objects = replicas.iter().zip(0..).map(|(count, time)| (time, deployment("a", "x", *count, &resources)));
        let observed = Observations::new(vec![trace_of(objects, 10).unwrap()], Scoping::Workload).unwrap();
        let (scope, mut list) = (&observed.scopes[0], ActionList::default());
        Atomic { measures: vec![measure] }.prepare(&observed).unwrap().list(scope, &scope.paths[0].closing, &mut list);
        list.iter().map(|edits| edits[0].to).collect()
    }

    #[test]
    fn replicas_stop_at_one_unless_zero_was_seen() {
        assert_eq!(next_values(&[5], json!({}), Measure::Replicas), [6, 4]);
        assert_eq!(next_values(&[3, 1], json!({}), Measure::Replicas), [2]);
        assert_eq!(next_values(&[0, 1], json!({}), Measure::Replicas), [2, 0]);
        assert_eq!(next_values(&[0], json!({}), Measure::Replicas), [1]);
    }

    #[test]
    fn requests_stay_valid() {
        let cpu = |resources| next_values(&[1], resources, Measure::Cpu);
        assert_eq!(cpu(json!({ "requests": { "cpu": "1" } })), [2000, 500]);
        assert_eq!(cpu(json!({ "requests": { "cpu": "1" }, "limits": { "cpu": "1500m" } })), [500]);
        assert_eq!(cpu(json!({ "requests": { "cpu": "1" }, "limits": { "cpu": "1" } })), [2000, 500]);
        assert_eq!(cpu(json!({ "requests": { "cpu": "1m" } })), [2]);
        assert!(cpu(json!({ "requests": { "cpu": "0" } })).is_empty() && cpu(json!({})).is_empty());
        assert_eq!(next_values(&[1], json!({ "requests": { "memory": "7Ei" } }), Measure::Memory), [7 << 59]);
        assert_eq!(next_values(&[1], json!({ "limits": { "nvidia.com/gpu": "1" } }), Measure::Gpu), [2000, 0]);
    }
}
