//! Which workloads the output has. A scale above 1 walks a graph several times, and one below 1 leaves some out.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::observations::Observations;
use crate::trace::{Catalog, Change, ManifestId, ObjectId, Spec};

const MAX_WORKLOADS: f64 = 1e6;
/// Keeps the selectors of a workload's copies apart.
const COPY_LABEL: &str = "skx-copy";

pub(super) struct Cast {
    /// The input's, and the copies.
    pub catalog: Arc<Catalog>,
    pub parts: Vec<Part>,
}

/// One walk of one scope.
pub(super) struct Part {
    pub scope: usize,
    /// What each member is in the output, if it is there.
    stand_ins: Vec<Option<StandIn>>,
}

struct StandIn {
    object: ObjectId,
    /// Empty if it keeps the member's manifests.
    manifests: BTreeMap<ManifestId, ManifestId>,
}

impl Part {
    pub fn change(&self, member: usize, time: i64, to: Option<Spec>) -> Option<Change> {
        let stand_in = self.stand_ins[member].as_ref()?;
        let to =
            to.map(|spec| Spec { manifest: *stand_in.manifests.get(&spec.manifest).unwrap_or(&spec.manifest), ..spec });
        Some(Change { time, object: stand_in.object, to })
    }
}

impl Cast {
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
        let (mut catalog, mut parts) = (input.clone(), Vec::new());
        for copy in 0..copies {
            // A partial copy takes evenly spaced ranks, so that it has its share of busy workloads and of still ones.
            let size = (wanted - copy * total).min(total);
            let picks_up_to = |rank: usize| (2 * rank * size + total) / (2 * total);
            let mut stand_in = |object: ObjectId| {
                if picks_up_to(ranks[&object] + 1) == picks_up_to(ranks[&object]) {
                    return None;
                }
                let mut stand_in = StandIn { object, manifests: BTreeMap::new() };
                let (key, number) = (input.key(object), (copy + 1).to_string());
                let key = if copy == 0 { key.clone() } else { catalog.unused_key(key, &number) };
                for manifest in input.manifests_of(object).filter(|_| copies > 1) {
                    let labelled = Arc::new(input.manifest(manifest).with_selector_label(COPY_LABEL, &number));
                    let (object, labelled) = Arc::make_mut(&mut catalog).add(key.clone(), labelled);
                    stand_in.object = object;
                    stand_in.manifests.insert(manifest, labelled);
                }
                Some(stand_in)
            };
            for scope in &observed.scopes {
                let stand_ins: Vec<_> = scope.members.iter().map(|member| stand_in(member.object)).collect();
                if stand_ins.iter().any(Option::is_some) {
                    parts.push(Part { scope: scope.index, stand_ins });
                }
            }
        }
        Ok(Self { catalog, parts })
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
