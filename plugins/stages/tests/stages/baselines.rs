use serde_json::json;
use skx_core::fixtures::replica_trace;
use skx_core::*;

fn continuation(name: &str, prefix: &Trace, seconds: i64, seed: u64) -> Vec<(i64, u32)> {
    let made = build_plugin::<dyn Resampler>(&json!(name)).unwrap().continuation(prefix, seconds, Seed(seed)).unwrap();
    assert_eq!((made.start(), made.duration()), (prefix.end(), seconds));
    made.changes().iter().map(|change| (change.time - made.start(), change.to.as_ref().unwrap().replicas)).collect()
}

#[test]
fn last_window_repeats_the_last_steps_down_to_the_floor() {
    let prefix = replica_trace(&[("a", &[(0, 1), (10, 9), (70, 4), (90, 6), (95, 3)])], 100).unwrap();
    assert_eq!(continuation("last-window", &prefix, 40, 1), [(0, 3), (10, 1), (30, 3), (35, 1)]);
}

#[test]
fn block_bootstrap_pastes_stretches_of_the_prefix() {
    // The step at time t has the size t, so a step tells where it came from.
    let points: Vec<(i64, u32)> = (0..=100).map(|time| (time.into(), 1 + time * (time + 1) / 2)).collect();
    let made = continuation("block-bootstrap", &replica_trace(&[("a", &points)], 100).unwrap(), 40, 1);
    let sizes: Vec<u32> = made.windows(2).map(|pair| pair[1].1 - pair[0].1).collect();
    assert!(sizes.len() == 40 && sizes.chunks(10).all(|block| block.windows(2).all(|pair| pair[1] == pair[0] + 1)));
    assert_ne!(sizes[..10], sizes[10..20]);
}

#[test]
fn pooled_steps_have_the_pooled_rate_and_share() {
    let prefix = replica_trace(&[("a", &[(0, 1), (100, 5), (200, 9), (300, 12), (400, 10)])], 1000).unwrap();
    let made = continuation("pooled-steps", &prefix, 1_000_000, 1);
    let ups = made.windows(2).filter(|pair| pair[1].1 == pair[0].1 + 1).count() as f64;
    assert!((made.len() as f64 / 4000.0 - 1.0).abs() < 0.05 && (ups / made.len() as f64 - 0.75).abs() < 0.03);
}

#[test]
fn other_runs_replays_one_of_them_from_the_same_time_since_its_start() {
    let prefix = replica_trace(&[("a", &[(0, 1), (50, 2)])], 100).unwrap();
    let runs = [5, 7].map(|level| replica_trace(&[("a", &[(0, 1), (60, level), (120, 0), (500, 9)])], 600).unwrap());
    let resampler = build_plugin::<dyn Resampler>(&json!("other-runs")).unwrap();
    let replay = |seed: u64| {
        let made = resampler.continuation_given(&prefix, &runs, 40, Seed(seed)).unwrap();
        made.changes().iter().map(|change| (change.time, change.to.as_ref().unwrap().replicas)).collect::<Vec<_>>()
    };
    let expected = [5, 7].map(|level| vec![(100, 2), (101, level), (120, 0)]);
    assert_eq!(std::collections::BTreeSet::from_iter((0..20).map(replay)), expected.into());
    assert!(resampler.continuation(&prefix, 40, Seed(1)).is_err());
}
