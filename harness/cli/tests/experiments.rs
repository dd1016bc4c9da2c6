use serde_json::json;
use skx_core::fixtures::deployment;

use crate::support::Sandbox;

const SMALL: &str = r#"
seeds = 3
samples = 4
[[datasets]]
name = "=1+1"
source = { type = "simkube", files = ["real.json"] }
[[variants]]
name = "</script>a_b&c"
[[variants]]
sweep = { ordering = ["min-fill", "random"], "expand.depth" = [1, 2] }
baseline.ordering = "min-fill"
"#;

/// One Deployment that scales every 50 s, up to `peak` in the second half.
fn with_experiment(peak: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    let replicas = |index: u32| 1 + index % 3 + if index > 10 { peak } else { 0 };
    let moments: Vec<_> = (0..=20)
        .map(|index| (50 * i64::from(index), vec![deployment("a", "x", replicas(index), &json!({}))]))
        .collect();
    sandbox.write_trace("lab/real.json", &moments);
    sandbox.write("lab/small.toml", SMALL);
    sandbox
}

#[test]
fn results_repeat_and_names_stay_text() {
    let sandbox = with_experiment(0);
    sandbox.ok("run lab/small.toml --jobs 1");
    sandbox.ok("run lab/small.toml --jobs 2 --out again");
    for file in ["results.csv", "table.md"] {
        assert_eq!(sandbox.read(&format!("runs/small/{file}")), sandbox.read(&format!("again/{file}")));
    }
    let rows = sandbox.csv("again/results.csv");
    let shapes: Vec<_> = rows
        .iter()
        .filter(|row| row["metric"] == "shape")
        .map(|row| [&row["dataset"], &row["variant"], &row["against"], &row["n"]])
        .collect();
    assert_eq!(
        (shapes.len(), shapes[4]),
        (5, [&"'=1+1".into(), &"random/2".into(), &"min-fill/2".into(), &"3".into()])
    );
    assert!(sandbox.read("again/table.md").contains("| &lt;/script&gt;a_b&amp;c |"));
}

#[test]
fn the_generator_never_sees_the_tail() {
    let figures = |peak: u32, metrics: &[&str]| {
        let sandbox = with_experiment(peak);
        sandbox.ok("run lab/small.toml --out out");
        let rows = sandbox.csv("out/results.csv").into_iter().filter(|row| metrics.contains(&row["metric"].as_str()));
        rows.map(|row| row["mean"].clone()).collect::<Vec<_>>()
    };
    let of_the_generator = ["states", "edges_added", "band_width", "visit_mass"];
    assert_eq!(figures(0, &of_the_generator), figures(40, &of_the_generator));
    assert_ne!(figures(0, &["forecast"]), figures(40, &["forecast"]));
}

#[test]
fn a_variant_that_reaches_a_limit_is_reported_and_the_others_finish() {
    let sandbox = with_experiment(0);
    sandbox.write("lab/small.toml", format!("{SMALL}[[variants]]\nname = 'tight'\nset.max_edges = 2"));
    sandbox.fails("run lab/small.toml --out out", 3, &["variant tight: ", "max_edges = 2"]);
    let rows = sandbox.csv("out/results.csv");
    assert!(rows.iter().filter(|row| row["variant"] == "tight").map(|row| &row["metric"]).eq(["failed"]));
    assert_eq!(rows.iter().filter(|row| row["metric"] == "shape").count(), 5);
}

#[test]
fn mistakes_name_their_line() {
    let sandbox = with_experiment(0);
    let fails_with = |old: &str, new: &str, messages: &[&str]| {
        sandbox.write("lab/bad.toml", SMALL.replacen(old, new, 1));
        sandbox.fails("run lab/bad.toml", 2, messages);
    };
    fails_with(
        "seeds = 3\nsamples = 4",
        "seed = 3\nsamples = 0",
        &["bad.toml:2:1: ", "did you mean `seeds`", "bad.toml:3:1: `samples`"],
    );
    fails_with("\"random\"", "\"randon\"", &["bad.toml:10:11: ", "did you mean `random`"]);
    fails_with("files", "file", &["bad.toml:6:30: "]);
    fails_with("real.json", "absent.json", &["data set `=1+1`: absent.json"]);
    fails_with("seeds = 3", "columns = ['shap']", &["bad.toml:2:12: ", "did you mean `shape`"]);
    fails_with("seeds = 3", "cuts = ['2h']", &["cannot be cut at 2h"]);
    sandbox.fails("run lab/small.toml --set ordering.type=random", 2, &["the variants set this key"]);
}

#[test]
fn without_recorded_data_the_shipped_experiment_runs_the_rest() {
    let sandbox = Sandbox::new();
    let output = sandbox.ok("run nd-vs-metric --set samples=2");
    assert!(output.stderr.lines().count() == 1 && output.stderr.contains("skx data fetch dsb"), "{}", output.stderr);
    assert!(output.stdout.contains("dsb-simulated (simulated), cut at 75%"));
    let rows = sandbox.csv("runs/nd-vs-metric/results.csv");
    assert!(rows.iter().all(|row| row["simulated"] == "true"));
    assert_eq!(rows.iter().filter(|row| row["metric"] == "edges_added").count(), 2 * (1 + 6 * 2 * 2));
}
