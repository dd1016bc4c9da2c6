//! What a reader must know before believing the scores.

use skx_core::summary::SAMPLES_FOR_A_BAND;
use skx_core::{Comparison, Measure, ObjectKey, Trace};
use skx_metrics::{compared_workloads, share_above_peak};

/// A sentence for each caution. Fails if the traces cannot be compared. `is_cut` says that the prefix and the real
/// trace are two parts of one file.
pub fn of(comparison: &Comparison<'_>, is_cut: bool) -> Result<Vec<String>, String> {
    let all = [training_data(comparison, is_cut), lengths(comparison), names(comparison)?, band(comparison)];
    Ok(all.into_iter().flatten().collect())
}

fn training_data(comparison: &Comparison<'_>, is_cut: bool) -> Option<String> {
    let Comparison { real, samples, prefix, prior, .. } = *comparison;
    let starts_inside = |sample: &Trace| real.start() < sample.start() && sample.start() < real.end();
    let caution = if prefix.into_iter().chain(prior).any(|known| known.gives_away(real)) {
        "the prefix or a prior has the real trace's own changes, so this scores against the training data".to_owned()
    } else if prefix.is_none() && samples.iter().all(starts_inside) {
        let cut = samples[0].start() - real.start();
        format!("the synthetic traces start inside the real one; if they continue it, pass --cut {cut}s")
    } else if prefix.is_none() {
        "nothing is held back: if the synthetic traces were made from the real one, this scores them against their \
         training data, which flatters them. `skx check` makes a fair test"
            .to_owned()
    } else if is_cut && samples.iter().any(|sample| sample.start() != real.start()) {
        "the synthetic traces do not start at the cut: if they were made from the whole trace, this scores them \
         against their training data. `skx check` makes a fair test"
            .to_owned()
    } else {
        return None;
    };
    Some(caution)
}

fn lengths(comparison: &Comparison<'_>) -> Option<String> {
    let (real, lengths) = (comparison.real.duration(), comparison.samples.iter().map(Trace::duration));
    let (shortest, longest) = (lengths.clone().min()?, lengths.max()?);
    if shortest < real {
        return Some(format!(
            "a synthetic trace lasts only {shortest} s, so only that much of the real {real} s is scored"
        ));
    }
    (longest > real).then(|| {
        let above = |measure: Measure| {
            Some(format!(
                "{:.0}% of the time in {}",
                100.0 * share_above_peak(comparison, measure)?,
                measure.total_name()
            ))
        };
        format!(
            "only the first {real} s of the synthetic traces' {longest} s are scored, since the real trace is no \
             longer. Over their whole length they are above its peak {}",
            Vec::from_iter(Measure::ALL.into_iter().filter_map(above)).join(", ")
        )
    })
}

fn names(comparison: &Comparison<'_>) -> Result<Option<String>, String> {
    let compared = compared_workloads(comparison);
    let is_in = |trace: &Trace, key: &ObjectKey| trace.catalog().find(key).is_some();
    let lacking = |is_there: &dyn Fn(&ObjectKey) -> bool| compared.iter().filter(|key| !is_there(key)).count();
    let Some(first) = compared.first() else { return Ok(None) };
    if lacking(&|key| is_in(comparison.real, key)) == compared.len() {
        return Err(format!("it has no workload name in common with the prefix, which has {first}"));
    }
    let missing = lacking(&|key| comparison.samples.iter().any(|sample| is_in(sample, key)));
    if missing == compared.len() {
        return Err(format!(
            "the synthetic traces have no workload name in common with it, such as {first}, so there is nothing to \
             score. Traces that were made with --anonymize have other names"
        ));
    }
    let known = |key: &ObjectKey| is_in(comparison.prefix.unwrap_or(comparison.real), key);
    let extra = |sample: &Trace| sample.catalog().workloads().filter(|(_, key)| !known(key)).count();
    let extra = comparison.samples.iter().map(extra).max().unwrap_or(0);
    Ok((missing + extra > 0).then(|| {
        format!(
            "workloads are matched by name: {missing} of the real {} are in no synthetic trace and count as having no \
             replicas, and {extra} synthetic ones have no real match and are not scored",
            compared.len()
        )
    }))
}

fn band(comparison: &Comparison<'_>) -> Option<String> {
    let count = comparison.samples.len();
    (2..SAMPLES_FOR_A_BAND).contains(&count).then(|| {
        format!(
            "a 90% band needs {SAMPLES_FOR_A_BAND} samples; with {count}, `outside` can be {:.2} even for a perfect generator",
            2.0 / (count as f64 + 1.0)
        )
    })
}
