//! What orderings and contractors are told of the states, and those that go by it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skx_core::fixtures::replica_trace;
use skx_core::*;

use crate::support::*;

/// Keeps the chain that it was given. Only one test may use it.
#[derive(Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Spy {
    is_on: bool,
}

static SEEN: Mutex<Option<Chain>> = Mutex::new(None);

register!(OrderingHeuristic, Spy);

#[typetag::serde(name = "spy")]
impl OrderingHeuristic for Spy {
    fn start(&self, chain: &Chain, _: &WorkGraph, _: Seed) -> Result<Box<dyn RemovalQueue>> {
        if self.is_on {
            *SEEN.lock().unwrap() = Some(chain.clone());
        }
        Ok(FixedOrder::queue(chain.nodes().collect()))
    }
}

fn build(trace: Trace, seconds: i64, mut changes: Value) -> Model {
    changes["actions"] = json!({ "type": "atomic", "measures": ["replicas"] });
    let mut options = BuildOptions::new(Origin::LastState, Seed(1));
    (options.keep_phases, options.length) = (true, Length::Duration(Seconds(seconds)));
    Model::build(vec![trace], Arc::new(config(changes)), options).unwrap()
}

fn replicas(graph: &ScopeGraph, state: &[i64]) -> Vec<i64> {
    graph.scope().members.iter().map(|member| state[member.replicas_field()]).collect()
}

fn kept(graph: &ScopeGraph) -> Vec<Vec<i64>> {
    let mut state = Vec::new();
    let read = |node| {
        graph.read_state(node, &mut state);
        replicas(graph, &state)
    };
    graph.chain().nodes().map(read).collect()
}

fn up_and_down() -> Trace {
    replica_trace(&[("a", &[(0, 5), (100, 6), (200, 9), (300, 8), (400, 7)])], 1000).unwrap()
}

/// Three workloads that grow. Every other event changes two of them.
fn ramp() -> Trace {
    let mut all = [vec![(0, 1)], vec![(0, 1)], vec![(0, 1)]];
    for event in 1..=12 {
        for workload in [event % 3, (event + 1) % 3].into_iter().take(1 + event % 2) {
            let replicas = all[workload].len() as u32 + 1;
            all[workload].push((50 * event as i64, replicas));
        }
    }
    replica_trace(&[("a", &all[0]), ("b", &all[1]), ("c", &all[2])], 600).unwrap()
}

#[test]
fn an_ordering_sees_values_observed_states_the_frontier_and_the_horizon() {
    let settings =
        json!({ "expand": { "depth": 2 }, "ordering": { "type": "spy", "is_on": true }, "contract": "exact" });
    let model = build(up_and_down(), 4000, settings);
    let (chain, mut state, mut seen) = (SEEN.lock().unwrap().take().unwrap(), Vec::new(), BTreeMap::new());
    let field = chain.fields().iter().position(|field| field.role == Role::Replicas).unwrap();
    for node in chain.nodes() {
        chain.read_state(node, &mut state);
        seen.insert(state[field], (chain.was_observed(node), chain.is_on_frontier(node)));
    }
    assert_eq!(seen, (3..=11).map(|count| (count, ((5..=9).contains(&count), count == 3 || count == 11))).collect());
    // 4 events in 1000 s make 16 in 4000 s, and their standard deviation is 4.
    assert_eq!((chain.horizon(), chain.composite_share()), (24, 0.0));
    assert!(model.graphs()[0].chain().fields().is_empty(), "the walked chain holds no second table of states");
}

#[test]
fn visits_are_those_of_a_walk_as_long_as_the_sample() {
    let rising = || replica_trace(&[("a", &[(0, 1), (100, 2), (200, 3), (300, 4), (400, 5)])], 400).unwrap();
    let highest = |seconds: i64, ordering: Value| {
        let settings =
            json!({ "expand": { "depth": 30 }, "ordering": ordering, "contract": { "type": "exact", "keep": 4 } });
        kept(&build(rising(), seconds, settings).graphs()[0]).concat().into_iter().max().unwrap()
    };
    assert_eq!(highest(100, json!("visit-probability")), 8);
    assert_eq!(highest(10_000, json!("visit-probability")), 35);
    assert_eq!(highest(100, json!({ "type": "visit-probability", "steps": 64 })), 35);
}

#[test]
fn observed_last_keeps_the_input_s_states() {
    let settings =
        json!({ "expand": { "depth": 9 }, "ordering": "observed-last", "contract": { "type": "exact", "keep": 5 } });
    let mut left = kept(&build(up_and_down(), 4000, settings).graphs()[0]).concat();
    left.sort_unstable();
    assert_eq!(left, [5, 6, 7, 8, 9]);
}

