//! The order of the series, rows and objects in a file decides no result.

use serde_json::Value;
use skx_core::Seed;

use crate::support::Sandbox;

const SHUFFLES: u64 = 6;

/// The text with its series, items or rows in another order. A header stays first.
fn shuffled(text: &str, has_header: bool, seed: u64) -> String {
    let mut random = Seed(seed).stream();
    if let Ok(mut document) = serde_json::from_str::<Value>(text) {
        let list = if document["items"].is_array() { "/items" } else { "/data/result" };
        random.shuffle(document.pointer_mut(list).unwrap().as_array_mut().unwrap());
        return document.to_string();
    }
    let mut lines: Vec<&str> = text.lines().collect();
    random.shuffle(&mut lines[usize::from(has_header)..]);
    lines.join("\n")
}

/// Runs `command` with `file` shuffled. Notes name the first case of their kind, so they may differ.
#[track_caller]
pub fn assert_order_decides_nothing(sandbox: &Sandbox, command: &str, file: &str) {
    let result = || {
        if command.starts_with("import") {
            sandbox.ok(&format!("{command} {file} --out out.sktrace"));
            return format!("{:?}", std::fs::read(sandbox.path("out.sktrace")).unwrap());
        }
        let mut printed = sandbox.json(&format!("{command} {file}"));
        printed["notes"].take();
        printed.to_string()
    };
    let (text, first) = (sandbox.read(file), result());
    for seed in 0..SHUFFLES {
        sandbox.write(file, shuffled(&text, !command.contains("alibaba-2018"), seed));
        assert!(result() == first, "{command} {file}, shuffled with seed {seed}");
    }
}

#[test]
fn in_the_cases() {
    let sandbox = Sandbox::new().with_cases("inputs");
    let counters = "step-below-scrape.json restarted-container.json parent-cgroups.json";
    let commands = [
        ("import prometheus", "job-pod.json leftover-pod.json long-name.json two-exporters.json"),
        ("diagnose cpu", counters),
        ("advise", counters),
        ("advise", "one-container-name.csv memory-peaks.csv"),
        ("replay --nodes small --usage recorded", "one-container-name.csv"),
        ("import alibaba-2018", "container_meta.csv"),
        ("import csv", "repeated-hour.csv"),
        ("import csv --column replicas=*", "wide.csv"),
        ("diagnose startup", "clock-behind.json"),
    ];
    for (command, files) in commands {
        files.split(' ').for_each(|file| assert_order_decides_nothing(&sandbox, command, file));
    }
}

/// Rows from few choices for each cell, so that many repeat or contradict each other.
fn clashing_rows(columns: &[&[&str]]) -> String {
    let mut random = Seed(7).stream();
    let row =
        |_| columns.iter().map(|choices| choices[random.below(choices.len())]).collect::<Vec<_>>().join(",") + "\n";
    (0..60).map(row).collect()
}

#[test]
fn in_tables_whose_rows_clash() {
    let sandbox = Sandbox::new();
    let (times, names, sizes): (&[&str], &[&str], &[&str]) =
        (&["0", "60", "120"], &["Web", "web", "WEB", "web-2"], &["1", "2", "3"]);
    let tables: [(&str, &str, &[&[&str]]); 8] = [
        ("import csv", "time,namespace,workload,replicas,cpu\n", &[times, names, names, sizes, sizes]),
        ("import jobs", "start,group,duration,pods\n", &[times, names, sizes, sizes]),
        ("advise", "time,pod,container,image,cpu\n", &[times, names, names, &["app", "docker.io/library/app"], sizes]),
        ("import alibaba-2018", "", &[names, &["m"], times, names, &["started", "stopped"], sizes, sizes, sizes]),
        (
            "import alibaba-2018",
            "",
            &[names, sizes, &["j"], &["1"], &["Terminated"], times, &["0", "200", "300"], sizes, sizes],
        ),
        ("import alibaba-ms", "msname,msinstanceid,timestamp\n", &[names, sizes, &["0", "30000", "60000"]]),
        (
            "import alibaba-gpu-2025",
            "app_name,role,cpu_request,memory_request,gpu_request,creation_time,deletion_time\n",
            &[names, &["CN"], sizes, sizes, sizes, times, &["", "200"]],
        ),
        ("replay --nodes small --usage recorded", "time,container,cpu\n", &[times, names, sizes]),
    ];
    for (command, header, columns) in tables {
        sandbox.write("table.csv", header.to_owned() + &clashing_rows(columns));
        assert_order_decides_nothing(&sandbox, command, "table.csv");
    }
}

#[test]
fn in_dumps_that_have_a_pod_twice() {
    let sandbox = Sandbox::new().with_cases("inputs");
    let mut dump: Value = serde_json::from_str(&sandbox.read("clock-behind.json")).unwrap();
    for (version, pod) in dump["items"].as_array_mut().unwrap().iter_mut().rev().enumerate() {
        (pod["metadata"]["name"], pod["metadata"]["resourceVersion"]) = ("a".into(), (8 + version).to_string().into());
    }
    sandbox.write("twice.json", dump.to_string());
    assert_order_decides_nothing(&sandbox, "diagnose startup", "twice.json");
    let found = sandbox.json("diagnose startup twice.json");
    assert!(
        found["median_seconds"] == 10.0 && found["notes"][0].as_str().unwrap().contains("the newest counts"),
        "{found}"
    );
}
