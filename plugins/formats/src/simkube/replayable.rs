//! The names and the objects that a file gets, so that SimKube's driver can apply them.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;
use skx_core::{Catalog, Hpa, ObjectId, ObjectKey, Spec, retain_references};

use super::hash::spec_hash;
use super::obstacles::{Obstacle, Provision, remove_obstacles};

/// SimKube puts `virtual-` before a namespace, which may then have 63 characters.
pub(super) const MAX_NAMESPACE: usize = 55;

/// What pods refer to and the trace does not have. The writer removes those references, because SimKube needs them met.
pub fn missing_references(catalog: &Catalog) -> Vec<ObjectKey> {
    catalog.all_references().into_iter().filter(|key| catalog.find(key).is_none()).collect()
}

/// What the writer removes from some objects, because it would stop a simulation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Removal {
    /// A phrase that follows the name of an object, such as "has a scheduling gate that nothing will lift".
    pub cause: &'static str,
    /// What a cluster must have for it to stay.
    pub unless: Option<Provision>,
    /// The objects that have it. There is at least one.
    pub objects: Vec<ObjectKey>,
}

/// What the writer removes from the objects of `catalog`, for a cluster that has the `provided`.
pub fn removals(catalog: &Catalog, provided: &[Provision]) -> Vec<Removal> {
    let (mut by_manifest, mut all) = (BTreeMap::new(), BTreeMap::<_, Removal>::new());
    for (object, key) in catalog.objects() {
        for manifest in catalog.manifests_of(object) {
            let found = by_manifest.entry(manifest).or_insert_with(|| {
                remove_obstacles(
                    key,
                    &mut catalog.manifest(manifest).body().clone(),
                    &catalog.template_paths(key),
                    provided,
                )
            });
            for &&Obstacle { cause, unless, .. } in found.iter() {
                let objects = &mut all.entry(cause).or_insert(Removal { cause, unless, objects: Vec::new() }).objects;
                objects.extend((objects.last() != Some(key)).then(|| key.clone()));
            }
        }
    }
    all.into_values().collect()
}

pub(super) struct Replayable<'a> {
    catalog: &'a Catalog,
    provided: &'a [Provision],
    /// The keys that were made up here.
    made_up: HashSet<ObjectKey>,
}

impl<'a> Replayable<'a> {
    pub fn new(catalog: &'a Catalog, provided: &'a [Provision]) -> Self {
        Self { catalog, provided, made_up: HashSet::new() }
    }

    /// What an object is called in the file when it is created for the `life`th time, from 1.
    ///
    /// The driver does not wait for a deletion, and a Job or Pod is slow to go, so each life of one has its own name.
    pub fn key(&mut self, object: ObjectId, life: usize) -> ObjectKey {
        let own = self.catalog.key(object);
        let mut key = match life {
            _ if self.is_written_as_bounds(object) => {
                self.make_up(&ObjectKey::new("v1", "ConfigMap", &own.namespace, &own.name), "autoscaler")
            }
            1 => own.clone(),
            _ => self.make_up(own, &format!("r{life}")),
        };
        if key.namespace.len() > MAX_NAMESPACE {
            let stem: String = key.namespace.chars().take(MAX_NAMESPACE - 9).collect();
            key.namespace = format!("{stem}-{:08x}", spec_hash(&key.namespace.into()) as u32);
        }
        key
    }

    fn is_written_as_bounds(&self, object: ObjectId) -> bool {
        let (catalog, key) = (self.catalog, self.catalog.key(object));
        key.is_autoscaler()
            && catalog.manifests_of(object).all(|manifest| Hpa::of(key, catalog.manifest(manifest).body()).is_some())
    }

    fn make_up(&mut self, like: &ObjectKey, suffix: &str) -> ObjectKey {
        // Long names are cut, so two may come out alike.
        let (mut key, mut number) = (self.catalog.unused_key(like, suffix), self.made_up.len());
        while !self.made_up.insert(key.clone()) {
            number += 1;
            key = self.catalog.unused_key(like, &format!("{suffix}-{number}"));
        }
        key
    }

    /// The whole object under the key that it was `given`, without obstacles or references to what the trace lacks.
    pub fn object(&self, object: ObjectId, spec: &Spec, given: &ObjectKey) -> Value {
        let (catalog, key) = (self.catalog, self.catalog.key(object));
        let mut whole = catalog.render(object, spec);
        if given.kind != key.kind
            && let Some((target, bounds)) = Hpa::of(key, &whole)
        {
            whole = bounds.to_config_map(&given.name, &target);
        }
        whole["metadata"]["name"] = given.name.as_str().into();
        whole["metadata"]["namespace"] = given.namespace.as_str().into();
        let paths = catalog.template_paths(key);
        remove_obstacles(key, &mut whole, &paths, self.provided);
        for path in paths {
            if let Some(template) = whole.pointer_mut(path) {
                retain_references(template, &mut |kind, name| {
                    catalog.find(&ObjectKey::new("v1", kind, &key.namespace, name)).is_some()
                });
            }
        }
        whole
    }
}
