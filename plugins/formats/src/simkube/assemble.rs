//! Turns the decoded parts of a file into a trace, and notes what is odd about them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{Display, Write};

use serde::de::IgnoredAny;
use skx_core::{ContainerRequests, Lifecycle, ManifestId, ObjectId, ObjectKey, Spec, TraceBuilder};

use super::Reading;
use super::findings::{Findings, Severity, has_long_namespace, invalid_fields, needs_node_labels, server_set_fields};
use super::obstacles::Provision;
use super::schema::{Event, KindSettings, NamedGauge, Owner, PodHash, PodLife, PodLifecycles, TracerConfig};
use super::sequences::check_sequences;

/// A trace that starts at 0 and goes on after this time, in 2001, has a wrong start.
const RECENT: i64 = 1_000_000_000;
const REPLICA_SET: &str = "apps/v1.ReplicaSet";

#[derive(Default)]
pub(super) struct Assembler {
    /// The part of the file that is being read.
    pub place: String,
    pub lifecycles: Option<PodLifecycles>,
    /// What the simulated cluster has.
    pub provided: Vec<Provision>,
    builder: TraceBuilder,
    findings: Findings,
    /// The events stamped 0 at the start, until the next time shows whether that is true.
    held: Vec<(usize, Event)>,
    started: bool,
    configured: BTreeSet<String>,
    indexed: Option<BTreeSet<(String, String)>>,
    references: HashMap<(ObjectId, ManifestId), BTreeSet<ObjectKey>>,
    /// The trace takes a workload that is deleted and made again in one second as changed.
    deleted_workloads: BTreeSet<(ObjectId, i64)>,
    /// Many objects are alike, and are judged once.
    faults: HashMap<(ManifestId, ContainerRequests), Vec<String>>,
}

/// The core group may be written with a leading slash.
fn plain_gvk(gvk: &str) -> &str {
    gvk.strip_prefix('/').unwrap_or(gvk)
}

fn faults_in_settings(gvk: &str, settings: Option<&KindSettings>) -> Vec<String> {
    let Some(settings) = settings else { return vec!["has no table of settings".to_owned()] };
    let (api_version, kind) = gvk.rsplit_once('.').unwrap_or_default();
    let (usual, paths) = (ObjectKey::new(api_version, kind, "", "").template_path(), settings.paths());
    let of_paths = match usual {
        _ if gvk == REPLICA_SET => Some("is listed, and SimKube has no usable template path for it".to_owned()),
        None if paths.is_empty() => Some("has no template path".to_owned()),
        Some(usual) if !paths.is_empty() && paths != [usual] => {
            Some(format!("has another template path than `{usual}`"))
        }
        _ => None,
    };
    settings.unknown_keys().map(|key| format!("has the unknown setting `{key}`")).chain(of_paths).collect()
}

impl Assembler {
    pub fn placed(&self, cause: impl Display) -> String {
        if self.place.is_empty() { cause.to_string() } else { format!("{}: {cause}", self.place) }
    }

    pub fn note_layout(&mut self, layout: &str) {
        self.findings.add(
            Severity::Problem,
            "file",
            format!("the layout is {layout}, which skx reads and SimKube does not"),
        );
    }

    pub fn note_missing_key(&mut self, key: &str) {
        self.findings.add(Severity::Problem, "file", format!("there is no `{key}`, which SimKube needs"));
    }

    pub fn config(&mut self, config: TracerConfig) {
        for (gvk, settings) in config.tracked_objects {
            for cause in faults_in_settings(plain_gvk(&gvk), settings.as_ref()) {
                self.findings.add(
                    Severity::Problem,
                    "`config`",
                    format!("{gvk} {cause}, so SimKube cannot load the trace"),
                );
            }
            let paths = settings.as_ref().map(KindSettings::paths).unwrap_or_default();
            self.configured.insert(plain_gvk(&gvk).to_owned());
            self.builder.declare_templates(plain_gvk(&gvk).to_owned(), paths);
        }
    }

    /// Nothing compares the hashes, so only the keys are kept.
    pub fn index(&mut self, index: BTreeMap<String, BTreeMap<String, IgnoredAny>>) {
        let keys =
            index.iter().flat_map(|(gvk, names)| names.keys().map(|name| (plain_gvk(gvk).to_owned(), name.clone())));
        self.indexed = Some(keys.collect());
    }

    pub fn enter_event(&mut self, number: usize) {
        self.place.clear();
        _ = write!(self.place, "event {number}");
    }

