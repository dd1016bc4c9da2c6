//! From trials to means, intervals and paired comparisons.

use std::collections::HashSet;

use skx_core::summary::mean_if_any;
use skx_core::{Difference, Estimate, Result, ScoreValue, VariantResult};

use crate::analysis::statistics::{Sample, Unit, correct, paired};
use crate::run::manifest::VariantEntry;
use crate::run::trial::Findings;

pub(crate) struct VariantTrials<'a> {
    pub variant: &'a VariantEntry,
    /// Of each trial, by recording, then by seed, then by cut.
    pub findings: Result<Vec<Findings>>,
    pub seconds: Option<f64>,
}

impl VariantTrials<'_> {
    pub fn first(&self) -> Option<&Findings> {
        self.findings.as_ref().ok()?.first()
    }

    fn values(&self, metric: &str) -> Vec<ScoreValue> {
        let value = |findings: &Findings| match findings.scores.iter().find(|score| score.name == metric) {
            Some(score) => score.value.clone(),
            None => ScoreValue::Undefined("its trials do not give this score".into()),
        };
        self.findings.iter().flatten().map(value).collect()
    }
}

/// One score in the trials of one variant.
pub(crate) struct Scored {
    values: Vec<ScoreValue>,
    /// Whether it has the score in every trial in which any variant has. If not, the trials that it lacks may well be
    /// its worst, and a mean of the rest would flatter it.
    is_complete: bool,
}

