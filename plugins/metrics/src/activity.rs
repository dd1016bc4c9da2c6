//! What one trace does: how often each type of action occurs, and how large its changes are.

use std::collections::BTreeMap;

use serde::Serialize;
use skx_core::{ABSENT, ActionType, Edit, Measure, Observations, Result, Scope, Scoping, Trace};

use crate::arrivals::ArrivalActivity;

/// A description of one trace.
#[derive(Debug, Serialize)]
pub struct Activity {
    /// Whether it comes from a simulation.
    pub simulated: bool,
    /// From the first event to the last.
    pub duration_seconds: i64,
    /// Seconds after the first in which something changes.
    pub events: usize,
    /// Changes to workloads after the opening.
    pub changes: usize,
    /// How many objects there are of each kind.
    pub objects: BTreeMap<String, usize>,
    /// Each type of action that occurs.
    pub actions: Vec<ActionCount>,
    /// The busiest first.
    pub workloads: Vec<WorkloadActivity>,
    /// The Jobs and bare Pods, if any arrive.
    pub arrivals: Option<ArrivalActivity>,
}

/// One type of action.
#[derive(Debug, Serialize)]
pub struct ActionCount {
    /// Such as `replicas up`.
    pub action: String,
    /// How often it occurs.
    pub count: usize,
    /// Its share of all actions.
    pub share: f64,
    /// Its share of the ups and downs of its measure.
    pub direction_share: Option<f64>,
    /// The sizes of its changes, as quantities, with their counts, the commonest first.
    pub sizes: Vec<(String, usize)>,
}

/// One workload.
#[derive(Debug, Serialize)]
pub struct WorkloadActivity {
    /// Its kind, namespace and name.
    pub workload: String,
    /// How often it changes.
    pub changes: usize,
    /// Its fewest replicas while it exists.
    pub min_replicas: i64,
    /// Its most.
    pub max_replicas: i64,
    /// Each type of action that it has.
    pub actions: Vec<ActionCount>,
}

impl Activity {
    /// Describes `trace`.
    pub fn of(trace: &Trace) -> Result<Self> {
        let observed = Observations::new(vec![trace.clone()], Scoping::Workload)?;
        let mut objects = BTreeMap::new();
        trace.catalog().objects().for_each(|(_, key)| *objects.entry(key.kind.clone()).or_default() += 1);
        let mut workloads: Vec<_> = observed.scopes.iter().map(WorkloadActivity::of).collect();
        workloads.sort_by(|a, b| b.changes.cmp(&a.changes).then_with(|| a.workload.cmp(&b.workload)));
        Ok(Self {
            simulated: trace.is_simulated(),
            duration_seconds: trace.duration(),
            events: trace.events().count(),
            changes: workloads.iter().map(|workload| workload.changes).sum(),
            objects,
            actions: count_actions(&observed.scopes),
            workloads,
            arrivals: ArrivalActivity::of(trace),
        })
    }
}

impl WorkloadActivity {
    fn of(scope: &Scope) -> Self {
        let replicas = &scope.observed_values()[scope.members[0].replicas_field()];
        Self {
            workload: scope.describe(),
            changes: scope.paths[0].steps.len(),
            min_replicas: replicas.first().copied().unwrap_or(0),
            max_replicas: replicas.last().copied().unwrap_or(0),
            actions: count_actions(std::slice::from_ref(scope)),
        }
    }
}

fn count_actions(scopes: &[Scope]) -> Vec<ActionCount> {
    let mut edits: BTreeMap<ActionType, Vec<&Edit>> = BTreeMap::new();
    for (scope, step) in scopes.iter().flat_map(|scope| scope.paths[0].steps.iter().map(move |step| (scope, step))) {
        scope.classify(&step.edits).for_each(|(_, action, edit)| edits.entry(action).or_default().push(edit));
    }
    let count = |action: ActionType| edits.get(&action).map_or(0, Vec::len) as f64;
    let total = edits.values().map(Vec::len).sum::<usize>() as f64;
    let mut actions: Vec<_> = edits.iter().collect();
    actions.sort_by_key(|(action, _)| action.index());
    let describe = |(&action, edits): (&ActionType, &Vec<&Edit>)| {
        let measure =
            if let ActionType::Up(measure) | ActionType::Down(measure) = action { Some(measure) } else { None };
        ActionCount {
            action: action.to_string(),
            count: edits.len(),
            share: count(action) / total,
            direction_share: measure
                .map(|of| count(action) / (count(ActionType::Up(of)) + count(ActionType::Down(of)))),
            sizes: measure.map(|measure| sizes(measure, edits)).unwrap_or_default(),
        }
    };
    actions.into_iter().map(describe).collect()
}

fn sizes(measure: Measure, edits: &[&Edit]) -> Vec<(String, usize)> {
    let amount = |value: i64| if value == ABSENT { 0 } else { value };
    let mut counts: BTreeMap<i64, usize> = BTreeMap::new();
    edits.iter().for_each(|edit| *counts.entry((amount(edit.to) - amount(edit.from)).abs()).or_default() += 1);
    let spell = |size: i64| measure.resource().map_or(size.to_string(), |resource| resource.spell(size));
    let mut sizes: Vec<_> = counts.into_iter().map(|(size, count)| (spell(size), count)).collect();
    sizes.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    sizes
}
