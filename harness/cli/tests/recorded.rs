//! Tests on the recorded data sets.
#![cfg(unix)]

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Sandbox, duration, events, run_python};

pub const HUNDRED_TRACES: &str = "generate data/simkube/dsb-scaling.sktrace --samples 100 --duration 1h --seed 1";

/// The tables in `results/` are those of the shipped experiments. METIS draws from the C library's random numbers, so they
/// hold for glibc. `SKX_ALL_TABLES` adds the slowest rows.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod published {
    use super::*;

    macro_rules! tests {
        ($($test:ident: $check:expr,)*) => {$(
            #[test]
            #[ignore = "needs recorded data"]
            fn $test() {
                $check
            }
        )*};
    }

    tests! {
        ablation_without_alibaba: unless_all("ablation", assert_without_alibaba),
        all_of_autoscalers: assert_whole("autoscalers"),
        all_of_mean_usage: assert_whole("mean-usage"),
        all_of_multi_phase: assert_whole("multi-phase"),
        all_of_nd_vs_metric: assert_whole("nd-vs-metric"),
        all_of_placement: assert_whole("placement"),
        all_of_what_if: assert_whole("what-if"),
        benchmark_s_leaderboard_without_commands: assert_leaderboard_has_not_moved(&Sandbox::with_data()),
        realism_without_most_of_var: unless_all("realism", |_| assert_realism_has_not_moved(&Sandbox::with_data())),
        scheduling_fidelity_without_alibaba: unless_all("scheduling-fidelity", assert_without_alibaba),
    }

    #[test]
    fn each_shipped_experiment_has_one_of_these_tests() {
        let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("experiments").read_dir().unwrap();
        assert_eq!(files.filter(|entry| entry.as_ref().unwrap().path().is_file()).count(), 10);
    }

    fn unless_all(name: &str, assert_a_part: fn(&str)) {
        if std::env::var_os("SKX_ALL_TABLES").is_some() { assert_whole(name) } else { assert_a_part(name) }
    }

    fn folder(name: &str) -> std::path::PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("results").join(name)
    }

    fn assert_without_alibaba(name: &str) {
        let (sandbox, partial) = (Sandbox::with_data(), Sandbox::new());
        std::fs::create_dir(partial.path("no-data")).unwrap();
        for set in ["flink-hpa", "dsb-social", "boutique-hpa", "simkube"] {
            std::os::unix::fs::symlink(sandbox.path("data").join(set), partial.path("no-data").join(set)).unwrap();
        }
        partial.ok(&format!("run {name} --out out"));
        let published = std::fs::read_to_string(folder(name).join("results.snap.csv")).unwrap();
        let expected = published.lines().filter(|line| !line.starts_with("alibaba"));
        assert!(partial.read("out/results.csv").lines().eq(expected), "{name} has moved");
    }

    fn assert_whole(name: &str) {
        let sandbox = Sandbox::with_data();
        let output = sandbox.ok(&format!("run {name} --out {name}"));
        crate::ranking::assert_fits_one_screen(&output.stdout);
        if name == "nd-vs-metric" {
            crate::paper::assert_fits_an_article(&sandbox, name);
        }
        // Some variants are there to show what contraction harms.
        assert!(output.stderr.lines().all(|line| line.starts_with("warning: contraction")), "{}", output.stderr);
        insta::with_settings!({ snapshot_path => folder(name), prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_binary_snapshot!("table.md", sandbox.read(&format!("{name}/table.md")).into_bytes());
            insta::assert_binary_snapshot!("results.csv", sandbox.read(&format!("{name}/results.csv")).into_bytes());
        });
    }
}

