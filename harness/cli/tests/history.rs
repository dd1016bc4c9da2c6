//! A sample keeps what its recording's history says: the weekday, the last objects, the requests, and who has retired.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use skx_core::Seed;

use crate::support::{Sandbox, events};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// 3 October 2026.
const SATURDAY: i64 = 1_790_985_600;
const NODES: &str = "[[nodes]]\nname = 'n'\ncount = 60\ncpu = 16\nmemory = '64Gi'";

/// What four services need together, by the hours since a Saturday began. Weekends are quiet.
fn load(hour: i64) -> f64 {
    let by_hour = 8.0 + 32.0 * (-((hour % 24 - 14) as f64 / 4.0).powi(2)).exp();
    4.0 * by_hour * if hour / 24 % 7 < 2 { 0.4 } else { 1.0 }
}

/// Those services as `in.sktrace`, each with the `cpu` of the hour. `more` gives any further rows of an hour.
fn recording(days: i64, cpu: impl Fn(i64) -> f64, more: impl Fn(i64) -> Option<String>) -> Sandbox {
    let (sandbox, mut table, mut stream) =
        (Sandbox::new(), "time,workload,replicas,cpu,memory\n".to_owned(), Seed(1).stream());
    for hour in 0..=24 * days {
        let (time, shared) = (SATURDAY + hour * HOUR, load(hour) * (1.0 + 0.03 * stream.normal()));
        (0..4).for_each(|own| writeln!(table, "{time},svc-{own},{},{},1Gi", (shared / 4.0).ceil(), cpu(hour)).unwrap());
        more(hour).iter().for_each(|row| writeln!(table, "{time},{row},1Gi").unwrap());
    }
    sandbox.write("in.csv", table);
    sandbox.write("nodes.toml", NODES);
    sandbox.ok("import csv in.csv --out in.sktrace");
    sandbox
}

fn nodes_at_p95(sandbox: &Sandbox, options: &str) -> i64 {
    sandbox.ok(&format!("generate in.sktrace --samples 19 --out out {options}"));
    sandbox.json("replay out --nodes nodes.toml --wait-limit 30s")["summary"]["fewest_nodes"]["p95"].as_i64().unwrap()
}

/// The values that a column has in the samples' rows for one workload.
fn values(sandbox: &Sandbox, workload: &str, column: &str) -> BTreeSet<String> {
    let rows = sandbox.export("out").into_iter().filter(|row| row["workload"] == workload);
    rows.map(|row| row[column].clone()).collect()
}

#[test]
fn a_resize_that_was_made_once_or_undone_at_once_does_not_come_again() {
    let histories: [fn(i64) -> f64; 4] = [
        |hour| if hour < 7 * 24 { 1.0 } else { 1.1 },
        |hour| if hour < 20 * 24 { 4.0 } else { 1.1 },
        |hour| if hour / 2 == 200 { 8.0 } else { 1.1 },
        |hour| [0.5, 0.6, 0.7, 0.8, 1.0, 1.1][(hour / 96) as usize],
    ];
    for cpu in histories {
        let sandbox = recording(21, cpu, |_| None);
        assert!((12..=15).contains(&nodes_at_p95(&sandbox, "--continue --duration 10d")));
        assert_eq!(values(&sandbox, "svc-0", "cpu"), ["1.1".to_owned()].into());
    }
    let sandbox = recording(21, histories[0], |_| None);
    sandbox.ok("generate in.sktrace --samples 3 --duration 60d --out out");
    assert_eq!(values(&sandbox, "svc-0", "cpu"), ["1", "1.1"].map(str::to_owned).into());
}

#[test]
fn a_workload_that_resizes_often_goes_on_at_its_own_recent_rate_and_range_and_alone() {
    // Every six hours: between 4 and 5 cores at first, and between 1 and 2 for the last twelve days.
    let cores =
        |hour: i64| Seed(hour as u64 / 6).stream().below(100) as f64 / 100.0 + if hour < 216 { 4.0 } else { 1.0 };
    let sandbox = recording(21, |_| 1.0, |hour| Some(format!("tuned,3,{:.2}", cores(hour))));
    sandbox.ok("generate in.sktrace --samples 5 --continue --duration 20d --out out");
    let rows = sandbox.export("out").into_iter().filter(|row| row["workload"] == "tuned");
    let cores: Vec<f64> = rows.map(|row| row["cpu"].parse().unwrap()).collect();
    assert!(cores.iter().all(|cores| (1.0..2.0).contains(cores)));
    assert!((0.7..1.1).contains(&(cores.len() as f64 / (5.0 * 20.0 * 4.0))), "{} resizes", cores.len());
    assert_eq!(values(&sandbox, "svc-0", "cpu").len(), 1);
}

