//! `skx check`, and how well its verdicts foretell what comes next.

use std::path::Path;

use serde_json::json;
use skx_core::{Cut, Seed, Silent, Trace};
use skx_formats::Import;
use skx_lab::{Check, Configuration, Trust};

use crate::fuzz::PROGRAM;
use crate::support::Sandbox;

/// Eight workloads that each go up and down at random, between 2 and 6 replicas more than `level` gives.
fn import_wandering(sandbox: &Sandbox, steps: u32, level: fn(u32) -> u32) {
    let (mut stream, mut table) = (Seed(1).stream(), "time,workload,replicas\n".to_owned());
    for workload in 0..8 {
        let mut own = 4;
        for step in 0..=steps {
            if stream.below(4) == 0 {
                own = if stream.below(4) < own - 2 { own - 1 } else { own + 1 };
            }
            table += &format!("{},w{workload},{}\n", 60 * step, own as u32 + level(step));
        }
    }
    sandbox.write("in.csv", table);
    sandbox.ok("import csv in.csv --out in.sktrace");
}

#[test]
fn a_steady_cluster_is_good_and_gets_its_page() {
    let sandbox = Sandbox::new();
    import_wandering(&sandbox, 600, |_| 0);
    let found = sandbox.json("check in.sktrace --require good --out out");
    assert_eq!(found["verdict"], "good", "{found}");
    assert!(found["baselines"]["last-window"]["shape"].is_f64() && found["reasons"].as_array().unwrap().len() > 3);
    let page = sandbox.read("out/report.html");
    assert!(page.contains("Good: on 1 recording") && page.contains("in.sktrace at 70%") && page.contains("<svg"));
}

#[test]
fn a_jump_that_the_past_did_not_show_makes_it_weak() {
    let sandbox = Sandbox::new();
    import_wandering(&sandbox, 600, |step| if step > 440 { 10 } else { 0 });
    let shown = sandbox.ok("check in.sktrace").stdout;
    assert!(
        shown.starts_with("Weak") && shown.contains("peaks are too low") && shown.contains("miss what happened"),
        "{shown}"
    );
}

#[test]
fn a_few_changes_or_none_are_too_little_data() {
    let sandbox = Sandbox::new();
    for steps in [10, 0] {
        import_wandering(&sandbox, steps, |_| 0);
        assert_eq!(sandbox.json("check in.sktrace --out out")["verdict"], "too-little-data");
    }
}

#[test]
fn a_recording_that_is_given_twice_is_refused() {
    let sandbox = Sandbox::new();
    import_wandering(&sandbox, 100, |_| 0);
    sandbox.fails("check in.sktrace in.sktrace", 2, &["would see the answer"]);
}

/// Each recorded set with replicas, as a whole, and each of its recordings alone.
fn recorded_inputs(data: &Path) -> Vec<(String, Vec<(String, Trace)>)> {
    let flink = json!({ "time": "seconds", "replicas": "taskmanager" });
    let sets = [
        ("dsb", "dsb-social", json!({ "format": "hpa-log", "min_workloads": 25 })),
        (
            "boutique",
            "boutique-hpa/*/*.csv",
            json!({ "each": "folder", "columns": { "replicas": "pods" }, "ignore": ["cpu", "memory"], "zero_is_missing": true }),
        ),
        ("flink", "flink-hpa/*.csv", json!({ "each": "file", "columns": flink })),
        ("flink as one", "flink-hpa/*.csv", json!({ "columns": flink })),
        ("alibaba", "alibaba-gpu-2025/*.csv", json!({ "format": "alibaba-gpu-2025" })),
        ("azure", "azure-vms/runs.csv", json!({ "each": "run", "time_unit": "s" })),
        ("ibm", "ibm-code-engine/requests.csv", json!({})),
    ];
    let mut request = skx_core::SourceRequest::default();
    request.folders.push(data.to_owned());
    let mut inputs = Vec::new();
    for (name, files, mut options) in sets {
        options["files"] = json!([files]);
        let traces: Vec<_> =
            match skx_core::Source::load(&serde_json::from_value::<Import>(options).unwrap(), &request).unwrap() {
                skx_core::Recordings::Traces { traces, names, .. } => {
                    names.into_iter().chain([name.to_owned()]).zip(traces).collect()
                }
                other => panic!("{other:?}"),
            };
        inputs.push((name.to_owned(), traces.clone()));
        if traces.len() > 1 {
            inputs.extend(traces.into_iter().map(|own| (format!("{name}: {}", own.0), vec![own])));
        }
    }
    let recording = skx_formats::simkube::read(&data.join("simkube/dsb-scaling.sktrace")).unwrap().trace;
    inputs.push(("dsb-scaling".to_owned(), vec![("dsb-scaling".to_owned(), recording)]));
    inputs
}

