//! The shared load must recover clusters whose law is known.

use serde_json::{Value, json};
use skx_core::summary::{mean, median};
use skx_core::*;

use crate::support::*;

fn build(traces: Vec<Trace>, prior: &[Trace], origin: Origin, changes: Value) -> Model {
    let mut options = BuildOptions::new(origin, Seed(1));
    options.prior = prior;
    Model::build(traces, driven(changes), options).unwrap()
}

fn continued(trace: Trace, changes: Value, count: usize, seconds: i64) -> Vec<Trace> {
    samples(&build(vec![trace], &[], Origin::LastState, changes), count, seconds)
}

fn without_load() -> Value {
    json!({ "load": "none", "stats": "context" })
}

fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let covariance = |a: &[f64], b: &[f64]| {
        let (mean_a, mean_b) = (mean(a.iter().copied()), mean(b.iter().copied()));
        mean(a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)))
    };
    covariance(a, b) / (covariance(a, a) * covariance(b, b)).sqrt()
}

fn totals(trace: &Trace, workloads: usize, step: i64) -> Vec<f64> {
    let all: Vec<_> = (0..workloads).map(|index| levels(trace, index, step)).collect();
    (0..all[0].len()).map(|time| all.iter().map(|own| own[time]).sum()).collect()
}

#[test]
fn the_services_of_one_application_move_together_and_two_applications_do_not() {
    let loads = [1, 2].map(|seed| wandering_load(seed, 600));
    let workloads = loads.iter().flat_map(|load| [9.0, 6.0, 4.0].map(|size| following(load, size))).collect();
    let trace = trace_from(workloads, 36_000);
    let between =
        |made: &[Trace], a, b| mean(made.iter().map(|made| correlation(&levels(made, a, 60), &levels(made, b, 60))));
    let made = continued(trace.clone(), json!({}), 12, 36_000);
    assert!(between(&made, 0, 2) > 0.8 && between(&made, 3, 4) > 0.8, "{}", between(&made, 0, 2));
    assert!(between(&made, 0, 3).abs() < 0.15, "{}", between(&made, 0, 3));
    assert!(between(&continued(trace, without_load(), 12, 36_000), 0, 2) < 0.3);
}

#[test]
fn two_groups_whose_bursts_come_partly_together_keep_that() {
    let [common, first, second] = [1, 2, 3].map(|seed| wandering_load(seed, 2000));
    let mixed =
        |own: &[f64]| common.iter().zip(own).map(|(common, own)| 0.43 * common + 0.57 * own).collect::<Vec<_>>();
    let workloads = [mixed(&first), mixed(&second)]
        .iter()
        .flat_map(|load| [30.0, 20.0].map(|size| following(load, size)))
        .collect();
    let trace = trace_from(workloads, 119_940);
    let between = |trace: &Trace| correlation(&levels(trace, 0, 120), &levels(trace, 2, 120));
    let made = mean(continued(trace.clone(), json!({}), 6, 119_940).iter().map(between));
    assert!(between(&trace) > 0.3 && (made - between(&trace)).abs() < 0.2, "{made} against {}", between(&trace));
}

#[test]
fn workloads_that_share_nothing_are_not_tied() {
    let workloads = (0..6).map(|seed| following(&wandering_load(seed, 600), 8.0)).collect();
    let made = continued(trace_from(workloads, 36_000), json!({}), 8, 36_000);
    let pairs =
        made.iter().flat_map(|made| (1..6).map(|other| correlation(&levels(made, 0, 60), &levels(made, other, 60))));
    assert!(mean(pairs).abs() < 0.1);
}

#[test]
fn a_workload_that_lags_its_load_still_does() {
    let load = wandering_load(3, 904);
    let workloads = vec![following(&load[4..], 12.0), following(&load[4..], 9.0), following(&load[..900], 6.0)];
    let made = continued(trace_from(workloads, 54_000), json!({}), 8, 54_000);
    let at_lag = |lag: usize| {
        mean(made.iter().map(|made| correlation(&levels(made, 0, 60)[8..800], &levels(made, 2, 60)[lag..792 + lag])))
    };
    // 8 is no lag, and 12 the true one.
    assert!(at_lag(12) > at_lag(8) && at_lag(8) > at_lag(4), "{} {} {}", at_lag(4), at_lag(8), at_lag(12));
}

