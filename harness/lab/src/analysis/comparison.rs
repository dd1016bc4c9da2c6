//! From trials to means, intervals and paired comparisons.

use skx_core::summary::mean_if_any;
use skx_core::{Difference, Estimate, Result, ScoreValue, VariantResult};

use crate::analysis::statistics::{Sample, correct, paired};
use crate::run::manifest::VariantEntry;
use crate::run::trial::Findings;

pub(crate) struct VariantTrials<'a> {
    pub variant: &'a VariantEntry,
    /// Of each trial, by recording, then by seed, then by cut.
    pub findings: Result<Vec<Findings>>,
    pub seconds: Option<f64>,
}

impl VariantTrials<'_> {
    fn first(&self) -> Option<&Findings> {
        self.findings.as_ref().ok()?.first()
    }

    fn values(&self, metric: &str) -> Vec<ScoreValue> {
        let value = |findings: &Findings| match findings.scores.iter().find(|score| score.name == metric) {
            Some(score) => score.value.clone(),
            None => ScoreValue::Undefined("its metric did not give this score".into()),
        };
        self.findings.iter().flatten().map(value).collect()
    }
}

/// The rows of a table. Each `trials_per_unit` trials in a row are averaged into one independent unit.
pub(crate) fn compare(variants: &[VariantTrials<'_>], trials_per_unit: usize) -> Vec<VariantResult> {
    let baseline_of = |trials: &VariantTrials<'_>| {
        let against = trials.variant.against.as_ref()?;
        variants.iter().position(|other| other.variant.name == against.variant)
    };
    let baselines: Vec<Option<usize>> = variants.iter().map(baseline_of).collect();
    let row = |(trials, baseline): (&VariantTrials<'_>, &Option<usize>)| VariantResult {
        variant: trials.variant.name.clone(),
        against: baseline.and(trials.variant.against.clone()),
        failure: trials.findings.as_ref().err().map(ToString::to_string),
        estimates: Vec::new(),
        seconds: trials.seconds,
        figure_data: trials.first().and_then(|findings| findings.figure_data.clone()),
    };
    let mut rows: Vec<VariantResult> = variants.iter().zip(&baselines).map(row).collect();
    for score in variants.iter().find_map(VariantTrials::first).into_iter().flat_map(|findings| &findings.scores) {
        let values: Vec<_> = variants.iter().map(|trials| trials.values(&score.name)).collect();
        let units: Vec<_> = values.iter().map(|values| unit_means(values, trials_per_unit)).collect();
        let mut differences: Vec<_> =
            units.iter().zip(&baselines).map(|(own, baseline)| paired(own, &units[(*baseline)?])).collect();
        correct(&mut differences);
        for (index, row) in rows.iter_mut().enumerate().filter(|(_, row)| row.failure.is_none()) {
            row.estimates.push(estimate(&score.name, &values[index], &units[index], differences[index]));
        }
    }
    rows
}

fn unit_means(values: &[ScoreValue], trials_per_unit: usize) -> Vec<Option<f64>> {
    let number = |value: &ScoreValue| match value {
        ScoreValue::Number(number) | ScoreValue::Never(number) => Some(*number),
        _ => None,
    };
    values.chunks(trials_per_unit).map(|unit| mean_if_any(unit.iter().filter_map(number))).collect()
}

fn estimate(metric: &str, values: &[ScoreValue], units: &[Option<f64>], difference: Option<Difference>) -> Estimate {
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
    let interval = Sample::of(&units).map(|sample| sample.interval());
    Estimate {
        metric: metric.to_owned(),
        mean: mean_if_any(units.iter().copied()),
        interval,
        n: units.len(),
        never,
        note: notes.join("; "),
        difference,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_of_one_recording_are_one_unit_and_undefined_trials_are_left_out() {
        let values = [
            ScoreValue::Number(1.0),
            ScoreValue::Never(3.0),
            ScoreValue::Undefined("why".into()),
            ScoreValue::Number(10.0),
        ];
        let found = estimate("x", &values, &unit_means(&values, 2), None);
        assert_eq!((found.mean, found.n, found.never), (Some(6.0), 2, false));
        assert!(found.note.starts_with("n/a in 1 of 4 trials: why; never in 1 of 4"));
    }
}
