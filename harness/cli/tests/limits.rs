//! Inputs that are made to exhaust memory or time. Each command runs under a cap of 1 GB, at which it would abort.
#![cfg(target_os = "linux")]

use std::io::Write;

use crate::support::{Output, Sandbox};

#[track_caller]
fn refuses(sandbox: &Sandbox, line: &str, message: &str) {
    let capped = format!("ulimit -v 1000000; exec '{}' {line} --jobs 1", env!("CARGO_BIN_EXE_skx"));
    let output = Output::of(sandbox.program("sh").args(["-c", &capped]));
    assert!([2, 3].contains(&output.status) && output.stderr.contains(message), "{line}: {}", output.stderr);
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

const LATE_POD: &str = r#"{"pod_lifecycles": {"n/p": {"1": [{"Finished": [1, 9223372036854775807]}]}}, "events": [{"ts": 1,
    "applied_objs": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": "n"}}], "deleted_objs": []}]}"#;
const EVENT: &[u8] = b"\x81\xa6events\x91\x83\xa2ts\x01\xacapplied_objs";

#[test]
fn a_trace_that_claims_or_nests_too_much_is_refused() {
    let (sandbox, billions, deep) = (Sandbox::new(), b"\xdd\xff\xff\xff\xff", 100_000);
    let in_object = |value: &[u8]| [EVENT, b"\x91\x81\xa1a", value].concat();
    let cases = [
        ([b"\x81\xa6events", &billions[..]].concat(), "more events than the limit"),
        ([EVENT, billions].concat(), "more objects than the limit"),
        (in_object(billions), "ends too soon"),
        (LATE_POD.into(), "out of range"),
        (in_object(b"\xdb\xff\xff\xff\xff"), "ends too soon"),
        (in_object(&[&billions[..], &vec![0xc0; 2_000_000]].concat()), "more values than the limit"),
        (in_object(&vec![0x91; deep]), "depth limit"),
        ([b"\x81\xa1x", &vec![0x91; deep][..]].concat(), "depth limit"),
        (format!(r#"{{"events": [{{"applied_objs": {}"#, "[".repeat(deep)).into_bytes(), "recursion limit"),
    ];
    for (bytes, message) in cases {
        sandbox.write("trace", bytes);
        refuses(&sandbox, "inspect trace", message);
    }
}

#[test]
fn every_reader_refuses_deep_nesting_endless_input_and_a_gzip_bomb() {
    let sandbox = Sandbox::with_input();
    sandbox.write("deep.json", format!(r#"{{"items": {}"#, "[".repeat(100_000)));
    sandbox.write("deep.toml", format!("a = {}", "[".repeat(100_000)));
    sandbox.write("dotted.toml", format!("{}a = 1", "a.".repeat(100_000)));
    let gigabytes_of = |byte: u8| gzip(&vec![byte; 4 << 20]).repeat(1000);
    sandbox.write("bomb.json.gz", [gzip(b"{"), gigabytes_of(b' ')].concat());
    sandbox.write("rows.csv.gz", [gzip(b"time,cpu,cpu_milli,memory_mib\n"), gigabytes_of(b'\n')].concat());
    sandbox.write("row.csv", ["time,cpu,cpu_milli,memory_mib\n", &",".repeat(2 << 20)].concat());
    let replay = "replay in --nodes";
    for command in ["inspect", "import prometheus --out o", "advise", "diagnose startup", "diagnose cpu", replay] {
        refuses(&sandbox, &format!("{command} deep.json"), "deep.json: ");
        refuses(&sandbox, &format!("{command} bomb.json.gz"), "500 times its size");
        refuses(&sandbox, &format!("{command} /dev/zero"), "/dev/zero: ");
    }
    for command in ["import csv --out o", "advise", replay] {
        refuses(&sandbox, &format!("{command} rows.csv.gz"), "over the limit");
        refuses(&sandbox, &format!("{command} row.csv"), "row is over the limit");
    }
    for (command, file) in
        ["run", replay].into_iter().flat_map(|command| ["deep.toml", "dotted.toml"].map(|file| (command, file)))
    {
        refuses(&sandbox, &format!("{command} {file}"), file);
    }
    refuses(&sandbox, "run /dev/zero", "over the limit of 1 MiB");
}

#[test]
fn too_much_work_is_refused_before_it_begins() {
    let (sandbox, thousand) = (Sandbox::with_input(), format!("{:?}", Vec::from_iter(1..=1000)));
    let experiment =
        |top: &str, sweep: &str| format!("{top}\n[[datasets]]\nname = 'a'\nsource = 'dsb'\n[[variants]]\n{sweep}\n");
    let axes = ["expand.depth", "expand.max_states", "max_edges"].map(|key| format!("sweep.{key} = {thousand}"));
    sandbox.write("variants.toml", experiment("", &axes.join("\n")));
    sandbox.write(
        "seeds.toml",
        experiment("seeds = 65535\ncuts = [0.1, 0.2, 0.3, 0.4]", &format!("{}\nsweep.phases = [1, 2, 3, 4]", axes[0])),
    );
    refuses(&sandbox, "run variants.toml", "more variants than the limit");
    refuses(&sandbox, "run seeds.toml", "1048560000 trials");
    let generate = "generate in/trace-000.sktrace --out out";
    for (options, message) in [
        ("--samples 2000000", "1000000"),
        ("--events 1000000000", "100000000"),
        ("--duration 11y", "ten years"),
        ("--scale 1e9", "scale"),
    ] {
        refuses(&sandbox, &format!("{generate} {options}"), message);
    }
    let app = |replicas| vec![skx_core::fixtures::deployment("n", "a", replicas, &serde_json::json!({}))];
    sandbox.write_trace("ages.json", &[(1, app(1)), (2, app(2)), (1 << 39, app(2_000_000_000))]);
    refuses(&sandbox, "generate ages.json --out out", "over the limit of ten years");
    refuses(&sandbox, "replay ages.json --nodes small", "more than 5000000 pods");
}

#[test]
fn a_huge_graph_is_announced_before_it_is_built() {
    let sandbox = Sandbox::with_input();
    // The budget of edges ends each run at once.
    let warns = |more: &str| {
        let output = sandbox.run(&format!("generate in --config paper --set max_edges=10 --out out {more}"));
        assert_eq!(output.status, 3, "{}", output.stderr);
        output.stderr.contains("2.0 million states") && output.stderr.contains("--set scope=workload")
    };
    assert_eq!(["", "--set expand.depth=1", "--set scope=workload"].map(warns), [true, false, false]);
}

#[test]
fn a_load_that_makes_too_many_jobs_is_refused_before_they_are_drawn() {
    let sandbox = Sandbox::new();
    let rows: String = (0..20_000).map(|job| format!("{},600,1\n", 1_700_000_000 + 30 * job)).collect();
    sandbox.write("jobs.csv", format!("start,duration,cpu\n{rows}"));
    sandbox.ok("import jobs jobs.csv --out in.sktrace");
    refuses(&sandbox, "generate in.sktrace --load 1000 --out out", "1000 times as many, so lower --load");
    refuses(&sandbox, "generate in.sktrace --scale 1000 --out out", "--scale makes them");
    refuses(&sandbox, "generate in.sktrace --duration 10y --out out", "--duration");
}
