//! Writes layout v2 as a stream.

use std::collections::BTreeMap;
use std::io::{self, Seek, SeekFrom, Write};

use hashbrown::HashMap;
use rmp::encode::{write_array_len, write_map_len, write_sint, write_str, write_uint};
use serde::Serialize;
use serde_json::{Map, Value, json};
use skx_core::{
    Catalog, Change, Ending, Error, EventSource, Gauge, Lifecycle, Lifecycles, ObjectId, ObjectKey, Result, Spec,
};

use super::hash::spec_hash;
use super::immutable::{changed_immutable_field, is_started_job};
use super::obstacles::Provision;
use super::provenance::Provenance;
use super::replayable::Replayable;
use super::schema::{NamedGauge, PodLife};

/// Bounds the memory of the encoded objects that are kept for reuse.
const MAX_CACHED: usize = 8192;

/// Writes a trace that SimKube replays. The last event is empty and marks the end.
pub fn write(source: &dyn EventSource, out: &mut (impl Write + Seek)) -> Result<Ending> {
    write_as(Provenance::Imported, &[], source, out)
}

/// [`write()`], for a simulated cluster that has the `provided`.
pub fn write_for(provided: &[Provision], source: &dyn EventSource, out: &mut (impl Write + Seek)) -> Result<Ending> {
    write_as(Provenance::Imported, provided, source, out)
}

fn write_as(
    provenance: Provenance,
    provided: &[Provision],
    source: &dyn EventSource,
    out: &mut (impl Write + Seek),
) -> Result<Ending> {
    let failed = |error: io::Error| Error::Input(error.to_string());
    let catalog = &**source.catalog();
    let (replayable, lives) = (Replayable::new(catalog, provided), vec![Vec::new(); catalog.objects().len()]);
    let mut writer = Writer { catalog, replayable, out, events: 0, lives, cache: HashMap::new() };
    let count_offset = writer.begin(provenance).map_err(failed)?;
    let ending = source.stream(&mut |time, changes| writer.second(time, changes).map_err(failed))?;
    writer.finish(&ending, count_offset).map_err(failed)?;
    Ok(ending)
}

/// [`write_for`], compiled in this crate. The binary is optimised too little to have a copy of its own.
pub fn write_file(
    provenance: Provenance,
    provided: &[Provision],
    source: &dyn EventSource,
    out: &mut io::BufWriter<&std::fs::File>,
) -> Result<Ending> {
    write_as(provenance, provided, source, out)
}

struct Writer<'a, W> {
    catalog: &'a Catalog,
    replayable: Replayable<'a>,
    out: &'a mut W,
    events: u32,
    /// By object. Only a Job or a Pod has more than one.
    lives: Vec<Vec<Life>>,
    /// Encoded objects, each up to its number of replicas.
    cache: HashMap<(ObjectId, Spec), Vec<u8>>,
}

/// An object under one name in the file.
#[derive(Clone)]
struct Life {
    key: ObjectKey,
    latest: Spec,
    created: i64,
    deleted: Option<i64>,
    /// When a Job was first not suspended.
    started: Option<i64>,
}

