use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use skx_core::*;

use crate::support::*;

fn pod(kind: &str, name: &str, cpu: i64) -> Value {
    let spec = json!({ "containers": [{ "name": "c", "resources": { "requests": { "cpu": cpu } } }] });
    let (api_version, spec) = if kind == "Pod" {
        ("v1", spec)
    } else {
        ("batch/v1", json!({ "jobTemplate": { "spec": { "template": { "spec": spec } } } }))
    };
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name, "namespace": "n" }, "spec": spec })
}

/// A Pod every 100 s. Those with 1 core run for 10 or 20 s, and those with 2 for 500 s.
fn pods() -> Trace {
    let mut builder = TraceBuilder::default();
    for index in 0..=100 {
        let (start, cpu) = (100 * index, 1 + index % 2);
        builder.advance(start).unwrap();
        let (object, _) = builder.apply(pod("Pod", &format!("p-{index}"), cpu)).unwrap();
        let end = Some(start + if cpu == 2 { 500 } else { 10 + 5 * (index % 4) }).filter(|end| *end <= 10_000);
        builder.add_lifecycle(object, 7, Lifecycle { start, end }).unwrap();
    }
    builder.finish().unwrap()
}

fn sample(trace: Trace, settings: Value, origin: Origin, scale: f64) -> Trace {
    let mut options = BuildOptions::new(origin, Seed(1));
    options.scale = scale;
    let model = Model::build(vec![trace], Arc::new(config(settings)), options).unwrap();
    Trace::collect(&model.sample(0, Length::Duration(Seconds(50_000))).unwrap()).unwrap()
}

#[test]
fn pods_arrive_at_the_recorded_rate_with_the_lifetimes_of_their_size() {
    for scale in [0.2, 1.0, 3.0] {
        let made = sample(pods(), json!({}), Origin::FirstState, scale);
        assert!((made.changes().len() as f64 / (500.0 * scale) - 1.0).abs() < 0.1, "{scale}");
        let lifetime = |change: &Change| {
            let pod = made.lifecycles()[&change.object][&7][0];
            assert_eq!(pod.start, change.time);
            (change.to.as_ref().unwrap().measure(Measure::Cpu), pod.end.map(|end| end - pod.start))
        };
        assert_eq!(
            BTreeSet::from_iter(made.changes().iter().map(lifetime)),
            BTreeSet::from([(1000, Some(10)), (1000, Some(20)), (2000, Some(500))])
        );
    }
}

#[test]
fn a_continuation_holds_the_pods_that_still_run_for_what_is_left_of_their_lives() {
    let made = sample(pods(), json!({}), Origin::LastState, 1.0);
    let left = |change: &Change| {
        (
            made.catalog().key(change.object).name.as_str(),
            made.lifecycles()[&change.object][&7][0].end.unwrap() - made.start(),
        )
    };
    assert_eq!(made.opening().iter().map(left).collect::<Vec<_>>()[..2], [("p-97", 200), ("p-99", 400)]);
}

#[test]
fn replay_keeps_the_recorded_pods() {
    let made = sample(pods(), json!({ "arrivals": "replay" }), Origin::FirstState, 1.0);
    assert_eq!((made.changes(), made.lifecycles()), (pods().changes(), pods().lifecycles()));
}

#[test]
fn a_cron_job_stays_and_its_lifetimes_are_resampled() {
    let mut builder = TraceBuilder::default();
    builder.advance(0).unwrap();
    let (object, _) = builder.apply(pod("CronJob", "c", 1)).unwrap();
    (1..=30)
        .for_each(|run| builder.add_lifecycle(object, 7, Lifecycle { start: 60 * run, end: Some(61 * run) }).unwrap());
    builder.advance(2000).unwrap();
    builder.set(object, None);
    let made = sample(builder.finish().unwrap(), json!({}), Origin::FirstState, 1.0);
    let lifetimes: Vec<i64> = made.lifecycles()[&object][&7].iter().map(|pod| pod.end.unwrap() - pod.start).collect();
    assert!(
        made.changes().len() == 1
            && lifetimes.len() == 30
            && !lifetimes.is_sorted()
            && lifetimes.iter().all(|seconds| (1..=30).contains(seconds))
    );
}

