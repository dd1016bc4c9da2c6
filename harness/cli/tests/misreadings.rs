//! Inputs that are easy to misread, modelled on public bug reports. The files are in `cases/inputs`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use skx_formats::simkube;

use crate::advise::reply;
use crate::support::{Sandbox, events};

fn with_cases() -> Sandbox {
    Sandbox::new().with_cases("inputs")
}

/// What an import applies, as the seconds from its start and the object, and what it tells the user.
pub fn import(sandbox: &Sandbox, arguments: &str) -> (Vec<(i64, Value)>, String) {
    let told = sandbox.ok(&format!("import {arguments} --out out.sktrace")).stderr;
    let all = events(&sandbox.path("out.sktrace"));
    let applied =
        all.iter().flat_map(|event| event.applied_objs.iter().map(|object| (event.ts - all[0].ts, object.clone())));
    (applied.collect(), told)
}

/// For each application: the workload, its replicas, and each container's CPU.
pub fn summary(applied: &[(i64, Value)]) -> Value {
    let line = |(_, object): &(i64, Value)| {
        let containers = object["spec"]["template"]["spec"]["containers"].as_array().unwrap();
        let cpu: Value = containers.iter().map(|own| own["resources"]["requests"]["cpu"].clone()).collect();
        json!([object["metadata"]["name"], object["spec"]["replicas"], cpu])
    };
    applied.iter().map(line).collect()
}

fn cores(sandbox: &Sandbox, file: &str) -> [f64; 2] {
    let cgroup = &sandbox.json(&format!("diagnose cpu {file}"))["cgroups"][0];
    ["cores", "peak_cores"].map(|figure| cgroup[figure].as_f64().unwrap())
}

#[test]
fn a_workload_has_the_requests_of_most_of_its_own_pods() {
    let sandbox = with_cases();
    let (applied, told) = import(&sandbox, "prometheus job-pod.json");
    assert_eq!(summary(&applied), json!([["web", 2, ["250m"]]]));
    assert!(told.contains("left out") && told.contains("web-migrate-x7k2p"), "{told}");
    let (applied, told) = import(&sandbox, "prometheus leftover-pod.json");
    assert!(summary(&applied) == json!([["web", 2, ["1"]]]) && told.contains("those of most pods"), "{told}");
    assert_eq!(summary(&import(&sandbox, "prometheus long-name.json").0)[0][2], json!(["1"]));
}

#[test]
fn two_exporters_give_one_step_and_two_clusters_are_refused() {
    let sandbox = with_cases();
    let (applied, told) = import(&sandbox, "prometheus two-exporters.json");
    assert!(
        summary(&applied) == json!([["web", 2, [null]], ["web", 5, [null]]]) && told.contains("two exporters"),
        "{told}"
    );
    let series = |label: &str, value: &str, step_at: i64| {
        let samples =
            (0..60).map(|minute| (60 * minute, if minute < step_at { "2" } else { "5" }.to_owned())).collect();
        (json!({ "__name__": "kube_deployment_spec_replicas", "deployment": "web", label: value }), samples)
    };
    for (label, later_step) in [("cluster", 11), ("instance", 30)] {
        sandbox.write("two.json", reply(&[series(label, "a", 10), series(label, "b", later_step)]));
        sandbox.fails("import prometheus two.json --out out.sktrace", 2, &["two.json", "both 2 and 5 replicas at 600"]);
    }
}

#[test]
fn repeated_held_and_restarted_counters_give_their_true_rates() {
    let sandbox = with_cases();
    let [mean, peak] = cores(&sandbox, "step-below-scrape.json");
    assert!((mean - 0.5).abs() < 0.01 && peak < 0.56, "{mean} {peak}");
    let advised = |file: &str| sandbox.json(&format!("advise {file}"))["profiles"][0]["cpu"].as_f64().unwrap();
    // The second file has the same counter at a step of 60 s.
    assert!((advised("step-below-scrape.json") / advised("parent-cgroups.json") - 1.0).abs() < 0.02);
    for file in ["lookback.json", "restarted-container.json"] {
        assert!((cores(&sandbox, file)[0] - 1.0).abs() < 0.02, "{file}");
        assert!(sandbox.json(&format!("diagnose cpu {file}"))["notes"].to_string().contains("ended container"));
    }
}

#[test]
fn a_container_that_is_truly_idle_keeps_its_idle_time() {
    let (sandbox, busy) = (Sandbox::new(), [3, 4, 5, 20, 22, 23, 24, 40, 49, 50]);
    let counter =
        (0..=100).map(|minute| (60 * minute, (60 * busy.iter().filter(|own| **own <= minute).count()).to_string()));
    let labels = json!({ "__name__": "container_cpu_usage_seconds_total", "pod": "p", "container": "c" });
    sandbox.write("idle.json", reply(&[(labels, counter.collect())]));
    assert_eq!(cores(&sandbox, "idle.json"), [0.1, 1.0]);
}