    /// Takes an event that only applies workloads that [`Assembler::event`] has found faultless.
    pub fn repeat(&mut self, time: i64, objects: &[(ObjectId, Spec)]) -> Result<(), String> {
        self.builder.advance(time)?;
        objects.iter().for_each(|(object, spec)| self.builder.set(*object, Some(spec.clone())));
        objects.iter().for_each(|(object, spec)| self.check_references(*object, spec.manifest));
        Ok(())
    }

    /// Gives what each applied object has become, if it is a workload with nothing wrong in it.
    pub fn event(&mut self, number: usize, event: Event) -> Result<Vec<Option<(ObjectId, Spec)>>, String> {
        if !self.started && event.ts == 0 {
            let is_empty = event.applied_objs.is_empty() && event.deleted_objs.is_empty();
            self.held.extend((!is_empty || self.held.is_empty()).then_some((number, event)));
            return Ok(Vec::new());
        }
        self.release_held(Some(event.ts))?;
        self.take(number, event)
    }

    fn release_held(&mut self, next_time: Option<i64>) -> Result<(), String> {
        self.started = true;
        let mut held = std::mem::take(&mut self.held);
        if let Some(next) = next_time.filter(|next| *next > RECENT && !held.is_empty()) {
            let message = format!(
                "the first timestamp is 0 and the next is {next}; the trace is taken to start just before that"
            );
            self.findings.add(Severity::Warning, "event 0", message);
            held.retain(|(_, event)| !event.applied_objs.is_empty());
            held.iter_mut().for_each(|(_, event)| event.ts = next - 1);
        }
        held.into_iter().try_for_each(|(number, event)| self.take(number, event).map(drop))
    }

    fn take(&mut self, number: usize, event: Event) -> Result<Vec<Option<(ObjectId, Spec)>>, String> {
        self.enter_event(number);
        self.builder.advance(event.ts)?;
        let (mut applied, mut faultless) = (Vec::new(), Vec::new());
        for (position, object) in event.applied_objs.into_iter().enumerate() {
            let server_set = server_set_fields(&object);
            let (object, spec) =
                self.builder.apply(object).map_err(|cause| format!("applied object {position}: {cause}"))?;
            let catalog = self.builder.catalog();
            let key = catalog.key(object);
            let judge = || invalid_fields(catalog, object, &spec, &self.provided);
            let of_spec = self.faults.entry((spec.manifest, spec.requests.clone())).or_insert_with(judge);
            let causes: Vec<String> = has_long_namespace(catalog, object).into_iter().chain(of_spec.clone()).collect();
            for cause in server_set.into_iter().chain(causes.iter().map(String::as_str)) {
                self.findings.add(Severity::Problem, &self.place, format!("{key} {cause}"));
            }
            if key.api_version == "apps/v1" && key.template_path().is_none() && key.kind != "ControllerRevision" {
                self.findings.add(
                    Severity::Warning,
                    &self.place,
                    format!("`{}` is no kind of apps/v1, and is passed through", key.kind),
                );
            }
            applied.push((object, spec.manifest));
            faultless.push((key.is_workload() && server_set.is_none() && causes.is_empty()).then_some((object, spec)));
        }
        for (position, object) in event.deleted_objs.iter().enumerate() {
            let key = ObjectKey::of(object).map_err(|cause| format!("deleted object {position}: {cause}"))?;
            match self.live(&key) {
                Some(object) => {
                    self.builder.set(object, None);
                    self.deleted_workloads.extend(key.is_workload().then_some((object, event.ts)));
                }
                None => {
                    self.findings.add(Severity::Warning, &self.place, format!("{key} is deleted, but does not exist"))
                }
            }
        }
        self.builder.add_holes(&event.skx_holes);
        for NamedGauge { kind, namespace, name, gauge } in event.skx_gauges {
            // A tool that edits a trace may have taken the workload out.
            let workload = self.builder.catalog().find(&ObjectKey::new("apps/v1", &kind, &namespace, &name));
            workload.map_or(Ok(()), |workload| self.builder.set_gauge(workload, gauge))?;
        }
        applied.into_iter().for_each(|(object, manifest)| self.check_references(object, manifest));
        Ok(faultless)
    }

    fn live(&self, key: &ObjectKey) -> Option<ObjectId> {
        self.builder.catalog().find(key).filter(|object| self.builder.current(*object).is_some())
    }

    fn check_references(&mut self, object: ObjectId, manifest: ManifestId) {
        let catalog = self.builder.catalog();
        self.references.entry((object, manifest)).or_insert_with(|| catalog.references(object, manifest));
        for needed in &self.references[&(object, manifest)] {
            if self.live(needed).is_none() {
                let message = format!("{} refers to {needed}, which does not exist then", catalog.key(object));
                self.findings.add(Severity::Problem, &self.place, message);
            }
        }
    }

