//! Experiments with tracks: their leaderboard, their hashed data, and the files that extend them.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Output, Sandbox};

fn sha256(sandbox: &Sandbox, files: &str) -> String {
    Output::of(sandbox.program("sh").args(["-c", &format!("cat {files} | sha256sum")])).succeeded().stdout[..64]
        .to_owned()
}

/// `lab/base.toml`, with two test sets and a tuning set of four runs each. Each run is a saw with a period of its own.
fn with_benchmark() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut text = "description = 'Saws, version 1.'\nseeds = 1\nsamples = 4\nbaseline = 'block-bootstrap'\nmetrics = ['forecast']\n\
        [[variants]]\nresampler = 'block-bootstrap'\n[[variants]]\nresampler = 'last-window'\n"
        .to_owned();
    for (index, (name, role)) in [("a", "test"), ("b", "test"), ("c", "tune")].into_iter().enumerate() {
        for period in (0..4).map(|run| 7 + 2 * run + 8 * index) {
            let rows: String =
                (0..=400).map(|minute| format!("{},web,{}\n", 60 * minute, 1 + minute % period)).collect();
            sandbox.write(&format!("lab/{name}/{period:02}.csv"), format!("time,workload,replicas\n{rows}"));
        }
        text += &format!(
            "[[datasets]]\nname = '{name}'\ntrack = 'prefix'\nrole = '{role}'\n\
             source = {{ type = 'import', format = 'csv', files = ['{name}/*.csv'], each = 'file', sha256 = '{}' }}\n",
            sha256(&sandbox, &format!("lab/{name}/*.csv"))
        );
    }
    sandbox.write("lab/base.toml", text);
    sandbox
}

#[test]
fn the_leaderboard_has_the_skill_and_the_wins_that_the_test_sets_trials_give() {
    let sandbox = with_benchmark();
    sandbox.write("mine.toml", "extends = 'lab/base.toml'\n[[variants]]\nresampler = 'seasonal-naive'");
    let output = sandbox.ok("run mine.toml --out out");
    assert!(output.stdout.contains("skill against block-bootstrap on a, b"), "{}", output.stdout);
    assert!(sandbox.read("out/report.html").contains("wins 100%"));

    let (trials, board) = (sandbox.csv("out/trials.csv"), sandbox.csv("out/leaderboard.csv"));
    let errors = |dataset: &str, variant: &str| {
        let is_own = |row: &&BTreeMap<String, String>| {
            [&row["dataset"], &row["variant"], &row["metric"]] == [dataset, variant, "forecast"]
        };
        Vec::from_iter(trials.iter().filter(is_own).map(|row| row["value"].parse::<f64>().unwrap()))
    };
    let figures = |variant: &str| {
        let row = board.iter().find(|row| row["variant"] == variant && row["metric"] == "forecast").unwrap();
        ["skill", "skill_low", "skill_high", "win_rate"].map(|key| row[key].parse::<f64>().unwrap())
    };
    let (mut product, mut wins) = (1.0, 0.0);
    for [own, baseline] in ["a", "b"].map(|set| ["last-window", "block-bootstrap"].map(|variant| errors(set, variant)))
    {
        product *= own.iter().sum::<f64>() / baseline.iter().sum::<f64>();
        wins += own.iter().zip(&baseline).filter(|(own, baseline)| own < baseline).count() as f64;
    }
    let [skill, low, high, win_rate] = figures("last-window");
    assert!((skill - (1.0 - product.sqrt())).abs() < 1e-4 && low < skill && skill < high, "{skill} for {product}");
    assert_eq!([win_rate, figures("block-bootstrap")[0]], [wins / 8.0, 0.0]);
    assert!(figures("seasonal-naive")[0] > 0.5, "{:?}", figures("seasonal-naive"));
}