/// Without the commands and the tuning sets, which change no other variant's skill. Those sets' hashes are checked too.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn assert_leaderboard_has_not_moved(sandbox: &Sandbox) {
    sandbox.ok("run benchmark --dry-run");
    let entries = include_str!("../../../experiments/benchmark.toml").split("\n[[");
    let kept = entries.filter(|entry| !entry.contains("\ncommand = ") && !entry.contains("role = \"tune\""));
    sandbox.write("benchmark.toml", Vec::from_iter(kept).join("\n[[").replace(", \"dsb-runs\"]", "]"));
    crate::ranking::assert_fits_one_screen(&sandbox.ok("run benchmark.toml --out benchmark").stdout);
    let published = include_str!("../../../results/benchmark/leaderboard.snap.csv").lines();
    let built_in = published.filter(|line| !line.contains(",var,") && !line.contains(",chronos-2,"));
    assert_eq!(Vec::from_iter(sandbox.read("benchmark/leaderboard.csv").lines()), Vec::from_iter(built_in));
}

/// The Python rival takes longer than all other variants together, so it runs on two data sets only. Without it the
/// others' p-values get another correction, so only their means and intervals are held. Its own figures may move a
/// little with numpy's version.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn assert_realism_has_not_moved(sandbox: &Sandbox) {
    let whole = include_str!("../../../experiments/realism.toml");
    let (before, after) = whole.split_at(whole.find("name = \"var\"").unwrap());
    let all_sets = after.lines().find(|line| line.starts_with("only")).unwrap();
    sandbox.write(
        "realism.toml",
        before.to_owned() + &after.replacen(all_sets, "only = ['boutique', 'dsb-simulated']", 1),
    );
    sandbox.write("rivals/var.py", include_str!("../../../experiments/rivals/var.py"));
    sandbox.write("published.csv", include_str!("../../../results/realism/results.snap.csv"));
    let output = sandbox.ok("run realism.toml --out realism");
    assert!(output.stderr.lines().all(|line| line.starts_with("warning: contraction")), "{}", output.stderr);
    crate::ranking::assert_fits_one_screen(&output.stdout);
    crate::paper::assert_fits_an_article(sandbox, "realism");
    let (mut published, fresh) = (sandbox.csv("published.csv"), sandbox.csv("realism/results.csv"));
    published.retain(|row| row["variant"] != "var" || ["boutique", "dsb-simulated"].contains(&&*row["dataset"]));
    assert_eq!(published.len(), fresh.len());
    for (old, new) in published.iter().zip(&fresh) {
        // Which trials a score needs goes by all variants, so it may depend on `var`.
        if old["note"].contains("lacks trials that another variant has") {
            continue;
        } else if old["variant"] != "var" {
            let keys = ["dataset", "variant", "metric", "mean", "ci_low", "ci_high", "n"];
            assert_eq!(keys.map(|key| &old[key]), keys.map(|key| &new[key]));
        } else if ["shape", "forecast", "total"].contains(&&*old["metric"]) {
            let [old, new] = [old, new].map(|row| row["mean"].parse::<f64>().unwrap());
            assert!((new / old - 1.0).abs() < 0.02, "{old} has become {new}");
        }
    }
}

#[test]
#[ignore = "needs recorded data"]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_default_generator_loads_alibaba_s_cluster_as_published_and_within_5_percent() {
    let (sandbox, whole) = (Sandbox::with_data(), include_str!("../../../experiments/scheduling-fidelity.toml"));
    let others = whole.find("[[variants]]\nname = \"paper").unwrap()..whole.find("[[datasets]]").unwrap();
    let unsized_sets = &whole[..whole.find("[[datasets]]\nname = \"dsb-runs-sizing").unwrap()];
    let sizing_columns = whole.lines().find(|line| line.contains("\"nodes_covered\"")).unwrap();
    sandbox.write("default.toml", unsized_sets.replace(&whole[others], "").replace(sizing_columns, ""));
    sandbox.ok("run default.toml --out out");
    let published = include_str!("../../../results/scheduling-fidelity/results.snap.csv");
    assert!(sandbox.read("out/results.csv").lines().all(|line| published.lines().any(|known| known == line)));
    let is_error =
        |row: &&BTreeMap<String, String>| row["dataset"] == "alibaba" && row["metric"].starts_with("utilization_error");
    let errors: Vec<f64> =
        sandbox.csv("out/results.csv").iter().filter(is_error).map(|row| row["mean"].parse().unwrap()).collect();
    assert!(errors.len() == 4 && errors.iter().all(|error| *error < 0.05), "{errors:?}");
}

