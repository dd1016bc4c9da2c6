//! Sweeps: their names, their reach into a phase, and the data sets that pick their winner.

use serde_json::Value;

use crate::experiments::with_experiment;
use crate::support::Sandbox;

fn names(table: &Value) -> Vec<&str> {
    table["rows"].as_array().unwrap().iter().map(|row| row["variant"].as_str().unwrap()).collect()
}

fn with_variants(top: &str, variants: &str) -> Sandbox {
    let sandbox = with_experiment(0);
    let data = "[[datasets]]\nname = 'real'\nsource = { type = 'simkube', files = ['lab/real.json'] }";
    sandbox.write(
        "e.toml",
        format!("config = 'paper'\nseeds = 1\nmetrics = ['shape']\n{top}\n{data}\n[[variants]]\n{variants}"),
    );
    sandbox
}

#[test]
fn numbers_are_named_with_their_keys_and_a_baseline_may_leave_them_out() {
    let sandbox = with_variants("baseline = '2/0'", "sweep.expand.depth = [1, 2]\nsweep.contract.fraction = [0]");
    let table = &sandbox.json("run e.toml")["tables"][0];
    assert_eq!(names(table), ["depth=1/fraction=0", "depth=2/fraction=0"]);
    assert_eq!(table["rows"][0]["against"]["variant"], "depth=2/fraction=0");
}

#[test]
fn a_sweep_reaches_into_one_phase() {
    for phases in ["2", "[{ expand.depth = 1 }, { ordering = { type = 'visit-probability', steps = 3 } }]"] {
        let sandbox =
            with_variants("", &format!("set.phases = {phases}\nsweep.phases.1.ordering = ['random', 'min-fill']"));
        sandbox.ok("run e.toml --out out");
        let manifest: Value = serde_json::from_str(&sandbox.read("out/manifest.json")).unwrap();
        for (variant, swept) in manifest["tables"][0]["variants"].as_array().unwrap().iter().zip(["random", "min-fill"])
        {
            let phases = variant["generator"]["config"]["phases"].as_array().unwrap();
            assert_eq!(
                Vec::from_iter(phases.iter().map(|phase| &phase["ordering"]["type"])),
                ["nested-dissection", swept]
            );
        }
    }
    let sandbox = with_variants("", "set.phases = 2\nsweep.phases.2.ordering = ['random']");
    sandbox.fails("run e.toml", 2, &["e.toml:10:", "there is no phase `2`", "count from 0"]);
    with_variants("", "set.phases = 2\nsweep.phases.1.ordering = ['randm']").fails(
        "run e.toml",
        2,
        &["e.toml:10:", "did you mean `random`"],
    );
}

/// A rival that holds its option's number of replicas, where one recording wants 5 and the other 50.
#[test]
#[cfg(unix)]
fn the_tuning_data_picks_the_winner_though_the_test_data_would_pick_another() {
    use serde_json::json;
    use skx_core::fixtures::deployment;

    let sandbox = Sandbox::new();
    for replicas in [5, 50] {
        let moments = [(0, 1), (101, replicas), (200, replicas + 1)];
        sandbox.write_trace(
            &format!("{replicas}.json"),
            &moments.map(|(time, count)| (time, vec![deployment("a", "x", count, &json!({}))])),
        );
    }
    let hold = r#"n=$(sed 's/.*"hold":\([0-9]*\).*/\1/' "$1/job.json"); printf "trace,time,workload,replicas\n0,101,x,$n\n1,101,x,$n" > "$1/samples.csv""#;
    sandbox.write("hold.sh", hold);
    let write = |test: u32| {
        let data = |name: &str, file: u32| {
            format!(
                "[[datasets]]\nname = '{name}'\nrole = '{name}'\nsource = {{ type = 'simkube', files = ['{file}.json'] }}\n"
            )
        };
        let variants = "[[variants]]\nresampler = 'last-window'\n[[variants]]\ncommand = ['sh', 'hold.sh']\nsweep.hold = [20, 5, 50]";
        let top = "seeds = 1\nsamples = 2\nmetrics = [{ type = 'forecast', measures = ['replicas'] }]";
        sandbox.write("e.toml", format!("{top}\n{}{}{variants}", data("tune", 5), data("test", test)));
    };
    write(50);
    let results = sandbox.json("run e.toml --out out");
    assert_eq!(names(&results["tables"][0]), ["last-window", "hold=20", "hold=5", "hold=50"]);
    assert_eq!(names(&results["tables"][1]), ["last-window", "hold=5"]);
    assert!(
        sandbox
            .ok("report out")
            .stdout
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .contains("the winner is hold=5.")
    );
    write(5);
    sandbox.fails("run e.toml", 2, &["`tune` picks the winner, and shares a recording with `test`"]);
}