#[test]
fn containers_are_told_from_their_parents_and_from_their_namesakes() {
    let sandbox = with_cases();
    assert_eq!(sandbox.json("replay --usage recorded parent-cgroups.json --nodes small")["placed"], 1);
    let names = |file: &str| -> Value {
        sandbox.json(&format!("advise {file}"))["containers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|own| own["container"].clone())
            .collect()
    };
    assert_eq!(names("one-container-name.csv"), json!(["shop/db-0/server", "shop/web-1/server"]));
    let series = |(cluster, namespace): (&str, &str)| {
        let labels = json!({ "__name__": "container_memory_working_set_bytes", "cluster": cluster, "namespace": namespace, "pod": "db-0", "container": "db" });
        (labels, vec![(0, "1e9".to_owned())])
    };
    sandbox.write("alike.json", reply(&[("eu", "a"), ("eu", "b"), ("us", "a")].map(series)));
    assert_eq!(names("alike.json"), json!(["eu/a/db-0/db", "eu/b/db-0/db", "us/a/db-0/db"]));
}

#[test]
fn advice_is_not_confident_under_high_peaks_of_memory_and_loses_no_lifecycle() {
    let sandbox = with_cases();
    let profile = &sandbox.json("advise memory-peaks.csv")["profiles"][0];
    assert!(profile["confident"] == false && profile["notes"].to_string().contains("peaks"), "{profile}");
    let told = sandbox.ok("advise custom-kind-usage.csv --apply custom-kind.sktrace --out out.sktrace").stderr;
    let cpu_of = |object: &Value| {
        (
            object["kind"].to_string(),
            object["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "1",
        )
    };
    let is_unchanged: BTreeMap<_, _> =
        events(&sandbox.path("out.sktrace"))[0].applied_objs.iter().map(cpu_of).collect();
    assert!(is_unchanged["\"Task\""] && !is_unchanged["\"Deployment\""] && told.contains("Task shop/train"), "{told}");
}

#[test]
fn alibaba_s_tasks_have_all_their_pods_and_its_trace_reaches_the_last_row() {
    let sandbox = with_cases();
    import(&sandbox, "alibaba-2018 batch_task.csv");
    assert_eq!(sandbox.json("replay out.sktrace --nodes small")["placed"], 10);
    import(&sandbox, "alibaba-2018 container_meta.csv");
    assert_eq!(simkube::read(&sandbox.path("out.sktrace")).unwrap().trace.duration(), 2000);
}

#[test]
fn odd_times_and_a_missing_header_are_named() {
    let sandbox = with_cases();
    let (applied, told) = import(&sandbox, "csv repeated-hour.csv");
    assert!(told.contains("line 5") && told.contains("clock change"), "{told}");
    assert!(applied.iter().any(|(_, object)| object["spec"]["replicas"] == 12));
    let refused = [
        ("no-header.csv", ["a header row is needed", "time"]),
        ("compact-hours.csv", ["line 2", "a date and an hour"]),
        ("stray-zero.csv", ["line 4", "written as 0"]),
    ];
    refused.iter().for_each(|(file, causes)| sandbox.fails(&format!("import csv {file} --out out.sktrace"), 2, causes));
    assert_eq!(import(&sandbox, "csv compact-hours.csv --time-unit yyyymmdd").0[2].0, 7200);
    sandbox.write("usage.csv", "time,cpu\n1710410400,1\n0,1\n1710410460,1\n");
    sandbox.fails("advise usage.csv", 2, &["usage.csv", "line 3"]);
}

#[test]
fn of_two_values_in_one_second_the_later_counts_and_at_one_time_the_higher() {
    let sandbox = Sandbox::new();
    let rows = [("10.7,2\n10.2,9", 2), ("10,2\n10,9", 9), ("2024-01-02 03:04:05.75,2\n2024-01-02 03:04:05.5,9", 2)];
    for (rows, replicas) in rows {
        sandbox.write("web.csv", format!("time,replicas\n{rows}\n"));
        let (applied, told) = import(&sandbox, "csv web.csv");
        assert!(
            summary(&applied) == json!([["web", replicas, [null]]]) && told.contains("values for one workload"),
            "{rows}"
        );
    }
}

#[test]
fn a_wide_table_gives_a_workload_for_each_column_and_no_option_overrides_another() {
    let sandbox = with_cases();
    for columns in ["--column replicas=web --column replicas=api", "--column replicas=*"] {
        let expected = json!([["api", 5, [null]], ["web", 1, [null]], ["api", 6, [null]], ["web", 2, [null]]]);
        assert_eq!(summary(&import(&sandbox, &format!("csv wide.csv {columns}")).0), expected);
    }
    sandbox.fails("import csv wide.csv --out out.sktrace", 2, &["--column 'replicas=*'"]);
    for options in ["--column cpu=web --column cpu=api", "--column replicas=web --assume cpu=1,cpu=2"] {
        sandbox.fails(&format!("import csv wide.csv {options} --out out.sktrace"), 2, &["`cpu` is given as both"]);
    }
    sandbox.fails("advise wide.csv --column cpu=web --column cpu=api", 2, &["`cpu` is given as both"]);
}

#[test]
fn a_crash_loop_is_back_off_and_a_clock_that_is_behind_gives_no_latency() {
    let sandbox = with_cases();
    let phases = &sandbox.json("diagnose startup crash-loop.json")["pods"][0]["phases"];
    assert_eq!([&phases["start"], &phases["back_off"]], [0, 36_009]);
    let found = sandbox.json("diagnose startup clock-behind.json");
    assert!(found["median_seconds"] == 10.0 && found["pods"][1]["standing"] == "unknown", "{found}");
    assert!(sandbox.ok("diagnose startup clock-behind.json").stdout.contains("clock is behind"));
}
