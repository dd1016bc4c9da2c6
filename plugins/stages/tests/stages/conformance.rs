use serde_json::json;
use skx_core::*;

use crate::support::*;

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