/// The oracle follows each path through removed states, for as long as it goes up. No workload ever shrinks, so that
/// the order of the removals cannot matter.
#[test]
fn same_way_matches_a_sum_over_paths() {
    let settings = json!({
        "stats": { "type": "frequency", "prior": 0 }, "expand": { "depth": 4 }, "ordering": "in-order",
        "contract": { "type": "same-way", "fraction": 0.7 },
    });
    let model = build(ramp(), 600, settings);
    let phase = model.graphs()[0].phases()[0].graphs.as_ref().unwrap();
    fn follow(phase: &PhaseGraphs, node: Node, mass: f64, ends: &mut BTreeMap<Node, f64>) {
        for edge in phase.expanded.row(node) {
            match phase.survivors.binary_search(&edge.target) {
                Ok(place) => *ends.entry(place as Node).or_default() += mass * edge.probability,
                Err(_) => follow(phase, edge.target, mass * edge.probability, ends),
            }
        }
    }
    assert!(phase.survivors.len() < phase.expanded.len() / 2);
    for (node, before) in phase.contracted.nodes().zip(&phase.survivors) {
        let mut ends = BTreeMap::new();
        follow(phase, *before, 1.0, &mut ends);
        let row = phase.contracted.row(node);
        assert!(
            row.len() == ends.len() && row.iter().all(|edge| (edge.probability - ends[&edge.target]).abs() < 1e-12)
        );
    }
}

#[test]
fn same_way_joins_no_step_up_with_a_step_down_and_vanishing_does() {
    let mixed_edges = |contractor: &str| {
        let model = build(
            ramp(),
            600,
            json!({ "expand": { "depth": 4 }, "contract": { "type": contractor, "fraction": 0.7 } }),
        );
        let (chain, states) = (model.graphs()[0].chain(), kept(&model.graphs()[0]));
        let is_mixed = |from: Node, to: Node| {
            let pairs = || states[from as usize].iter().zip(&states[to as usize]);
            pairs().any(|(from, to)| from < to) && pairs().any(|(from, to)| from > to)
        };
        chain.nodes().flat_map(|node| chain.row(node).iter().filter(move |edge| is_mixed(node, edge.target))).count()
    };
    assert!(mixed_edges("same-way") == 0 && mixed_edges("vanishing") > 10);
}

#[test]
fn sampled_walks_make_composite_events_where_visit_probability_makes_few() {
    let composite_share = |ordering: &str| {
        let contract = json!({ "type": "same-way", "keep": 40 });
        let settings =
            json!({ "expand": { "depth": 1000, "max_states": 3000 }, "ordering": ordering, "contract": contract });
        let model = build(ramp(), 250, settings);
        let sizes =
            |trace: Trace| Vec::from_iter(trace.later_changes().chunk_by(|a, b| a.time == b.time).map(<[_]>::len));
        let made = (0..100)
            .map(|index| Trace::collect(&model.sample(index, Length::Duration(Seconds(250))).unwrap()).unwrap());
        summary::mean(made.flat_map(sizes).map(|size| f64::from(size > 1)))
    };
    let [sampled, visited] = ["sampled-walks", "visit-probability"].map(composite_share);
    assert!((sampled - 0.5).abs() < 0.15 && visited < 0.2, "{sampled} and {visited}");
}

#[test]
fn each_phase_grows_back_to_its_budget_under_any_ordering() {
    for (trace, budget) in [(up_and_down as fn() -> Trace, 12), (ramp, 100)] {
        for (ordering, contractor) in
            names(PluginKind::Ordering).flat_map(|own| ["shortcut", "exact"].map(|other| (own, other)))
        {
            for fraction in [0.5, 0.9] {
                let settings = json!({
                    "phases": 8, "expand": { "depth": 1000, "max_states": budget }, "ordering": ordering,
                    "contract": { "type": contractor, "fraction": fraction },
                });
                let sizes = Vec::from_iter(
                    build(trace(), 600, settings).graphs()[0].phases().iter().map(|own| own.expansion.states),
                );
                assert_eq!(sizes, [budget; 8], "{ordering}, {contractor}, {fraction}");
            }
        }
    }
}

#[test]
fn phases_do_not_wear_away_a_graph_that_cannot_grow() {
    let model = model(
        up_and_down(),
        json!({ "phases": 8, "actions": "observed", "expand": { "depth": 100 }, "contract": "exact" }),
    );
    let phases = model.graphs()[0].phases();
    assert_eq!(phases[0].expansion.stop, ExpansionStop::Exhausted);
    assert_eq!(phases[7].contraction.states, phases[0].contraction.states);
}
