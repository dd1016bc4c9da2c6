//! `skx cut`, `skx export`, dates that are moved, and folders of traces.

use serde_json::json;
use skx_core::fixtures::deployment;

use crate::support::{Sandbox, events};

/// In the form that `skx export` writes. A Deployment and a StatefulSet share a name, and one workload comes late.
const TABLE: &str = "trace,time,namespace,workload,kind,replicas,cpu,memory,gpu
in,1000,n,web,Deployment,2,0.25,1073741824,
in,1000,n,web,StatefulSet,1,,,
in,1010,n,train,Job,4,8,,0.5
in,1020,n,web,Deployment,5,0.25,1073741824,
in,1030,m,late,Deployment,3,1,,
in,1030,n,probe,Pod,1,,,
in,1050,n,train,Job,0,8,,0.5
in,1060,n,web,Deployment,5,0.5,1073741824,
in,1100,n,web,Deployment,5,0.5,1073741824,
";

fn with_table() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", TABLE);
    sandbox.ok("import csv in.csv --out in.sktrace");
    sandbox
}

/// The time, the workload and the replicas of each row of an export.
fn rows(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    sandbox.ok(&format!("export {arguments} --out rows.csv"));
    sandbox
        .csv("rows.csv")
        .iter()
        .map(|row| format!("{} {} {}", row["time"], row["workload"], row["replicas"]))
        .collect()
}

#[test]
fn an_export_is_read_back_to_the_same_histories() {
    let sandbox = with_table();
    sandbox.ok("export in.sktrace --out again.csv");
    let whole =
        TABLE.replace('\n', ",,,,,\n").replacen(",,,,,", ",utilization,target,min_replicas,max_replicas,demand", 1);
    assert_eq!(sandbox.read("again.csv"), whole);
    assert_eq!(sandbox.json("replay in.sktrace --nodes gpu")["pods"], 2 + 1 + 4 + 3 + 3 + 1 + 5);

    sandbox.ok("dsb media --samples 2 --out runs");
    sandbox.ok("export runs --out both.csv");
    sandbox.fails("import csv both.csv --out one.sktrace", 2, &["both.csv", "several traces; pass --each run"]);
    sandbox.ok("import csv both.csv --each run --out back");
    sandbox.ok("export back --out back.csv");
    let sorted = |name: &str| std::collections::BTreeSet::from_iter(sandbox.read(name).lines().map(str::to_owned));
    assert!(sorted("back.csv") == sorted("both.csv") && sorted("both.csv").len() > 200);
}

#[test]
fn an_export_has_the_changes_that_the_file_has() {
    let sandbox = Sandbox::with_input();
    let mut expected: Vec<String> = Vec::new();
    for event in events(&sandbox.path("in/trace-000.sktrace")) {
        let row = |object: &serde_json::Value| {
            format!("{} {} {}", event.ts, object["metadata"]["name"].as_str().unwrap(), object["spec"]["replicas"])
        };
        expected.extend(event.applied_objs.iter().map(row));
    }
    let found = rows(&sandbox, "in");
    assert!(expected.len() > 50 && found.starts_with(&expected) && found.len() <= expected.len() + 1);
}

#[test]
fn with_a_step_each_workload_has_a_row_at_each_step_and_a_job_while_it_runs() {
    let sandbox = with_table();
    let found = rows(&sandbox, "in.sktrace --step 40s").join(", ");
    let expected = "1000 web 2, 1000 web 1, 1000 late 0, \
                    1040 web 5, 1040 web 1, 1040 train 4, 1040 late 3, 1040 probe 1, \
                    1080 web 5, 1080 web 1, 1080 train 0, 1080 late 3, 1080 probe 1";
    assert_eq!(found, expected);
}

#[test]
fn an_export_keeps_names_as_text_and_replaces_only_an_export() {
    let sandbox = with_table();
    std::fs::copy(sandbox.path("in.sktrace"), sandbox.path("=1+1.sktrace")).unwrap();
    sandbox.ok("export =1+1.sktrace --out out.csv");
    assert_eq!(sandbox.csv("out.csv")[0]["trace"], "'=1+1");
    sandbox.write("mine.csv", "time,replicas\n");
    sandbox.fails("export in.sktrace --out mine.csv", 2, &["will not replace it"]);
}

