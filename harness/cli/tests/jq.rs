//! The `jq` action set.

use std::collections::BTreeSet;

use serde_json::json;
use skx_core::fixtures::deployment;

use crate::support::Sandbox;

/// What `atomic` does to replicas and CPU, in the manner of sk-gen's users.
const SCRIPTS: [(&str, &str); 4] = [
    ("more", "# One more replica.\n[range(0; length) as $i | .[$i].spec.replicas |= . + 1]"),
    ("fewer", "[range(length) as $i | select(.[$i].spec.replicas > 1) | .[$i].spec.replicas |= (. * 2 - 2) / 2]"),
    (
        "double",
        r#"def millis: if test("m$") then sub("m$"; "") | tonumber else tonumber * 1000 end;
           [range(length) as $i | .[$i].spec.template.spec.containers[0].resources.requests.cpu |= "\(millis * 2)m"]"#,
    ),
    (
        "halve",
        r#"[range(length) as $i | try (.[$i].spec.template.spec.containers[0].resources.requests.cpu |=
             (capture("^(?<n>[0-9]+)(?<unit>m?)$") | (.n | tonumber) * (if .unit == "" then 500 else 0.5 end) | tostring + "m")) catch .]"#,
    ),
];
const GRAPH: &str = "graph in.json --config own/config.toml --out chain.csv";

fn with_scripts(scripts: &[(&str, &str)], limits: serde_json::Value) -> Sandbox {
    let (sandbox, resources) = (Sandbox::new(), json!({ "requests": { "cpu": "2" }, "limits": limits }));
    let both = |replicas| vec![deployment("n", "a", replicas, &resources), deployment("n", "b", 4, &resources)];
    sandbox.write_trace("in.json", &[(0, both(4)), (60, both(5))]);
    let config = "extends = 'paper'\nstats = 'uniform'\nexpand.depth = 2\ncontract.fraction = 0\n";
    sandbox.write("own/atomic.toml", config);
    sandbox.write(
        "own/config.toml",
        format!("{config}actions = {{ type = 'jq', directory = 'actions', timeout = '1s' }}"),
    );
    scripts.iter().for_each(|(name, text)| sandbox.write(&format!("own/actions/{name}.jq"), text));
    sandbox
}

fn edges(sandbox: &Sandbox) -> BTreeSet<(String, String)> {
    let rows = sandbox.csv("chain.csv");
    let state = |node: &String| rows.iter().find(|row| row["source"] == *node).unwrap()["source_state"].clone();
    rows.iter().map(|row| (state(&row["source"]), state(&row["target"]))).collect()
}

#[test]
fn scripts_give_the_graph_of_the_built_in_actions() {
    for limits in [json!({}), json!({ "cpu": "2" }), json!({ "cpu": "5" })] {
        let sandbox = with_scripts(&SCRIPTS, limits);
        sandbox.ok(GRAPH);
        let by_scripts = edges(&sandbox);
        sandbox.ok("graph in.json --config own/atomic.toml --out chain.csv");
        assert!(by_scripts.len() > 100);
        assert_eq!(by_scripts, edges(&sandbox));
    }
}

#[test]
fn a_script_that_fails_hangs_or_makes_an_invalid_object_is_named() {
    let cases = [
        ("[.]\n| map(", "line 2: expected"),
        ("\n\nnope", "line 3: there is no filter `nope`"),
        ("error(\"boom\")", "boom"),
        ("def spin: spin; spin", "it has not ended after timeout = 1s"),
        ("[range(1e18) | empty]", "it has not ended"),
        ("def dive: 1 + dive; dive", "it calls itself too deeply"),
        ("reduce range(1e6) as $i ([]; [.])", "nested too deeply"),
        ("\"x\" * 1000000000000", "over 1 GiB"),
        (&format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)), "nested too deeply"),
        (".", "an array of arrays"),
        ("[.], [.]", "exactly one array"),
        ("[.[0].spec.replicas = -1]", "an invalid Deployment n/a: `replicas` is -1"),
        ("[.[0].spec.template.spec.containers[0].resources.requests.cpu = \"lots\"]", "`lots`"),
        ("[.[0].metadata.name = \"c\"]", "Deployment n/c, which the input does not have"),
        ("[.[0].spec.paused = true]", "more of Deployment n/a than replicas and requests"),
        ("[. + .]", "twice"),
    ];
    for (script, cause) in cases {
        with_scripts(&[SCRIPTS[0], ("faulty", script)], json!({})).fails(GRAPH, 2, &["faulty.jq", cause]);
    }
    // Whichever limit it meets first.
    with_scripts(&[("faulty", "reduce range(40) as $i (\"x\"; .+.)")], json!({})).fails(GRAPH, 2, &["faulty.jq: it "]);
    with_scripts(&[], json!({})).fails(GRAPH, 2, &["config.toml:5", "own/actions"]);
}

#[test]
fn an_experiment_counts_each_action_by_its_name_and_sees_a_changed_script() {
    let sandbox = with_scripts(&[SCRIPTS[0], ("drop", "[.[1:]]")], json!({}));
    let data = "[[datasets]]\nname = 'd'\nsource = { type = 'simkube', files = ['in.json'] }";
    sandbox.write(
        "e.toml",
        format!("config = 'own/config.toml'\nseeds = 1\nmetrics = ['contraction']\n{data}\n[[variants]]\nname = 'v'"),
    );
    let ran = || sandbox.json("run e.toml --out out --set expand.depth=1")["trials"]["ran"].clone();
    assert_eq!([ran(), ran()], [1, 0]);
    let mean = |name: &str| {
        sandbox.csv("out/results.csv").iter().find(|row| row["metric"] == name).unwrap()["mean"].parse::<f64>().unwrap()
    };
    assert!(mean("stage.jq.drop") == 1.0 && mean("stage.jq.more") > 1.5);
    sandbox.write("own/actions/drop.jq", "[]");
    assert!(ran() == 1 && mean("stage.jq.drop") == 0.0);
}
