//! Clock changes, late evenings, holes, excluded stretches and holidays must not mislead a continuation.

use std::fmt::Write;

use skx_core::summary::{mean, sorted};
use skx_core::{Seed, StepSeries};

use crate::support::Sandbox;

const HOUR: i64 = 3600;
/// 2 March 2026.
const MONDAY: i64 = 1_772_409_600;

fn next_week(sandbox: &Sandbox, table: &str, options: &str) -> (Vec<Vec<f64>>, String) {
    next_week_of("web", sandbox, table, options)
}

/// By sample, a workload's replicas in the middle of each hour of a week's continuation, and what was printed.
fn next_week_of(workload: &str, sandbox: &Sandbox, table: &str, options: &str) -> (Vec<Vec<f64>>, String) {
    sandbox.ok(&format!("import csv {table} --out in.sktrace"));
    let output = sandbox.ok(&format!("generate in.sktrace --continue --duration 7d --samples 19 --out out {options}"));
    let mut rows = sandbox.export("out");
    rows.retain(|row| row["workload"] == workload);
    let hours = |rows: &[std::collections::BTreeMap<String, String>]| {
        let points = rows.iter().map(|row| (row["time"].parse().unwrap(), row["replicas"].parse().unwrap()));
        let replicas: StepSeries<f64> = points.collect();
        (0..168).map(|hour| replicas.at(replicas.points()[0].0 + hour * HOUR + HOUR / 2).unwrap()).collect()
    };
    (rows.chunk_by(|a, b| a["trace"] == b["trace"]).map(hours).collect(), output.stdout + &output.stderr)
}

/// The share of these hours of the day that have 10 replicas or more.
fn busy(samples: &[Vec<f64>], hours: std::ops::Range<usize>) -> f64 {
    let days = samples.iter().flat_map(|sample| sample.chunks(24));
    mean(days.flat_map(|day| &day[hours.clone()]).map(|replicas| f64::from(*replicas >= 10.0)))
}

/// Four weeks as `in.csv`, by the hours since a Monday began.
fn recording(mut replicas: impl FnMut(i64) -> f64) -> Sandbox {
    let (sandbox, mut table) = (Sandbox::new(), "time,workload,replicas\n".to_owned());
    (0..=28 * 24).for_each(|hour| writeln!(table, "{},web,{}", MONDAY + hour * HOUR, replicas(hour).round()).unwrap());
    sandbox.write("in.csv", table);
    sandbox
}

fn office(hour: i64) -> f64 {
    if (8..18).contains(&(hour % 24)) { 20.0 } else { 4.0 }
}

#[test]
fn a_clock_change_leaves_the_nights_quiet_and_with_its_zone_the_edges_are_exact() {
    let sandbox = Sandbox::new().with_cases("history");
    assert!(busy(&next_week(&sandbox, "clock-change.csv", "").0, 0..5) < 0.02);
    let (samples, _) = next_week(&sandbox, "clock-change.csv", "--timezone America/New_York");
    assert_eq!([0..8, 8..18, 18..24].map(|hours| busy(&samples, hours)), [0.0, 1.0, 0.0]);
    sandbox.fails("generate in.sktrace --timezone America/Gotham --out out", 2, &["America/Gotham"]);
}

#[test]
fn one_late_evening_does_not_wake_the_nights() {
    for day in [10, 26] {
        let sandbox = recording(|hour| if hour / 24 == day && hour % 24 >= 18 { 20.0 } else { office(hour) });
        let share = busy(&next_week(&sandbox, "in.csv", "").0, 0..5);
        assert!(share < 0.02, "day {day}: {share}");
    }
}

