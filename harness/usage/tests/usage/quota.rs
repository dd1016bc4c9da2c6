use skx_core::Seed;
use skx_usage::Burst;

/// Microsecond by microsecond: each thread with work left runs while the period has quota left.
fn simulate(work: u64, threads: u64, quota: u64, period: u64) -> u64 {
    let (mut left, mut allowed, mut time) = (work, 0, 0);
    while left > 0 {
        if time % period == 0 {
            allowed = quota;
        }
        let done = threads.min(allowed).min(left);
        (left, allowed, time) = (left - done, allowed - done, time + 1);
    }
    time
}

#[test]
fn a_burst_of_100_ms_under_a_limit_of_400m_is_throttled_for_120() {
    let burst = Burst::new(0.1, 1, 0.1);
    assert_eq!((burst.added_seconds(0.4), burst.throttled_periods(0.4), burst.smallest_limit()), (0.12, 2, 1.0));
}

#[test]
fn the_model_equals_a_simulation_and_no_smaller_limit_avoids_throttling() {
    let (mut stream, mut throttled) = (Seed(1).stream(), 0);
    for _ in 0..300 {
        let (work, threads, millicores) =
            (1000 * (2 + stream.below(400) as u64), 1 + stream.below(8) as u64, 50 + stream.below(6000) as u64);
        let period = [50_000, 100_000][stream.below(2)];
        let burst = Burst::new(work as f64 / 1e6, threads as u16, period as f64 / 1e6);
        let added =
            |millicores: u64| simulate(work, threads, millicores * period / 1000, period) - work.div_ceil(threads);
        assert!(
            (burst.added_seconds(millicores as f64 / 1e3) * 1e6 - added(millicores) as f64).abs() <= 1.5,
            "{burst:?} at {millicores}m"
        );
        let smallest = (burst.smallest_limit() * 1e3).round() as u64;
        assert!(added(smallest) == 0 && added(smallest - 1) > 0, "{burst:?}");
        throttled += usize::from(added(millicores) > 0);
    }
    assert!((50..250).contains(&throttled));
}