/// The tests in `published` hold these files to a fresh run, but for Alibaba's three trials of sizing.
#[test]
fn the_published_scenarios_are_within_15_percent_and_the_p95_holds_nine_times_in_ten() {
    let means = |table: &'static str, metrics: &'static [&str]| {
        let rows = table.lines().map(|line| line.split(',').collect::<Vec<_>>());
        rows.filter(|row| row[1] == "default" && metrics.contains(&row[2]))
            .map(|row| (row[0], row[3].parse::<f64>().unwrap()))
    };
    let ratios: Vec<_> = means(include_str!("../../../results/what-if/results.snap.csv"), &["level", "peak"]).collect();
    // The others ask about a load or a target that was never recorded, and the manual reports them as they fall.
    let ratios: Vec<_> =
        ratios.into_iter().filter(|(set, _)| !set.starts_with("quiet") && !set.starts_with("flink")).collect();
    assert!(ratios.len() == 20 && ratios.iter().all(|(_, ratio)| (ratio - 1.0).abs() < 0.15), "{ratios:?}");

    // Recordings times cuts.
    let cases = BTreeMap::from([
        ("dsb-runs", 13.0),
        ("dsb-recorded", 2.0),
        ("boutique", 8.0),
        ("flink", 18.0),
        ("alibaba", 3.0),
    ]);
    let shares = means(include_str!("../../../results/scheduling-fidelity/results.snap.csv"), &["nodes_covered"]);
    let covered: f64 = shares.map(|(set, share)| share * cases[set.trim_end_matches("-sizing")]).sum();
    assert!(covered >= 0.9 * cases.values().sum::<f64>(), "{covered}");
}

#[test]
#[ignore = "needs recorded data"]
fn a_hundred_different_hours_come_from_the_recording() {
    let sandbox = Sandbox::with_data();
    sandbox.ok(&format!("{HUNDRED_TRACES} --jobs 1 --out one"));
    sandbox.ok(&format!("{HUNDRED_TRACES} --jobs 2 --out two"));
    assert!(sandbox.contents("one") == sandbox.contents("two"));
    assert_eq!(BTreeSet::from_iter(sandbox.contents("one")).len(), 100);
    for made in sandbox.files("one").iter().map(|file| events(file)) {
        assert_eq!(
            (made[0].applied_objs.iter().filter(|object| object["kind"] == "Deployment").count(), duration(&made)),
            (27, 3600)
        );
    }
}

#[test]
#[ignore = "needs recorded data"]
fn each_recording_has_its_known_changes() {
    let sandbox = Sandbox::with_data();
    let known = [
        ("dsb-scaling.sktrace", 19, 1134),
        ("dsb-scaling-v1.trace", 20, 1164),
        ("dsb-scaling-2.0.trace", 20, 1164),
        ("dsb-2-services.json", 7, 1164),
        ("cronjob.sktrace", 0, 205),
    ];
    for (file, changes, seconds) in known {
        let activity = sandbox.json(&format!("inspect data/simkube/{file}"));
        assert_eq!([&activity["changes"], &activity["duration_seconds"]], [changes, seconds], "{file}");
    }
}

#[test]
#[ignore = "needs recorded data"]
fn the_written_index_equals_the_recorded_one() {
    let sandbox = Sandbox::with_data();
    sandbox.ok("generate data/simkube/dsb-scaling.sktrace --continue --duration 1s --out out");
    #[derive(serde::Deserialize)]
    struct File {
        index: Value,
    }
    let index = |name: &str| rmp_serde::from_slice::<File>(&std::fs::read(sandbox.path(name)).unwrap()).unwrap().index;
    assert_eq!(index("out/trace-000.sktrace"), index("data/simkube/dsb-scaling.sktrace"));
}

