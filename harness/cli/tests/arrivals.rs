//! Tables of Jobs are imported, described, generated from and scored.

use serde_json::{Value, json};
use skx_core::Seed;

use crate::support::{Sandbox, events};

const JOBS: &str = "Start,End,Duration (min),Group,Pods,CPU,memory (GiB)\n\
                    2025-01-01 12:10,,30,team-b,,2,4\n\
                    2025-01-01 12:00,2025-01-01 13:00,,team-a,3,500m,1\n\
                    2025-01-01 12:20,,1h 5m,team-a,1,1,2\n\
                    2025-01-01 12:30,,,team-a,1,1,2\n";

#[test]
fn a_row_becomes_a_job_whatever_the_order_of_the_rows() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs.csv", JOBS);
    let notes = sandbox.ok("import jobs jobs.csv --out a.sktrace").stderr;
    assert!(notes.contains("have no end"), "{notes}");
    let (all, mut lives) = (events(&sandbox.path("a.sktrace")), Vec::new());
    for event in &all {
        for job in &event.applied_objs {
            let is_deleted = |later: &&crate::support::Event| {
                later.deleted_objs.iter().any(|gone| gone["metadata"]["name"] == job["metadata"]["name"])
            };
            let requests = &job["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"];
            let seconds = all.iter().find(is_deleted).map(|later| later.ts - event.ts);
            lives.push(json!([
                event.ts - all[0].ts,
                seconds,
                job["metadata"]["namespace"],
                job["spec"]["parallelism"],
                requests["cpu"],
                requests["memory"]
            ]));
        }
    }
    let expected = json!([
        [0, 3600, "team-a", 3, "500m", "1Gi"],
        [600, 1800, "team-b", 1, "2", "4Gi"],
        [1200, 3900, "team-a", 1, "1", "2Gi"],
        [1800, null, "team-a", 1, "1", "2Gi"],
    ]);
    assert_eq!(json!(lives), expected);

    let mut lines: Vec<&str> = JOBS.lines().collect();
    lines[1..].reverse();
    sandbox.write("jobs.csv", lines.join("\n").replace("Start", "Began"));
    sandbox.ok("import jobs jobs.csv --column start=Began --out b.sktrace");
    assert_eq!(std::fs::read(sandbox.path("a.sktrace")).unwrap(), std::fs::read(sandbox.path("b.sktrace")).unwrap());
}

#[test]
fn a_wrong_row_of_jobs_is_named() {
    let sandbox = Sandbox::new();
    let cases: [(&str, &[&str]); 5] = [
        ("start,cpu\n1,1\n", &["no column `end`", "`duration`"]),
        ("start,end\n1,5\n20,10\n", &["line 3", "ends before it starts"]),
        ("start,duration\n1,-5\n", &["line 2", "`-5` is no duration"]),
        ("start,duration (cows)\n1,5\n", &["`cows` is no unit of time"]),
        ("start,duration,pods\n1,5,0\n", &["line 2", "one pod or more"]),
    ];
    for (table, words) in cases {
        sandbox.write("jobs.csv", table);
        sandbox.fails("import jobs jobs.csv --out a.sktrace", 2, &[words, &["jobs.csv"]].concat());
    }
}

