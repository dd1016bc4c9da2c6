//! The default generator keeps the plain patterns that people expect it to: shifts, waves, growth and episodes.

use std::collections::BTreeMap;
use std::path::Path;

use skx_core::summary::{mean, median};

use crate::support::{Sandbox, events};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// By workload, its replicas from each Unix time on.
struct History {
    workloads: BTreeMap<String, Vec<(i64, u64)>>,
    start: i64,
    end: i64,
}

impl History {
    fn read(file: &Path) -> Self {
        let (all, mut workloads) = (events(file), BTreeMap::<_, Vec<_>>::new());
        for event in &all {
            for object in event.applied_objs.iter().filter(|object| object["kind"] == "Deployment") {
                let own = workloads.entry(object["metadata"]["name"].to_string()).or_default();
                let replicas = object["spec"]["replicas"].as_u64().unwrap();
                if own.last().is_none_or(|(_, last)| *last != replicas) {
                    own.push((event.ts, replicas));
                }
            }
        }
        Self { workloads, start: all[0].ts, end: all[all.len() - 1].ts }
    }

    fn total(&self, time: i64) -> f64 {
        let own = |points: &Vec<(i64, u64)>| points[points.partition_point(|(since, _)| *since <= time).max(1) - 1].1;
        self.workloads.values().map(own).sum::<u64>() as f64
    }

    fn totals(&self, step: usize) -> impl Iterator<Item = (i64, f64)> {
        (self.start..self.end).step_by(step).map(|time| (time, self.total(time)))
    }
}

fn imported(table: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", table);
    sandbox.ok("import csv in.csv --out in.sktrace");
    sandbox
}

/// Nine samples, and the warnings.
fn generate(sandbox: &Sandbox, arguments: &str) -> (Vec<History>, String) {
    let warnings = sandbox.ok(&format!("generate {arguments} --samples 9 --out out")).stderr;
    (sandbox.files("out").iter().map(|file| History::read(file)).collect(), warnings)
}

fn mean_total(made: &[History], counts: impl Fn(i64) -> bool) -> f64 {
    mean(made.iter().flat_map(|made| made.totals(600)).filter(|(time, _)| counts(*time)).map(|(_, total)| total))
}

#[test]
fn a_day_shift_keeps_its_edges() {
    let sandbox = imported(include_str!("cases/patterns/day-shift.csv"));
    let is_day = |time: i64| (8 * HOUR..20 * HOUR).contains(&(time % DAY));
    for options in ["", "--continue", "--duration 28d", "--continue --duration 28d"] {
        let (made, warnings) = generate(&sandbox, &format!("in.sktrace {options}"));
        assert!(mean_total(&made, |time| !is_day(time)) < 0.5 && mean_total(&made, is_day) > 4.5, "{options}");
        assert_eq!(warnings, "");
    }
}

#[test]
fn one_day_s_wave_keeps_its_mean_over_a_week() {
    let sandbox = imported(include_str!("cases/patterns/one-day.csv"));
    for options in ["", "--continue"] {
        let made = generate(&sandbox, &format!("in.sktrace --duration 7d {options}")).0;
        assert!((mean_total(&made, |_| true) / 12.0 - 1.0).abs() < 0.1, "{options}");
    }
}

#[test]
fn growth_goes_on_and_a_graph_that_stops_it_is_named() {
    let sandbox = imported(include_str!("cases/patterns/growth.csv"));
    let (made, warnings) = generate(&sandbox, "in.sktrace --continue --duration 7d");
    let gain = median(made.iter().map(|made| made.total(made.end) - made.total(made.start))).unwrap();
    assert!((84.0..200.0).contains(&gain) && warnings.is_empty(), "{gain} {warnings}");
    let warnings = generate(&sandbox, "in.sktrace --continue --config independent").1;
    assert!(
        warnings.contains("the most replicas that its graph has") && warnings.contains("default/web"),
        "{warnings}"
    );
}

#[test]
fn a_daily_cycle_outlasts_two_years() {
    let wave = |time: i64| 10.0 + 6.0 * (std::f64::consts::TAU * (time / HOUR % 24) as f64 / 24.0).sin();
    let rows = (0..730 * 24).map(|hour| format!("{},web,{}\n", 19_676 * DAY + hour * HOUR, wave(hour * HOUR).round()));
    let sandbox = imported(&format!("time,workload,replicas\n{}", rows.collect::<String>()));
    for options in ["", "--continue"] {
        let made = generate(&sandbox, &format!("in.sktrace --duration 14d {options}")).0;
        let error =
            mean(made.iter().flat_map(|made| made.totals(3600)).map(|(time, total)| (total - wave(time)).abs()));
        assert!(error < 0.6, "{options}: {error}, where the mean errs by 3.8");
    }
}

#[test]
#[ignore = "needs recorded data"]
fn a_day_from_the_recording_has_episodes_and_keeps_the_autoscaler_s_rules() {
    let (sandbox, input) = (Sandbox::with_data(), "data/simkube/dsb-scaling.sktrace");
    let real = History::read(&sandbox.path(input));
    let (opening, peak) = (real.total(real.start), real.totals(1).map(|(_, total)| total).fold(0.0, f64::max));
    let (made, warnings) = generate(&sandbox, &format!("{input} --duration 24h"));
    assert!(warnings.contains("the input is far shorter than the output"), "{warnings}");
    assert!(mean(made.iter().flat_map(|made| made.totals(10)).map(|(_, total)| f64::from(total > peak))) < 0.1);
    for made in &made {
        let (mut episodes, mut is_high) = (0, false);
        for share in made.totals(10).map(|(_, total)| (total - opening) / (peak - opening)) {
            episodes += usize::from(is_high && share < 0.25);
            is_high = share > 0.75 || (is_high && share >= 0.25);
        }
        assert!(episodes >= 5, "{episodes}");
        for (name, points) in &made.workloads {
            assert_eq!(points.len() == 1, real.workloads[name].len() == 1, "{name}");
            let mut turns = points.windows(3).filter(|three| three[0].1 < three[1].1 && three[1].1 > three[2].1);
            assert!(turns.all(|three| three[2].0 - three[1].0 >= 300), "{name}");
        }
    }
}

#[test]
#[ignore = "needs recorded data"]
fn no_recorded_moment_comes_back_more_often_than_chance_allows() {
    let (sandbox, input) = (Sandbox::with_data(), "data/simkube/dsb-scaling.sktrace");
    sandbox.ok(&format!("generate {input} --samples 100 --out out"));
    let made: Vec<_> = sandbox.files("out").iter().map(|file| events(file)).collect();
    let real = events(&sandbox.path(input));
    let (start, end) = (real[0].ts, real[real.len() - 1].ts);
    for moment in real.iter().map(|event| event.ts).filter(|moment| start < *moment && *moment < end) {
        // A sample changes in about 2% of its seconds, and in twice that where the recording is busiest.
        let repeats = made.iter().filter(|made| made.iter().any(|event| event.ts == moment)).count();
        assert!(repeats <= 8, "{} s is in {repeats} samples", moment - real[0].ts);
    }
}