#[test]
#[ignore = "needs recorded data"]
fn the_simulated_social_network_has_the_recording_s_services_and_steps() {
    let sandbox = Sandbox::with_data();
    sandbox.ok("dsb social-network --duration 12h --out out");
    let describe = |file: &str| {
        let activity = sandbox.json(&format!("inspect {file}"));
        let workloads = activity["workloads"].as_array().unwrap();
        let sizes =
            activity["actions"].as_array().unwrap().iter().flat_map(|action| action["sizes"].as_array().unwrap());
        let moved: f64 =
            sizes.map(|size| size[0].as_str().unwrap().parse::<f64>().unwrap() * size[1].as_f64().unwrap()).sum();
        let names: BTreeSet<_> =
            workloads.iter().map(|workload| (workload["workload"].to_string(), workload["changes"] != 0)).collect();
        (names, moved / activity["changes"].as_f64().unwrap())
    };
    let (recorded, simulated) = (describe("data/simkube/dsb-scaling.sktrace"), describe("out/trace-000.sktrace"));
    assert_eq!(recorded.0, simulated.0, "the same services, and the same ones scale");
    assert!((simulated.1 / recorded.1 - 1.0).abs() < 0.2, "mean steps of {} and {}", simulated.1, recorded.1);
}

#[test]
#[ignore = "needs recorded data and the reference implementation"]
fn the_metrics_equal_the_reference_implementation() {
    run_python(&Sandbox::with_data(), "reference_metrics.py");
}

#[test]
#[ignore = "needs recorded data and the reference implementation"]
fn the_microservice_runs_import_as_in_the_reference_implementation() {
    run_python(&Sandbox::with_data(), "reference_imports.py");
}

#[test]
#[ignore = "needs recorded data and the reference implementation"]
fn the_default_generator_meets_its_targets_by_the_outside_check() {
    for (set, targets) in [("alibaba", [0.1, 1.0, 0.05]), ("flink", [0.15, 0.7, 0.05])] {
        let output =
            Command::new("python3").args(["-m", "check_realism", set, env!("CARGO_BIN_EXE_skx")]).output().unwrap();
        let line = String::from_utf8(output.stdout).unwrap();
        for (metric, target) in ["shape=", "forecast=", "copied="].into_iter().zip(targets) {
            let found = line.split_whitespace().find_map(|word| word.strip_prefix(metric)).expect("a score");
            assert!(found.parse::<f64>().unwrap() <= target, "{set}: {line}");
        }
    }
}

#[test]
#[ignore = "needs recorded data and the reference implementation"]
fn the_microservice_runs_move_as_one_by_the_outside_benchmark() {
    let sets = [
        ("dsb", "echo", [0.135, 0.27, 0.11, 0.16, 0.15, 0.12]),
        ("boutique", "copied", [0.155, 0.76, 0.12, 0.66, 0.15, 0.05]),
    ];
    for (set, copying, targets) in sets {
        // One seed's scores vary by about as much as their distance from the targets.
        let lines = ["1", "2", "3", "4", "5"].map(|seed| {
            let arguments = ["-m", "benchmark", set, env!("CARGO_BIN_EXE_skx"), "--seed", seed];
            String::from_utf8(Command::new("python3").args(arguments).output().unwrap().stdout).unwrap()
        });
        for (metric, target) in ["shape", "forecast", "coupling", "total", "outside", copying].into_iter().zip(targets)
        {
            let score = |line: &String| {
                let found = line.split_whitespace().find_map(|word| word.strip_prefix(metric)?.strip_prefix('='));
                found.expect("a score").parse::<f64>().unwrap()
            };
            assert!(skx_core::summary::mean(lines.iter().map(score)) <= target, "{set}, {metric}: {lines:#?}");
        }
    }
}