/// Four days. Each hour from 08:00 to 20:00 has six Jobs, and each other two. They run for `seconds`, with `gpus`.
fn import_shifts(sandbox: &Sandbox, name: &str, seconds: i64, gpus: u32) {
    let mut table = "start,duration,gpu\n1700006400,1,1\n".to_owned();
    for hour in 0..96 {
        let count = if (8..20).contains(&(hour % 24)) { 6 } else { 2 };
        table.extend(
            (1..=count)
                .map(|job| format!("{},{seconds},{gpus}\n", 1_700_006_400 + hour * 3600 + job * 3600 / count - 1)),
        );
    }
    sandbox.write("jobs.csv", table + "1700352000,1,1\n");
    sandbox.ok(&format!("import jobs jobs.csv --out {name}"));
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn inspect_and_score_give_the_figures_worked_out_by_hand() {
    let sandbox = Sandbox::new();
    import_shifts(&sandbox, "real.sktrace", 1800, 2);
    let found = &sandbox.json("inspect real.sktrace")["arrivals"];
    assert_eq!([&found["count"], &found["by_hour"][8], &found["by_hour"][7]], [&json!(385), &json!(6.0), &json!(2.0)]);
    // Counts of 2 and 6 have a mean of 4 and a variance of 4, and a Job that runs for half an hour halves the mean.
    for (figure, expected) in [("daily_swing", 3.0), ("dispersion", 1.0), ("mean_running", 2.0), ("most_running", 3.0)]
    {
        assert!((number(&found[figure]) - expected).abs() < 0.03, "{figure}: {found}");
    }
    assert_eq!(found["quantiles"]["gpu"], json!([2.0, 2.0, 2.0]));
    assert!(sandbox.ok("inspect real.sktrace").stdout.contains("3.0 times the arrivals"));

    let scores = |sample: &str| sandbox.json(&format!("score real.sktrace {sample} {sample}"))["metrics"].clone();
    let same = scores("real.sktrace");
    let names = ["rate", "daily_swing", "bursts", "by_hour", "sizes", "lifetimes", "running", "outside"];
    assert_eq!(names.map(|name| number(&same[format!("arrivals.{name}")])), [1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    import_shifts(&sandbox, "other.sktrace", 7200, 4);
    let other = scores("other.sktrace");
    assert!(
        ["sizes", "lifetimes", "running", "outside"]
            .iter()
            .all(|name| number(&other[format!("arrivals.{name}")]) > 0.95),
        "{other}"
    );
}

#[test]
fn check_tells_a_generator_that_loses_the_time_of_day() {
    let (sandbox, mut stream, mut table) = (Sandbox::new(), Seed(1).stream(), "start,duration\n".to_owned());
    for day in 0..14 {
        for _ in 0..150 {
            let start = 1_700_006_400 + day * 86_400 + 8 * 3600 + stream.below(10 * 3600);
            table += &format!("{start},{}\n", 1.0 + (900.0 * stream.exponential()).round());
        }
    }
    sandbox.write("jobs.csv", table);
    sandbox.ok("import jobs jobs.csv --out real.sktrace");
    let found = sandbox.json("check real.sktrace");
    assert_eq!(found["verdict"], "good", "{found}");
    let found = sandbox.json("check real.sktrace --set arrivals=resample");
    assert_eq!([&found["verdict"], &found["passed"]["arrivals.by_hour"]], [&json!("weak"), &json!(false)]);
}

#[test]
#[ignore = "needs recorded data"]
fn alibaba_s_and_philly_s_arrivals_keep_their_daily_swing_and_their_bursts() {
    let sandbox = Sandbox::with_data();
    // Alibaba's pods before day 115 are the few that still ran then.
    let pods = sandbox.read("data/alibaba-gpu-2023/openb_pod_list_default.csv");
    let created = pods.lines().next().unwrap().split(',').position(|name| name == "creation_time").unwrap();
    let is_early =
        |line: &&str| line.split(',').nth(created).unwrap().parse().is_ok_and(|time: i64| time < 115 * 86_400);
    sandbox.write("pods.csv", pods.lines().filter(|line| !is_early(line)).collect::<Vec<_>>().join("\n"));
    for import in ["alibaba-gpu-2023 pods.csv", "jobs data/philly/jobs.csv"] {
        sandbox.ok(&format!("import {import} --out real.sktrace"));
        sandbox.ok("generate real.sktrace --samples 5 --out out");
        let scores = &sandbox.json("score real.sktrace out")["metrics"];
        for name in ["arrivals.rate", "arrivals.daily_swing", "arrivals.bursts"] {
            assert!((number(&scores[name]) - 1.0).abs() < 0.25, "{import}: {name} is {}", scores[name]);
        }
    }
}
