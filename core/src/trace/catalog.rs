//! The objects and manifests of a trace, each stored once behind an integer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Spec;
use super::ids::{ManifestId, ObjectId};
use super::manifest::Manifest;
use super::object::ObjectKey;
use super::references::retain_references;

/// What the ids in a trace stand for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Catalog {
    objects: IndexSet<ObjectKey>,
    manifests: IndexSet<Arc<Manifest>>,
    /// Each object's manifests.
    uses: BTreeSet<(ObjectId, ManifestId)>,
    /// The JSON pointers to the pod templates of custom kinds, by [`ObjectKey::gvk`].
    pub(super) custom_templates: BTreeMap<String, Vec<String>>,
}

impl Catalog {
    /// For each object of `other`, the workload here that it is another run of. Runs are often made in a namespace
    /// each, so a name that only one workload here has is enough.
    pub fn namesakes(&self, other: &Self) -> Vec<Option<ObjectId>> {
        let mut by_name = std::collections::BTreeMap::<&str, Option<ObjectId>>::new();
        for (workload, key) in self.workloads() {
            by_name.entry(&key.name).and_modify(|only| *only = None).or_insert(Some(workload));
        }
        let namesake = |key: &ObjectKey| self.find(key).or_else(|| *by_name.get(key.name.as_str())?);
        other.objects().map(|(_, key)| namesake(key).filter(|_| key.is_workload())).collect()
    }

    pub(crate) fn add(&mut self, key: ObjectKey, manifest: Arc<Manifest>) -> (ObjectId, ManifestId) {
        let object = ObjectId(self.objects.insert_full(key).0 as u32);
        let manifest = ManifestId(self.manifests.insert_full(manifest).0 as u32);
        self.uses.insert((object, manifest));
        (object, manifest)
    }

    /// A key like `original` that no object has yet, whose name ends in `-suffix`.
    pub fn unused_key(&self, original: &ObjectKey, suffix: &str) -> ObjectKey {
        // The longest name that a CronJob or a StatefulSet may have.
        const MAX_NAME: usize = 52;
        let mut attempt = 1;
        loop {
            let ending = if attempt == 1 { format!("-{suffix}") } else { format!("-{suffix}-{attempt}") };
            let stem: String = original.name.chars().take(MAX_NAME.saturating_sub(ending.len())).collect();
            let key = ObjectKey { name: format!("{}{ending}", stem.trim_end_matches(['-', '.'])), ..original.clone() };
            if self.find(&key).is_none() {
                return key;
            }
            attempt += 1;
        }
    }

    /// Every object, in the order of first appearance.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectId, &ObjectKey)> {
        self.objects.iter().enumerate().map(|(index, key)| (ObjectId(index as u32), key))
    }

    /// The objects that are workloads.
    pub fn workloads(&self) -> impl Iterator<Item = (ObjectId, &ObjectKey)> {
        self.objects().filter(|(_, key)| key.is_workload())
    }

    /// The identity of an object of this catalog.
    pub fn key(&self, object: ObjectId) -> &ObjectKey {
        &self.objects[object.index()]
    }

    /// The id of an object, if the trace has it.
    pub fn find(&self, key: &ObjectKey) -> Option<ObjectId> {
        self.objects.get_index_of(key).map(|index| ObjectId(index as u32))
    }

    /// A manifest of this catalog.
    #[inline]
    pub fn manifest(&self, manifest: ManifestId) -> &Arc<Manifest> {
        &self.manifests[manifest.0 as usize]
    }

    /// Every manifest that an object ever has.
    pub fn manifests_of(&self, object: ObjectId) -> impl Iterator<Item = ManifestId> {
        self.uses.range((object, ManifestId(0))..=(object, ManifestId(u32::MAX))).map(|(_, manifest)| *manifest)
    }

    /// The whole Kubernetes object.
    pub fn render(&self, object: ObjectId, spec: &Spec) -> Value {
        self.manifest(spec.manifest).join(self.key(object), spec.replicas, &spec.requests)
    }

    /// The JSON pointers to the pod templates of an object's kind.
    pub fn template_paths(&self, key: &ObjectKey) -> Vec<&str> {
        match key.template_path() {
            Some(path) => vec![path],
            None => self.custom_templates.get(&key.gvk()).into_iter().flatten().map(String::as_str).collect(),
        }
    }

    /// The ServiceAccounts, Secrets and ConfigMaps that an object's pods need under a manifest.
    pub fn references(&self, object: ObjectId, manifest: ManifestId) -> BTreeSet<ObjectKey> {
        let key = self.key(object);
        let mut found = BTreeSet::new();
        for template in
            self.template_paths(key).into_iter().filter_map(|path| self.manifest(manifest).body().pointer(path))
        {
            retain_references(&mut template.clone(), &mut |kind, name| {
                found.insert(ObjectKey::new("v1", kind, &key.namespace, name));
                true
            });
        }
        found
    }

    /// Everything that any object ever refers to, whether or not the trace has it.
    pub fn all_references(&self) -> BTreeSet<ObjectKey> {
        self.uses.iter().flat_map(|&(object, manifest)| self.references(object, manifest)).collect()
    }
}