#[test]
#[ignore = "needs recorded data"]
fn the_default_s_events_are_about_as_composite_as_the_real_runs_and_go_one_way() {
    let sandbox = Sandbox::with_data();
    let source = "{ type = 'import', format = 'hpa-log', files = ['dsb-social/*.zip'], min_workloads = 25 }";
    let data = format!("[[datasets]]\nname = 'runs'\nprior = 'others'\nsource = {source}");
    sandbox.write(
        "e.toml",
        format!("cuts = [0.4]\nseeds = 2\nmetrics = ['composite']\n{data}\n[[variants]]\nname = 'default'"),
    );
    sandbox.ok("run e.toml --out out");
    let rows = sandbox.csv("out/results.csv");
    let mean = |metric: &str| rows.iter().find(|row| row["metric"] == metric).unwrap()["mean"].parse::<f64>().unwrap();
    for (score, margin) in [("composite_share", 0.1), ("composite_one_way", 0.05)] {
        let (made, real) = (mean(score), mean(&format!("{score}_real")));
        assert!((made - real).abs() < margin, "{score}: {made} against {real}");
    }
}

#[test]
#[ignore = "needs recorded data"]
fn a_day_from_nineteen_changes_stays_sensible() {
    let sandbox = Sandbox::with_data();
    let recorded = events(&sandbox.path("data/simkube/dsb-scaling.sktrace"));
    let scaled: Vec<&Value> =
        recorded[2..].iter().flat_map(|event| &event.applied_objs).map(|object| &object["metadata"]["name"]).collect();
    // The recording rises to 10 replicas, in steps of up to 4. A load may pass its peak by a tenth, and a step may
    // overshoot that. About one continuation in 25 wanders past 50, but most do not stay high.
    for (origin, most) in [("", 15), ("--continue", 100)] {
        sandbox
            .ok(&format!("generate data/simkube/dsb-scaling.sktrace --duration 24h --samples 10 --out out {origin}"));
        let (mut of_still, mut of_scaled, mut stay_high) = (0.0, 0.0, 0);
        for made in sandbox.files("out").iter().map(|file| events(file)) {
            assert!(made.iter().filter(|event| event.ts - made[0].ts > 23 * 3600).count() > 5, "it froze");
            let late =
                made.iter().filter(|event| event.ts - made[0].ts > 12 * 3600).flat_map(|event| &event.applied_objs);
            let usual = skx_core::summary::mean(late.map(|object| object["spec"]["replicas"].as_f64().unwrap()));
            stay_high += usize::from(usual > 10.0);
            for object in made[1..].iter().flat_map(|event| &event.applied_objs) {
                assert!((1..=most).contains(&object["spec"]["replicas"].as_u64().unwrap()), "it drifted");
                *(if scaled.contains(&&object["metadata"]["name"]) { &mut of_scaled } else { &mut of_still }) += 1.0;
            }
        }
        assert!(stay_high <= 2, "{stay_high}");
        assert!(of_still / 19.0 < 0.1 * of_scaled / 8.0, "{of_still} against {of_scaled}");
    }
}

#[test]
#[ignore = "needs recorded data"]
fn the_public_data_sets_import_whole() {
    let sandbox = Sandbox::with_data();
    let import = |arguments: &str| sandbox.json(&format!("import {arguments} --out out.sktrace"));
    let services = import("alibaba-gpu-2025 data/alibaba-gpu-2025/disaggregated_DLRM_trace.csv");
    assert_eq!(
        [&services["workloads"], &services["replica_changes"], &sandbox.json("inspect out.sktrace")["changes"]],
        [312, 24_698, 24_698]
    );
    assert!(services["notes"][0].as_str().unwrap().starts_with("18 workloads mix sizes"));
    assert_eq!(import("alibaba-gpu-2023 data/alibaba-gpu-2023/openb_pod_list_default.csv")["objects"], 8152);
    assert_eq!(import("alibaba-gpu-2023 data/alibaba-gpu-2023/openb_pod_list_multigpu50.csv")["objects"], 9061);
    assert_eq!(import("alibaba-ms data/alibaba-ms-2021/Resource.csv")["workloads"], 402);
    assert_eq!(import("csv data/ibm-code-engine/requests.csv")["workloads"], 1780);
}
