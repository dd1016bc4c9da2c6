use std::collections::BTreeSet;

use serde_json::json;
use skx_core::fixtures::replica_trace;
use skx_core::*;

use crate::support::*;

fn successors(actions: &dyn Actions, scope: &Scope, state: &[i64]) -> Vec<Vec<i64>> {
    let mut list = ActionList::default();
    actions.list(scope, state, &mut list);
    let after = |edits: &[Edit]| {
        let mut next = state.to_vec();
        edits.iter().for_each(|edit| next[edit.field] = edit.to);
        next
    };
    list.iter().map(after).collect()
}

#[test]
fn the_graph_is_the_ball_around_the_observed_states_with_every_edge_inside_it() {
    let observed = model(two_services(), json!({ "expand": { "depth": 0 } }));
    let mut ball: BTreeSet<Vec<i64>> = nodes_by_state(&observed.graphs()[0]).into_keys().collect();
    assert_eq!(ball.len(), 4, "the last state is the first again");
    let (actions, scope) =
        (config(json!({})).actions.prepare(observed.observed()).unwrap(), observed.graphs()[0].scope());
    for depth in 1..=4 {
        ball.extend(ball.clone().iter().flat_map(|state| successors(&*actions, scope, state)));
        let model = model(two_services(), json!({ "expand": { "depth": depth } }));
        let (graph, nodes) = (&model.graphs()[0], nodes_by_state(&model.graphs()[0]));
        assert!(nodes.keys().eq(&ball) && nodes.len() == graph.chain().len(), "depth {depth}");
        assert_eq!(graph.phases()[0].expansion.stop, ExpansionStop::Depth);
        assert_rows_sum_to_one(graph.chain());
        for (state, &node) in &nodes {
            let mut inside = successors(&*actions, scope, state).into_iter().filter_map(|next| nodes.get(&next));
            assert!(
                inside.all(|&target| graph.chain().row(node as Node).iter().any(|edge| edge.target as usize == target))
            );
        }
    }
}

fn replicas_of(model: &Model) -> Vec<i64> {
    nodes_by_state(&model.graphs()[0]).into_keys().map(|state| state[1]).collect()
}

#[test]
fn max_states_keeps_the_most_probable_and_says_so() {
    let rising = replica_trace(&[("a", &[(0, 50), (10, 51), (20, 52), (30, 53)])], 40).unwrap();
    let model = model(rising, json!({ "expand": { "depth": 100, "max_states": 15 } }));
    assert_eq!(replicas_of(&model), (49..64).collect::<Vec<_>>());
    assert_eq!(model.graphs()[0].phases()[0].expansion.stop, ExpansionStop::MaxStates);
}

#[test]
fn a_tight_budget_is_spent_around_the_start() {
    let steps: Vec<(i64, u32)> = (0..10).map(|step| (10 * i64::from(step), 10 + 10 * step)).collect();
    let config =
        std::sync::Arc::new(config(json!({ "stats": "uniform", "expand": { "depth": 100, "max_states": 14 } })));
    let trace = replica_trace(&[("a", &steps)], 100).unwrap();
    let model = Model::build(vec![trace], config, BuildOptions::new(Origin::LastState, Seed(1))).unwrap();
    assert_eq!(replicas_of(&model)[9..], [98, 99, 100, 101, 102]);
}

#[test]
fn frequency_counts_types_and_repeats() {
    let trace = replica_trace(&[("a", &[(0, 2), (10, 5), (20, 2), (30, 5), (40, 6)])], 100).unwrap();
    let model = model(trace, json!({ "stats": { "type": "frequency", "prior": 0.5 }, "expand": { "depth": 1 } }));
    let graph = &model.graphs()[0];
    let row = graph.chain().row(graph.chain().starts()[0]);
    let found: BTreeSet<_> =
        row.iter().map(|edge| (state(graph, edge.target)[1], (edge.probability * 12e6).round() as i64)).collect();
    // Three ups and one down: 2 -> 1 weighs 1.5, 2 -> 3 weighs 3.5, and 2 -> 5, seen twice, weighs 7.
    assert_eq!(found, BTreeSet::from([(1, 1_500_000), (3, 3_500_000), (5, 7_000_000)]));
    assert!(row.iter().all(|edge| (edge.mean_wait - 25.0).abs() < 1e-9));
}

#[test]
fn without_contraction_two_phases_equal_one_of_twice_the_depth() {
    let [twice, once] = [(2, 1), (1, 2)]
        .map(|(phases, depth)| model(two_services(), json!({ "phases": phases, "expand": { "depth": depth } })));
    let in_state_order = |model: &Model| {
        let nodes: Vec<usize> = nodes_by_state(&model.graphs()[0]).into_values().collect();
        block(&matrices(model.graphs()[0].chain()).0, &nodes, &nodes)
    };
    assert_close(&in_state_order(&twice), &in_state_order(&once), "phases");
}

/// While the frontier survives, contracting in each phase equals contracting the whole reach at the end.
#[test]
fn phases_reach_further_in_bounded_size_and_count_no_mass_twice() {
    let trace = || replica_trace(&[("a", &[(0, 50), (10, 51), (20, 52), (30, 51)])], 40).unwrap();
    let phased = model(
        trace(),
        json!({ "phases": 5, "expand": { "depth": 2 }, "ordering": "in-order", "contract": { "type": "exact", "keep": 4 } }),
    );
    let whole = model(trace(), json!({ "expand": { "depth": 10 } }));
    let (graph, reference) = (&phased.graphs()[0], nodes_by_state(&whole.graphs()[0]));
    assert!(graph.phases().iter().all(|phase| phase.expansion.states <= 8));
    assert_eq!((replicas_of(&phased)[0], replicas_of(&phased)[3]), (40, 62));
    let kept: Vec<usize> = graph.chain().nodes().map(|node| reference[&state(graph, node)]).collect();
    let (found, expected) = (matrices(graph.chain()), complement(whole.graphs()[0].chain(), &kept));
    assert_close(&found.0, &expected.0, "probabilities");
    assert_close(&found.1, &expected.1, "times");
}

#[test]
fn a_removed_state_that_comes_back_is_there_once() {
    for contractor in names(PluginKind::Contract) {
        let model = model(
            two_services(),
            json!({ "phases": 3, "expand": { "depth": 1 }, "contract": { "type": contractor, "fraction": 0.6 } }),
        );
        assert_eq!(nodes_by_state(&model.graphs()[0]).len(), model.graphs()[0].chain().len());
        assert_rows_sum_to_one(model.graphs()[0].chain());
    }
}

#[test]
fn observed_invents_no_request() {
    let cores_in_graph = |recorded: &[&str]| {
        let with_cpu = |cpu| fixtures::deployment("n", "a", 1, &json!({ "requests": { "cpu": cpu } }));
        let trace = fixtures::trace_of((0..).step_by(100).zip(recorded.iter().map(with_cpu)), 1000).unwrap();
        let model = model(trace, json!({ "actions": "observed", "expand": { "depth": 1 } }));
        let graph = &model.graphs()[0];
        let is_cpu = |field: &Field| matches!(field.role, Role::Request(_, Resource::Cpu));
        let cpu = graph.scope().fields.iter().position(is_cpu).unwrap();
        nodes_by_state(graph).into_keys().map(|state| state[cpu] / 1000).collect::<BTreeSet<_>>()
    };
    assert_eq!(cores_in_graph(&["10", "12", "14"]), BTreeSet::from([10, 12, 14]));
}
