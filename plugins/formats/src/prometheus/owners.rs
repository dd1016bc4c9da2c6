//! Which workload a pod belongs to: as kube-state-metrics says, or else as its name shows.

use std::collections::{BTreeMap, BTreeSet};

use super::queries::{POD_OWNERS, REPLICA_SET_OWNERS};
use super::reply::Series;
use crate::timeline::Kind;

/// A workload's kind, namespace and name.
pub type Workload<'a> = (Kind, &'a str, &'a str);

/// The letters that a hash of a pod template can have.
const HASH_LETTERS: &str = "456789bcdf";
/// Kubernetes cuts the start of a pod's name to this length, and then adds five random letters.
const LONGEST_STEM: usize = 58;
const RANDOM_LETTERS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// It is called WORKLOAD-WORD-WORD, as the pod of a Job may be too.
    Weak,
    Strong,
}

/// The kind and name of the owner of each pod and ReplicaSet, by namespace and name.
#[derive(Default)]
pub struct Owners<'a> {
    of_pods: BTreeMap<(&'a str, &'a str), (&'a str, &'a str)>,
    of_replica_sets: BTreeMap<(&'a str, &'a str), (&'a str, &'a str)>,
}

impl<'a> Owners<'a> {
    /// Gives whether the series was one of owners.
    pub fn add(&mut self, series: &'a Series) -> bool {
        let (owners, owned) = match (series.label("replicaset"), series.own_label("pod")) {
            (Some(set), _) if series.may_be(REPLICA_SET_OWNERS) => (&mut self.of_replica_sets, set),
            (_, Some(pod)) if series.may_be(POD_OWNERS) => (&mut self.of_pods, pod),
            _ => return false,
        };
        let [kind, name] = ["owner_kind", "owner_name"].map(|label| series.label(label).unwrap_or_default());
        if kind.is_empty() && series.label("__name__").is_none() {
            return false;
        }
        if series.label("owner_is_controller") != Some("false") {
            // A pod may have had no owner before it was adopted.
            let known = owners.entry((series.namespace(), owned)).or_insert((kind, name));
            *known = (kind, name).max(*known);
        }
        true
    }

    pub fn are_known(&self) -> bool {
        !self.of_pods.is_empty()
    }

    pub fn job_of(&self, namespace: &'a str, pod: &'a str) -> Option<&'a str> {
        self.of_pods.get(&(namespace, pod)).filter(|(kind, _)| *kind == "Job").map(|(_, name)| *name)
    }

    /// Argo Rollouts, which a trace has as Deployments.
    pub fn rollouts(&self) -> impl Iterator<Item = Workload<'a>> {
        let owned = self.of_replica_sets.iter().filter(|(_, (kind, _))| *kind == "Rollout");
        owned.map(|((namespace, _), (_, name))| (Kind::Deployment, *namespace, *name))
    }

    /// The one among `workloads` that made a pod.
    pub fn find(
        &self,
        namespace: &'a str,
        pod: &'a str,
        workloads: &BTreeSet<Workload<'a>>,
    ) -> Option<(Workload<'a>, Evidence)> {
        let known = |kind: Kind, name: &'a str| workloads.get(&(kind, namespace, name)).copied();
        let stated = match self.of_pods.get(&(namespace, pod)) {
            None => return by_name(namespace, pod, workloads),
            Some(("StatefulSet", name)) => known(Kind::StatefulSet, name),
            Some(("DaemonSet", name)) => known(Kind::DaemonSet, name),
            Some(("ReplicaSet", set)) => match self.of_replica_sets.get(&(namespace, set)) {
                Some(("Deployment" | "Rollout", name)) => known(Kind::Deployment, name),
                Some(_) => None,
                None => known(Kind::Deployment, set.rsplit_once('-')?.0),
            },
            Some(_) => None,
        };
        Some((stated?, Evidence::Strong))
    }
}

/// A pod is called WORKLOAD-ORDINAL or WORKLOAD-HASH-SUFFIX, if that is short enough.
fn by_name<'a>(
    namespace: &'a str,
    pod: &'a str,
    workloads: &BTreeSet<Workload<'a>>,
) -> Option<(Workload<'a>, Evidence)> {
    let known = |kind: Kind, name: &'a str| workloads.get(&(kind, namespace, name)).copied();
    let is_hash = |text: &str| text.chars().all(|letter| HASH_LETTERS.contains(letter));
    let (stem, last) = pod.rsplit_once('-').unwrap_or_default();
    if let Some(set) = known(Kind::StatefulSet, stem).filter(|_| last.parse::<u32>().is_ok()) {
        return Some((set, Evidence::Strong));
    }
    if let Some(cut) = pod.get(..LONGEST_STEM).filter(|_| pod.len() == LONGEST_STEM + RANDOM_LETTERS) {
        let fits = |name: &str| match cut.strip_prefix(name).and_then(|rest| rest.strip_prefix('-')) {
            Some(hash) => is_hash(hash.trim_end_matches('-')),
            None => name.starts_with(cut),
        };
        let fitting =
            workloads.iter().filter(|(kind, own, name)| *kind == Kind::Deployment && *own == namespace && fits(name));
        return if let [only] = fitting.collect::<Vec<_>>()[..] { Some((*only, Evidence::Strong)) } else { None };
    }
    let (name, hash) = stem.rsplit_once('-')?;
    let evidence = if hash.len() > RANDOM_LETTERS && is_hash(hash) { Evidence::Strong } else { Evidence::Weak };
    // No hash spells a word, such as `migrate`.
    let is_word = hash.len() > 3 && hash.contains(['a', 'e', 'i', 'o', 'u']) && hash.chars().all(char::is_alphabetic);
    known(Kind::Deployment, name).filter(|_| !is_word).map(|workload| (workload, evidence))
}
