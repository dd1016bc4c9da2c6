//! A scenario's table of traffic gives the right replicas, or a refusal that names the cause and the key that settles it.
//!
//! The recording has a replica for each 10 requests a second: 10 on average, and 17 at its peak.

use crate::support::{Sandbox, duration, events};

fn with_recording() -> Sandbox {
    let sandbox = Sandbox::new().with_cases("traffic");
    sandbox.ok("import csv recording.csv --out in.sktrace");
    sandbox
}

const GENERATE: &str = "generate in.sktrace --out out --scenario";

/// The hours of a sample, and its fewest and most replicas, under a scenario with `more` keys.
#[track_caller]
fn outcome(sandbox: &Sandbox, scenario: &str, more: &str) -> (i64, i64, i64) {
    sandbox.write("own.toml", sandbox.read(&format!("{scenario}.toml")) + "\n" + more);
    sandbox.ok(&format!("{GENERATE} own.toml"));
    let replicas: Vec<i64> = sandbox.export("out").iter().map(|row| row["replicas"].parse().unwrap()).collect();
    let hours = duration(&events(&sandbox.path("out/trace-000.sktrace"))) / 3600;
    (hours, *replicas.iter().min().unwrap(), *replicas.iter().max().unwrap())
}

#[test]
fn the_last_row_has_its_turn_and_units_are_read() {
    let sandbox = with_recording();
    for (scenario, hours, peak) in [("last-row", 72, 38..=42), ("hours", 24, 19..=21), ("with-units", 4, 114..=126)] {
        let (lasted, _, most) = outcome(&sandbox, scenario, "");
        assert!(lasted == hours && peak.contains(&most), "{scenario}: {lasted} h, {most}");
    }
}

#[test]
fn what_can_mean_two_things_is_refused_and_a_key_settles_it() {
    let sandbox = with_recording();
    let cases = [
        ("rows-by-zone", ["`zone`", "same_time"], "same_time = 'sum'", 14..=16),
        ("counts-1h", ["step of 1h and `recorded` one of 15m", "values"], "values = 'count'", 16..=19),
        ("doubled", ["3h behind", "recorded_shift = \"-3h\""], "recorded_shift = '-3h'\nvalues = 'rate'", 32..=37),
        ("quiet-gap", ["gap of 8h from 2026-03-09T02:00", "gaps"], "gaps = 'hold'", 14..=16),
    ];
    for (scenario, causes, key, peak) in cases {
        sandbox.fails(&format!("{GENERATE} {scenario}.toml"), 2, &causes);
        let (.., most) = outcome(&sandbox, scenario, key);
        assert!(peak.contains(&most), "{scenario}: {most}");
    }
    assert_eq!(outcome(&sandbox, "quiet-gap", "gaps = 'zero'").1, 1);
    sandbox.fails(
        &format!("{GENERATE} row-per-request.toml"),
        2,
        &["line 3", "`metric_name`", "a row for each request"],
    );
}

#[test]
fn other_tables_of_those_kinds_are_refused_too() {
    let sandbox = with_recording();
    let table = |row: &dyn Fn(i64) -> String| {
        "time,requests\n".to_owned() + &(0..60).map(|at| row(at) + "\n").collect::<String>()
    };
    let start = 1_773_014_400;
    let cases = [
        (table(&|at| format!("{},50", start + at / 3 * 60)), "3 rows have the time"),
        (table(&|at| format!("{},120", start + at * at)), "no regular step"),
        (table(&|at| format!("{},{}", start + at * 300, if (9..50).contains(&at) { "" } else { "50" })), "a gap of"),
        (table(&|at| format!("{at},50")), "time_unit"),
        (table(&|at| format!("{},120 ms", start + at * 60)), "neither a number nor a rate"),
        (table(&|at| format!("{},5 req/{}", start + at * 60, ["s", "min"][at as usize % 2])), "another unit"),
    ];
    for (text, cause) in cases {
        sandbox.write("last-row.csv", text);
        sandbox.fails(&format!("{GENERATE} last-row.toml"), 2, &["last-row.csv", cause]);
    }
}

#[test]
fn rates_in_two_units_are_brought_to_one() {
    let sandbox = with_recording();
    let with_unit = |file: &str, unit: &str, factor: f64| {
        let row = |row: &std::collections::BTreeMap<String, String>| {
            format!("{},{} {unit}\n", row["time"], row["count"].parse::<f64>().unwrap() * factor)
        };
        sandbox.write(file, "time,count\n".to_owned() + &sandbox.csv(file).iter().map(row).collect::<String>());
    };
    with_unit("counts-1h.csv", "req/min", 1.0 / 60.0);
    with_unit("counts-15m.csv", "req/s", 1.0 / 900.0);
    assert!((16..=19).contains(&outcome(&sandbox, "counts-1h", "").2));
    let bare = sandbox.read("counts-1h.csv").replace(" req/min", "");
    sandbox.write("counts-1h.csv", bare.replace("count", "count (req/min)"));
    assert!((16..=19).contains(&outcome(&sandbox, "counts-1h", "").2));
    sandbox.write("counts-1h.csv", bare);
    sandbox.fails(&format!("{GENERATE} counts-1h.toml"), 2, &["only one of", "values"]);
}

#[test]
fn anonymous_traces_keep_the_weekday_and_hour_of_the_traffic_but_not_its_date() {
    let sandbox = with_recording();
    let start = |option: &str| {
        sandbox.ok(&format!("{GENERATE} last-row.toml {option}"));
        events(&sandbox.path("out/trace-000.sktrace"))[0].ts
    };
    let moved_by = start("") - start("--anonymize");
    assert!(moved_by > 20 * 365 * 86_400 && moved_by % (7 * 86_400) == 0);
}
