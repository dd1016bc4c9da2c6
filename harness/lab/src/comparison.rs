//! From trials to means, intervals and paired comparisons.

use skx_core::{Difference, Estimate, Result, Score, ScoreValue, VariantResult, Verdict};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::variants::Variant;

const LEVEL: f64 = 0.05;
/// Values that differ by less than this share differ by rounding.
const ROUNDING: f64 = 1e-9;

pub(crate) struct VariantTrials<'a> {
    pub variant: &'a Variant,
    /// The scores of each trial, by recording, then by seed, then by cut.
    pub scores: Result<Vec<Vec<Score>>>,
}

impl VariantTrials<'_> {
    fn values(&self, metric: usize) -> Vec<&ScoreValue> {
        self.scores.iter().flatten().filter_map(|trial| Some(&trial.get(metric)?.value)).collect()
    }
}

/// The rows of a table. Each `trials_per_unit` trials in a row are averaged into one independent unit.
pub(crate) fn compare(variants: &[VariantTrials<'_>], trials_per_unit: usize) -> Vec<VariantResult> {
    let row = |trials: &VariantTrials<'_>| VariantResult {
        variant: trials.variant.name.clone(),
        against: trials.variant.against.clone(),
        failure: trials.scores.as_ref().err().map(ToString::to_string),
        estimates: Vec::new(),
    };
    let mut rows: Vec<VariantResult> = variants.iter().map(row).collect();
    let names = variants.iter().find_map(|trials| trials.scores.as_ref().ok()?.first());
    for (metric, score) in names.into_iter().flatten().enumerate() {
        let units: Vec<_> = variants.iter().map(|trials| unit_means(&trials.values(metric), trials_per_unit)).collect();
        let test = |(trials, own): (&VariantTrials<'_>, &Vec<Option<f64>>)| {
            let against = trials.variant.against.as_ref()?;
            paired_test(own, &units[variants.iter().position(|other| other.variant.name == against.variant)?])
        };
        let differences = holm(variants.iter().zip(&units).map(test).collect());
        for (index, difference) in
            differences.into_iter().enumerate().filter(|(index, _)| variants[*index].scores.is_ok())
        {
            rows[index].estimates.push(estimate(
                &score.name,
                &variants[index].values(metric),
                &units[index],
                difference,
            ));
        }
    }
    rows
}

fn unit_means(values: &[&ScoreValue], trials_per_unit: usize) -> Vec<Option<f64>> {
    let number = |value: &&ScoreValue| match value {
        ScoreValue::Number(number) | ScoreValue::Never(number) => Some(*number),
        ScoreValue::Undefined(_) => None,
    };
    values.chunks(trials_per_unit).map(|unit| mean(&unit.iter().filter_map(number).collect::<Vec<_>>())).collect()
}

fn estimate(metric: &str, values: &[&ScoreValue], units: &[Option<f64>], difference: Option<Difference>) -> Estimate {
    let units: Vec<f64> = units.iter().copied().flatten().collect();
    let nevers = values.iter().filter(|value| matches!(value, ScoreValue::Never(_))).count();
    let reasons: Vec<&String> = values
        .iter()
        .filter_map(|value| if let ScoreValue::Undefined(reason) = value { Some(reason) } else { None })
        .collect();
    let never = nevers > 0 && nevers + reasons.len() == values.len();
    let mut notes = Vec::new();
    match reasons.first() {
        Some(reason) if units.is_empty() => notes.push(format!("n/a: {reason}")),
        Some(reason) => notes.push(format!("n/a in {} of {} trials: {reason}", reasons.len(), values.len())),
        None => {}
    }
    if nevers > 0 {
        notes.push(format!("never in {nevers} of {} trials, which count as the tail's length", values.len()));
    }
    let interval = Spread::of(&units).map(|spread| {
        let half = spread.distribution.inverse_cdf(1.0 - LEVEL / 2.0) * spread.standard_error;
        (spread.mean - half, spread.mean + half)
    });
    Estimate {
        metric: metric.to_owned(),
        mean: mean(&units),
        interval,
        n: units.len(),
        never,
        note: notes.join("; "),
        difference,
    }
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

struct Spread {
    mean: f64,
    standard_error: f64,
    distribution: StudentsT,
}

impl Spread {
    /// `None` for fewer than two values.
    fn of(values: &[f64]) -> Option<Self> {
        let (mean, count) = (mean(values)?, values.len() as f64);
        let distribution = StudentsT::new(0.0, 1.0, count - 1.0).ok()?;
        let error = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0) / count).sqrt();
        Some(Self { mean, standard_error: if error > ROUNDING * mean.abs() { error } else { 0.0 }, distribution })
    }
}

