//! Distances between two samples of integers. Each is 0 if both samples are empty, and 1 if only one is.

use std::collections::BTreeMap;

fn when_empty(a: &[i64], b: &[i64]) -> Option<f64> {
    (a.is_empty() || b.is_empty()).then(|| f64::from(a.len() != b.len()))
}

/// The greatest difference between the distribution functions. Both samples must be sorted.
pub fn kolmogorov_smirnov(a: &[i64], b: &[i64]) -> f64 {
    when_empty(a, b).unwrap_or_else(|| {
        let (mut in_a, mut in_b, mut greatest) = (0, 0, 0f64);
        while let Some(&next) = a.get(in_a).into_iter().chain(b.get(in_b)).min() {
            in_a += a[in_a..].iter().take_while(|&&value| value == next).count();
            in_b += b[in_b..].iter().take_while(|&&value| value == next).count();
            greatest = greatest.max((in_a as f64 / a.len() as f64 - in_b as f64 / b.len() as f64).abs());
        }
        greatest
    })
}

/// Half the summed differences between the shares of each value.
pub fn total_variation(a: &[i64], b: &[i64]) -> f64 {
    when_empty(a, b).unwrap_or_else(|| {
        let mut counts: BTreeMap<i64, [f64; 2]> = BTreeMap::new();
        a.iter().for_each(|&value| counts.entry(value).or_default()[0] += 1.0);
        b.iter().for_each(|&value| counts.entry(value).or_default()[1] += 1.0);
        counts.values().map(|count| (count[0] / a.len() as f64 - count[1] / b.len() as f64).abs()).sum::<f64>() / 2.0
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn share(sample: &[i64], holds: impl Fn(i64) -> bool) -> f64 {
        sample.iter().filter(|&&value| holds(value)).count() as f64 / sample.len() as f64
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_match_their_definitions(mut a in prop::collection::vec(0..8i64, 1..30), mut b in prop::collection::vec(0..8i64, 1..30)) {
            a.sort_unstable();
            b.sort_unstable();
            let apart = |holds: &dyn Fn(i64) -> bool| (share(&a, holds) - share(&b, holds)).abs();
            let over_thresholds = (0..8).map(|limit| apart(&|value| value <= limit)).fold(0.0, f64::max);
            let over_sets = (0..256).map(|set| apart(&|value| set >> value & 1 == 1)).fold(0.0, f64::max);
            prop_assert!((kolmogorov_smirnov(&a, &b) - over_thresholds).abs() < 1e-12);
            prop_assert!((total_variation(&a, &b) - over_sets).abs() < 1e-12);
        }
    }
}
