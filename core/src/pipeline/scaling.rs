//! Which workloads the output has. A scale above 1 walks a graph several times, and one below 1 leaves some out.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::model::Observations;
use crate::trace::{Catalog, Change, ManifestId, ObjectId, Spec};

/// As many objects as a trace may have, so that the output can be read again.
const MAX_WORKLOADS: f64 = 1e6;
/// Keeps the selectors of a workload's copies apart.
const COPY_LABEL: &str = "skx-copy";

pub(super) struct Scaling {
    /// The input's, and the copies.
    pub catalog: Arc<Catalog>,
    pub scopes: Vec<ScopeCopy>,
}

/// One walk of one scope.
pub(super) struct ScopeCopy {
    pub scope: usize,
    /// What each member is in the output, if it is there.
    workloads: Vec<Option<WorkloadCopy>>,
}

struct WorkloadCopy {
    object: ObjectId,
    /// Empty if it keeps the member's manifests.
    manifests: BTreeMap<ManifestId, ManifestId>,
}

impl ScopeCopy {
    pub fn change(&self, member: usize, time: i64, to: Option<Spec>) -> Option<Change> {
        let workload = self.workloads[member].as_ref()?;
        let to =
            to.map(|spec| Spec { manifest: *workload.manifests.get(&spec.manifest).unwrap_or(&spec.manifest), ..spec });
        Some(Change { time, object: workload.object, to })
    }
}

impl Scaling {
    /// Each workload of the output, and then the one of the input that it stands for.
    pub fn copies<'a>(&'a self, observed: &'a Observations) -> impl Iterator<Item = (ObjectId, ObjectId)> + 'a {
        let members =
            self.scopes.iter().flat_map(|copy| copy.workloads.iter().zip(&observed.scopes[copy.scope].members));
        members.filter_map(|(workload, member)| Some((workload.as_ref()?.object, member.object)))
    }

    pub fn new(observed: &Observations, scale: f64) -> Result<Self> {
        let input = &observed.catalog;
        let ranks = activity_ranks(observed);
        let wanted = (scale * ranks.len() as f64).round().max(1.0);
        if !(scale > 0.0 && wanted <= MAX_WORKLOADS) {
            return Err(Error::Input(format!(
                "the scale {scale} must be above 0, and make {MAX_WORKLOADS} workloads at most"
            )));
        }
        let (total, wanted) = (ranks.len().max(1), wanted as usize);
        let copies = wanted.div_ceil(total);
        let (mut catalog, mut scopes) = (input.clone(), Vec::new());
        for copy in 0..copies {
            // A partial copy takes evenly spaced ranks, so that it has its share of busy workloads and of still ones.
            let size = (wanted - copy * total).min(total);
            let picks_up_to = |rank: usize| (2 * rank * size + total) / (2 * total);
            let mut copy_of = |object: ObjectId| {
                if picks_up_to(ranks[&object] + 1) == picks_up_to(ranks[&object]) {
                    return None;
                }
                let mut workload = WorkloadCopy { object, manifests: BTreeMap::new() };
                let (key, number) = (input.key(object), (copy + 1).to_string());
                let key = if copy == 0 { key.clone() } else { catalog.unused_key(key, &number) };
                if copies == 1 {
                    return Some(workload);
                }
                for manifest in input.manifests_of(object) {
                    let labelled = Arc::new(input.manifest(manifest).with_selector_label(COPY_LABEL, &number));
                    let (object, labelled) = Arc::make_mut(&mut catalog).add(key.clone(), labelled);
                    workload.object = object;
                    workload.manifests.insert(manifest, labelled);
                }
                Some(workload)
            };
            for scope in &observed.scopes {
                let workloads: Vec<_> = scope.members.iter().map(|member| copy_of(member.object)).collect();
                if workloads.iter().any(Option::is_some) {
                    scopes.push(ScopeCopy { scope: scope.index, workloads });
                }
            }
        }
        Ok(Self { catalog, scopes })
    }
}

/// Each workload's place when they are sorted by their number of changes.
fn activity_ranks(observed: &Observations) -> BTreeMap<ObjectId, usize> {
    let mut changes = vec![0; observed.catalog.objects().len()];
    observed
        .traces
        .iter()
        .flat_map(|trace| trace.later_changes())
        .for_each(|change| changes[change.object.index()] += 1);
    let mut workloads: Vec<ObjectId> = observed.catalog.workloads().map(|(object, _)| object).collect();
    workloads.sort_by_key(|object| changes[object.index()]);
    workloads.into_iter().zip(0..).collect()
}