    pub fn finish(mut self) -> Result<Reading, String> {
        self.release_held(None).map_err(|cause| self.placed(cause))?;
        self.add_lifecycles()?;
        self.note_needs_of_cluster();
        for (_, key) in self.builder.catalog().objects().filter(|(_, key)| key.template_path().is_some()) {
            if key.gvk() == REPLICA_SET {
                let message =
                    "a ReplicaSet's pods reach virtual nodes only through SimKube's webhook, and get no lifetimes";
                self.findings.add(Severity::Note, "`config`", message.to_owned());
            } else if !self.configured.contains(&key.gvk()) {
                let message =
                    format!("{} is not listed, so SimKube would not move its pods to virtual nodes", key.gvk());
                self.findings.add(Severity::Problem, "`config`", message);
            }
            if self.indexed.as_ref().is_some_and(|keys| !keys.contains(&(key.gvk(), key.namespaced_name()))) {
                let message = format!("{key} is not listed, so SimKube would ignore its pod lifecycles");
                self.findings.add(Severity::Note, "`index`", message);
            }
        }
        let trace = self.builder.finish()?;
        check_sequences(&trace, &self.deleted_workloads, &mut self.findings);
        Ok(Reading { trace, findings: self.findings.list })
    }

    /// What the user must have put into the simulated cluster.
    fn note_needs_of_cluster(&mut self) {
        let catalog = self.builder.catalog();
        let mut first_with_labels = None;
        for (object, key) in catalog.objects() {
            let group = key.api_version.split_once('/').map_or("", |(group, _)| group);
            if group.contains('.') && !group.ends_with(".k8s.io") {
                let message =
                    format!("{} is a custom kind; the driver fails unless the cluster has its definition", key.gvk());
                self.findings.add(Severity::Note, "file", message);
            }
            let has_labels = |path: &str| {
                catalog
                    .manifests_of(object)
                    .filter_map(|id| catalog.manifest(id).body().pointer(path))
                    .any(needs_node_labels)
            };
            first_with_labels =
                first_with_labels.or_else(|| catalog.template_paths(key).into_iter().any(has_labels).then_some(key));
        }
        if let Some(key) = first_with_labels {
            let message = format!(
                "pods such as those of {key} stay pending unless virtual nodes have the labels that they select"
            );
            self.findings.add(Severity::Note, "file", message);
        }
    }

    fn add_lifecycles(&mut self) -> Result<(), String> {
        let mut by_name: HashMap<String, Vec<(ObjectId, String)>> = HashMap::new();
        let catalog = self.builder.catalog();
        for (object, key) in catalog.objects().filter(|(_, key)| !catalog.template_paths(key).is_empty()) {
            by_name.entry(key.namespaced_name()).or_default().push((object, key.gvk()));
        }
        for (owner, lists) in self.lifecycles.take().into_iter().flat_map(|owners| owners.0) {
            let (gvk, name) = match &owner {
                Owner::WithKind(gvk, name) => (Some(plain_gvk(gvk)), name),
                Owner::Bare(name) => (None, name),
            };
            let place = format!("`pod_lifecycles` of {name}");
            let owners = by_name.get(name).into_iter().flatten().filter(|(_, own)| gvk.is_none_or(|gvk| gvk == own));
            let [(owner, _)] = owners.collect::<Vec<_>>()[..] else {
                let message = "these are left out, because not exactly one object with pods has this name".to_owned();
                self.findings.add(Severity::Warning, &place, message);
                continue;
            };
            for (hash, pods) in lists.0 {
                let hash = match hash {
                    PodHash::Number(hash) => hash,
                    PodHash::Text(text) => text.parse().map_err(|_| format!("{place}: `{text}` is not a hash"))?,
                };
                if pods.is_empty() {
                    self.findings.add(
                        Severity::Problem,
                        &place,
                        "an empty list of pods makes SimKube panic".to_owned(),
                    );
                }
                for (number, pod) in pods.into_iter().enumerate() {
                    let lifecycle = match pod {
                        PodLife::Empty => continue,
                        PodLife::Running(start) => Lifecycle { start, end: None },
                        PodLife::Finished(start, end) => Lifecycle { start, end: Some(end) },
                    };
                    self.builder
                        .add_lifecycle(*owner, hash, lifecycle)
                        .map_err(|cause| format!("{place}, pod {number}: {cause}"))?;
                }
            }
        }
        Ok(())
    }
}