#[test]
fn a_hole_is_named_and_teaches_nothing() {
    let day = [4, 4, 5, 6, 8, 10, 12, 14, 16, 18, 19, 20, 20, 20, 19, 18, 16, 14, 12, 10, 8, 6, 5, 4];
    let (samples, printed) = next_week(&Sandbox::new().with_cases("history"), "ten-day-hole.csv", "");
    assert!(printed.contains("1 hole in in.sktrace: 239h from 2026-03-10T13:00:00Z"), "{printed}");
    for sample in samples {
        let errors = sample.iter().zip(day.iter().cycle()).map(|(made, usual)| (made - f64::from(*usual)).abs());
        assert!(errors.fold(0.0, f64::max) <= 1.0, "{sample:?}");
    }
}

#[test]
fn what_an_excluded_stretch_holds_does_not_change_a_sample() {
    let samples = |extra: f64, options: &str| {
        let mut stream = Seed(1).stream();
        let is_test = |hour: i64| (25 * 24 + 3..26 * 24 + 9).contains(&hour);
        let sandbox = recording(|hour| office(hour) + 2.0 * stream.uniform() + if is_test(hour) { extra } else { 0.0 });
        next_week(&sandbox, "in.csv", options).0
    };
    let excluding = "--exclude 2026-03-27T03:00/30h";
    assert_eq!(samples(90.0, excluding), samples(0.0, excluding));
    assert_ne!(samples(90.0, ""), samples(0.0, ""));

    let sandbox = recording(office);
    sandbox.ok("import csv in.csv --out in.sktrace");
    sandbox.fails(
        "generate in.sktrace --exclude 2025-03-27/2h --out out",
        2,
        &["2025-03-27/2h", "nothing of the recording"],
    );
    sandbox.fails("generate in.sktrace --exclude 2026-03-02/28d --out out", 2, &["nine tenths"]);
}

#[test]
fn a_short_excluded_load_test_is_neither_scored_nor_continued() {
    let tested_from = |first: i64| {
        let sandbox = recording(|hour| if (first..first + 4).contains(&hour) { 90.0 } else { office(hour) });
        sandbox.ok("import csv in.csv --out in.sktrace");
        sandbox
    };
    let checked = tested_from(21 * 24 + 10).json("check in.sktrace --exclude 2026-03-23T10:00/4h");
    assert_eq!(checked["passed"]["peak_error"], true, "{checked}");
    let (samples, _) = next_week(&tested_from(28 * 24 - 3), "in.csv", "--exclude 2026-03-29T21:00/2026-03-30T00:00");
    assert!(samples.iter().flatten().all(|replicas| *replicas <= 21.0));
}

#[test]
fn a_holiday_at_the_end_does_not_set_the_level_after_it_but_a_lasting_fall_does() {
    let noon = |quiet_from: i64| {
        let mut stream = Seed(1).stream();
        let level = |hour: i64| if hour / 24 >= quiet_from { 2.0 } else { 5.0 };
        let sandbox = recording(|hour| office(hour) * level(hour) * (1.0 + 0.03 * stream.normal()));
        sorted(next_week(&sandbox, "in.csv", "").0.iter().map(|sample| sample[3 * 24 + 12]))
    };
    assert!((90.0..110.0).contains(&noon(24)[9]), "{:?}", noon(24));
    for quiet_from in [8, 10, 12] {
        let noons = noon(quiet_from);
        assert!(noons[1..18].iter().all(|replicas| (34.0..46.0).contains(replicas)), "{quiet_from}: {noons:?}");
    }
}

