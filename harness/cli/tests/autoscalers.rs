//! A recorded HPA's whole spec decides how its workload follows a scenario. The right values are Kubernetes' own.
//!
//! The spike asks for 30 replicas from 600 s to 1200 s.

use serde_json::{Value, json};

use crate::support::{Sandbox, events};

/// The (seconds from the start, replicas) of `web` in the sample that `generate` makes with these arguments.
fn web(sandbox: &Sandbox, arguments: &str) -> Vec<(i64, i64)> {
    sandbox.ok(&format!("generate {arguments} --out out"));
    let rows = sandbox.export("out").into_iter().filter(|row| ["web", "anon-o1"].contains(&&*row["workload"]));
    let mut points: Vec<(i64, i64)> =
        rows.map(|row| (row["time"].parse().unwrap(), row["replicas"].parse().unwrap())).collect();
    points.dedup_by_key(|(_, replicas)| *replicas);
    points.iter().map(|(time, replicas)| (time - points[0].0, *replicas)).collect()
}

#[test]
fn a_spike_is_followed_by_the_policies_and_windows_of_the_recorded_hpa() {
    let sandbox = Sandbox::new().with_cases("hpa");
    let under_spike = |case: &str| web(&sandbox, &format!("{case}.json --scenario spike.toml"));
    assert_eq!(under_spike("plain"), [(0, 2), (615, 4), (630, 8), (645, 16), (660, 30), (1515, 2)]);
    assert_eq!(under_spike("up-window-900"), [(0, 2)]);
    assert_eq!(under_spike("down-disabled"), [(0, 2), (615, 6), (630, 12), (645, 24), (660, 30)]);
    let slowly = under_spike("one-pod-a-minute");
    assert_eq!(slowly[slowly.len() - 3..], [(1095, 11), (1155, 12), (1515, 2)]);
    for (case, down_at) in
        [("down-window-0", 1215), ("v1-window-1200", 2415), ("borrowed-wait", 1515), ("long-wait", 1275)]
    {
        assert_eq!(under_spike(case).last(), Some(&(down_at, 2)), "{case}");
    }
}

#[test]
fn an_hpa_whose_behavior_cannot_be_read_is_refused() {
    let sandbox = Sandbox::new().with_cases("hpa");
    sandbox.write("typo.json", sandbox.read("down-disabled.json").replace("Disabled", "disabled"));
    sandbox.fails("generate typo.json --out out", 2, &["the `behavior` of HorizontalPodAutoscaler", "`disabled`"]);
}

#[test]
fn a_held_workload_is_not_said_to_scale_or_to_be_capped() {
    let sandbox = Sandbox::new().with_cases("hpa");
    let generate = |rule: &str| {
        sandbox.write("own.toml", format!("load = 500\n[[workloads]]\nmatch = 'web'\nhold = {rule}"));
        let shown = sandbox.json("generate plain.json --scenario own.toml --out out");
        [shown["drivers"][0]["autoscaler"].is_null(), shown["scenario"]["at_max_replicas"] == json!([])]
    };
    assert_eq!([generate("true"), generate("false")], [[true; 2], [false; 2]]);
}

#[test]
fn a_demand_within_the_tolerance_changes_nothing() {
    let sandbox = Sandbox::new().with_cases("hpa");
    let steps = |seed: u64| {
        let points = web(&sandbox, &format!("tolerance.json --scenario plus8.toml --duration 30m --seed {seed}"));
        points.len() - 1
    };
    assert_eq!((1..=5).map(steps).sum::<usize>(), 0);
}

#[test]
fn a_workload_under_keda_sleeps_as_long_as_it_did() {
    let sandbox = Sandbox::new().with_cases("hpa");
    for options in ["", "--continue", "--load 2", "--set load=none"] {
        sandbox.ok(&format!("generate keda.json --samples 8 {options} --out out"));
        sandbox.ok("export out --step 10m --out steps.csv");
        let rows = sandbox.csv("steps.csv");
        let asleep = rows.iter().filter(|row| row["replicas"] == "0").count() as f64 / rows.len() as f64;
        assert!((0.48..0.68).contains(&asleep), "{options}: {asleep}");
    }
}

#[test]
fn an_hpa_s_spec_passes_through_cut_generate_and_anonymize_but_not_its_names() {
    let sandbox = Sandbox::new().with_cases("hpa");
    let mut trace: Value = serde_json::from_str(&sandbox.read("one-pod-a-minute.json")).unwrap();
    let objects = trace["events"][0]["applied_objs"].as_array_mut().unwrap();
    let hpa = objects.iter_mut().find(|object| object["kind"] == "HorizontalPodAutoscaler").unwrap();
    let queue =
        json!({ "metric": { "name": "acme_orders" }, "target": { "type": "AverageValue", "averageValue": "30" } });
    hpa["spec"]["metrics"] = json!([{ "type": "External", "external": queue }]);
    sandbox.write("in.json", trace.to_string());
    sandbox.ok("cut in.json --to 100% --out cut.sktrace");
    let expected = web(&sandbox, "in.json --scenario spike.toml");
    assert_eq!(web(&sandbox, "cut.sktrace --scenario spike.toml"), expected);
    for (option, has_name) in [("", true), ("--anonymize", false)] {
        sandbox.ok(&format!("generate cut.sktrace {option} --out made"));
        let opening = json!(events(&sandbox.path("made/trace-000.sktrace"))[0].applied_objs).to_string();
        assert!(opening.contains("periodSeconds") && opening.contains("averageValue"), "{opening}");
        assert_eq!(opening.contains("acme"), has_name);
    }
}

#[test]
fn generate_says_what_drives_the_workloads_and_of_contraction_only_if_walks_go_by_it() {
    let sandbox = Sandbox::new();
    sandbox.ok("dsb social-network --profile daily --duration 3d --out in");
    let said = |options: &str| {
        let text = sandbox.ok(&format!("generate in --duration 1h {options} --out out")).stdout;
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let (plain, tripled, paper) = (said(""), said("--load 3"), said("--config paper --set scope=workload"));
    assert!(plain.contains("a load with a daily cycle, scaled by steps like the recorded ones"), "{plain}");
    assert!(tripled.contains("scaled by an HPA with learned settings") && !tripled.contains("mass moved"), "{tripled}");
    assert!(paper.contains("the Markov chain walks the replicas") && paper.contains("mass moved"), "{paper}");
}
