//! Tables of Jobs, logs of HPAs and exports, as other programs really write them.

use std::collections::BTreeSet;

use crate::support::Sandbox;

fn cases() -> Sandbox {
    Sandbox::new().with_cases("tables")
}

/// These columns of each row of the import's export, joined by spaces. Times are minutes since the first row.
#[track_caller]
fn imported(sandbox: &Sandbox, import: &str, export: &str, columns: &[&str]) -> Vec<String> {
    sandbox.ok(&format!("import {import} --out in.sktrace"));
    let mut rows = sandbox.export(&format!("in.sktrace {export}"));
    let start: i64 = rows[0]["time"].parse().unwrap();
    for time in rows.iter_mut().flat_map(|row| row.get_mut("time")) {
        *time = ((time.parse::<i64>().unwrap() - start) / 60).to_string();
    }
    rows.iter().map(|row| columns.iter().map(|column| &*row[*column]).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_queue_is_a_group_only_if_it_holds_names() {
    let sandbox = cases();
    let groups = |import: &str| BTreeSet::from_iter(imported(&sandbox, import, "", &["namespace"])).len();
    assert_eq!([groups("jobs queue-is-a-wait.csv"), groups("jobs queue-is-a-wait.csv --column group=queue")], [1, 177]);
    for (queues, count) in [(["00:14:08", "00:00:03"], 1), (["long", "2h"], 2)] {
        sandbox.write("own.csv", format!("start,duration,Queue\n0,60,{}\n10,60,{}", queues[0], queues[1]));
        assert_eq!(groups("jobs own.csv"), count);
    }
}

#[test]
fn sizes_may_be_those_of_the_whole_job_and_the_summary_shows_the_largest_pod() {
    let (sandbox, import) = (cases(), "jobs gpus-of-whole-job.csv --column pods=node_num --column gpu=gpu_num");
    assert!(sandbox.ok(&format!("import {import} --out in.sktrace")).stdout.contains("largest pod requests: gpu 32"));
    assert_eq!(imported(&sandbox, &format!("{import} --whole-job gpu"), "", &["replicas", "gpu"])[..2], ["4 8", "1 8"]);
}

#[test]
fn slurm_s_steps_words_and_units_are_read() {
    let (sandbox, columns) = (cases(), ["time", "replicas", "cpu", "memory"]);
    let sacct = |file: &str| {
        let import = format!("jobs {file} --column cpu=AllocCPUS --column memory=ReqMem --column duration=Elapsed");
        imported(&sandbox, &import, "", &columns)
    };
    assert_eq!(imported(&sandbox, "jobs sacct-steps.txt --column cpu=AllocCPUS", "", &columns), ["0 1 4 ", "60 0 4 "]);
    assert_eq!(sacct("sacct-words.txt"), ["0 1 4 2097152000", "30 1 4 2097152000", "1560 0 4 2097152000"]);
    sandbox
        .write("own.txt", "JobID|Pods|AllocCPUS|ReqMem|Start|Elapsed\n5_1.0|2|8||0|00:10:00\n5_1|2|8|2G|0|1-00:00:00");
    assert_eq!(sacct("own.txt"), ["0 2 4 1073741824", "1440 0 4 1073741824"]);
}

#[test]
fn logs_of_a_watch_and_of_loops_in_other_layouts_read_alike() {
    let sandbox = cases();
    let minutes = |file: &str| imported(&sandbox, &format!("hpa-log {file}"), "--step 1m", &["replicas"]).join(" ");
    assert_eq!(minutes("scale-to-zero.log"), "1 4 4 1 0 0 0 0 0 2 0 0");
    let [watch, stamped, bare] = ["watch.log", "watch-stamped.log", "no-headers.log"].map(|file| sandbox.read(file));
    let layouts = [
        format!("Mon Mar  2 00:00:00 UTC 2026\n{watch}"),
        watch.replace("NAME ", "EVENT NAMESPACE NAME ").replace("\napi ", "\nMODIFIED shop api "),
        stamped.replace("2026-03-02T", "[2026-03-02 ").replace("Z ", "] "),
        stamped.split_once('\n').unwrap().1.replace("Z api", "Z shop api"),
        bare.replace("2026", "=== Time: 2026").replace("Z\n", "Z ===\n"),
    ];
    for text in [&watch, &stamped, &bare].into_iter().chain(&layouts) {
        sandbox.write("own.log", text);
        assert_eq!(minutes("own.log"), "2 2 5 10 10 4 2", "{text}");
    }
    // A watch is silent while nothing changes, and each HPA has an age of its own.
    let row = |name: &str, replicas: u32, age: &str| format!("{name} Deployment/{name} 9%/60% 1 10 {replicas} {age}\n");
    sandbox
        .write("own.log", [row("a", 1, "20m"), row("b", 1, "3h5m"), row("a", 2, "50m"), row("b", 3, "3h45m")].concat());
    assert_eq!(imported(&sandbox, "hpa-log own.log", "", &["time", "workload"]), ["0 a", "0 b", "30 a", "40 b"]);
    sandbox.write("own.log", [row("a", 1, "12d"), row("a", 2, "12d")].concat());
    sandbox.fails("import hpa-log own.log --out in.sktrace", 2, &["line 2", "AGE is only exact to 1d"]);
}

#[test]
fn an_export_that_was_edited_still_keeps_its_traces_apart() {
    let sandbox = cases();
    let whole = sandbox.read("export-without-gpu.csv");
    let moved =
        whole.lines().map(|line| line.split_once(',').map(|(trace, rest)| format!("{rest},{trace}\n")).unwrap());
    let mut imports = Vec::new();
    for text in [moved.collect(), whole.replace("trace,time", "TRACE,TIME"), whole] {
        sandbox.write("own.csv", text);
        sandbox.fails("import csv own.csv --out in.sktrace", 2, &["several traces", "--each run"]);
        sandbox.ok("import csv own.csv --each run --out runs");
        imports.push(sandbox.contents("runs"));
    }
    assert!(imports[0].len() == 2 && imports.iter().all(|own| *own == imports[0]));
}

#[test]
fn a_column_that_splits_a_workload_s_rows_is_named() {
    let sandbox = Sandbox::new();
    for column in ["zone", "run"] {
        sandbox.write("own.csv", format!("time,{column},replicas\n0,a,2\n0,b,3\n60,a,4\n60,b,4"));
        sandbox.fails("import csv own.csv --out in.sktrace", 2, &["line 3", &format!("`{column}` splits")]);
        assert_eq!(imported(&sandbox, &format!("csv own.csv --ignore {column}"), "", &["replicas"]), ["3", "4"]);
    }
    sandbox.write("own.csv", sandbox.read("own.csv").replace("run", "zone"));
    assert_eq!(imported(&sandbox, "csv own.csv --column namespace=zone", "", &["replicas"]), ["2", "3", "4", "4"]);
}