#[test]
fn the_day_and_the_week_are_kept_after_three_weeks_and_after_two_years() {
    let usual = |hour: i64| if hour / 24 % 7 < 5 && (8..18).contains(&(hour % 24)) { 40.0 } else { 10.0 };
    for weeks in [3, 104] {
        let mut stream = Seed(1).stream();
        let mut noisy = |size: f64| -> Points {
            (0..=weeks * 168).map(|hour| (hour * 3600, (size * usual(hour) + stream.normal()).round() as u32)).collect()
        };
        let made = continued(trace_from(vec![noisy(1.0), noisy(0.5)], weeks * 7 * DAY), json!({}), 2, 14 * DAY);
        let errors = made.iter().flat_map(|made| levels(made, 0, 3600).into_iter().zip(0..));
        let error = mean(errors.map(|(level, hour)| (level - usual(hour)).abs()));
        assert!(error < 3.0, "{weeks} weeks: {error}, where the mean level errs by 12");
    }
}

#[test]
fn a_period_that_is_no_day_is_found() {
    let wave: Vec<f64> =
        (0..900).map(|step| 1.0 + 0.6 * (f64::from(step) / 130.0 * std::f64::consts::TAU).sin()).collect();
    let trace = trace_from([10.0, 5.0].map(|size| following(&wave[..=600], size)).to_vec(), 36_000);
    let made = continued(trace, json!({}), 8, 17_940);
    assert!(median(made.iter().map(|made| correlation(&levels(made, 0, 60), &wave[600..]))).unwrap() > 0.9);
}

#[test]
fn the_band_holds_the_true_total_about_nine_times_in_ten() {
    let outside = |changes: Value| {
        let mut misses = Vec::new();
        for seed in 0..16 {
            let load = wandering_load(seed, 500);
            let cluster = |load: &[f64]| {
                trace_from(
                    [9.0, 6.0, 4.0, 3.0].map(|size| following(load, size)).to_vec(),
                    60 * (load.len() as i64 - 1),
                )
            };
            let made: Vec<_> = continued(cluster(&load[..=300]), changes.clone(), 19, 11_940)
                .iter()
                .map(|made| totals(made, 4, 600))
                .collect();
            for (time, real) in totals(&cluster(&load[300..]), 4, 600).into_iter().enumerate().skip(1) {
                misses.push(f64::from(
                    made.iter().all(|made| made[time] < real) || made.iter().all(|made| made[time] > real),
                ));
            }
        }
        mean(misses)
    };
    let (with, without) = (outside(json!({})), outside(without_load()));
    assert!((0.03..0.18).contains(&with) && without > 0.25, "{with} and {without}");
}

/// A ramp from 2 to about 20 and 10 replicas, which starts near 600 s.
fn ramp(run: u64) -> Trace {
    let mut stream = Seed(run).stream();
    let (from, top) = (8.0 + 4.0 * stream.uniform(), 0.9 + 0.2 * stream.uniform());
    let load: Vec<f64> =
        (0..40).map(|minute| 0.1 + top * ((f64::from(minute) - from) / 15.0).clamp(0.0, 1.0)).collect();
    trace_from([18.0, 9.0].map(|size| following(&load, size)).to_vec(), 2400)
}

