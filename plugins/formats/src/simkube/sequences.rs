//! The faults that no one object shows: they lie in what follows what.

use std::collections::BTreeSet;

use skx_core::{Change, Hpa, ObjectId, Trace};

use super::findings::{Findings, Severity};
use super::immutable::{changed_immutable_field, is_started_job};

/// A simulated pod takes about this long to go, at the most, and a replay may run many times as fast as its trace.
const SLOWEST_DELETION_SECONDS: i64 = 60;

#[derive(Clone, Default)]
struct Past {
    deleted: Option<i64>,
    has_started: bool,
}

/// `deleted_workloads` has each with its time, also those that were made again at once.
pub(super) fn check_sequences(trace: &Trace, deleted_workloads: &BTreeSet<(ObjectId, i64)>, findings: &mut Findings) {
    let catalog = trace.catalog();
    let mut pasts = vec![Past::default(); catalog.objects().len()];
    for (before, Change { time, object, to }) in trace.transitions() {
        let (key, past) = (catalog.key(*object), &mut pasts[object.index()]);
        let mut add = |severity, cause: &str| findings.add(severity, &format!("time {time}"), format!("{key} {cause}"));
        match (before, to) {
            (Some(before), Some(after)) => {
                if let Some(field) = changed_immutable_field(catalog, *object, [before, after], past.has_started)
                    && !deleted_workloads.contains(&(*object, *time))
                {
                    add(Severity::Problem, &format!("changes its `{field}`, which Kubernetes refuses"));
                }
            }
            (None, Some(_)) if key.is_job_or_pod() => {
                if past.deleted.is_some_and(|deleted| time - deleted < SLOWEST_DELETION_SECONDS) {
                    add(Severity::Problem, "is made again just after its deletion, which the driver does not wait for");
                }
            }
            (None, _) => {}
            (Some(_), None) => {
                let mut pods =
                    trace.lifecycles().get(object).into_iter().flat_map(|lists| lists.values().flatten()).peekable();
                if past.has_started && (pods.peek().is_none() || pods.any(|pod| pod.end.is_none())) {
                    add(
                        Severity::Note,
                        "is deleted, and SimKube leaves its pods running, where `skx replay` ends them",
                    );
                }
                *past = Past { deleted: Some(*time), has_started: false };
            }
        }
        past.has_started |= to.as_ref().is_some_and(|spec| is_started_job(catalog, *object, spec));
    }
    check_autoscalers(trace, findings);
}

/// An HPA scales a workload back into its bounds, and then owns the replicas that the driver's next apply sets.
fn check_autoscalers(trace: &Trace, findings: &mut Findings) {
    let catalog = trace.catalog();
    let live = catalog.objects().filter(|(_, key)| key.is_autoscaler());
    let manifests = live.flat_map(|(object, key)| catalog.manifests_of(object).map(move |manifest| (key, manifest)));
    let targets: Vec<_> = manifests
        .filter_map(|(key, manifest)| catalog.find(&Hpa::of(key, catalog.manifest(manifest).body())?.0))
        .collect();
    if targets.is_empty() {
        return;
    }
    let histories = trace.hpas();
    for Change { time, object, to } in trace.changes().iter().filter(|change| targets.contains(&change.object)) {
        let bounds = histories.get(object).and_then(|history| history.get(*time)?.as_ref());
        // An HPA leaves a workload with no replicas alone.
        if let (Some(bounds), Some(spec)) = (bounds, to)
            && spec.replicas > 0
            && !(bounds.min..=bounds.max).contains(&spec.replicas.into())
        {
            let message = format!(
                "{} has replicas outside its HPA's bounds; the HPA rescales it, and the next apply conflicts",
                catalog.key(*object)
            );
            findings.add(Severity::Problem, &format!("time {time}"), message);
        }
    }
}
