//! Each metric on traces small enough to score by hand.

use serde_json::json;
use skx_core::fixtures::{deployment, replica_trace, trace_of};
use skx_core::{Comparison, Metric, PluginKind, Score, ScoreValue, Seed, Trace, build_plugin, plugins};
use skx_metrics::Activity;

fn trace(workloads: &[(&str, &[(i64, u32)])]) -> Trace {
    replica_trace(workloads, 1000).unwrap()
}

fn scores(real: &Trace, samples: &[Trace], prefix: Option<&Trace>) -> Vec<Score> {
    let mut comparison = Comparison::new(real, samples);
    comparison.prefix = prefix;
    let metrics = plugins().into_iter().filter(|plugin| plugin.kind == PluginKind::Metric);
    metrics
        .flat_map(|plugin| build_plugin::<dyn Metric>(&plugin.name.clone().into()).unwrap().score(&comparison))
        .collect()
}

fn value(scores: &[Score], name: &str) -> ScoreValue {
    scores.iter().find(|score| score.name == name).unwrap().value.clone()
}

#[track_caller]
fn assert_scores(scores: &[Score], expected: &[(&str, f64)]) {
    for (name, expected) in expected {
        let found = value(scores, name);
        assert!(matches!(found, ScoreValue::Number(found) if (found - expected).abs() < 1e-12), "{name}: {found:?}");
    }
}

#[test]
fn shape_and_composite() {
    let real = trace(&[("a", &[(0, 1), (100, 2), (200, 5), (400, 4)]), ("b", &[(0, 1), (100, 2)])]);
    let made = trace(&[("a", &[(0, 1), (100, 5), (150, 4), (250, 8)]), ("b", &[(0, 1)])]);
    // Steps +1 +1 +3 -1 against +4 +4 -1; gaps 100 200 against 50 100; ranges 4 1 against 7 0.
    let parts = [("step", 0.5), ("gap", 0.5), ("activity", 0.5), ("range", 0.5), ("run", 0.5), ("together", 0.005)];
    let found = scores(&real, &[made], None);
    assert_scores(&found, &parts);
    assert_scores(
        &found,
        &[
            ("shape", 2.505 / 6.0),
            ("composite", 1.0 / 3.0),
            ("composite_share", 0.0),
            ("composite_share_real", 1.0 / 3.0),
        ],
    );
}

#[test]
fn composite_sees_direction_and_partners() {
    let joint = |[a, b, c]: [u32; 3]| {
        trace(&[("a", &[(0, 5), (100, a), (200, 1)]), ("b", &[(0, 5), (100, b)]), ("c", &[(0, 5), (100, c)])])
    };
    let of = |made: [u32; 3]| scores(&joint([6, 6, 5]), &[joint(made)], None);
    // One of the two events is composite.
    assert_scores(&of([7, 9, 5]), &[("composite", 0.0), ("composite_partners", 0.0), ("composite_one_way", 1.0)]);
    assert_scores(&of([6, 4, 5]), &[("composite", 0.5), ("composite_one_way", 0.0), ("composite_one_way_real", 1.0)]);
    assert_scores(&of([4, 4, 5]), &[("composite", 0.5), ("composite_one_way", 1.0)]);
    assert_scores(&of([6, 5, 6]), &[("composite", 0.25), ("composite_partners", 1.0)]);
    assert_scores(&of([6, 6, 6]), &[("composite", 0.5), ("composite_partners", 2.0 / 3.0)]);
}

#[test]
fn forecast_is_one_for_holding_and_zero_for_knowing() {
    let (real, held) = (trace(&[("a", &[(0, 1), (1, 3)])]), trace(&[("a", &[(0, 1)])]));
    assert_scores(&scores(&real, &[held.clone(), held.clone()], None), &[("forecast", 1.0)]);
    assert_scores(&scores(&real, &[real.clone(), real.clone()], None), &[("forecast", 0.0), ("shape", 0.0)]);
    // Errors of d, d and 0, and two of three pairs d apart: 2/3 - 1/3.
    assert_scores(&scores(&real, &[held.clone(), held, real.clone()], None), &[("forecast", 1.0 / 3.0)]);
}