#[test]
fn check_does_not_call_invented_requests_good() {
    let sandbox = recording(21, |hour| if hour < 7 * 24 { 1.0 } else { 1.1 }, |_| None);
    let (default, paper) = ("check in.sktrace --out checked", "check in.sktrace --config paper --set scope=workload");
    let passed = |line: &str| sandbox.json(line)["passed"].clone();
    let tests = ["cpu.invented", "cpu.outside", "cpu.peak_error"];
    let (of_default, of_paper) = (passed(default), passed(paper));
    assert!(tests.iter().all(|test| of_default[test] == true) && of_default["memory.peak_error"] == true);
    assert!(of_paper["cpu.invented"] == false && of_paper["cpu.outside"] == false);
    assert!(sandbox.read("checked/report.html").contains("Requested memory"));
    assert_eq!(sandbox.run(&format!("{paper} --require good")).status, 1);
    sandbox.ok("generate in.sktrace --config paper --set scope=workload --samples 2 --out out");
    let summary = sandbox.ok("score in.sktrace out").stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(summary.contains("In requested CPU, the median") && summary.contains("never had"), "{summary}");
}

#[test]
fn a_sample_has_the_weekday_and_hour_of_its_date() {
    // One week shows its weekend only once.
    for days in [21, 7] {
        let sandbox = recording(days, |_| 1.0, |_| None);
        for (options, nodes) in [
            ("--start 2026-11-27 --duration 1d", 30..=35),
            ("--start 2026-11-27 --duration 1d --continue", 30..=35),
            ("--start 2026-11-28 --duration 1d", 12..=16),
            ("--start 2026-01-02 --duration 1d", 30..=35),
            ("--start 2026-10-09T14:00 --duration 1m", 28..=35),
            ("--start 2026-11-27T14:00 --duration 1m", 28..=35),
            ("--start 2026-11-27T02:00 --duration 1h", 6..=9),
        ] {
            let found = nodes_at_p95(&sandbox, &format!("--load 3 {options}"));
            assert!(nodes.contains(&found), "{days} days, {options}: {found}");
        }
        assert_eq!(events(&sandbox.path("out/trace-000.sktrace"))[0].ts, 1_795_744_800);
    }
    let weekend = recording(2, |_| 1.0, |_| None).ok("generate in.sktrace --start 2026-11-27 --duration 1d --out out");
    assert!(weekend.stderr.contains("the input has no Friday"));
}

#[test]
fn jobs_keep_their_hours_on_another_date() {
    let (sandbox, mut table) = (Sandbox::new(), "start,duration,cpu\n".to_owned());
    for minute in (0..14 * 24 * 60).step_by(10).filter(|minute| (9..17).contains(&(minute / 60 % 24))) {
        writeln!(table, "{},3000,1", SATURDAY + 60 * minute).unwrap();
    }
    sandbox.write("jobs.csv", table);
    sandbox.ok("import jobs jobs.csv --out in.sktrace");
    for (hour, running, arriving) in [("03", 0..=0, 0..=0), ("13", 2..=9, 3..=10)] {
        sandbox.ok(&format!("generate in.sktrace --start 2026-11-27T{hour}:00 --duration 1h --out out"));
        sandbox.ok("validate out");
        let counts: Vec<_> =
            events(&sandbox.path("out/trace-000.sktrace")).iter().map(|own| own.applied_objs.len()).collect();
        assert!(
            running.contains(&counts[0]) && arriving.contains(&counts[1..].iter().sum::<usize>()),
            "{hour}: {counts:?}"
        );
    }
}

#[test]
fn a_date_after_the_recording_starts_from_its_last_objects() {
    let sandbox =
        recording(21, |hour| if hour < 7 * 24 { 1.0 } else { 1.1 }, |hour| (hour > 300).then(|| "new,5,2".into()));
    for config in ["default", "paper --set scope=workload"] {
        sandbox.ok(&format!(
            "generate in.sktrace --config {config} --start 2026-11-27 --duration 1h --samples 5 --out out"
        ));
        let openings = sandbox.export("out").into_iter().filter(|row| row["time"] == "1795737600");
        let objects: BTreeSet<_> = openings.map(|row| format!("{} {}", row["workload"], row["cpu"])).collect();
        assert_eq!(Vec::from_iter(objects), ["new 2", "svc-0 1.1", "svc-1 1.1", "svc-2 1.1", "svc-3 1.1"]);
    }
}

