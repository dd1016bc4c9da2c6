//! Intervals, tests and effect sizes, over independent units.

use skx_core::summary::mean_if_any;
use skx_core::{Difference, Seed, Verdict};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::function::gamma::ln_gamma;

/// The usual level of significance.
pub(crate) const LEVEL: f64 = 0.05;
/// Enough for the ends of a 95% interval to rest on 250 resamples each.
pub(crate) const RESAMPLES: usize = 10_000;
/// Values that differ by less than this share differ by rounding.
const ROUNDING: f64 = 1e-9;

/// Two values or more.
pub(crate) struct Sample<'a> {
    values: &'a [f64],
    mean: f64,
    deviation: f64,
    student: StudentsT,
}

impl<'a> Sample<'a> {
    pub fn of(values: &'a [f64]) -> Option<Self> {
        let (mean, count) = (mean_if_any(values.iter().copied())?, values.len() as f64);
        let student = StudentsT::new(0.0, 1.0, count - 1.0).ok()?;
        let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
        Some(Self { values, mean, deviation: if deviation > ROUNDING * mean.abs() { deviation } else { 0.0 }, student })
    }

    /// The 95% bootstrap interval of the mean, by the expanded percentile method.
    ///
    /// The plain percentile interval is far too narrow for few values. This one takes its ends from farther out, by
    /// as much as Student's t is wider than the normal. The resamples are the same on every run.
    pub fn interval(&self) -> (f64, f64) {
        if self.deviation == 0.0 {
            return (self.mean, self.mean);
        }
        let (count, mut stream) = (self.values.len(), Seed(0).derive("bootstrap", 0).stream());
        let resample = |_| (0..count).map(|_| self.values[stream.below(count)]).sum::<f64>() / count as f64;
        let mut means: Vec<f64> = (0..RESAMPLES).map(resample).collect();
        let widening = (count as f64 / (count as f64 - 1.0)).sqrt();
        let outside =
            (Normal::standard().cdf(widening * self.student.inverse_cdf(LEVEL / 2.0)) * RESAMPLES as f64) as usize;
        let mut ranked = |rank: usize| *means.select_nth_unstable_by(rank, f64::total_cmp).1;
        (ranked(outside), ranked(RESAMPLES - 1 - outside))
    }

    /// Of a t-test that the mean is 0. `None` if the values are all one number other than 0, where t has no value.
    fn p_value(&self) -> Option<f64> {
        let standard_error = self.deviation / (self.values.len() as f64).sqrt();
        if standard_error > 0.0 {
            Some((2.0 * self.student.sf(self.mean.abs() / standard_error)).max(f64::MIN_POSITIVE))
        } else {
            (self.mean == 0.0).then_some(1.0)
        }
    }

    /// The mean in standard deviations, times the factor that takes away its bias.
    fn hedges_g(&self) -> Option<f64> {
        let half = (self.values.len() as f64 - 1.0) / 2.0;
        let factor = || (ln_gamma(half) - ln_gamma(half - 0.5)).exp() / half.sqrt();
        (self.deviation > 0.0 && self.values.len() > 2).then(|| factor() * self.mean / self.deviation)
    }
}

/// What a table's intervals and tests are over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Recording,
    /// Of the one recording that there is.
    Seed,
}

/// The comparison over the units that both have, before [`correct`].
pub(crate) fn paired(own: &[Option<f64>], baseline: &[Option<f64>], unit: Unit) -> Option<Difference> {
    let pairs = own.iter().zip(baseline).filter_map(|(own, baseline)| own.zip(*baseline));
    let differences: Vec<f64> = pairs
        .map(|(own, baseline)| if (own - baseline).abs() > ROUNDING * baseline.abs() { own - baseline } else { 0.0 })
        .collect();
    let sample = Sample::of(&differences)?;
    // Recordings that all give one difference are evidence, as much as the sign test grants. Seeds that do are none.
    let by_signs = (unit == Unit::Recording).then(|| (1.0 - differences.len() as f64).exp2().max(f64::MIN_POSITIVE));
    Some(Difference {
        mean: sample.mean,
        interval: sample.interval(),
        effect_size: sample.hedges_g(),
        p_value: sample.p_value().or(by_signs),
        verdict: Verdict::NotTested,
    })
}

/// Corrects the p-values for how many there are, and gives the verdicts.
pub(crate) fn correct(family: &mut [Option<Difference>]) {
    holm(family.iter_mut().flatten().filter_map(|difference| difference.p_value.as_mut()).collect());
    for difference in family.iter_mut().flatten() {
        difference.verdict = difference.p_value.map_or(Verdict::NotTested, |p_value| verdict(difference.mean, p_value));
    }
}