impl<W: Write + Seek> Writer<'_, W> {
    /// Gives the place at which the number of events is to be filled in.
    fn begin(&mut self, provenance: Provenance) -> io::Result<u64> {
        let mut tracked = Map::new();
        // SimKube refuses the right path for a ReplicaSet, and its own path makes invalid objects.
        for (_, key) in self.catalog.objects().filter(|(_, key)| key.gvk() != "apps/v1.ReplicaSet") {
            let paths = self.catalog.template_paths(key);
            if !paths.is_empty() {
                tracked.insert(key.gvk(), json!({ "podSpecTemplatePaths": paths }));
            }
        }
        self.out.write_all(provenance.signature())?;
        write_str(self.out, "config")?;
        encode(self.out, &json!({ "trackedObjects": tracked }))?;
        write_str(self.out, "events")?;
        self.out.write_all(&[rmp::Marker::Array32.to_u8(), 0, 0, 0, 0])?;
        Ok(self.out.stream_position()? - 4)
    }

    /// Within an event SimKube deletes last, so an object that is replaced is deleted in an event before.
    fn second(&mut self, time: i64, changes: &[Change]) -> io::Result<()> {
        if let [Change { object, to: Some(spec), .. }] = changes
            && !self.needs_replacing(*object, spec)
        {
            return self.event(time, &[(*object, spec)], &[]);
        }
        let (mut applied, mut deleted, mut replaced) = (Vec::new(), Vec::new(), Vec::new());
        for change in changes {
            let Some(spec) = &change.to else {
                deleted.push(change.object);
                continue;
            };
            let deleted_first = deleted.last() == Some(&change.object) && deleted.pop().is_some();
            if deleted_first || self.needs_replacing(change.object, spec) {
                replaced.push(change.object);
            }
            applied.push((change.object, spec));
        }
        // What pods refer to comes before them.
        applied.sort_by_key(|(object, _)| self.catalog.key(*object).template_path().is_some());
        if !replaced.is_empty() {
            self.event(time, &[], &replaced)?;
        }
        self.event(time, &applied, &deleted)
    }

    fn needs_replacing(&self, object: ObjectId, spec: &Spec) -> bool {
        self.lives[object.index()].last().is_some_and(|life| {
            life.deleted.is_none()
                && changed_immutable_field(self.catalog, object, [&life.latest, spec], life.started.is_some()).is_some()
        })
    }

    fn event(&mut self, time: i64, applied: &[(ObjectId, &Spec)], deleted: &[ObjectId]) -> io::Result<()> {
        self.events =
            self.events.checked_add(1).ok_or_else(|| io::Error::other("a trace holds 2^32 events at most"))?;
        // A map of three fields, and their names.
        self.out.write_all(b"\x83\xa2ts")?;
        write_sint(self.out, time)?;
        self.out.write_all(b"\xacapplied_objs")?;
        write_array_len(self.out, applied.len() as u32)?;
        for &(object, spec) in applied {
            self.note_applied(time, object, spec);
            self.object(object, spec)?;
        }
        self.out.write_all(b"\xacdeleted_objs")?;
        write_array_len(self.out, deleted.len() as u32)?;
        for &object in deleted {
            let life = self.lives[object.index()].last_mut();
            let key = life.map_or(self.catalog.key(object), |life| {
                life.deleted = Some(time);
                &life.key
            });
            let metadata = json!({ "name": key.name, "namespace": key.namespace });
            encode(self.out, &json!({ "apiVersion": key.api_version, "kind": key.kind, "metadata": metadata }))?;
        }
        Ok(())
    }

    fn note_applied(&mut self, time: i64, object: ObjectId, spec: &Spec) {
        let lives = &mut self.lives[object.index()];
        let started = is_started_job(self.catalog, object, spec).then_some(time);
        match lives.last_mut() {
            Some(life) if life.deleted.is_none() || !self.catalog.key(object).is_job_or_pod() => {
                (life.latest, life.deleted, life.started) = (spec.clone(), None, life.started.or(started));
            }
            _ => {
                let key = self.replayable.key(object, lives.len() + 1);
                lives.push(Life { key, latest: spec.clone(), created: time, deleted: None, started });
            }
        }
    }

    fn object(&mut self, object: ObjectId, spec: &Spec) -> io::Result<()> {
        let key = self.lives[object.index()].last().map_or(self.catalog.key(object), |life| &life.key);
        if !key.is_workload() {
            return encode(self.out, &self.replayable.object(object, spec, key));
        }
        if self.cache.len() >= MAX_CACHED {
            self.cache.clear();
        }
        let cached = self.cache.entry((object, Spec { replicas: 0, ..spec.clone() })).or_default();
        if cached.is_empty() {
            encode_up_to(cached, &self.replayable.object(object, spec, key), &["spec", "replicas"])?;
        }
        self.out.write_all(cached)?;
        Ok(write_uint(self.out, spec.replicas.into()).map(drop)?)
    }

    fn last_event(&mut self, ending: &Ending) -> io::Result<()> {
        let named = |(workload, gauge): (&ObjectId, _)| {
            let ObjectKey { kind, namespace, name, .. } = self.lives[workload.index()].last()?.key.clone();
            Some(NamedGauge { kind, namespace, name, gauge })
        };
        let gauges: Vec<NamedGauge<&Gauge>> = ending.gauges.iter().filter_map(named).collect();
        if gauges.is_empty() && ending.holes.is_empty() {
            return self.event(ending.end, &[], &[]);
        }
        self.events += 1;
        self.out.write_all(b"\x85\xa2ts")?;
        write_sint(self.out, ending.end)?;
        self.out.write_all(b"\xacapplied_objs\x90\xacdeleted_objs\x90\xaaskx_gauges")?;
        rmp_serde::encode::write_named(self.out, &gauges).map_err(io::Error::other)?;
        self.out.write_all(b"\xa9skx_holes")?;
        rmp_serde::encode::write_named(self.out, &ending.holes).map_err(io::Error::other)
    }

    fn finish(mut self, ending: &Ending, count_offset: u64) -> io::Result<()> {
        self.last_event(ending)?;
        let mut index: BTreeMap<String, BTreeMap<String, u64>> = BTreeMap::new();
        for ((object, _), lives) in self.catalog.objects().zip(&self.lives) {
            for Life { key, latest, .. } in lives {
                let hash = spec_hash(&self.replayable.object(object, latest, key)["spec"]);
                index.entry(key.gvk()).or_default().insert(key.namespaced_name(), hash);
            }
        }
        write_str(self.out, "index")?;
        encode(self.out, &index)?;
        write_str(self.out, "pod_lifecycles")?;
        let lifecycles = self.pod_lifecycles(&ending.lifecycles);
        encode(self.out, &lifecycles)?;
        self.out.seek(SeekFrom::Start(count_offset))?;
        self.out.write_all(&self.events.to_be_bytes())?;
        self.out.flush()
    }

    fn pod_lifecycles(&self, lifecycles: &Lifecycles) -> BTreeMap<(String, String), BTreeMap<u64, Vec<PodLife>>> {
        let mut written = BTreeMap::new();
        for ((owner, _), lives) in self.catalog.objects().zip(&self.lives) {
            let lists = lifecycles.get(&owner).into_iter().flatten();
            let mut pods: Vec<_> = lists.flat_map(|(hash, pods)| pods.iter().map(move |pod| (*hash, *pod))).collect();
            pods.sort_by_key(|(_, pod)| pod.start);
            for (number, life) in lives.iter().enumerate().rev() {
                let earlier = pods.partition_point(|(_, pod)| number > 0 && pod.start < life.created);
                let own = life.lists_of(pods.split_off(earlier));
                written.extend((!own.is_empty()).then(|| ((life.key.gvk(), life.key.namespaced_name()), own)));
            }
        }
        written
    }
}

