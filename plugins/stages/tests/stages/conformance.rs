use std::collections::BTreeSet;

use serde_json::json;
use skx_core::*;

use crate::support::*;

#[test]
fn every_ordering_gives_each_state_once_and_repeats_itself() {
    for name in names(PluginKind::Ordering) {
        for (seed, states) in [(1, 0), (2, 1), (3, 2), (4, 40), (5, 300)] {
            let chain = random_chain(seed, states, 0..4, &[0][..states.min(1)]);
            let (ordering, graph) = (config(json!({ "ordering": name })).ordering, WorkGraph::new(&chain));
            let order = || {
                let mut queue = ordering.start(&chain, &graph, Seed(9)).unwrap();
                std::iter::from_fn(|| queue.pop(&graph)).take(states + 1).collect::<Vec<_>>()
            };
            // From several threads, because METIS shares its random numbers between them.
            let orders: Vec<_> = std::thread::scope(|threads| {
                [(); 4].map(|()| threads.spawn(order)).map(|thread| thread.join().unwrap())
            })
            .into();
            assert!(orders.iter().all(|order| *order == orders[0]), "{name}");
            assert!(
                orders[0].len() == states && BTreeSet::from_iter(&orders[0]).into_iter().copied().eq(chain.nodes()),
                "{name}"
            );
        }
    }
}

/// The pipeline checks the laws of these three traits as it runs, so a run that succeeds has kept them.
#[test]
fn every_combination_of_statistics_actions_and_walker_runs_and_repeats_itself() {
    let kinds =
        [PluginKind::Stats, PluginKind::Actions, PluginKind::Walker].map(|kind| names(kind).collect::<Vec<_>>());
    for (stats, actions) in kinds[0].iter().flat_map(|stats| kinds[1].iter().map(move |actions| (stats, actions))) {
        for (walker, scope) in kinds[2].iter().flat_map(|walker| [(walker, "cluster"), (walker, "workload")]) {
            let settings = json!({ "scope": scope, "stats": stats, "actions": actions, "walker": walker, "expand": { "depth": 2 }, "contract": "exact" });
            let run = || {
                Trace::collect(
                    &model(two_services(), settings.clone()).sample(3, Length::Duration(Seconds(20_000))).unwrap(),
                )
                .unwrap()
            };
            let trace = run();
            assert!(trace.events().count() > 5 && trace.duration() == 20_000, "{settings}");
            assert!(trace.transitions().all(|(before, change)| before != change.to.as_ref()), "{settings}");
            assert_eq!(trace.changes(), run().changes(), "{settings}");
        }
    }
}