#[test]
fn other_runs_show_what_comes_next_as_priors_and_as_inputs() {
    let (others, still): (Vec<Trace>, _) = ((1..8).map(ramp).collect(), ramp(0).window(0, 400).unwrap());
    let at = |made: &[Trace], minute: usize| median(made.iter().map(|made| totals(made, 2, 60)[minute])).unwrap();
    let made = samples(&build(vec![still.clone()], &others, Origin::LastState, json!({})), 9, 2000);
    assert!(at(&made, 1) < 6.0 && (26.0..35.0).contains(&at(&made, 30)), "{}", at(&made, 30));

    let made = samples(&build(others.clone(), &[], Origin::FirstState, json!({})), 9, 2400);
    assert!(at(&made, 6) < 6.0 && (26.0..35.0).contains(&at(&made, 36)), "{}", at(&made, 36));

    // Under other names they are no runs of this application.
    let renamed = |run: &Trace| {
        let points = [0, 1].map(|index| points_of(run, index));
        fixtures::replica_trace(&[("a", &points[0]), ("b", &points[1])], 2400).unwrap()
    };
    let strangers: Vec<Trace> = others.iter().map(renamed).collect();
    assert!(at(&samples(&build(vec![still], &strangers, Origin::LastState, json!({})), 9, 2000), 30) < 10.0);
}

#[test]
fn workloads_that_share_a_budget_stay_within_it_at_any_scale() {
    let shares: Vec<Vec<f64>> = (0..4).map(|seed| wandering_load(seed, 400)).collect();
    let up_to = |count: usize, minute: usize| {
        let sum = |count: usize| shares[..count].iter().map(|share| share[minute]).sum::<f64>();
        (40.0 * sum(count) / sum(4)).round() as u32
    };
    let own = |index: usize| {
        (0..400).map(|minute| (60 * minute as i64, up_to(index + 1, minute) - up_to(index, minute))).collect()
    };
    let trace = trace_from((0..4).map(own).collect(), 24_000);
    for scale in [1.0, 3.0] {
        let mut options = BuildOptions::new(Origin::LastState, Seed(1));
        options.scale = scale;
        let model = Model::build(vec![trace.clone()], driven(json!({})), options).unwrap();
        for made in samples(&model, 4, 24_000) {
            let total = |time| {
                made.live_at(time).iter().map(|change| f64::from(change.to.as_ref().unwrap().replicas)).sum::<f64>()
            };
            let all: Vec<f64> = (made.start()..made.end()).step_by(600).map(|time| total(time) / scale).collect();
            assert!(all.iter().all(|total| (33.0..=42.0).contains(total)), "{all:?}");
            assert!(made.later_changes().len() as f64 > 0.6 * scale * trace.later_changes().len() as f64);
        }
    }
}

#[test]
fn a_budget_whose_total_dips_now_and_then_keeps_its_level_and_its_top() {
    let shares: Vec<Vec<f64>> = (0..4).map(|seed| wandering_load(seed, 600)).collect();
    let up_to = |count: usize, minute: usize| {
        let sum = |count: usize| shares[..count].iter().map(|share| share[minute]).sum::<f64>();
        (if minute % 97 / 5 == 9 { 28.0 } else { 40.0 } * sum(count) / sum(4)).round() as u32
    };
    let own = |index: usize| {
        (0..600).map(|minute| (60 * minute as i64, up_to(index + 1, minute) - up_to(index, minute))).collect()
    };
    let made = continued(trace_from((0..4).map(own).collect(), 36_000), json!({}), 8, 18_000);
    let all = Vec::from_iter(made.iter().flat_map(|made| totals(made, 4, 60)));
    assert!(all.iter().all(|total| (26.0..=41.0).contains(total)), "{:?}", skx_core::summary::extremes(all));
    assert!(median(all.iter().copied()).unwrap() >= 39.0 && all.iter().any(|total| *total < 33.0));
}

#[test]
fn a_maximum_that_a_workload_sat_at_again_and_again_holds_while_its_load_grows() {
    let level = |step: i32| (1.0 + f64::from(step) / 900.0) * (1.0 + 0.6 * (f64::from(step) / 15.0).sin());
    let load = Vec::from_iter((0..=600).map(level));
    let capped = following(&load, 10.0).into_iter().map(|(time, replicas)| (time, replicas.min(15))).collect();
    let made = continued(trace_from(vec![capped, following(&load, 20.0)], 36_000), json!({}), 8, 36_000);
    let peak = |index: usize| made.iter().flat_map(|made| levels(made, index, 60)).fold(0.0, f64::max);
    assert!(peak(0) == 15.0 && peak(1) > 56.0, "{} and {}", peak(0), peak(1));
}