/// The same for simulated clusters, which can be made long and steady enough to be good.
fn simulated_inputs() -> Vec<(String, Vec<(String, Trace)>)> {
    let mut inputs = Vec::new();
    for (profile, duration) in [("steady", "12h"), ("ramp", "12h"), ("bursts", "12h"), ("daily", "7d")] {
        let simulation: skx_dsb::Simulation =
            serde_json::from_value(json!({ "profile": profile, "duration": duration })).unwrap();
        let name = format!("simulated: {profile}, {duration}");
        inputs.push((name.clone(), vec![(name, simulation.run(0).unwrap())]));
    }
    inputs
}

/// The verdict on the first 70% of each input, beside the scores on the last 30%, which that verdict has not seen.
#[test]
#[ignore = "needs recorded data"]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_published_verdicts_have_not_moved_and_foretell_the_rest() {
    const SCORES: [&str; 5] = ["outside", "peak_error", "coupling", "shape", "forecast"];
    let config = Configuration::open("default", PROGRAM.shipped).unwrap().resolve().unwrap();
    let check = |recordings: &[_], cuts: &[f64]| Check::run(recordings, cuts, &config, &PROGRAM, &Silent).unwrap();
    let cell = |found: &Check, score: &str| match (found.metrics[score], found.passed.get(score)) {
        (Some(value), Some(true)) => format!("{value:.2}"),
        (Some(value), _) => format!("**{value:.2}**"),
        (None, _) => "n/a".to_owned(),
    };
    let mut table =
        "Each cell is the score that `skx check` found in the first 70% of the input, and then the score on the \
                     last 30%. Bold fails its test.\n\n"
            .to_owned();
    table += &format!("| Input | Verdict | {} |\n|{}\n", SCORES.join(" | "), "---|".repeat(2 + SCORES.len()));
    // How often a test was failed on the rest, and how often it was made: after a failure, and after a pass.
    let mut counts = [[0, 0], [0, 0]];
    let data = Sandbox::with_data().path("data").canonicalize().unwrap();
    for (name, recordings) in recorded_inputs(&data).into_iter().chain(simulated_inputs()) {
        let start = |(name, trace): &(String, Trace)| (name.clone(), Cut::Share(0.7).split(trace, None).unwrap().0);
        let before = check(&recordings.iter().map(start).collect::<Vec<_>>(), &Check::CUTS);
        let after = check(&recordings, &[0.7]);
        let cells = SCORES.map(|score| format!("{}, {}", cell(&before, score), cell(&after, score)));
        table += &format!("| {name} | {} | {} |\n", json!(before.verdict).as_str().unwrap(), cells.join(" | "));
        if before.verdict != Trust::TooLittleData && !before.simulated {
            for (&first, &then) in
                SCORES.iter().filter_map(|score| before.passed.get(*score).zip(after.passed.get(*score)))
            {
                counts[usize::from(first)][0] += u32::from(!then);
                counts[usize::from(first)][1] += 1;
            }
        }
    }
    let [[failed_again, failed], [failed_anew, passed]] = counts;
    table += &format!(
        "\nOn the recorded inputs that have a verdict, {failed_again} of {failed} failed tests were failed on the rest too, \
         and {failed_anew} of {passed} passed ones.\n"
    );
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("results/check");
    insta::with_settings!({ snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_binary_snapshot!("table.md", table.into_bytes());
    });
    // A test that was failed is failed on the rest at least twice as often as one that was passed.
    assert!(failed_again * passed > 2 * failed_anew * failed && 2 * failed_anew < passed, "{counts:?}");
}
