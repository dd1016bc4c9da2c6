//! Data sets of many recordings.

use serde_json::json;

use crate::support::Sandbox;

/// One workload that scales every 50 s for 1000 s. Recordings with the same `early` are equal up to 800 s.
fn table(early: u32, late: u32) -> String {
    let replicas = |step: u32| 1 + step % 3 + if step > 16 { late } else { early * (step % 2) };
    "time,replicas\n".to_owned()
        + &(0..=20).map(|step| format!("{},{}\n", 50 * step, replicas(step))).collect::<String>()
}

fn experiment(keys: &str) -> String {
    let source = "source = { type = 'import', format = 'csv', files = ['runs/*.csv'], each = 'file' }";
    let metrics = "metrics = ['shape', 'echo', 'divergence']";
    format!(
        "seeds = 1\nsamples = 4\n{metrics}\n[[variants]]\nname = 'v'\n[[datasets]]\nname = 'runs'\n{source}\n{keys}\n"
    )
}

#[test]
fn recordings_that_differ_only_after_the_first_cut_are_two() {
    let sandbox = Sandbox::new();
    sandbox.write("runs/a.csv", table(0, 0));
    sandbox.write("runs/b.csv", table(0, 5));
    sandbox.write("runs/copy.csv", table(0, 5));
    sandbox.write("e.toml", experiment("cuts = [0.4, 0.7]\ntail = 0.3"));
    assert_eq!(sandbox.json("run e.toml --out out")["tables"][0]["recordings"], 2);
    let names: std::collections::BTreeSet<_> =
        sandbox.csv("out/trials.csv").into_iter().map(|row| row["recording"].clone()).collect();
    assert!(names.iter().eq(["a", "b"]));
}

#[test]
fn a_trial_learns_from_the_others_and_never_from_its_own_tail() {
    let band_and_echo = |own_late: u32, other_early: u32| {
        let sandbox = Sandbox::new();
        sandbox.write("runs/a.csv", table(0, own_late));
        sandbox.write("runs/b.csv", table(other_early, 9));
        // A load's backtest would find the other run useless, and leave it out.
        sandbox.write("e.toml", experiment("prior = 'others'\nset.load = 'none'"));
        sandbox.ok("run e.toml --out out");
        let rows = sandbox.csv("out/trials.csv");
        ["band_width", "echo"].map(|metric| {
            rows.iter().find(|row| row["recording"] == "a" && row["metric"] == metric).unwrap()["value"]
                .parse::<f64>()
                .unwrap()
        })
    };
    assert_eq!(band_and_echo(0, 4), band_and_echo(30, 4));
    assert_ne!(band_and_echo(0, 4), band_and_echo(0, 20));
}

#[test]
fn a_prior_that_holds_the_tail_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("runs/a.csv", table(0, 0));
    sandbox.write("runs/longer.csv", table(0, 0) + "1100,9\n");
    sandbox.write("e.toml", experiment("prior = 'others'"));
    sandbox.fails("run e.toml", 2, &["recording `a`: the recording `longer` has the same changes"]);
}

#[test]
fn files_that_are_scored_as_one_and_as_many_are_ranked_once() {
    let sandbox = Sandbox::new();
    (0..3).for_each(|run| sandbox.write(&format!("runs/{run}.csv"), table(run, 0)));
    let whole = "[[datasets]]\nname = 'whole'\nsource = { type = 'import', files = ['runs'] }";
    sandbox.write("e.toml", experiment(&format!("{whole}\n[[variants]]\nresampler = 'last-window'")));
    let ranking = &sandbox.json("run e.toml")["ranking"];
    assert_eq!(json!([ranking["recordings"], ranking["datasets"]]), json!([3, ["runs"]]));
}

#[test]
fn several_recordings_are_imported_into_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", "run,time,replicas\n../up,0,1\n../up,10,2\nb,0,3\nb,70,1\n");
    sandbox.fails("import csv rows.csv --each run --out one.sktrace", 2, &["2 recordings", "give --out a folder"]);
    assert_eq!(sandbox.json("import csv rows.csv --each run --out runs")["traces"][1]["duration_seconds"], 70);
    assert_eq!(sandbox.files("runs"), ["runs/---up.sktrace", "runs/b.sktrace"].map(|file| sandbox.path(file)));
    sandbox.write(
        "e.toml",
        "[[variants]]\nname = 'v'\n[[datasets]]\nname = 'd'\nsource = { type = 'simkube', files = ['runs'] }",
    );
    assert_eq!(sandbox.json("run e.toml --dry-run --set seeds=1")["trials"], 2);
}