#[test]
fn generate_and_check_say_which_forecasters_won() {
    let mut stream = Seed(1).stream();
    let sandbox = recording(|hour| office(hour) + 4.0 * stream.uniform());
    sandbox.ok("import csv in.csv --out in.sktrace");
    for line in ["generate in.sktrace --continue --duration 1d --out out", "check in.sktrace"] {
        let printed = sandbox.ok(line).stdout;
        assert!(printed.contains("backtest") && printed.contains("fading-means"), "{printed}");
        let shares = sandbox.json(line)["backtest"]["shares"].as_array().unwrap().clone();
        assert!((shares.iter().map(|own| own[1].as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-9);
    }
}

/// Four weeks of several workloads as `in.csv`. `replicas` is of a workload's place and an hour.
fn cluster(workloads: usize, mut replicas: impl FnMut(usize, i64) -> f64) -> Sandbox {
    let (sandbox, mut table) = (Sandbox::new(), "time,workload,replicas\n".to_owned());
    for (hour, own) in (0..=28 * 24).flat_map(|hour| (0..workloads).map(move |own| (hour, own))) {
        writeln!(table, "{},w{own},{}", MONDAY + hour * HOUR, replicas(own, hour).round()).unwrap();
    }
    sandbox.write("in.csv", table);
    sandbox
}

#[test]
fn a_follower_keeps_its_own_hours_beside_those_of_its_load() {
    let mut stream = Seed(1).stream();
    let days = Vec::from_iter((0..=28).map(|_| 1.0 + 0.3 * stream.uniform()));
    let has_backup = |own: usize, hour: i64| own == 0 && (2..4).contains(&(hour % 24));
    let sandbox = cluster(4, |own, hour| {
        5.0 * office(hour) * days[hour as usize / 24] + if has_backup(own, hour) { 20.0 } else { 0.0 } + stream.normal()
    });
    let (samples, _) = next_week_of("w0", &sandbox, "in.csv", "");
    let at = |hour: usize| mean(samples.iter().flat_map(|sample| sample.chunks(24)).map(|day| day[hour]));
    assert!((15.0..25.0).contains(&(at(2) - at(22))), "{} beside {}", at(2), at(22));
}

#[test]
fn a_follower_that_has_just_left_its_line_stays_there_in_about_half_of_the_samples() {
    let mut stream = Seed(1).stream();
    let has_grown = |own: usize, hour: i64| own == 0 && hour > 27 * 24;
    let sandbox =
        cluster(8, |own, hour| 5.0 * office(hour) + if has_grown(own, hour) { 20.0 } else { 0.0 } + stream.normal());
    let [grown, other] = ["w0", "w1"].map(|own| next_week_of(own, &sandbox, "in.csv", "").0);
    let lead = |(grown, other): (&Vec<f64>, &Vec<f64>)| mean((6 * 24..7 * 24).map(|hour| grown[hour] - other[hour]));
    let leads = sorted(grown.iter().zip(&other).map(lead));
    assert!(leads[3] < 10.0 && leads[15] > 15.0, "{leads:?}");
}

/// Three regions with these hours from UTC, which share a slow swing. Each has three workloads.
fn regions(zones: [i64; 3]) -> Sandbox {
    let (mut stream, mut swing) = (Seed(1).stream(), 0.0);
    cluster(9, move |own, hour| {
        swing = if own == 0 { 0.95 * swing + 0.01 * stream.normal() } else { swing };
        let day = (std::f64::consts::TAU * (hour + zones[own / 3]) as f64 / 24.0).sin();
        50.0 * (1.0 + 0.5 * day) * (1.0 + swing + 0.01 * stream.normal())
    })
}

#[test]
fn regions_in_other_time_zones_keep_their_level_and_are_no_budget() {
    for zones in [[0, -5, 9], [0, -8, 8]] {
        let sandbox = regions(zones);
        for workload in ["w0", "w3", "w6"] {
            let (samples, printed) = next_week_of(workload, &sandbox, "in.csv", "");
            let levels = sorted(samples.iter().map(|sample| mean(sample.iter().copied())));
            assert!(levels[3] > 46.0 && levels[15] < 55.0, "{zones:?}, {workload}: {levels:?}");
            assert!(!printed.contains("budget"), "{printed}");
        }
    }
}

#[test]
fn the_end_of_a_burst_is_not_taken_from_the_usual_level() {
    let mut stream = Seed(1).stream();
    let sandbox = recording(|hour| if (300..340).contains(&hour) { 300.0 } else { 100.0 } + 2.0 * stream.normal());
    let (samples, _) = next_week(&sandbox, "in.csv", "--set load.forecasters=random-walk --set load.cycles=false");
    assert!(samples.iter().flatten().all(|replicas| *replicas > 80.0));
}