#[test]
fn changed_data_is_refused_and_changed_rules_are_named() {
    let sandbox = with_benchmark();
    sandbox.write("mine.toml", "extends = 'lab/base.toml'\nsamples = 2");
    sandbox.ok("run mine.toml --out out");
    let table = sandbox.read("out/table.md");
    assert!(table.contains("version 1") && table.contains("so its figures are not the benchmark's"), "{table}");
    sandbox.write("mine.toml", "extends = 'lab/base.toml'\n[[variants]]\nresampler = 'nope'");
    sandbox.fails("run mine.toml --out out", 2, &["mine.toml:3:", "nope"]);
    sandbox.write("mine.toml", "extends = 'mine.toml'");
    sandbox.fails("run mine.toml --out out", 2, &["mine.toml:1:", "circle"]);
    sandbox.write("lab/b/15.csv", sandbox.read("lab/b/15.csv").replace("\n60,web,2", "\n60,web,3"));
    sandbox.fails("run lab/base.toml --out again", 2, &["base.toml:", "sha256"]);
}

#[test]
fn the_manifest_has_a_command_s_environment_and_a_change_of_that_runs_its_trials_again() {
    let sandbox = with_benchmark();
    sandbox.write(
        "rival.sh",
        "(echo trace,time,workload,replicas; for n in 1 2 3 4; do echo $n,20000,web,$n; done) > $1/samples.csv",
    );
    let variant = "name = 'rival'\ncommand = ['sh', 'rival.sh']\nenvironment = ['cat', 'versions']";
    sandbox.write("mine.toml", format!("extends = 'lab/base.toml'\n[[variants]]\n{variant}"));
    sandbox.fails("run mine.toml --out out", 2, &["mine.toml:5:", "`cat versions` fails"]);
    let ran = |versions: &str| {
        sandbox.write("versions", versions);
        sandbox.json("run mine.toml --out out")["trials"]["ran"].as_u64().unwrap()
    };
    assert_eq!(["model 1.0", "model 1.0", "model 1.1"].map(ran), [36, 0, 12]);
    assert!(sandbox.read("out/manifest.json").contains("\"model 1.1\""));
}

#[test]
fn version_1_of_the_benchmark_never_changes() {
    let sandbox = Sandbox::new();
    sandbox.write("benchmark.toml", include_str!("../../../experiments/benchmark.toml"));
    assert_eq!(
        sha256(&sandbox, "benchmark.toml"),
        "da61d47d5ff16b86d603d3d6f5a4e921ac572f1c8f10978237adcc65b1f38f86",
        "put a new version in a new file"
    );
}

/// The model takes gigabytes to install, so a stand-in gives quantiles that are known: those of a normal distribution
/// around 50 replicas, with a standard deviation of 10.
#[test]
#[ignore = "needs Python with numpy"]
fn the_paths_of_the_chronos_rival_have_the_model_s_quantiles() {
    let sandbox = with_benchmark();
    sandbox.write("chronos2.py", include_str!("../../../experiments/rivals/chronos2.py"));
    sandbox.write("torch.py", "def set_num_threads(count): pass");
    sandbox.write("chronos.py", include_str!("chronos_stand_in.py"));
    let data = "name = 'a'\nsource = { type = 'import', format = 'csv', files = ['lab/a/13.csv'] }";
    let variant = "name = 'chronos'\ncommand = ['python3', 'chronos2.py']";
    sandbox.write(
        "mine.toml",
        format!("seeds = 1\nsamples = 200\nmetrics = ['total']\n[[datasets]]\n{data}\n[[variants]]\n{variant}"),
    );
    sandbox.ok("run mine.toml --out out --keep-samples");
    let rows = sandbox.csv(&format!("out/samples/{}/samples.csv", sandbox.csv("out/samples/index.csv")[0]["folder"]));
    let last =
        rows.chunk_by(|a, b| a["trace"] == b["trace"]).map(|own| own[own.len() - 1]["replicas"].parse().unwrap());
    let last = skx_core::summary::sorted(last);
    for (rank, exact) in [(20, 37.2), (100, 50.0), (180, 62.8)] {
        assert!((last[rank] - exact).abs() < 3.0, "{} for {exact}", last[rank]);
    }
    let manifest: Value = serde_json::from_str(&sandbox.read("out/manifest.json")).unwrap();
    assert!(manifest.to_string().contains("\"numpy "));
}

#[test]
#[ignore = "needs Python with statsmodels"]
fn rounding_does_not_choose_the_order_of_the_var_rival() {
    let sandbox = Sandbox::new();
    sandbox.write("var.py", include_str!("../../../experiments/rivals/var.py"));
    sandbox.write("var_order.py", include_str!("var_order.py"));
    Output::of(sandbox.program("python3").arg("var_order.py")).succeeded();
}