#[test]
fn an_arrival_has_its_updates_and_a_pod_that_began_just_before_it() {
    let mut builder = TraceBuilder::default();
    for index in 0..10 {
        let mut object = pod("Pod", &format!("p-{index}"), 1);
        builder.advance(100 * index).unwrap();
        let (id, _) = builder.apply(object.clone()).unwrap();
        builder.add_lifecycle(id, 7, Lifecycle { start: 100 * index - 1, end: Some(100 * index + 30) }).unwrap();
        object["metadata"]["labels"] = json!({ "released": "yes" });
        builder.advance(100 * index + 5).unwrap();
        builder.apply(object).unwrap();
    }
    let made = sample(builder.finish().unwrap(), json!({}), Origin::FirstState, 1.0);
    for object in made.changes().iter().filter(|change| change.time < 40_000).map(|change| change.object) {
        let times: Vec<i64> =
            made.changes().iter().filter(|change| change.object == object).map(|change| change.time).collect();
        assert_eq!((times[1] - times[0], made.lifecycles()[&object][&7][0].end), (5, Some(times[0] + 30)));
    }
}

/// Bursts of ten like Pods, in the working hours of weekdays, for four weeks. There are three times as many in the
/// last two. Those with 1 core run for a minute, and those with 2 for an hour.
fn working_weeks() -> Trace {
    let (mut stream, mut pods) = (Seed(1).stream(), Vec::new());
    for hour in (0..4 * 168).filter(|hour| hour / 24 % 7 < 5 && (9..17).contains(&(hour % 24))) {
        let chances = if hour < 2 * 168 { 2 } else { 6 };
        for _ in 0..(0..chances).filter(|_| stream.below(3) == 0).count() {
            let (first, cpu) = (hour * 3600 + stream.below(3500) as i64, 1 + stream.below(2) as i64);
            pods.extend((0..10).map(|index| (first + 5 * index, cpu)));
        }
    }
    pods.sort_unstable();
    let mut builder = TraceBuilder::default();
    builder.advance(0).unwrap();
    for (index, (start, cpu)) in pods.into_iter().enumerate() {
        builder.advance(start).unwrap();
        let (object, _) = builder.apply(pod("Pod", &format!("p-{index}"), cpu)).unwrap();
        builder.add_lifecycle(object, 7, Lifecycle { start, end: Some(start + 60i64.pow(cpu as u32)) }).unwrap();
    }
    builder.advance(28 * DAY).unwrap();
    builder.finish().unwrap()
}

#[test]
fn patterns_keep_the_hours_the_weekdays_the_slow_rate_and_bursts_of_like_pods() {
    let real = working_weeks();
    let arrivals = |mode: &str, origin: Origin, days: i64| {
        let model =
            Model::build(vec![real.clone()], driven(json!({ "arrivals": mode })), BuildOptions::new(origin, Seed(1)));
        let made = samples(&model.unwrap(), 4, days * DAY);
        let of = |made: &Trace| {
            let each = made
                .later_changes()
                .iter()
                .map(|change| (change.time, change.to.as_ref().unwrap().measure(Measure::Cpu)));
            each.collect::<Vec<_>>()
        };
        made.iter().flat_map(of).collect::<Vec<_>>()
    };
    let share = |all: &[(i64, i64)], holds: &dyn Fn(i64) -> bool| {
        summary::mean(all.iter().map(|(time, _)| f64::from(holds(*time))))
    };
    let is_at_work = |time: i64| time / DAY % 7 < 5 && (9..17).contains(&(time / 3600 % 24));
    let alike = |all: &[(i64, i64)]| summary::mean(all.windows(2).map(|pair| f64::from(pair[0].1 == pair[1].1)));

    let made = arrivals("patterns", Origin::FirstState, 28);
    assert!((made.len() as f64 / 4.0 / real.changes().len() as f64 - 1.0).abs() < 0.15, "{}", made.len());
    assert!(share(&made, &is_at_work) > 0.98 && alike(&made) > 0.85);
    assert!(share(&made, &|time| time >= 21 * DAY) > 2.0 * share(&made, &|time| time < 7 * DAY));
    let is_recorded = |time: i64| real.changes().binary_search_by_key(&time, |change| change.time).is_ok();
    assert!(share(&made, &is_recorded) < 0.05);

    // The last week's rate goes on: 40 hours with 20 each.
    let next_week = arrivals("patterns", Origin::LastState, 7);
    assert!((next_week.len() as f64 / 4.0 / 800.0 - 1.0).abs() < 0.25 && share(&next_week, &is_at_work) > 0.98);

    let resampled = arrivals("resample", Origin::FirstState, 28);
    assert!(share(&resampled, &is_at_work) < 0.4 && alike(&resampled) < 0.6);
}