#[test]
fn a_workload_that_was_retired_stays_at_0_and_one_that_sleeps_each_night_wakes() {
    let retired = |hour: i64| Some(format!("other,{},1", if hour < 7 * 24 { load(hour).ceil() } else { 0.0 }));
    let sandbox = recording(21, |_| 1.0, retired);
    assert!(nodes_at_p95(&sandbox, "--continue --duration 30d") <= 14);
    assert_eq!(values(&sandbox, "other", "replicas"), ["0".to_owned()].into());
    sandbox.write("traffic.csv", "time,requests\n2026-11-27,100\n2026-11-28,300");
    sandbox.write("traffic.toml", "[traffic]\nfile = 'traffic.csv'\ncolumn = 'requests'\nrecorded = 100");
    sandbox.ok("generate in.sktrace --scenario traffic.toml --samples 3 --out out");
    assert_eq!(values(&sandbox, "other", "replicas"), ["0".to_owned()].into());

    let sandbox =
        recording(21, |_| 1.0, |hour| Some(format!("other,{},1", 6 * i64::from((9..17).contains(&(hour % 24))))));
    sandbox.ok("generate in.sktrace --continue --duration 2d --out out");
    assert!(values(&sandbox, "other", "replicas").len() > 1);
}

#[test]
fn a_run_that_is_given_twice_counts_once() {
    let sandbox = Sandbox::with_input();
    std::fs::copy(sandbox.path("in/trace-000.sktrace"), sandbox.path("copy.sktrace")).unwrap();
    sandbox.ok("cut in --to 80% --out part.sktrace");
    sandbox.ok("generate in --continue --samples 3 --out alone");
    for prior in ["in", "copy.sktrace", "part.sktrace"] {
        let output = sandbox.ok(&format!("generate in --continue --samples 3 --prior {prior} --out out"));
        assert!(output.stderr.contains("is the same run as") && sandbox.contents("out") == sandbox.contents("alone"));
    }
    sandbox.ok("generate in --samples 3 --out alone");
    sandbox.ok("generate part.sktrace in copy.sktrace --samples 3 --out out");
    assert!(sandbox.contents("out") == sandbox.contents("alone"));
}

#[test]
fn the_plot_has_dates_requests_and_the_workload_that_requests_most() {
    let sandbox = recording(7, |_| 1.0, |_| Some("still-but-large,2,200".into()));
    sandbox.ok("generate in.sktrace --start 2026-11-27 --duration 2d --samples 3 --plot p.svg --out out");
    let plot = sandbox.read("p.svg");
    let places: BTreeMap<_, _> = ["requested CPU", "requested memory", "Sat 28 Nov", "still-but-large", "svc-"]
        .map(|text| (text, plot.find(text).unwrap_or_else(|| panic!("no {text}"))))
        .into();
    assert!(places["still-but-large"] < places["svc-"]);
}

#[test]
fn the_p95_of_twenty_traces_is_their_worst() {
    let sandbox = Sandbox::new();
    sandbox.write("nodes.toml", NODES);
    let rows = (1..=20).map(|run| format!("{run},0,{run},16\n{run},{DAY},{run},16\n"));
    sandbox.write("runs.csv", "run,time,replicas,cpu\n".to_owned() + &rows.collect::<String>());
    sandbox.ok("import csv runs.csv --each run --out runs");
    assert_eq!(sandbox.json("replay runs --nodes nodes.toml --wait-limit 0s")["summary"]["fewest_nodes"]["p95"], 20);
}

#[test]
fn a_workload_that_keeps_office_hours_keeps_them_among_others_and_wakes_after_a_weekend() {
    let is_open = |hour: i64| hour / 24 % 7 >= 2 && (8..18).contains(&(hour % 24));
    // The second recording is the week from Monday to Monday, and so ends asleep for longer than ever before.
    for (days, from) in [(21, "0s"), (9, "2d")] {
        let sandbox = recording(days, |_| 1.0, |hour| Some(format!("office,{},1", 7 * i64::from(is_open(hour)))));
        sandbox.ok(&format!("cut in.sktrace --from {from} --out part.sktrace"));
        for (time, expected) in [("14:00", "7"), ("03:00", "0")] {
            sandbox
                .ok(&format!("generate part.sktrace --start 2026-11-25T{time} --duration 1m --samples 19 --out out"));
            let rows = sandbox.export("out").into_iter().filter(|row| row["workload"] == "office");
            let right = rows.filter(|row| row["replicas"] == expected).count();
            assert!(right >= 16, "{right} of 19 at {time}, from {days} days");
        }
    }
}
