use std::collections::BTreeSet;

use serde_json::{Value, json};
use skx_core::fixtures::deployment;

use crate::support::{Sandbox, duration, events};

#[test]
fn the_seed_fixes_every_byte_whatever_the_jobs() {
    let sandbox = Sandbox::with_input();
    for config in ["default", "paper --set scope=workload", "paper --set expand.depth=1 --set expand.max_states=600"] {
        let generate = |options: &str| {
            sandbox.ok(&format!("generate in/trace-000.sktrace --samples 6 --out out --config {config} {options}"));
            sandbox.contents("out")
        };
        let first = generate("--seed 1 --jobs 1");
        assert!(first == generate("--seed 1 --jobs 2") && first == generate("--seed 1 --jobs 5"), "{config}");
        assert_eq!(BTreeSet::from_iter([first, generate("--seed 2")].concat()).len(), 12, "{config}");
    }
}

#[test]
fn a_trace_opens_with_every_object_and_ends_with_an_empty_event() {
    let sandbox = Sandbox::with_input();
    let input = events(&sandbox.path("in/trace-000.sktrace"));
    let generate = |options: &str| {
        sandbox.ok(&format!("generate in/trace-000.sktrace --out out {options}"));
        sandbox.ok("validate out/trace-000.sktrace");
        let made = events(&sandbox.path("out/trace-000.sktrace"));
        assert!(
            made[0].applied_objs.len() == 27
                && made.last().unwrap().applied_objs.is_empty()
                && made.is_sorted_by_key(|event| event.ts)
        );
        made
    };
    let other_history = generate("");
    assert_eq!(
        (&other_history[0].applied_objs, other_history[0].ts, duration(&other_history)),
        (&input[0].applied_objs, input[0].ts, 3600)
    );
    assert_eq!(generate("--events 20").len(), 22);
    let continued = generate("--continue --duration 90m");
    assert_eq!((continued[0].ts, duration(&continued)), (input.last().unwrap().ts, 5400));
    let last = |name: &Value| {
        input.iter().flat_map(|event| &event.applied_objs).rfind(|object| object["metadata"]["name"] == *name)
    };
    assert!(continued[0].applied_objs.iter().all(|object| last(&object["metadata"]["name"]) == Some(object)));
}

#[test]
fn budgets_are_reported() {
    let sandbox = Sandbox::with_input();
    let paper = "generate in/trace-000.sktrace --out out --config paper";
    assert!(sandbox.ok(&format!("{paper} --set expand.max_states=500")).stderr.contains("expand.max_states"));
    sandbox.fails(&format!("{paper} --set expand.depth=1 --set max_edges=100"), 3, &["max_edges = 100", "scope"]);
}

#[test]
fn configurations_layer() {
    let sandbox = Sandbox::with_input();
    sandbox.write(
        "configs/base.toml",
        "extends = 'paper'\nscope = 'workload'\nstats.prior = 2\ncontract.witness_edges = 9",
    );
    sandbox.write("configs/mine.toml", "\u{feff}extends = 'base.toml'\r\nexpand.depth = 1\r\n");
    let config = |options: &str| {
        sandbox.json(&format!("generate in/trace-000.sktrace --out out --config configs/mine.toml {options}"))["config"]
            .take()
    };
    let plain = config("");
    assert_eq!(
        (&plain["scope"], &plain["stats"]["prior"], &plain["phases"][0]["expand"]["depth"]),
        (&json!("workload"), &json!(2.0), &json!(1))
    );
    assert_eq!(
        config("--set contract.type=exact")["phases"][0]["contract"],
        json!({ "type": "exact", "fraction": 0.5 })
    );
    assert_eq!(
        config("--set contract.keep=3")["phases"][0]["contract"],
        json!({ "type": "shortcut", "witness_edges": 9, "keep": 3 })
    );
    assert_eq!(config("--set stats=uniform")["stats"], json!({ "type": "uniform" }));
}

#[test]
fn a_trace_with_no_change_is_stated_plainly() {
    let sandbox = Sandbox::new();
    sandbox.write_trace("still.json", &[(10, vec![deployment("a", "</script>\u{1b}", 0, &json!({}))]), (70, vec![])]);
    let inspected = sandbox.ok("inspect still.json").stdout;
    assert!(inspected.contains("No workload changes") && !inspected.contains('\u{1b}'));
    assert!(sandbox.ok("generate still.json --samples 2 --out out").stderr.contains("no change to learn from"));
    assert_eq!(events(&sandbox.path("out/trace-000.sktrace")).len(), 2);
    assert!(sandbox.ok("generate still.json --events 5 --out few").stderr.contains("ran out of changes"));
    let scores = sandbox.run("score still.json out");
    assert!(scores.stdout.contains("n/a: no trace has a change") && !scores.stdout.contains("NaN"));
    assert!(scores.status == 1 && scores.stderr.contains("nothing to score"));
}

#[test]
fn a_trace_scores_zero_against_itself() {
    let scores = Sandbox::with_input().json("score in/trace-000.sktrace in in");
    assert_eq!(
        [&scores["metrics"]["shape"], &scores["metrics"]["forecast"], &scores["metrics"]["copied"]],
        [0.0, 0.0, 1.0]
    );
    assert_eq!((&scores["metrics"]["divergence"], &scores["simulated"]), (&json!("never"), &json!(true)));
}

#[test]
fn validate_exits_1_on_a_problem() {
    let sandbox = Sandbox::new();
    let greedy = deployment("a", "x", 1, &json!({ "requests": { "cpu": "2" }, "limits": { "cpu": "1" } }));
    sandbox.write_trace("t.json", &[(1, vec![]), (2, vec![greedy])]);
    let output = sandbox.run("validate t.json");
    assert!(output.status == 1 && output.stdout.contains("event 1: Deployment a/x has a request above its limit"));
}

#[test]
fn each_simulated_application_and_profile_scales_and_is_called_simulated() {
    let sandbox = Sandbox::new();
    for (app, services) in [("social-network", 27), ("hotel-reservation", 19), ("media", 33)] {
        for profile in ["steady", "ramp", "daily", "bursts"] {
            assert!(
                sandbox
                    .ok(&format!("dsb {app} --profile {profile} --samples 2 --out out"))
                    .stdout
                    .contains("simulated")
            );
            let activity = sandbox.json("inspect out/trace-001.sktrace");
            assert!(
                activity["objects"]["Deployment"] == services
                    && activity["simulated"] == true
                    && activity["changes"].as_u64() > Some(5)
            );
            assert_ne!(sandbox.contents("out")[0], sandbox.contents("out")[1]);
        }
    }
}

#[test]
fn every_plugin_describes_itself_and_its_options() {
    let sandbox = Sandbox::new();
    let plugins = sandbox.json("plugin list");
    assert_eq!(plugins.as_array().unwrap().iter().filter(|plugin| plugin["kind"] == "ordering").count(), 9);
    for plugin in plugins.as_array().unwrap() {
        assert!(
            plugin["summary"] != ""
                && plugin["options"].as_array().unwrap().iter().all(|option| option["description"] != ""),
            "{plugin}"
        );
        assert_eq!(sandbox.json(&format!("plugin show {}", plugin["name"].as_str().unwrap())), *plugin);
    }
}
