use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::mean;
use skx_core::{Catalog, Comparison, Goal, Metric, ObjectKey, Score, Spec, Trace};

use crate::distance::total_variation;
use crate::history::compared_workloads;

/// How many fields one event changes: the paper's reason for contracting.
///
/// An event is all that happens in one second. Its fields are the replicas, each request and the rest of the manifest
/// of each workload; a creation or a deletion is one. `composite` is the total variation between the real and the
/// synthetic counts, and lower is better. `composite_share` is the share of synthetic events that change more than one
/// field, and `composite_share_real` that of real ones.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Composite {}

skx_core::register!(Metric, Composite);

#[typetag::serde(name = "composite")]
impl Metric for Composite {
    fn score(&self, comparison: &Comparison<'_>) -> Vec<Score> {
        let (workloads, span) = (compared_workloads(comparison), comparison.real.duration());
        let real = fields_per_event(comparison.real, &workloads, span);
        let samples: Vec<_> =
            comparison.samples.iter().map(|sample| fields_per_event(sample, &workloads, span)).collect();
        let share = |events: &[i64], whose: &str| match events {
            [] => Err(format!("{whose} has a change")),
            _ => Ok(mean(events.iter().map(|&fields| f64::from(fields > 1)))),
        };
        let pooled = samples.concat();
        let has_event = |prefix: &Trace| !fields_per_event(prefix, &workloads, prefix.duration()).is_empty();
        let distance = if real.is_empty() && pooled.is_empty() && !comparison.prefix.is_some_and(has_event) {
            Err("no trace has a change".to_owned())
        } else {
            Ok(mean(samples.iter().map(|sample| total_variation(&real, sample))))
        };
        vec![
            Score::new("composite", distance),
            Score::new("composite_share", share(&pooled, "no sample")),
            Score::new("composite_share_real", share(&real, "no real event")),
        ]
    }

    fn goal(&self, score: &str) -> Option<Goal> {
        (score == "composite").then_some(Goal::Lower)
    }
}

fn fields_per_event(trace: &Trace, workloads: &[&ObjectKey], span: i64) -> Vec<i64> {
    let mut compared = vec![false; trace.catalog().objects().len()];
    workloads.iter().filter_map(|key| trace.catalog().find(key)).for_each(|object| compared[object.index()] = true);
    let changes = trace.transitions().filter(|(_, change)| compared[change.object.index()]);
    let changes = changes.filter(|(_, change)| (1..=span).contains(&(change.time - trace.start())));
    let counts: Vec<_> = changes
        .map(|(from, change)| (change.time, fields_changed(trace.catalog(), from, change.to.as_ref())))
        .collect();
    counts.chunk_by(|a, b| a.0 == b.0).map(|event| event.iter().map(|(_, fields)| *fields as i64).sum()).collect()
}

fn fields_changed(catalog: &Catalog, from: Option<&Spec>, to: Option<&Spec>) -> usize {
    let (Some(from), Some(to)) = (from, to) else { return 1 };
    let requests = from.requests.iter().zip(&to.requests).flat_map(|(from, to)| from.0.into_iter().zip(to.0));
    let numbers = usize::from(from.replicas != to.replicas) + requests.filter(|(from, to)| from != to).count();
    // A limit that moves with its request is not a second field.
    let rest =
        from.manifest != to.manifest && catalog.manifest(from.manifest).body() != catalog.manifest(to.manifest).body();
    (numbers + usize::from(rest)).max(1)
}