#[test]
fn divergence_needs_three_points_in_a_row() {
    let samples = [2, 4, 6].map(|replicas| trace(&[("a", &[(0, replicas)])]));
    let brief = scores(&trace(&[("a", &[(0, 4), (100, 9), (140, 4)])]), &samples, None);
    assert_eq!(value(&brief, "divergence"), ScoreValue::Never(1000.0));
    let lasting = scores(&trace(&[("a", &[(0, 4), (100, 9), (140, 4), (490, 7)])]), &samples, None);
    assert_scores(&lasting, &[("divergence", 500.0), ("band_width", 4.0)]);
}

#[test]
fn workloads_that_swap_sizes_diverge_though_their_total_never_does() {
    let real = trace(&[
        ("a", &[(0, 2), (290, 3)]),
        ("b", &[(0, 9), (290, 8), (490, 1)]),
        ("c", &[(0, 1), (490, 8)]),
        ("d", &[(0, 1), (900, 2)]),
    ]);
    let held = trace(&[("a", &[(0, 2)]), ("b", &[(0, 9)]), ("c", &[(0, 1)]), ("d", &[(0, 1), (900, 2)])]);
    let samples = [held.clone(), held];
    let found = scores(&real, &samples, None);
    assert_eq!(value(&found, "divergence"), ScoreValue::Never(1000.0));
    assert_scores(&found, &[("workload_divergence", 300.0), ("workloads_diverged", 3.0)]);
    let departures = skx_metrics::departures(&Comparison::new(&real, &samples)).unwrap();
    let ends = departures.iter().map(|own| (own.workload.rsplit('/').next().unwrap(), own.divergence, own.beyond[49]));
    assert_eq!(
        Vec::from_iter(ends),
        [("b", Some(300.0), -8.0), ("c", Some(500.0), 7.0), ("a", Some(300.0), 1.0), ("d", None, 0.0)]
    );
}

#[test]
fn a_copy_is_found_even_with_its_times_stretched() {
    let stretched = |percent: i64| {
        trace(&[(
            "a",
            &(0..12).map(|index| (index * (index + 9) * percent / 100, 1 + index as u32 % 3)).collect::<Vec<_>>(),
        )])
    };
    let (prefix, real) = (stretched(100), stretched(400));
    assert_scores(&scores(&real, &[stretched(105)], Some(&prefix)), &[("copied", 1.0), ("copied_by_real", 0.0)]);
    assert_scores(&scores(&real, &[stretched(300)], Some(&prefix)), &[("copied", 0.0)]);
}

#[test]
fn with_no_change_every_score_gives_its_reason() {
    let still = trace(&[("a", &[(0, 1)])]);
    let mut found = scores(&still, &[still.clone(), still.clone()], Some(&still));
    // Replicas cost as much when they stand still.
    found.retain(|score| !score.name.starts_with("replica_hours"));
    assert!(found.len() > 15 && found.iter().all(|score| matches!(score.value, ScoreValue::Undefined(_))), "{found:?}");
}

#[test]
fn requests_are_scored_like_replicas_and_totals_count_every_pod() {
    let sized = |points: &[(i64, u32, &str)]| {
        let object = |&(time, replicas, cpu): &(i64, u32, &str)| {
            (time, deployment("n", "a", replicas, &json!({ "requests": { "cpu": cpu } })))
        };
        trace_of(points.iter().map(object), 1000).unwrap()
    };
    let (real, made) =
        (sized(&[(0, 2, "1"), (100, 2, "2"), (200, 2, "1")]), sized(&[(0, 2, "1"), (100, 2, "2"), (200, 2, "3")]));
    let found = scores(&real, &[made.clone(), made], None);
    assert_scores(
        &found,
        &[("cpu.step", 0.5), ("cpu.gap", 0.0), ("cpu.run", 1.0), ("cpu.range", 1.0), ("cpu.divergence", 200.0)],
    );
    assert!(
        ["shape", "memory.shape", "gpu.forecast"]
            .iter()
            .all(|name| matches!(value(&found, name), ScoreValue::Undefined(_)))
    );
}

