//! Tests that use only the order of values, so that no one recording can outweigh the others.
//!
//! Reference: Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets", JMLR 7, 2006.

use statrs::distribution::{ChiSquared, Continuous, ContinuousCDF, Normal};

use super::statistics::LEVEL;

/// With more differences than this the normal approximation is close, and SciPy turns to it too.
const MAX_EXACT: usize = 50;

/// 1 for the lowest value. Equal values share the mean of their ranks.
pub(crate) fn ranks(values: &[f64]) -> Vec<f64> {
    let sorted = skx_core::summary::sorted(values.iter().copied());
    let rank = |value: &f64| {
        let (below, up_to) =
            (sorted.partition_point(|other| other < value), sorted.partition_point(|other| other <= value));
        (below + 1 + up_to) as f64 / 2.0
    };
    values.iter().map(rank).collect()
}

/// The p-value of Friedman's test that all levels are alike, from their ranks on each recording. It allows for ties.
pub(crate) fn friedman(ranks: &[Vec<f64>]) -> f64 {
    let levels = ranks.first().map_or(0, Vec::len);
    let from_middle = |rank: f64| rank - (levels as f64 + 1.0) / 2.0;
    let between: f64 =
        (0..levels).map(|level| ranks.iter().map(|own| from_middle(own[level])).sum::<f64>().powi(2)).sum();
    let within: f64 = ranks.iter().flatten().map(|rank| from_middle(*rank).powi(2)).sum();
    match ChiSquared::new(levels as f64 - 1.0) {
        Ok(chi_squared) if between > 0.0 => {
            chi_squared.sf((levels as f64 - 1.0) * between / within).max(f64::MIN_POSITIVE)
        }
        _ => 1.0,
    }
}

/// Wilcoxon's signed-rank test, two-sided, with the zeros left out. Gives the sum of the signed ranks, and the p-value.
pub(crate) fn wilcoxon(differences: &[f64]) -> (f64, f64) {
    let differences: Vec<f64> = differences.iter().copied().filter(|difference| *difference != 0.0).collect();
    let ranks = ranks(&differences.iter().map(|difference| difference.abs()).collect::<Vec<_>>());
    let signed: f64 = ranks.iter().zip(&differences).map(|(rank, difference)| rank.copysign(*difference)).sum();
    let one_side = if ranks.len() > MAX_EXACT {
        Normal::standard().sf(signed.abs() / ranks.iter().map(|rank| rank * rank).sum::<f64>().sqrt())
    } else {
        chance_of_at_most(&ranks, (ranks.iter().sum::<f64>() - signed.abs()) / 2.0)
    };
    (signed, (2.0 * one_side).clamp(f64::MIN_POSITIVE, 1.0))
}

/// The chance that the ranks that a fair coin picks add up to `limit` or less. Ranks come in halves.
fn chance_of_at_most(ranks: &[f64], limit: f64) -> f64 {
    let mut chances = vec![0.0; (2.0 * limit) as usize + 1];
    chances[0] = 1.0;
    for halves in ranks.iter().map(|rank| (2.0 * rank) as usize) {
        for sum in (0..chances.len()).rev() {
            let if_picked = sum.checked_sub(halves).map_or(0.0, |rest| chances[rest]);
            chances[sum] = (chances[sum] + if_picked) / 2.0;
        }
    }
    chances.iter().sum()
}

/// Nemenyi's: how far apart two mean ranks must be to differ, with all pairs of levels compared.
pub(crate) fn critical_difference(levels: usize, recordings: usize) -> f64 {
    let (mut low, mut high) = (0.0, 16.0);
    while high - low > 1e-9 {
        let middle = (low + high) / 2.0;
        if chance_of_range_within(levels, middle) < 1.0 - LEVEL { low = middle } else { high = middle }
    }
    high * ((levels * (levels + 1)) as f64 / (12 * recordings) as f64).sqrt()
}

/// The chance that `count` standard normal values lie within `width` of each other.
fn chance_of_range_within(count: usize, width: f64) -> f64 {
    // The integrand is smooth and vanishes beyond 8, so even steps are exact to rounding.
    const STEP: f64 = 0.125;
    let normal = Normal::standard();
    let with_lowest =
        |lowest: f64| normal.pdf(lowest) * (normal.cdf(lowest + width) - normal.cdf(lowest)).powi(count as i32 - 1);
    count as f64 * STEP * (-64..=64).map(|index| with_lowest(f64::from(index) * STEP)).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use skx_core::Seed;

    use super::*;

    #[test]
    fn wilcoxon_matches_all_choices_of_signs_counted_out() {
        let mut stream = Seed(1).stream();
        for count in (0..=10).cycle().take(200) {
            let differences: Vec<f64> = (0..count).map(|_| stream.below(9) as f64 - 3.0).collect();
            let (signed, p_value) = wilcoxon(&differences);
            let flipped = |signs: u32| {
                let own = differences.iter().enumerate();
                let own: Vec<f64> = own.map(|(index, &own)| if signs >> index & 1 == 1 { -own } else { own }).collect();
                wilcoxon(&own).0
            };
            let as_far = (0..1 << count).filter(|&signs| flipped(signs).abs() >= signed.abs()).count();
            assert!((p_value - as_far as f64 / f64::from(1 << count)).abs() < 1e-12, "{differences:?}");
        }
    }

    #[test]
    fn equal_values_share_a_rank_and_show_no_difference() {
        assert_eq!(ranks(&[0.3, 0.1, 0.3, 0.7]), [2.5, 1.0, 2.5, 4.0]);
        assert_eq!(friedman(&[vec![1.5, 1.5], vec![1.5, 1.5]]), 1.0);
        // With three levels in one order on four recordings, chi-squared is 8 at two degrees of freedom.
        assert!((friedman(&vec![vec![1.0, 2.0, 3.0]; 4]) - (-4f64).exp()).abs() < 1e-12);
    }

    #[test]
    fn the_critical_difference_matches_the_paper_s_table() {
        for (levels, quantile) in [(2, 1.960), (4, 2.569), (10, 3.164)] {
            let expected = quantile * ((levels * (levels + 1)) as f64 / (6.0 * 14.0)).sqrt();
            assert!((critical_difference(levels, 14) - expected).abs() < 1e-3);
        }
    }
}