#[test]
fn a_cut_takes_shares_offsets_and_dates_and_refuses_what_the_trace_lacks() {
    let sandbox = with_table();
    for ends in ["--from 25% --to 0.55", "--from 25s --to 55", "--from 1970-01-01T00:17:05Z --to 00:17:35"] {
        sandbox.ok(&format!("cut in.sktrace {ends} --out part.sktrace"));
        let expected = "1025 web 5, 1025 web 1, 1025 train 4, 1030 late 3, 1030 probe 1, 1050 train 0, 1055 train 0";
        assert_eq!(rows(&sandbox, "part.sktrace").join(", "), expected, "{ends}");
    }
    sandbox.ok("validate part.sktrace");
    sandbox.fails(
        "cut in.sktrace --to 2h --out part.sktrace",
        2,
        &["in.sktrace: --to is", "only from 1970-01-01T00:16:40Z"],
    );
    sandbox.fails("cut in.sktrace --from 50% --to 20s --out part.sktrace", 2, &["is empty"]);
    sandbox.fails("cut in.sktrace --from 50% --out in.sktrace", 2, &["also an input"]);
    sandbox.fails("cut in.sktrace --from soon --out part.sktrace", 2, &["`soon` is no time"]);
}

#[test]
fn a_start_that_is_whole_weeks_later_moves_every_time_and_nothing_else() {
    let sandbox = with_table();
    sandbox.ok("generate in.sktrace --duration 10m --start 2025-11-14T08:00Z --out plain");
    sandbox.ok("generate in.sktrace --duration 10m --start 2025-11-28T09:00+01:00 --out moved");
    let shifted = |row: &String| {
        let (time, rest) = row.split_once(' ').unwrap();
        format!("{} {rest}", time.parse::<i64>().unwrap() + 14 * 86_400)
    };
    let (plain, moved) = (rows(&sandbox, "plain"), rows(&sandbox, "moved"));
    assert!(plain.iter().any(|row| row.contains("train") && row.ends_with(" 0")));
    assert_eq!(plain.iter().map(shifted).collect::<Vec<_>>(), moved);
    sandbox.fails("generate in.sktrace --start 28/11/2025 --out moved", 2, &["is no date"]);
}

#[test]
fn anonymize_moves_the_dates_by_whole_weeks_and_counts_what_can_be_recognised() {
    let (sandbox, start) = (Sandbox::new(), 1_764_316_800);
    let app = |name, replicas, cpu: &str| deployment("n", name, replicas, &json!({ "requests": { "cpu": cpu } }));
    let opening = vec![app("a", 2, "1"), app("b", 2, "1"), app("c", 3, "1"), app("d", 2, "4")];
    sandbox.write_trace("in.json", &[(start, opening), (start + 60, vec![app("a", 3, "1")]), (start + 99, vec![])]);
    let output = sandbox.ok("generate in.json --anonymize --out out");
    assert!(output.stderr.contains("2 of 4 workloads could be recognised"), "{}", output.stderr);
    let moved = events(&sandbox.path("out/trace-000.sktrace"))[0].ts;
    // In the first week of 2001.
    assert!((start - moved) % (7 * 86_400) == 0 && (978_307_200..978_912_000).contains(&moved));
    sandbox.ok("generate in.json --anonymize --start 2030-01-01 --out out");
    assert_eq!(events(&sandbox.path("out/trace-000.sktrace"))[0].ts, 1_893_456_000);
}

#[test]
fn each_command_that_takes_traces_takes_a_folder() {
    let sandbox = Sandbox::with_input();
    sandbox.ok("dsb social-network --samples 2 --seed 5 --out two");
    assert_eq!(sandbox.json("validate two")["files"].as_array().unwrap().len(), 2);
    assert_eq!(
        sandbox.json("inspect two")["traces"][1]["changes"],
        sandbox.json("inspect two/trace-001.sktrace")["changes"]
    );
    assert_eq!(sandbox.json("inspect in"), sandbox.json("inspect in/trace-000.sktrace"));
    sandbox.ok("cut two --to 10m --out parts");
    assert_eq!(sandbox.json("inspect parts/trace-001.sktrace")["duration_seconds"], 600);
    sandbox.ok("graph two --out graph.dot");
    sandbox.ok("train two --nodes small --updates 5 --out learned.toml");
    sandbox.ok("score in two");
    sandbox.fails("score two in", 2, &["two: this folder has 2 traces, and one is needed"]);
}
