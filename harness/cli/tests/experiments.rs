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
pub fn with_experiment(peak: u32) -> Sandbox {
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
    for file in ["results.csv", "table.md", "table.tex"] {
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
    assert!(sandbox.read("again/table.tex").contains(r"\textless{}/script\textgreater{}a\_b\&c & "));
    for file in
        ["report.html", "figures/1--1-1-tail.svg", "figures/1--1-1-distributions.svg", "figures/1--1-1-cost.svg"]
    {
        let text = sandbox.read(&format!("again/{file}"));
        assert!(text.contains("&lt;/script&gt;a_b&amp;c") && !text.contains("</script"), "{file}");
    }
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
    fails_with("\"random\"", "\"randon\"", &["bad.toml:10:35: ", "did you mean `random`"]);
    fails_with("files", "file", &["bad.toml:6:30: "]);
    fails_with("real.json", "absent.json", &["data set `=1+1`: absent.json"]);
    fails_with("seeds = 3", "columns = ['shap']", &["bad.toml:2:12: ", "did you mean `shape`"]);
    fails_with("seeds = 3", "cuts = ['2h']", &["cannot be cut at 2h"]);
    fails_with("seeds = 3", "cuts = [1.5, 'x']", &["bad.toml:2:9: ", "bad.toml:2:14: "]);
    sandbox.fails("run lab/small.toml --set seed=2", 2, &["did you mean `seeds`"]);
    sandbox.fails("run lab/small.toml --set ordering.type=random", 2, &["the variants set this key"]);
}

#[test]
fn without_recorded_data_the_shipped_experiment_runs_the_rest() {
    let sandbox = Sandbox::new();
    let output = sandbox.ok("run nd-vs-metric --set samples=2");
    let told = Vec::from_iter(output.stderr.lines().filter(|line| !line.starts_with("warning: contraction")));
    assert!(told.len() == 1 && told[0].contains("skx data fetch dsb"), "{}", output.stderr);
    assert!(output.stdout.starts_with("On 10 simulated runs") && output.stdout.contains("against nested-dissection"));
    crate::ranking::assert_fits_one_screen(&output.stdout);
    let rows = sandbox.csv("runs/nd-vs-metric/results.csv");
    assert!(rows.iter().all(|row| row["simulated"] == "true"));
    let tested = rows.iter().filter(|row| row["metric"] == "edges_added" && row["dataset"] == "dsb-simulated");
    assert_eq!(tested.count(), 2 * (1 + 3 * 8));
}

#[test]
fn all_mistakes_come_at_once_in_the_order_of_the_file() {
    let sandbox = with_experiment(0);
    let text = r#"sample = 4
columns = ["shap", "forcast"]
memory_limit = 5
[[datasets]]
name = "real"
source = { type = "simkub" }
set.expand.dept = 1
[[variants]]
name = "a"
config = "papr"
only = ["rael"]
[[variants]]
name = "b"
set.phases = [{ expand.depth = 1 }, { contract.fractoin = 0.5 }]
[[variants]]
resampler = "last-window"
sweep.walker = ["markov"]
"#;
    sandbox.write("bad.toml", text);
    let output = sandbox.run("run bad.toml --dry-run");
    let expected = [
        ("1:1", "`samples`?"),
        ("2:12", "`shape`?"),
        ("2:20", "`forecast`?"),
        ("3:1", "500Mi"),
        ("6:12", "`simkube`?"),
        ("7:12", "`depth`?"),
        ("10:1", "`paper`?"),
        ("11:1", "`real`?"),
        ("14:48", "`fraction`?"),
        ("17:17", "unknown key `walker`"),
    ];
    assert_eq!((output.status, output.stderr.lines().count()), (2, expected.len()), "{}", output.stderr);
    for (line, (place, hint)) in output.stderr.lines().zip(expected) {
        assert!(line.starts_with(&format!("error: bad.toml:{place}: ")) && line.contains(hint), "{line}");
    }
    sandbox.write("bad.toml", "seeds = \nsamples = 4\ntail = 50%\n");
    sandbox.fails("run bad.toml", 2, &["bad.toml:1:", "bad.toml:3:"]);
}

#[test]
fn a_sweep_takes_configurations_resamplers_and_lists_of_phases() {
    let sandbox = with_experiment(0);
    let variants = r#"[[variants]]
sweep.config = ["default", "paper"]
[[variants]]
sweep.resampler = ["last-window", "pooled-steps"]
[[variants]]
name = "listed"
set.contract = { type = "pruned", max_degree = 5, fraction = 0.25 }
set.phases = [{ expand.depth = 1 }, { ordering = "random", contract = { type = "exact", keep = 3 } }]
"#;
    sandbox.write("lab/small.toml", format!("{}{variants}", SMALL.split_once("[[variants]]").unwrap().0));
    sandbox.ok("run lab/small.toml --out out");
    let manifest: serde_json::Value = serde_json::from_str(&sandbox.read("out/manifest.json")).unwrap();
    let generator = |index: usize| &manifest["tables"][0]["variants"][index]["generator"];
    assert_eq!([&generator(0)["config"]["scope"], &generator(1)["config"]["scope"]], ["workload", "cluster"]);
    assert_eq!(generator(3)["resampler"]["type"], "pooled-steps");
    let phases = &generator(4)["config"]["phases"];
    assert_eq!(
        [&phases[0]["expand"]["depth"], &phases[1]["expand"]["depth"], &phases[0]["contract"]["max_degree"]],
        [1, 3, 5]
    );
    assert_eq!(phases[1]["contract"], json!({ "type": "exact", "keep": 3 }));
    let is_kept =
        |row: &&std::collections::BTreeMap<_, String>| row["variant"] == "listed" && row["metric"] == "states_kept";
    assert_eq!(sandbox.csv("out/results.csv").iter().find(is_kept).unwrap()["mean"], "3");
}

#[test]
fn a_recording_that_is_listed_twice_is_one_recording() {
    let sandbox = with_experiment(0);
    sandbox.write("lab/small.toml", SMALL.replace(r#""real.json""#, r#""real.json", "real.json""#));
    assert!(sandbox.ok("run lab/small.toml").stderr.contains("trace 2 of 2 equals an earlier one"));
    assert_eq!(sandbox.json("run lab/small.toml")["tables"][0]["recordings"], 1);
}
