//! What-if questions about a recording that has utilization, whose answers follow from Kubernetes' rule by hand.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::json;

use crate::support::Sandbox;

/// Four hours under a target of 50%. Each workload's demand swings by a few percent around its usual one.
pub fn with_recording(sandbox: Sandbox) -> Sandbox {
    let mut table = "time,workload,replicas,cpu,utilization,target,min_replicas,max_replicas\n".to_owned();
    for minute in 0..240 {
        let swing = 1.0 + 0.01 * f64::from(minute * 7 % 5 - 2);
        for (name, demand, replicas, min, max) in
            [("idle", 1.1, 3, 3, 30), ("capped", 15.5, 8, 1, 8), ("free", 5.5, 6, 1, 60)]
        {
            let utilization = 50.0 * demand * swing / f64::from(replicas);
            writeln!(table, "{},{name},{replicas},1,{utilization:.1},50,{min},{max}", 1_750_000_000 + 60 * minute)
                .unwrap();
        }
    }
    sandbox.write("in.csv", table);
    sandbox.ok("import csv in.csv --out in.sktrace");
    sandbox
}

/// By workload: its mean replicas in each sample, from the lowest.
fn means(sandbox: &Sandbox, scenario: &str) -> BTreeMap<String, Vec<f64>> {
    sandbox.write("own.toml", scenario);
    sandbox.ok("generate in.sktrace --scenario own.toml --samples 19 --duration 59m --out out");
    let mut sums = BTreeMap::<String, BTreeMap<String, f64>>::new();
    for row in sandbox.export("out --step 1m") {
        let sum = sums.entry(row["workload"].clone()).or_default().entry(row["trace"].clone()).or_default();
        *sum += row["replicas"].parse::<f64>().unwrap() / 60.0;
    }
    sums.into_iter().map(|(name, own)| (name, skx_core::summary::sorted(own.into_values()))).collect()
}

#[test]
fn a_workload_that_never_scaled_does_so_when_its_demand_or_its_hpa_says_so() {
    let sandbox = with_recording(Sandbox::new());
    let rule = |settings: &str| format!("[[workloads]]\nmatch = '*'\n{settings}");
    for (scenario, expected) in [
        ("load = 2".to_owned(), [8.0, 11.5, 3.0]),
        ("load = 5".to_owned(), [8.0, 28.0, 6.0]),
        (rule("min = 1\nmax = 100"), [16.0, 6.0, 2.0]),
        (rule("max = 100\ntarget = 80"), [10.0, 4.0, 3.0]),
    ] {
        let medians = Vec::from_iter(means(&sandbox, &scenario).values().map(|own| own[9]));
        let is_right = medians.iter().zip(expected).all(|(made, right)| (made / right - 1.0).abs() < 0.15);
        assert!(is_right, "{scenario}: {medians:?}");
    }
}

#[test]
fn the_band_widens_with_the_distance_from_the_recorded_load() {
    let sandbox = with_recording(Sandbox::new());
    let width = |load: f64| {
        let own = &means(&sandbox, &format!("load = {load}\n[[workloads]]\nmatch = '*'\nmax = 1000"))["capped"];
        own[18] / own[0]
    };
    let widths = [1.2, 3.0, 10.0].map(width);
    assert!(widths[0] < 1.25 && widths[0] < widths[1] && widths[1] < widths[2], "{widths:?}");
}

#[test]
fn a_scenario_s_window_delays_the_scale_down() {
    let sandbox = with_recording(Sandbox::new());
    let spike = "[[events]]\nat = '5m'\nlasts = '5m'\nload = 3\n[[workloads]]\nmatch = 'free'";
    let [short, long] =
        ["0s", "30m"].map(|window| means(&sandbox, &format!("{spike}\nscale_down_window = '{window}'"))["free"][9]);
    // About 11 more replicas, for half of the hour.
    assert!((4.0..7.0).contains(&(long - short)), "{short} {long}");
}

#[test]
fn generate_says_how_long_an_hpa_saturates_and_check_how_well_the_rule_holds() {
    let sandbox = with_recording(Sandbox::new());
    let shown = sandbox.json("generate in.sktrace --load 2 --duration 1h --out out");
    let saturated = shown["scenario"]["saturated"].as_array().unwrap();
    assert!(saturated.len() == 1 && saturated[0]["workload"] == "default/capped", "{saturated:?}");
    assert!((saturated[0]["seconds"].as_f64().unwrap() - 3600.0).abs() <= 60.0, "{saturated:?}");
    assert_eq!([&shown["scenario"]["guessed"], &shown["scenario"]["still"]], [&json!([]); 2]);
    let rules = sandbox.json("check in.sktrace")["hpa_rule"].clone();
    assert_eq!(Vec::from_iter(rules.as_array().unwrap().iter().map(|own| own["exact"].as_f64())), [Some(1.0); 3]);
}