impl Life {
    /// Its pods, each after its hash, as SimKube looks them up.
    fn lists_of(&self, mut pods: Vec<(u64, Lifecycle)>) -> BTreeMap<u64, Vec<PodLife>> {
        // The driver deletes a Job without its pods, which would run on.
        if let (Some(start), Some(deleted)) = (self.started, self.deleted) {
            pods.extend(pods.is_empty().then_some((0, Lifecycle { start, end: None })));
            for (_, pod) in &mut pods {
                pod.end = Some(pod.end.unwrap_or(deleted).min(deleted).max(pod.start));
            }
        }
        // For a built-in kind SimKube takes any one of the lists, so there is only one.
        let only_hash = self.key.template_path().and(pods.first()).map(|(hash, _)| *hash);
        let mut lists = BTreeMap::<u64, Vec<PodLife>>::new();
        for (hash, Lifecycle { start, end }) in pods {
            let pod = end.map_or(PodLife::Running(start), |end| PodLife::Finished(start, end));
            lists.entry(only_hash.unwrap_or(hash)).or_default().push(pod);
        }
        lists
    }
}

fn encode(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    rmp_serde::encode::write(out, value).map_err(|error| match error {
        rmp_serde::encode::Error::InvalidValueWrite(error) => error.into(),
        other => io::Error::other(other),
    })
}

/// Encodes nested maps with the keys of `path` last, and leaves out the value at its end.
fn encode_up_to(out: &mut Vec<u8>, value: &Value, path: &[&str]) -> io::Result<()> {
    let (Some((last, rest)), Some(fields)) = (path.split_first(), value.as_object()) else { return Ok(()) };
    write_map_len(out, fields.len() as u32)?;
    for (key, field) in fields.iter().filter(|(key, _)| key != last) {
        write_str(out, key)?;
        encode(out, field)?;
    }
    write_str(out, last)?;
    encode_up_to(out, &value[last], rest)
}
