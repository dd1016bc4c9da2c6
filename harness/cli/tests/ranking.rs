//! The answer of an experiment, and the ranking behind it.

use std::collections::BTreeMap;

use crate::experiments::with_experiment;
use crate::support::{Sandbox, run_python};

const RUNS: &str = r#"
set.load = "none"
seeds = 1
samples = 4
metrics = [{ type = "shape", measures = ["replicas"] }, "contraction"]
columns = ["shape", "edges_added"]
[[datasets]]
name = "runs"
source = { type = "dsb", profile = "bursts", runs = 9 }
[[variants]]
name = "plain"
[[variants]]
sweep.contract.fraction = [0.05, 0.95]
sweep.ordering = ["random", "min-fill"]
baseline.contract.fraction = 0.95
"#;

fn row<'a>(rows: &'a [BTreeMap<String, String>], factor: &str, level: &str) -> &'a BTreeMap<String, String> {
    rows.iter().find(|row| [&row["factor"], &row["level"], &row["metric"]] == [factor, level, "shape"]).unwrap()
}

#[track_caller]
pub fn assert_fits_one_screen(text: &str) {
    assert!(text.lines().count() <= 58 && text.lines().all(|line| line.chars().count() <= 120), "{text}");
}

#[test]
fn the_answer_says_what_is_better_and_that_the_runs_are_simulated() {
    let sandbox = Sandbox::new();
    sandbox.write("runs.toml", RUNS);
    let shown = sandbox.ok("run runs.toml --out out").stdout;
    assert!(shown.starts_with("On 9 simulated runs (runs), by shape (lower is better):"), "{shown}");
    assert!(shown.contains("0.05 is better") && shown.contains("times the added edges") && !shown.contains('±'));
    assert!(sandbox.ok("report out --full").stdout.contains('±'));
    let page = sandbox.read("out/report.html");
    assert!(page.find("0.05 is better") < page.find("critical difference: ") && page.contains("0.05 is better"));

    let ranking = sandbox.csv("out/ranking.csv");
    let light = row(&ranking, "contract.fraction", "0.05");
    // It wins on all nine, which a coin does once in 256.
    assert_eq!([&light["mean_rank"], &light["recordings"], &light["p_value"]], ["1", "9", "0.003906"]);
    assert_eq!(sandbox.csv("out/trials.csv").iter().filter(|row| row["metric"] == "shape").count(), 5 * 9);
}

#[test]
fn more_seeds_cuts_or_data_sets_of_the_same_recordings_are_no_more_evidence() {
    let sandbox = Sandbox::new();
    let again =
        "[[datasets]]\nname = 'again'\nsource = { type = 'dsb', profile = 'bursts', runs = 3 }\nset.expand.depth = 1";
    sandbox.write("runs.toml", format!("{}{again}", RUNS.replace("runs = 9", "runs = 3")));
    let shown = sandbox.ok("run runs.toml --out out --set seeds=2 --set cuts=[0.5,0.6]").stdout.replace("\n  ", " ");
    assert!(shown.contains("3 recordings are too few") && !shown.contains("is better,"), "{shown}");
    assert!(sandbox.csv("out/ranking.csv").iter().all(|row| row["recordings"] == "3"));
}

#[test]
fn the_seeds_of_one_recording_are_not_ranked_and_a_constant_difference_has_no_p_value() {
    let sandbox = with_experiment(0);
    sandbox.write("lab/small.toml", sandbox.read("lab/small.toml") + "[[variants]]\nname = 'paper'\nconfig = 'paper'");
    let shown = sandbox.ok("run lab/small.toml --out out").stdout;
    assert!(
        shown.contains("by shape") && shown.contains("nothing is ranked") && sandbox.csv("out/ranking.csv").is_empty(),
        "{shown}"
    );
    assert_fits_one_screen(&shown);
    let rows = sandbox.csv("out/results.csv");
    let is_constant = |row: &&BTreeMap<String, String>| {
        !["", "0"].contains(&&*row["difference"])
            && row["difference_low"] == row["difference_high"]
            && row["effect_size"].is_empty()
    };
    let constant: Vec<_> = rows.iter().filter(is_constant).collect();
    assert!(
        !constant.is_empty() && constant.iter().all(|row| row["p_value"].is_empty() && row["verdict"] == "not tested")
    );
}

#[test]
fn many_variants_with_long_names_still_fit_one_screen() {
    let sandbox = Sandbox::new();
    let sweep = format!("name = '{}'\nsweep.expand.max_states = {:?}", "x".repeat(200), Vec::from_iter(5..20));
    let text =
        RUNS.replace("runs = 9", "runs = 2").replace("baseline.contract", &format!("{sweep}\nbaseline.contract"));
    sandbox.write("runs.toml", text.replace("columns =", "# columns ="));
    assert_fits_one_screen(&sandbox.ok("run runs.toml --set samples=1").stdout);
}

#[test]
fn a_swept_key_that_every_phase_overrides_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("runs.toml", format!("{RUNS}set.phases = [{{ ordering = 'random' }}, {{ ordering = 'random' }}]"));
    sandbox.fails("run runs.toml --dry-run", 2, &["runs.toml:14:", "sweeping `ordering` changes nothing"]);
    sandbox.write("runs.toml", format!("{RUNS}set.phases = [{{ ordering = 'random' }}, {{}}]"));
    sandbox.ok("run runs.toml --dry-run");
}

#[test]
#[ignore = "needs SciPy"]
fn the_ranking_equals_scipy_s() {
    run_python(&Sandbox::new(), "reference_ranking.py");
}