#[test]
fn autocorrelation_of_one_step_against_none() {
    // Half of the 200 points are low and half high, so the autocorrelation at lag k is 1 - 3k/200.
    let (real, held) = (trace(&[("a", &[(0, 1), (501, 3)])]), trace(&[("a", &[(0, 1)])]));
    assert_scores(&scores(&real, &[held], None), &[("autocorrelation", 3.0 * 25.5 / 200.0)]);
}

#[test]
fn surprise_backs_off_from_the_workload_to_equal_chances() {
    let real = trace(&[("a", &[(0, 1), (100, 2)])]);
    // Each of the two symbols was seen once in its context, among 12 x 5 + 1 possible ones.
    let chance: f64 = (1.0 + 4.0 * (1.0 + 4.0 / 61.0) / 5.0) / 5.0;
    assert_scores(&scores(&real, std::slice::from_ref(&real), None), &[("surprise", -chance.log2())]);
}

#[test]
fn detection_is_chance_for_one_process_and_certain_for_two() {
    let random = |seed: u64, step: u32| {
        let mut stream = Seed(seed).stream();
        let mut points = |_| {
            (0..1000)
                .filter(|&time| time == 0 || stream.below(40) == 0)
                .zip([1, 1 + step].into_iter().cycle())
                .collect()
        };
        let workloads: Vec<(String, Vec<(i64, u32)>)> =
            (0..60).map(|index| (format!("w{index}"), points(index))).collect();
        trace(&workloads.iter().map(|(name, points)| (name.as_str(), points.as_slice())).collect::<Vec<_>>())
    };
    let detection = |step: u32| {
        let found = scores(&random(1, 1), &[2, 3, 4].map(|seed| random(seed, step)), Some(&random(5, 1)));
        ["detection", "detection_real"]
            .map(|name| if let ScoreValue::Number(area) = value(&found, name) { area } else { f64::NAN })
    };
    assert!(detection(1).iter().all(|area| (area - 0.5).abs() < 0.06), "{:?}", detection(1));
    assert!(detection(4)[0] > 0.98);
}

#[test]
fn activity_counts_directions_and_sizes() {
    let activity =
        Activity::of(&trace(&[("a", &[(0, 1), (10, 3), (20, 5), (30, 6), (40, 2)]), ("b", &[(10, 1)])])).unwrap();
    let found: Vec<_> =
        activity.actions.iter().map(|action| (action.action.as_str(), action.count, action.direction_share)).collect();
    assert_eq!(found, [("replicas up", 3, Some(0.75)), ("replicas down", 1, Some(0.25)), ("create", 1, None)]);
    assert_eq!(activity.actions[0].sizes, [("2".to_owned(), 2), ("1".to_owned(), 1)]);
    assert_eq!((activity.changes, activity.events, activity.workloads[0].max_replicas), (5, 4, 6));
}

#[track_caller]
fn assert_undefined(scores: &[Score], name: &str, reason: &str) {
    let found = value(scores, name);
    assert!(matches!(&found, ScoreValue::Undefined(found) if found.contains(reason)), "{name}: {found:?}");
}

#[test]
fn what_a_short_trace_of_one_workload_cannot_show_is_not_scored() {
    let real = trace(&[("a", &[(0, 1), (100, 2), (200, 1), (300, 2)])]);
    let found = scores(&real, std::slice::from_ref(&real), None);
    assert_undefined(&found, "copied", "8 changes");
    assert_undefined(&found, "coupling", "two workloads");
    let one_more = trace(&[("a", &[(0, 1), (100, 2), (200, 1), (300, 2), (400, 1)])]);
    let found = scores(&real, &[one_more], None);
    assert_undefined(&found, "activity", "two workloads");
    // Ups are 2/3 against 1/2 of the steps, and one more of 200 slots has a change.
    assert_scores(&found, &[("shape", (1.0 / 6.0 + 0.005) / 5.0)]);
}

