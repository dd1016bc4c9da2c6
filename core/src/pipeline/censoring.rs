//! Replicas that sat at a bound. Without utilization, they do not show how far beyond it the demand went.

use crate::error::{Error, Result};
use crate::scenario::WorkloadRule;
use crate::step_series::StepSeries;
use crate::trace::{Hpa, ObjectKey};
use crate::traits::DemandRecord;

/// A workload sits at a count if it has that for this share of the time.
const SITS: f64 = 0.1;

pub(super) fn sits_at_a_bound(record: &DemandRecord, hpas: &StepSeries<Option<Hpa>>) -> bool {
    let mut bounds = hpas.points().iter().flat_map(|(_, hpa)| hpa).flat_map(|hpa| [hpa.min, hpa.max]);
    bounds.any(|bound| bound > 0 && record.replicas.stays_at(bound, record.end).1 >= SITS)
}

/// Refuses a rule that only frees a workload from a count that it sat at again and again. The samples would be as if
/// there were no rule, which reads as "that bound never mattered".
pub(super) fn check_loosened_bounds(workload: &ObjectKey, record: &DemandRecord, rule: &WorkloadRule) -> Result<()> {
    let counts = || record.replicas.values().filter(|count| *count > 0);
    let below = counts().min().filter(|fewest| *fewest > 1 && rule.min.is_some_and(|min| i64::from(min) < *fewest));
    let above = counts().max().filter(|most| rule.max.is_some_and(|max| i64::from(max) > *most));
    for (key, count) in [("min", below), ("max", above)] {
        if let Some((count, (2.., share @ SITS..))) =
            count.map(|count| (count, record.replicas.stays_at(count, record.end)))
        {
            return Err(Error::input(
                format!("the scenario's `{key}`"),
                format!(
                    "{workload} sat at {count} replicas for {:.0}% of the recording, and replicas alone do not show what it \
                     would do beyond that; record or import its utilization and its HPA's target, or leave it out of the rule",
                    100.0 * share
                ),
            ));
        }
    }
    Ok(())
}
