//! Says before the work begins that one graph over a cluster will be large.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use skx_core::{ActionList, Config, Observations, Scoping, Trace, catching};

use crate::terminal::Terminal;

/// A smaller graph takes a few seconds.
const MANY_STATES: f64 = 500_000.0;
/// For a million states of the 27 DeathStarBench services with `--config paper`, on two cores.
const SECONDS_A_MILLION: f64 = 25.0;
const GIGABYTES_A_MILLION: f64 = 0.85;

pub fn warn_about_large_graph(traces: &[Trace], config: &Config, terminal: &Terminal) {
    let Some(states) = likely_states(traces, config).filter(|states| *states >= MANY_STATES) else { return };
    let millions = states / 1e6;
    terminal.warn(format!(
        "one graph for the whole cluster may reach {millions:.1} million states, which takes roughly {:.0} s and {:.1} GB \
         on two cores; `--set scope=workload` or a lower `--set expand.depth` makes it far smaller",
        millions * SECONDS_A_MILLION,
        millions * GIGABYTES_A_MILLION
    ));
}

/// Each observed state, with each choice of up to `depth` of the first state's actions. `None` for other scopes, and
/// after an error, which the build will report.
fn likely_states(traces: &[Trace], config: &Config) -> Option<f64> {
    let budget = config.phases.first().filter(|_| config.scope == Scoping::Cluster)?.expand;
    let observed = Observations::new(traces.to_vec(), config.scope).ok()?;
    let (scope, mut actions, mut seen) = (observed.scopes.first()?, ActionList::default(), HashSet::new());
    let opening = &scope.paths.first()?.opening;
    catching(|| config.actions.prepare(&observed).map(|prepared| prepared.list(scope, opening, &mut actions))).ok()?;
    // Hashes, since a long recording of a wide cluster has many large states.
    let hasher = RandomState::new();
    scope.paths.iter().for_each(|path| path.replay(|_, state| _ = seen.insert(hasher.hash_one(state))));
    let (count, mut choices, mut around_each) = (actions.iter().len() as f64, 1.0, 1.0);
    for taken in (0..budget.depth.min(count as u32)).map(f64::from) {
        choices *= (count - taken) / (taken + 1.0);
        around_each += choices;
    }
    Some(((seen.len() + 1) as f64 * around_each).min(budget.max_states as f64))
}
