use std::collections::HashMap;

use criterion::Criterion;
use serde_json::json;
use skx_core::{ActionList, Chain, Config, Edge, Edit, Node, Observations, Scoping, Trace, Transition};

use crate::inputs::{Case, build};

pub fn beside_a_hash_map(criterion: &mut Criterion) {
    for case in [Case(2, 6), Case(4, 3), Case(27, 1)] {
        let (trace, config) = (case.trace(), case.config(&json!({})));
        let (ours, plain) = (case.chain(), plain_search(&trace, &config));
        assert_eq!((ours.len(), ours.edge_count()), (plain.len(), plain.edge_count()));
        let mut group = case.group(criterion, "expansion");
        group.bench_function("skx", |timer| timer.iter(|| build(trace.clone(), config.clone())));
        group.bench_function("peer", |timer| timer.iter(|| plain_search(&trace, &config)));
    }
}

/// A breadth-first search over whole states in the standard hash map, with the same actions and statistics.
fn plain_search(trace: &Trace, config: &Config) -> Chain {
    let observed = Observations::new(vec![trace.clone()], Scoping::Cluster).expect("one scope");
    let (statistics, actions) =
        (config.stats.extract(&observed).expect("statistics"), config.actions.prepare(&observed).expect("actions"));
    let (scope, mut list, mut chain) = (&observed.scopes[0], ActionList::default(), Chain::new(vec![0]));
    let mut states = vec![(scope.paths[0].opening.clone(), 0)];
    let mut nodes: HashMap<Vec<i64>, Node> = HashMap::from([(states[0].0.clone(), 0)]);
    let mut add = |states: &mut Vec<_>, state: Vec<i64>, depth: u32| match nodes.get(&state) {
        None if depth <= config.phases[0].expand.depth => {
            nodes.insert(state.clone(), states.len() as Node);
            states.push((state, depth));
            Some(states.len() as Node - 1)
        }
        known => known.copied(),
    };
    let (mut seen, mut last): (HashMap<usize, Vec<Vec<Edit>>>, _) = (HashMap::new(), 0);
    scope.paths[0].replay(|step, state| {
        seen.entry(last).or_default().push(step.edits.to_vec());
        last = add(&mut states, state.to_vec(), 0).expect("depth 0") as usize;
    });
    while let Some((state, depth)) = states.get(chain.len()).cloned() {
        list.clear();
        actions.list(scope, &state, &mut list);
        let taken = seen.get(&chain.len()).into_iter().flatten().map(|edits| Transition::new(&state, edits, 1, false));
        let mut row = Vec::new();
        for transition in list.iter().map(|edits| Transition::new(&state, edits, 0, true)).chain(taken) {
            let mut next = state.clone();
            transition.edits.iter().for_each(|edit| next[edit.field] = edit.to);
            row.extend(add(&mut states, next, depth + 1).map(|target| Edge {
                target,
                probability: statistics.weight(scope, &transition),
                mean_wait: statistics.mean_wait(scope, &transition),
            }));
        }
        chain.push_row(&mut row);
    }
    chain
}
