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

/// Each recording goes to about 5 replicas. A rival holds the sum of its options, and its first option matters more or
/// less, or the other way round, by its second.
#[cfg(unix)]
fn with_sums(variants: &str, datasets: &[(&str, &str, u32)]) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut text = "seeds = 1\nsamples = 2\nmetrics = [{ type = 'forecast', measures = ['replicas'] }]\n".to_owned();
    for (&(name, role, replicas), number) in datasets.iter().zip(0..) {
        for run in 0..8 {
            let moments = [(0, 1), (101, replicas), (192 + run - 9 * number, replicas + 1), (200, replicas)];
            let objects = |count| vec![skx_core::fixtures::deployment("a", "x", count, &serde_json::json!({}))];
            sandbox.write_trace(&format!("{name}-{run}.json"), &moments.map(|(time, count)| (time, objects(count))));
        }
        text += &format!(
            "[[datasets]]\nname = '{name}'\nrole = '{role}'\nsource = {{ type = 'simkube', files = ['{name}-*.json'] }}\n"
        );
    }
    let option = |key: &str| format!(r#"$(sed 's/.*"{key}":\([0-9]*\).*/\1/' "$1/job.json")"#);
    let print = r#"printf "trace,time,workload,replicas\n0,101,x,$n\n1,101,x,$n" > "$1/samples.csv""#;
    sandbox.write("sum.sh", format!("n=$(({} + {})); {print}", option("one"), option("two")));
    sandbox.write("e.toml", format!("{text}[[variants]]\ncommand = ['sh', 'sum.sh']\n{variants}"));
    sandbox
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
#[cfg(unix)]
fn tune_picks_some_keys_for_each_value_of_the_others_and_the_losers_do_not_run() {
    let variants = "sweep.one = [1, 3]\nsweep.two = [2, 4, 9]\ntune = ['two']\nbaseline.one = 1";
    let sandbox = with_sums(variants, &[("early", "tune", 5), ("late", "test", 12)]);
    let results = sandbox.json("run e.toml --out out");
    assert_eq!(names(&results["tables"][1]), ["one=1/two=4", "one=3/two=2"]);
    assert_eq!(results["tables"][1]["rows"][1]["against"]["variant"], "one=1/two=4");
    assert_eq!(results["trials"]["ran"], 6 * 8 + 2 * 8);
    let factors = results["ranking"]["factors"].as_array().unwrap().iter();
    let against = factors.map(|own| [&own["factor"], &own["against"]].map(|name| name.as_str().unwrap()));
    assert_eq!(Vec::from_iter(against), [["one", "1"], ["variant", "one=1/two=4"]]);
    assert_eq!(sandbox.json("run e.toml --out out")["trials"]["ran"], 0);

    with_sums(variants, &[("late", "test", 12)]).fails("run e.toml", 2, &["no data set has role = \"tune\""]);
    let misspelt = variants.replace("['two']", "['tow']");
    with_sums(&misspelt, &[("early", "tune", 5), ("late", "test", 12)]).fails("run e.toml", 2, &["e.toml:", "`tow`"]);
}

#[test]
#[cfg(unix)]
fn an_effect_that_depends_on_another_factor_is_not_averaged() {
    let sandbox = with_sums("sweep.one = [1, 5]\nsweep.two = [0, 4]\nbaseline.one = 1", &[("real", "test", 5)]);
    let answer = on_one_line(&sandbox.ok("run e.toml --out out").stdout);
    assert!(answer.contains("one, against 1: the effect depends on two."), "{answer}");
    assert!(
        answer.contains("At two = 0, 5 leads") && answer.contains("At two = 4, none is better and 1 is worse"),
        "{answer}"
    );
    assert!(
        sandbox.csv("out/ranking.csv").iter().any(|row| row["factor"] == "one at two = 4" && row["verdict"] == "worse")
    );
    assert!(sandbox.read("out/figures/1-real-sweeps.svg").contains("two=4"));

    // The rival does not read this option.
    let sandbox =
        with_sums("sweep.one = [1, 5]\nsweep.three = [0, 4]\nset.two = 0\nbaseline.one = 1", &[("real", "test", 5)]);
    assert!(!sandbox.ok("run e.toml").stdout.contains("depends"));

    let sandbox = with_sums("sweep.one = [5, 12]\nset.two = 0", &[("low", "test", 5), ("high", "test", 12)]);
    let answer = on_one_line(&sandbox.ok("run e.toml").stdout);
    assert!(
        answer.contains("depends on the data set: one=12 is better than one=5 on high, and worse on low."),
        "{answer}"
    );
}

#[test]
fn a_contraction_that_removes_next_to_nothing_or_strands_the_walk_is_named() {
    let sandbox = with_variants("", "sweep.contract.fraction = [0, 0.001, 0.5, 1]");
    let warnings = on_one_line(&sandbox.ok("run e.toml").stderr);
    assert!(warnings.contains("much the same without it: real at 50%, variant fraction=0.001"), "{warnings}");
    assert!(
        warnings.contains("keep more states: real at 50%, variant fraction=1") && !warnings.contains("more:"),
        "{warnings}"
    );
    assert!(sandbox.read("runs/e/table.md").contains("cannot move"));
    let generate = |fraction: f64| {
        sandbox.ok(&format!("generate lab/real.json --config paper --set contract.fraction={fraction} --out made"))
    };
    assert!(generate(0.001).stderr.contains("removed under 2%") && generate(1.0).stderr.contains("cannot move"));
    assert!(!generate(0.5).stderr.contains("contraction") && !generate(0.0).stderr.contains("contraction"));
}
