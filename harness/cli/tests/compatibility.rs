//! What each release wrote and offered, in `releases/`, must go on working. Those files are never changed.

#[path = "releases/0.1/plugins.rs"]
mod plugins_0_1;

use std::path::{Path, PathBuf};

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

/// A copy of each release's folder.
fn releases() -> impl Iterator<Item = Sandbox> {
    let folders: Vec<PathBuf> = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("harness/cli/tests/releases")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!folders.is_empty());
    folders.into_iter().map(|folder| {
        let sandbox = Sandbox::new();
        copy(&folder, &sandbox.path(""));
        sandbox
    })
}

#[test]
fn a_stored_run_gives_its_figures_and_its_experiment_runs() {
    for sandbox in releases() {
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
    for sandbox in releases() {
        let found = sandbox
            .json("replay trace.sktrace --nodes nodes.toml --placement learned.toml --startup-delay startup.json");
        assert_eq!(json!([found["pods"], found["placed"], found["mean_wait_seconds"]]), json!([12, 12, 3.0]));
        let profiles = skx_usage::Profiles::parse(sandbox.read("profiles.json").as_bytes()).unwrap();
        assert_eq!(
            profiles.apply(&skx_formats::simkube::read(&sandbox.path("trace.sktrace")).unwrap().trace).unwrap().changed,
            1
        );
    }
}

#[test]
fn a_released_plugin_of_each_kind_compiles_and_keeps_its_laws() {
    let released: Vec<_> = plugins().into_iter().filter(|plugin| plugin.name.starts_with("released-")).collect();
    assert_eq!(released.len(), 7);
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

    for sandbox in releases() {
        let wire: Value = serde_json::from_str(&sandbox.read("wire.json")).unwrap();
        assert_eq!(wire["abi_version"], skx_sdk::ABI_VERSION);
        macro_rules! check {
            ($($kind:ident),*) => {
                $(assert!(holds(&again::<$kind>(&wire[stringify!($kind)]), &wire[stringify!($kind)]), stringify!($kind));)*
            };
        }
        check!(
            Observations,
            Chain,
            GraphRecord,
            PlacementTask,
            ClusterNode,
            Slot,
            Step,
            Score,
            Fill,
            PluginInfo,
            Error,
            Mistake
        );
    }
}