impl Scored {
    /// For each of the variants of a table.
    pub fn of_each(variants: &[VariantTrials<'_>], metric: &str) -> Vec<Self> {
        let all: Vec<_> = variants.iter().map(|trials| trials.values(metric)).collect();
        let has = |values: &[ScoreValue], trial: usize| values.get(trial).and_then(ScoreValue::number).is_some();
        let trials = 0..all.iter().map(Vec::len).max().unwrap_or(0);
        let measurable: Vec<usize> = trials.filter(|&trial| all.iter().any(|values| has(values, trial))).collect();
        let scored = |values: Vec<_>| Self { is_complete: measurable.iter().all(|&trial| has(&values, trial)), values };
        all.into_iter().map(scored).collect()
    }

    /// The mean of each `trials_per_unit` trials in a row. `None` if the variant is not complete.
    pub fn unit_means(&self, trials_per_unit: usize) -> Option<Vec<Option<f64>>> {
        let mean = |unit: &[ScoreValue]| mean_if_any(unit.iter().filter_map(ScoreValue::number));
        self.is_complete.then(|| self.values.chunks(trials_per_unit).map(mean).collect())
    }
}

/// The rows of a table. Each `trials_per_unit` trials in a row are averaged into one independent unit.
pub(crate) fn compare(variants: &[VariantTrials<'_>], trials_per_unit: usize, unit: Unit) -> Vec<VariantResult> {
    let baseline_of = |trials: &VariantTrials<'_>| {
        let against = trials.variant.against.as_ref()?;
        variants.iter().position(|other| other.variant.name == against.variant)
    };
    let baselines: Vec<Option<usize>> = variants.iter().map(baseline_of).collect();
    let row = |(trials, baseline): (&VariantTrials<'_>, &Option<usize>)| VariantResult {
        variant: trials.variant.name.clone(),
        against: baseline.and(trials.variant.against.clone()),
        ordering: trials.variant.levels.iter().find(|level| level.is_ordering()).map(|level| level.value.clone()),
        entry: trials.variant.levels.first().map(|level| (level.entry, level.entry_name.clone())).unwrap_or_default(),
        swept: trials.variant.levels.iter().map(|level| (level.key.clone(), level.value.clone())).collect(),
        failure: trials.findings.as_ref().err().map(ToString::to_string),
        estimates: Vec::new(),
        seconds: trials.seconds,
        figure_data: trials.first().and_then(|findings| findings.figure_data.clone()),
    };
    let mut rows: Vec<VariantResult> = variants.iter().zip(&baselines).map(row).collect();
    // A stage's own numbers, and a command's scores, may come in some trials only.
    let mut seen = HashSet::new();
    let trials = variants.iter().flat_map(|trials| trials.findings.iter().flatten());
    for score in trials.flat_map(|findings| &findings.scores).filter(|score| seen.insert(&score.name)) {
        let scored = Scored::of_each(variants, &score.name);
        let units: Vec<_> = scored.iter().map(|own| own.unit_means(trials_per_unit).unwrap_or_default()).collect();
        let mut differences: Vec<_> =
            units.iter().zip(&baselines).map(|(own, baseline)| paired(own, &units[(*baseline)?], unit)).collect();
        correct(&mut differences);
        for (index, row) in rows.iter_mut().enumerate().filter(|(_, row)| row.failure.is_none()) {
            row.estimates.push(estimate(&score.name, &scored[index].values, &units[index], differences[index]));
        }
    }
    rows
}

fn estimate(metric: &str, values: &[ScoreValue], units: &[Option<f64>], difference: Option<Difference>) -> Estimate {
    let units: Vec<f64> = units.iter().copied().flatten().collect();
    let nevers = values.iter().filter(|value| matches!(value, ScoreValue::Never(_))).count();
    let reasons: Vec<&String> = values
        .iter()
        .filter_map(|value| if let ScoreValue::Undefined(reason) = value { Some(reason) } else { None })
        .collect();
    let never = nevers > 0 && !units.is_empty() && nevers + reasons.len() == values.len();
    let (mut notes, mut footnotes) = (Vec::new(), Vec::new());
    match reasons.first() {
        Some(reason) if units.is_empty() => {
            let reason = if reasons.len() == values.len() {
                reason.to_string()
            } else {
                format!("it lacks trials that another variant has, and a mean of the rest could flatter it ({reason})")
            };
            notes.push(format!("n/a: {reason}"));
            footnotes.push(format!("{metric} is n/a: {reason}."));
        }
        Some(reason) => {
            notes.push(format!("n/a in {} of {} trials: {reason}", reasons.len(), values.len()));
            footnotes.push(format!("{metric} leaves out trials in which it is n/a for every variant: {reason}."));
        }
        None => {}
    }
    if nevers > 0 && !units.is_empty() {
        notes.push(format!("never in {nevers} of {} trials, which count as the tail's length", values.len()));
        footnotes.push(format!("{metric} counts a trial with \"never\" as the tail's length."));
    }
    let interval = Sample::of(&units).map(|sample| sample.interval());
    Estimate {
        metric: metric.to_owned(),
        mean: mean_if_any(units.iter().copied()),
        interval,
        n: units.len(),
        never,
        note: notes.join("; "),
        footnotes,
        difference,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use skx_core::Score;

    use super::*;

    /// The estimate of each variant, from its trials. Two trials are a unit.
    fn estimates(trials: &[[Option<f64>; 4]]) -> Vec<Estimate> {
        let entry = json!({ "name": "v", "against": null, "generator": { "config": null }, "trials": [] });
        let variant: VariantEntry = serde_json::from_value(entry).unwrap();
        let findings = |value: Option<f64>| Findings {
            scores: vec![Score::new("x", value.ok_or("why".to_owned()))],
            ..Findings::default()
        };
        let variants: Vec<_> = trials
            .iter()
            .map(|values| VariantTrials { variant: &variant, findings: Ok(values.map(findings).into()), seconds: None })
            .collect();
        compare(&variants, 2, Unit::Recording).into_iter().flat_map(|row| row.estimates).collect()
    }

    #[test]
    fn a_trial_that_no_variant_can_score_is_left_out_for_all() {
        let found = estimates(&[[Some(1.0), Some(3.0), None, Some(10.0)], [Some(1.0), Some(1.0), None, Some(1.0)]]);
        assert_eq!((found[0].mean, found[0].n, found[1].mean), (Some(6.0), 2, Some(1.0)));
        assert_eq!(found[0].note, "n/a in 1 of 4 trials: why");
    }

    #[test]
    fn a_variant_that_lacks_the_hard_trial_gets_no_mean() {
        let found = estimates(&[[Some(1.0), Some(1.0), Some(9.0), Some(1.0)], [Some(2.0), Some(2.0), None, Some(2.0)]]);
        assert_eq!((found[0].mean, found[1].mean, found[1].n), (Some(3.0), None, 0));
        assert!(found[1].note.contains("could flatter it (why)"));
    }
}
