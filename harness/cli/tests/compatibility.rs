//! What each release wrote and offered, in `releases/`, must go on working. Those files are never changed.

#[path = "releases/0.1/plugins.rs"]
mod plugins_0_1;
#[path = "releases/0.1-2/plugins.rs"]
mod plugins_0_1_2;

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skx_core::*;

use crate::support::Sandbox;

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else {
            std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// A copy of one release's folder.
fn release(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/cli/tests/releases").join(name), &sandbox.path(""));
    sandbox
}

#[test]
fn a_stored_run_gives_its_figures_and_its_experiment_runs() {
    for sandbox in ["0.1", "0.1-2"].map(release) {
        let stored = sandbox.csv("run/results.csv");
        std::fs::remove_file(sandbox.path("run/results.csv")).unwrap();
        sandbox.ok("report run");
        let rebuilt = sandbox.csv("run/results.csv");
        assert!(!stored.is_empty() && stored.len() == rebuilt.len());
        for (mut old, new) in stored.iter().cloned().zip(&rebuilt) {
            // Release 0.1 took one difference, repeated over seeds, for certainty.
            if old["p_value"] == "0" {
                old.extend([("p_value", ""), ("verdict", "not tested")].map(|(key, value)| (key.into(), value.into())));
            }
            assert!(old.iter().all(|(column, value)| new[column] == *value), "{new:?}");
        }
        sandbox.ok("run experiment.toml --out run");
        assert_eq!(sandbox.csv("run/results.csv").len(), stored.len());
    }
}

#[test]
fn a_stored_trace_placement_fit_and_profile_file_open() {
    let sandbox = release("0.1");
    let found =
        sandbox.json("replay trace.sktrace --nodes nodes.toml --placement learned.toml --startup-delay startup.json");
    assert_eq!(json!([found["pods"], found["placed"], found["mean_wait_seconds"]]), json!([12, 12, 3.0]));
    let profiles = skx_usage::Profiles::parse(sandbox.read("profiles.json").as_bytes()).unwrap();
    assert_eq!(
        profiles.apply(&skx_formats::simkube::read(&sandbox.path("trace.sktrace")).unwrap().trace).unwrap().changed,
        1
    );
}

#[test]
fn a_stored_export_reads_back_and_is_still_what_its_trace_exports() {
    let sandbox = release("0.1-2");
    let stored = sandbox.csv("export.csv");
    sandbox.ok("import csv export.csv --out imported.sktrace");
    for trace in ["trace", "imported"] {
        sandbox.ok(&format!("export {trace}.sktrace --out {trace}.csv"));
        let exported = sandbox.csv(&format!("{trace}.csv"));
        assert_eq!([stored.len(), exported.len()], [18, 18]);
        for (old, new) in stored.iter().zip(exported) {
            assert!(old.iter().all(|(column, value)| column == "trace" || new[column] == *value), "{new:?}");
        }
    }
}

#[test]
fn stored_scenarios_and_priced_nodes_keep_their_meaning() {
    let sandbox = release("0.1-2");
    let highest_factor = |scenario: &str| {
        let report = sandbox.json(&format!("generate trace.sktrace --scenario {scenario}.toml --out {scenario}"));
        report["scenario"]["highest_factor"].as_f64().unwrap()
    };
    // Twice two, and a little growth.
    assert!((4.0..4.01).contains(&highest_factor("scenario")));
    assert!((highest_factor("traffic") - 3.0).abs() < 1e-9);
    sandbox.ok("export scenario --out rows.csv");
    let most_replicas = |workload: &str| {
        let rows = sandbox.csv("rows.csv").into_iter().filter(|row| row["workload"] == workload);
        rows.map(|row| row["replicas"].parse::<u32>().unwrap()).max().unwrap()
    };
    assert!(most_replicas("cache") == 1 && (7..=15).contains(&most_replicas("web")));
    assert_eq!(sandbox.json("replay trace.sktrace --nodes nodes.toml --wait-limit 30s")["cost_per_hour"], 0.4);
}

#[test]
fn a_released_plugin_of_each_kind_compiles_and_keeps_its_laws() {
    let released: Vec<_> = plugins().into_iter().filter(|plugin| plugin.name.starts_with("released-")).collect();
    assert_eq!(released.len(), 10);
    released.into_iter().for_each(|plugin| skx_sdk::conformance::check(plugin).unwrap());
}

fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

/// A built library has the old field names in it. So what it sends must still be read, and it must still be sent them all.
#[test]
fn the_values_that_cross_to_a_library_keep_their_fields() {
    fn again<T: Serialize + DeserializeOwned>(old: &Value) -> Value {
        json!(T::deserialize(old).unwrap())
    }

    macro_rules! check {
        ($release:literal: $($kind:ident),*) => {
            let wire: Value = serde_json::from_str(&release($release).read("wire.json")).unwrap();
            $(assert!(holds(&again::<$kind>(&wire[stringify!($kind)]), &wire[stringify!($kind)]), stringify!($kind));)*
        };
    }
    let first: Value = serde_json::from_str(&release("0.1").read("wire.json")).unwrap();
    assert_eq!(first["abi_version"], skx_sdk::ABI_VERSION);
    check!("0.1": Observations, Chain, GraphRecord, PlacementTask, ClusterNode, Slot);
    check!("0.1": Step, Score, Fill, PluginInfo, Error, Mistake);
    check!("0.1-2": Goal, Move, Response, WalkStart);
}