#[test]
fn synchrony_is_one_in_proportion_and_minus_one_in_opposition() {
    let together = trace(&[("a", &[(0, 1), (300, 2)]), ("b", &[(0, 1), (300, 4)]), ("c", &[(0, 7)])]);
    let opposed = trace(&[("a", &[(0, 1), (300, 2)]), ("b", &[(0, 4), (300, 1)])]);
    let apart = trace(&[("a", &[(0, 1), (300, 2)]), ("b", &[(0, 1), (700, 4)])]);
    let found = scores(&together, &[opposed, apart], None);
    assert_scores(&found, &[("synchrony_real", 1.0), ("synchrony", -0.5), ("coupling", 1.5)]);
}

#[test]
fn total_and_outside_see_the_sum_and_not_the_workloads() {
    let real = trace(&[("a", &[(0, 1), (501, 5)]), ("b", &[(0, 1)])]);
    let swapped = trace(&[("a", &[(0, 1)]), ("b", &[(0, 1), (501, 5)])]);
    let held = trace(&[("a", &[(0, 1)]), ("b", &[(0, 1)])]);
    assert_scores(&scores(&real, &[swapped.clone(), swapped], None), &[("total", 0.0), ("outside", 0.0)]);
    assert_scores(&scores(&real, &[held.clone(), held], None), &[("total", 1.0), ("outside", 0.5)]);
}

#[test]
fn a_peak_counts_however_brief_it_is() {
    let real = trace(&[("a", &[(0, 2), (101, 8), (102, 2)]), ("b", &[(0, 2)])]);
    let samples = [
        // A gain and a loss in one second make no peak.
        trace(&[("a", &[(0, 2), (500, 3)]), ("b", &[(0, 2), (500, 1)])]),
        trace(&[("a", &[(0, 2), (500, 3)]), ("b", &[(0, 2)])]),
        trace(&[("a", &[(0, 2), (400, 20)]), ("b", &[(0, 2)])]),
    ];
    assert_scores(&scores(&real, &samples, None), &[("peak", 0.5), ("peak_reached", 1.0 / 3.0), ("above_peak", 0.2)]);
}

#[test]
fn echo_finds_the_closest_run_at_the_same_time_since_its_start() {
    let run = |points: &[(i64, u32)]| replica_trace(&[("a", points)], 2000).unwrap();
    let prior = [run(&[(0, 1), (1100, 2), (1200, 3), (1300, 4)]), run(&[(0, 1), (1400, 5)])];
    let (prefix, real) = (trace(&[("a", &[(0, 1)])]), trace(&[("a", &[(0, 1), (100, 3), (400, 5)])]));
    let samples = [trace(&[("a", &[(0, 1), (105, 2), (195, 3), (306, 4), (400, 5)])]), prefix.clone()];
    let mut comparison = Comparison::new(&real, &samples);
    (comparison.prefix, comparison.prior) = (Some(&prefix), &prior);
    let found = build_plugin::<dyn Metric>(&"echo".into()).unwrap().score(&comparison);
    assert_scores(&found, &[("echo", 0.5), ("echo_real", 0.5)]);
    assert_undefined(&scores(&real, &samples, Some(&prefix)), "echo", "no other run");
    assert_scores(&scores(&real, std::slice::from_ref(&real), None), &[("echo", 1.0)]);
}

#[test]
fn to_stay_still_with_the_tail_after_a_prefix_that_moves_is_right() {
    let prefix = trace(&[("a", &[(0, 2), (10, 1)]), ("b", &[(0, 2), (10, 1)])]);
    let still = trace(&[("a", &[(0, 1)]), ("b", &[(0, 1)])]);
    let found = scores(&still, &[still.clone(), still.clone()], Some(&prefix));
    assert_scores(&found, &[("shape", 0.0), ("composite", 0.0), ("coupling", 0.0), ("outside", 0.0), ("peak", 1.0)]);
}

#[test]
fn a_band_that_is_too_wide_is_worse_than_a_right_one() {
    for (metric, score, right) in [
        ("total", "outside", 0.1),
        ("total", "cpu.outside", 0.1),
        ("arrivals", "arrivals.outside", 0.1),
        ("detection", "detection", 0.5),
    ] {
        let goal = skx_core::build_plugin::<dyn skx_core::Metric>(&metric.into()).unwrap().goal(score).unwrap();
        assert!(goal.loss(right) < goal.loss(0.0) && goal.loss(right) < goal.loss(1.0), "{score}");
    }
}
