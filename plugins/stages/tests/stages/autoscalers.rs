//! The autoscalers by themselves, beside slow and obvious ones.

use serde_json::json;
use skx_core::*;

const START: WalkStart = WalkStart { trace: 0, origin: Origin::FirstState, time: 0, end: i64::MAX, lead_in: 0 };

/// The replicas that a plugin makes of the record's own demand. It is called only when it asks, or the demand changes.
fn follow(name: &str, record: &DemandRecord, hpa: Option<Hpa>, seed: u64) -> StepSeries<i64> {
    follow_all(name, std::slice::from_ref(record), hpa, seed).remove(0)
}

/// The same for the followers of one load.
fn follow_all(name: &str, records: &[DemandRecord], hpa: Option<Hpa>, seed: u64) -> Vec<StepSeries<i64>> {
    let hpas = vec![hpa.map(|hpa| (0, Some(hpa))).into_iter().collect()];
    let workload = |record: &DemandRecord| ScaledWorkload {
        records: vec![record.clone()],
        hpas: hpas.clone(),
        scale_down_window: None,
        changes_load: false,
        load: Some(0),
        timezone: Default::default(),
    };
    let workloads = Vec::from_iter(records.iter().map(workload));
    let fitted = build_plugin::<dyn Autoscaler>(&json!(name)).unwrap().fit(&workloads, Origin::FirstState).unwrap();
    let seeds = |place: usize| ControllerSeeds { own: Seed(seed).derive("own", place), of_load: Seed(seed) };
    records
        .iter()
        .enumerate()
        .map(|(place, record)| drive(&mut *fitted.start(place, &START, seeds(place)), record))
        .collect()
}

fn drive(controller: &mut dyn Controller, record: &DemandRecord) -> StepSeries<i64> {
    let mut made = StepSeries::default();
    let (mut time, mut replicas) = (0, record.replicas.at(0).unwrap());
    while time <= record.end {
        let decision =
            controller.sync(Reading { time, demand: record.demand.at(time).unwrap(), replicas, min: 1, max: 1000 });
        replicas = decision.replicas;
        made.push(time, replicas);
        let next_demand = record.demand.next_change(time);
        time = next_demand.into_iter().chain(decision.next_sync).min().unwrap_or(i64::MAX);
    }
    made
}

fn random_demand(stream: &mut Stream, changes: usize, mean_gap: usize) -> StepSeries<f64> {
    let mut time = 0;
    let point = |index: usize| {
        time += if index == 0 { 0 } else { 1 + stream.below(2 * mean_gap) as i64 };
        (time, 0.5 + 30.0 * stream.uniform().powi(2))
    };
    (0..changes).map(point).collect()
}

#[test]
fn an_hpa_that_skips_syncs_does_what_one_that_makes_them_all_does() {
    for seed in 0..50 {
        let demand = random_demand(&mut Seed(seed).stream(), 12, 300);
        let (mut replicas, mut wanted, mut expected) = (5, vec![5], StepSeries::default());
        for time in (0..=6000).step_by(15) {
            let own = demand.at(time).unwrap();
            wanted.push(if (own / replicas as f64 - 1.0).abs() <= 0.1 { replicas } else { own.ceil() as i64 });
            // The opening counts as wanted at the first sync.
            let window = if time <= 300 { &wanted[..] } else { &wanted[wanted.len() - 21..] };
            replicas = window.iter().copied().max().unwrap().min((2 * replicas).max(4));
            expected.push(time, replicas);
        }
        let record = DemandRecord { replicas: [(0, 5)].into_iter().collect(), demand, end: 6000, measurement: None };
        let hpa = Hpa { min: 1, max: 1000, behavior: None, metrics: Vec::new() };
        assert_eq!(follow("hpa", &record, Some(hpa), 1), expected, "seed {seed}");
    }
}

/// Each minute it adds a replica half of the time if it has too few, and drops one a tenth of the time if too many.
#[test]
fn the_empirical_autoscaler_recovers_a_known_law() {
    let mut stream = Seed(1).stream();
    let demand: StepSeries<f64> = (0..2000).map(|turn| (2400 * turn, 2.5 + stream.below(5) as f64)).collect();
    let (end, mut replicas, mut recorded) = (2400 * 2000, 4, StepSeries::from_iter([(0, 4)]));
    let way = |time: i64, replicas: i64| (demand.at(time).unwrap().ceil() as i64 - replicas).signum();
    for time in (60..=end).step_by(60) {
        let way = way(time, replicas);
        replicas += if stream.uniform() < if way > 0 { 0.5 } else { 0.1 } { way } else { 0 };
        recorded.push(time, replicas);
    }
    let made = follow(
        "empirical",
        &DemandRecord { replicas: recorded, demand: demand.clone(), end, measurement: None },
        None,
        2,
    );
    assert!(made.steps().all(|(time, size)| time % 60 == 0 && size.abs() == 1));
    for (needed, chance) in [(1, 0.5), (-1, 0.1), (0, 0.0)] {
        let minutes = (60..=end).step_by(60).filter(|time| way(*time, made.at(time - 1).unwrap()) == needed);
        let found = summary::mean(minutes.map(|time| f64::from(made.at(time) != made.at(time - 1))));
        assert!((found - chance).abs() < 0.02, "{found} of the minutes in which it needed {needed}");
    }
}

/// Four workloads are polled every 13 or 14 seconds. Each steps at a fifth of the polls at which it is off its demand, and
/// at some polls one coin decides for all.
#[test]
fn followers_step_in_the_same_second_as_often_as_they_did() {
    let joined = |all: &[StepSeries<i64>]| {
        let times: Vec<i64> = all.iter().flat_map(|own| own.steps()).map(|(time, _)| time).collect();
        1.0 - std::collections::BTreeSet::from_iter(&times).len() as f64 / times.len() as f64
    };
    let mut found = Vec::new();
    for one_coin in [0.0, 0.7] {
        let mut stream = Seed(1).stream();
        let demand: StepSeries<f64> = (0..400).map(|turn| (600 * turn, 2.5 + stream.below(5) as f64)).collect();
        let (end, mut recorded) = (600 * 400, vec![StepSeries::from_iter([(0, 4)]); 4]);
        for time in (1..).map(|poll| poll * 27 / 2).take_while(|time| *time <= end) {
            let common = (stream.uniform() < one_coin).then(|| stream.uniform());
            for own in &mut recorded {
                let replicas = own.at(time).unwrap();
                let way = (demand.at(time).unwrap().ceil() as i64 - replicas).signum();
                own.push(time, replicas + if common.unwrap_or_else(|| stream.uniform()) < 0.2 { way } else { 0 });
            }
        }
        let records = Vec::from_iter(recorded.iter().map(|own| DemandRecord {
            measurement: None,
            replicas: own.clone(),
            demand: demand.clone(),
            end,
        }));
        let [real, made] = [joined(&recorded), joined(&follow_all("empirical", &records, None, 2))];
        assert!((real - made).abs() < 0.04, "{made} against {real}");
        found.push(made);
    }
    assert!(found[1] > found[0] + 0.25, "{found:?}");
}