#[test]
fn utilization_passes_through_cut_and_export_and_a_prefix_has_none_of_its_tail_s() {
    let sandbox = with_recording(Sandbox::new());
    sandbox.write("late.csv", sandbox.read("in.csv") + "1750014400,free,6,1,777,50,1,60\n");
    sandbox.ok("import csv late.csv --out late.sktrace");
    for name in ["in", "late"] {
        sandbox.ok(&format!("cut {name}.sktrace --to 2h --out {name}/part.sktrace"));
    }
    assert_eq!(sandbox.contents("in"), sandbox.contents("late"));
    let rows = sandbox.export("in/part.sktrace");
    let first = rows.iter().find(|row| row["workload"] == "free").unwrap();
    assert_eq!(
        ["utilization", "target", "min_replicas", "max_replicas"].map(|column| &*first[column]),
        ["44.9", "50", "1", "60"]
    );

    sandbox.ok("export in/part.sktrace --out part.csv");
    sandbox.ok("import csv part.csv --out again/part.sktrace");
    assert_eq!(sandbox.export("again/part.sktrace"), rows);
    sandbox.ok("generate in.sktrace --load 2 --anonymize --duration 10m --out hidden");
    assert!(sandbox.export("hidden").iter().all(|row| row["target"] == "50" && !row["demand"].is_empty()));
}

#[test]
fn a_log_of_hpas_has_utilization_and_bounds() {
    let sandbox = Sandbox::new();
    let table = |time, seen| {
        format!(
            "{time}\nNAME REFERENCE TARGETS MINPODS MAXPODS REPLICAS AGE\nweb Deployment/web cpu: {seen}%/60% 2 9 3 5d\n"
        )
    };
    sandbox.write("hpa.log", table("2025-01-01T12:00:00Z", 41) + &table("2025-01-01T12:00:10Z", 55));
    sandbox.ok("import hpa-log hpa.log --out log.sktrace");
    let cells = |row: &BTreeMap<String, String>| {
        ["utilization", "target", "min_replicas", "max_replicas"].map(|column| &*row[column]).join(" ")
    };
    assert_eq!(Vec::from_iter(sandbox.export("log.sktrace").iter().map(cells)), ["41 60 2 9", "55 60 2 9"]);
}

#[test]
fn without_utilization_a_looser_bound_is_refused_with_what_it_needs() {
    let sandbox = Sandbox::new().with_cases("hpa");
    sandbox.ok("import csv capped.csv --out capped.sktrace");
    sandbox.fails("generate capped.sktrace --scenario loosen.toml --out out", 2, &["sat at", "utilization"]);
}

#[test]
fn a_steady_workload_with_one_capped_burst_keeps_its_demand() {
    let sandbox = Sandbox::new();
    // Few readings differ, and most of those are of the burst's first seconds.
    let rows = [(0, 5, 47), (7200, 5, 150), (7215, 10, 75), (10800, 10, 23), (11100, 5, 47), (21600, 5, 47)];
    let rows = rows.map(|(time, replicas, seen)| format!("{},web,{replicas},{seen},50,2,10\n", 1_750_000_000 + time));
    sandbox.write(
        "in.csv",
        "time,workload,replicas,utilization,target,min_replicas,max_replicas\n".to_owned() + &rows.concat(),
    );
    sandbox.ok("import csv in.csv --out in.sktrace");
    let rule = &sandbox.json("check in.sktrace")["hpa_rule"][0];
    assert!(rule["factor"] == 1.0 && rule["exact"].as_f64().unwrap() > 0.98, "{rule}");
}

#[test]
fn of_two_rows_in_one_second_the_utilization_is_that_of_the_one_that_counts() {
    let sandbox = Sandbox::new();
    sandbox.write("twice.csv", "time,replicas,utilization,target\n0,2,90,50\n0,4,45,50\n60,4,45,50\n");
    sandbox.ok("import csv twice.csv --out twice.sktrace");
    let first = &sandbox.export("twice.sktrace")[0];
    assert_eq!([&first["replicas"], &first["utilization"]], ["4", "45"]);
}

#[test]
fn a_utilization_that_is_the_same_before_and_after_a_step_still_shows_the_day() {
    let sandbox = Sandbox::new();
    for noise in [0.0, 2.0] {
        let (mut table, mut stream) =
            ("time,workload,replicas,cpu,utilization,target\n".to_owned(), skx_core::Seed(1).stream());
        for time in (0..14 * 86_400).step_by(300) {
            let replicas = if (9..17).contains(&(time / 3600 % 24)) { 27 } else { 6 };
            let utilization = 70.0 - noise * stream.uniform();
            writeln!(table, "{},web,{replicas},1,{utilization:.0},70", 1_790_812_800 + time).unwrap();
        }
        sandbox.write("in.csv", table);
        sandbox.ok("import csv in.csv --out in.sktrace");
        sandbox.ok("generate in.sktrace --start 2026-10-16 --duration 1d --samples 9 --out out");
        let rows = sandbox.export("out --step 1h");
        for (hour, real) in [(3, 6.0), (13, 27.0), (21, 6.0)] {
            let at_hour = rows.chunks(25).map(|sample| sample[hour]["replicas"].parse::<f64>().unwrap());
            let (least, most) = skx_core::summary::extremes(at_hour);
            assert!(
                least >= real - 2.0 && most <= real + 2.0,
                "{least} to {most} at {hour}:00 with a noise of {noise}"
            );
        }
    }
}