/// Raises each p-value by Holm's method, so that the chance of any false finding among them stays at the level.
pub(crate) fn holm(mut family: Vec<&mut f64>) {
    family.sort_by(|a, b| a.total_cmp(b));
    let mut highest = 0f64;
    for (remaining, p_value) in (1..=family.len()).rev().zip(family) {
        highest = highest.max(*p_value * remaining as f64).min(1.0);
        *p_value = highest;
    }
}

pub(crate) fn verdict(difference: f64, p_value: f64) -> Verdict {
    match difference {
        _ if p_value >= LEVEL => Verdict::WithinNoise,
        ..0.0 => Verdict::Lower,
        _ => Verdict::Higher,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Student's sleep data, whose results are in every textbook.
    const SLEEP: [[f64; 10]; 2] =
        [[0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0], [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]];

    #[test]
    fn the_paired_test_matches_the_textbook() {
        let found = paired(&SLEEP[0].map(Some), &SLEEP[1].map(Some), Unit::Recording).unwrap();
        assert!((found.mean + 1.58).abs() < 1e-9 && (found.p_value.unwrap() - 0.002_833).abs() < 1e-6);
        // t = -4.0621 over the root of 10, times the usual approximation of the factor.
        assert!((found.effect_size.unwrap() + 4.0621 / 10f64.sqrt() * (1.0 - 3.0 / 35.0)).abs() < 1e-3);
    }

    #[test]
    fn the_interval_matches_all_resamples_counted_out() {
        let values = [0.3, 1.1, 1.2, 2.0, 2.7, 3.1, 9.0];
        let resample = |code: usize| (0..7).map(|place| values[code / 7usize.pow(place) % 7]).sum::<f64>() / 7.0;
        let means: Vec<f64> = (0..7usize.pow(7)).map(resample).collect();
        let (low, high) = Sample::of(&values).unwrap().interval();
        let share = |is_outside: &dyn Fn(f64) -> bool| {
            means.iter().filter(|mean| is_outside(**mean)).count() as f64 / means.len() as f64
        };
        // The normal tail beyond 2.447 x the root of 7/6.
        for outside in [share(&|mean| mean < low), share(&|mean| mean > high)] {
            assert!((outside - 0.0041).abs() < 0.002, "{outside}");
        }
    }

    /// The manual quotes these.
    #[test]
    fn the_interval_covers_a_normal_mean_about_as_often_as_it_says() {
        for (count, expected) in [(3, 0.75), (5, 0.92), (10, 0.95)] {
            let mut stream = Seed(count).stream();
            let covers = |_: &usize| {
                let (low, high) =
                    Sample::of(&(0..count).map(|_| stream.normal()).collect::<Vec<_>>()).unwrap().interval();
                low < 0.0 && 0.0 < high
            };
            let coverage = (0..3000).filter(covers).count() as f64 / 3000.0;
            assert!((coverage - expected).abs() < 0.02, "{coverage} with {count} values");
        }
    }

    #[test]
    fn a_constant_difference_is_evidence_over_recordings_and_none_over_seeds() {
        let test = |own: &[_], baseline: &[_], unit| {
            paired(own, baseline, unit).map(|found| (found.mean, found.p_value, found.effect_size))
        };
        assert_eq!(test(&[Some(2.0); 3], &[Some(1.0); 3], Unit::Seed), Some((1.0, None, None)));
        assert_eq!(test(&[Some(2.0); 3], &[Some(1.0); 3], Unit::Recording), Some((1.0, Some(0.25), None)));
        assert_eq!(test(&[Some(0.1 + 0.2); 3], &[Some(0.3); 3], Unit::Seed), Some((0.0, Some(1.0), None)));
        assert_eq!(test(&[Some(2.0), None], &[Some(1.0); 2], Unit::Seed), None);
    }

    #[test]
    fn holm_steps_down() {
        let test = |mean, p_value| {
            Some(Difference {
                mean,
                interval: (mean, mean),
                effect_size: None,
                p_value: Some(p_value),
                verdict: Verdict::Higher,
            })
        };
        let mut family = [test(1.0, 0.01), None, test(1.0, 0.04), test(1.0, 0.03), test(-1.0, 0.005)];
        correct(&mut family);
        let found: Vec<_> =
            family.iter().flatten().map(|test| ((test.p_value.unwrap() * 100.0).round(), test.verdict)).collect();
        assert_eq!(
            found,
            [(3.0, Verdict::Higher), (6.0, Verdict::WithinNoise), (6.0, Verdict::WithinNoise), (2.0, Verdict::Lower)]
        );
    }
}