/// The mean difference, and the p-value of a paired t-test, over the units that both have.
fn paired_test(own: &[Option<f64>], baseline: &[Option<f64>]) -> Option<(f64, f64)> {
    let difference = |(own, baseline): (&Option<f64>, &Option<f64>)| {
        own.zip(*baseline).map(
            |(own, baseline)| if (own - baseline).abs() > ROUNDING * baseline.abs() { own - baseline } else { 0.0 },
        )
    };
    let Spread { mean, standard_error, distribution } =
        Spread::of(&own.iter().zip(baseline).filter_map(difference).collect::<Vec<_>>())?;
    Some((
        mean,
        if standard_error > 0.0 { 2.0 * distribution.sf(mean.abs() / standard_error) } else { f64::from(mean == 0.0) },
    ))
}

/// Corrects (difference, p-value) pairs for how many of them there are.
fn holm(tests: Vec<Option<(f64, f64)>>) -> Vec<Option<Difference>> {
    let mut ranked: Vec<(usize, (f64, f64))> =
        tests.iter().enumerate().filter_map(|(index, test)| Some((index, (*test)?))).collect();
    ranked.sort_by(|a, b| a.1.1.total_cmp(&b.1.1));
    let (mut differences, mut p_value) = (vec![None; tests.len()], 0f64);
    for (rank, &(index, (mean, raw))) in ranked.iter().enumerate() {
        p_value = p_value.max(raw * (ranked.len() - rank) as f64).min(1.0);
        let verdict = match mean {
            _ if p_value >= LEVEL => Verdict::WithinNoise,
            ..0.0 => Verdict::Lower,
            _ => Verdict::Higher,
        };
        differences[index] = Some(Difference { mean, p_value, verdict });
    }
    differences
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Student's sleep data, whose results are in every textbook.
    const SLEEP: [[f64; 10]; 2] =
        [[0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0], [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]];

    #[test]
    fn the_paired_test_and_the_interval_match_the_textbook() {
        let (mean, p_value) = paired_test(&SLEEP[0].map(Some), &SLEEP[1].map(Some)).unwrap();
        assert!((mean + 1.58).abs() < 1e-9 && (p_value - 0.002_833).abs() < 1e-6);
        let differences: Vec<_> = SLEEP[0].iter().zip(SLEEP[1]).map(|(a, b)| Some(a - b)).collect();
        let (low, high) = estimate("x", &[], &differences, None).interval.unwrap();
        assert!((low + 2.459_886).abs() < 1e-5 && (high + 0.700_114).abs() < 1e-5);
    }

    #[test]
    fn constant_scores_differ_or_tie_without_noise() {
        assert_eq!(paired_test(&[Some(2.0); 3], &[Some(1.0); 3]), Some((1.0, 0.0)));
        assert_eq!(paired_test(&[Some(0.1 + 0.2); 3], &[Some(0.3); 3]), Some((0.0, 1.0)));
        assert_eq!(paired_test(&[Some(2.0), None], &[Some(1.0); 2]), None);
    }

    #[test]
    fn holm_steps_down() {
        let corrected = holm(vec![Some((1.0, 0.01)), None, Some((1.0, 0.04)), Some((1.0, 0.03)), Some((-1.0, 0.005))]);
        let found: Vec<_> =
            corrected.iter().flatten().map(|test| ((test.p_value * 100.0).round(), test.verdict)).collect();
        assert_eq!(
            found,
            [(3.0, Verdict::Higher), (6.0, Verdict::WithinNoise), (6.0, Verdict::WithinNoise), (2.0, Verdict::Lower)]
        );
    }

    #[test]
    fn seeds_of_one_recording_are_one_unit_and_undefined_trials_are_left_out() {
        let values = [
            ScoreValue::Number(1.0),
            ScoreValue::Never(3.0),
            ScoreValue::Undefined("why".into()),
            ScoreValue::Number(10.0),
        ];
        let values: Vec<_> = values.iter().collect();
        let found = estimate("x", &values, &unit_means(&values, 2), None);
        assert_eq!((found.mean, found.n, found.never), (Some(6.0), 2, false));
        assert!(found.note.starts_with("n/a in 1 of 4 trials: why; never in 1 of 4"));
    }
}
