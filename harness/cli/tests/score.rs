//! What `skx score` says about a comparison that could mislead.

use crate::support::Sandbox;

const REAL: &str = "in/trace-000.sktrace";

#[track_caller]
fn assert_warns(sandbox: &Sandbox, arguments: &str, words: &str) {
    let output = sandbox.ok(&format!("score {arguments} --json"));
    assert!(output.stderr.contains(words) && output.stdout.contains(words), "{}", output.stderr);
}

#[test]
fn scoring_against_the_training_data_is_said() {
    let sandbox = Sandbox::with_input();
    sandbox.ok(&format!("generate {REAL} --samples 2 --out made"));
    for options in ["", "--cut 50%", &format!("--prefix {REAL}"), &format!("--cut 50% --prior {REAL}")] {
        assert_warns(&sandbox, &format!("{REAL} made {options}"), "training data");
    }
}

#[test]
fn a_fair_test_has_no_warning() {
    let sandbox = Sandbox::with_input();
    sandbox.ok(&format!("generate {REAL} --continue --duration 30m --seed 2 --out tail"));
    sandbox.ok(&format!("generate {REAL} --continue --duration 30m --samples 19 --out made"));
    let output = sandbox.ok(&format!("score tail/trace-000.sktrace made --prefix {REAL}"));
    assert_eq!(output.stderr, "");
    assert!(
        ["coupling", "total", "outside", "peak", "cpu.total"]
            .iter()
            .all(|name| output.stdout.contains(&format!("\n{name} ")))
    );
}

#[test]
fn the_part_of_the_samples_that_is_not_scored_is_described() {
    let sandbox = Sandbox::new();
    sandbox.write("real/web.csv", "time,replicas\n0,1\n50,3\n100,1\n");
    sandbox.write("made/web.csv", "time,replicas\n0,1\n50,3\n100,1\n250,9\n1000,9\n");
    for name in ["real", "made"] {
        sandbox.ok(&format!("import csv {name} --out {name}.sktrace"));
    }
    assert_warns(&sandbox, "real.sktrace made.sktrace", "only the first 100 s of the synthetic traces' 1000 s");
    assert_warns(&sandbox, "real.sktrace made.sktrace", "above its peak 75% of the time");
    assert_warns(&sandbox, "made.sktrace real.sktrace", "lasts only 100 s");
}

#[test]
fn workloads_that_have_no_match_are_counted_and_none_in_common_is_an_error() {
    let sandbox = Sandbox::with_input();
    sandbox.ok(&format!("generate {REAL} --anonymize --out renamed"));
    sandbox.fails(&format!("score {REAL} renamed"), 2, &["no workload name in common"]);
    sandbox.fails(&format!("score {REAL} in --prefix renamed/trace-000.sktrace"), 2, &["in common with the prefix"]);
    sandbox.ok(&format!("generate {REAL} --scale 2 --out doubled"));
    assert_warns(&sandbox, &format!("{REAL} doubled"), "27 synthetic ones have no real match");
}
