//! Builds a trace from facts about workloads that come in any order and have no manifests of their own.

use std::collections::HashMap;

use serde_json::{Value, json};
use skx_core::{ABSENT, Lifecycle, Notes, ObjectId, Requests, Resource, Spec, Trace, TraceBuilder};

use crate::names::kubernetes_names;
use crate::table::is_night_of_clock_change;

pub const MAIN_CONTAINER: &str = "main";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Deployment,
    StatefulSet,
    /// With this many pods.
    Job(u32),
    Pod,
}

/// What becomes true of an object. Those of one moment take effect in this order, so the highest value counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    /// It exists, as it last was.
    Exists,
    Replicas(u32),
    /// Of the container with this number.
    Request(usize, Resource, i64),
    Deleted,
}

struct Dated {
    time: i64,
    /// The fraction of a second, which only orders facts.
    nanoseconds: u32,
    object: usize,
    fact: Fact,
}

struct Object {
    kind: Kind,
    namespace: String,
    name: String,
    containers: Vec<String>,
    replicas: u32,
    requests: Vec<Requests>,
    exists: bool,
    /// The last application, whose manifest serves until the set of requests changes.
    applied: Option<(ObjectId, Spec)>,
}

#[derive(Default)]
pub struct Timeline {
    objects: Vec<Object>,
    numbers: HashMap<(Kind, String, String), usize>,
    facts: Vec<Dated>,
    pods: Vec<(usize, Lifecycle)>,
    span: Option<(i64, i64)>,
}

impl Timeline {
    /// The number of the object with this kind and name.
    pub fn object(&mut self, kind: Kind, namespace: &str, name: &str) -> usize {
        *self.numbers.entry((kind, namespace.to_owned(), name.to_owned())).or_insert_with(|| {
            self.objects.push(Object::new(kind, namespace, name));
            self.objects.len() - 1
        })
    }

    /// The number of an object's container with this name.
    pub fn container(&mut self, object: usize, name: &str) -> usize {
        let Object { containers, requests, .. } = &mut self.objects[object];
        containers.iter().position(|known| known == name).unwrap_or_else(|| {
            containers.push(name.to_owned());
            requests.push(Requests::NONE);
            containers.len() - 1
        })
    }

    /// Any fact but a deletion also makes the object exist.
    pub fn add(&mut self, time: i64, object: usize, fact: Fact) {
        self.add_within_second(time, 0, object, fact);
    }

    pub fn add_within_second(&mut self, time: i64, nanoseconds: u32, object: usize, fact: Fact) {
        self.cover(time);
        self.facts.push(Dated { time, nanoseconds, object, fact });
    }

    /// Sets the requests of an object's only container. [`ABSENT`] leaves one unset.
    pub fn add_requests(&mut self, time: i64, object: usize, requests: Requests) {
        let container = self.container(object, MAIN_CONTAINER);
        self.add(time, object, Fact::Exists);
        for resource in Resource::ALL.into_iter().filter(|&resource| requests[resource] != ABSENT) {
            self.add(time, object, Fact::Request(container, resource, requests[resource]));
        }
    }

    /// Gives these requests to each object that never has one.
    pub fn assume_requests(&mut self, requests: Requests, notes: &mut Notes) {
        let mut has_request = vec![false; self.objects.len()];
        for Dated { object, fact, .. } in &self.facts {
            has_request[*object] |= matches!(fact, Fact::Request(.., amount) if *amount != ABSENT);
        }
        for object in (0..has_request.len()).filter(|&object| !has_request[object]) {
            if self.objects[object].containers.is_empty() {
                self.container(object, MAIN_CONTAINER);
            }
            self.objects[object].requests[0] = requests;
            notes.count("objects have no request, and get the assumed ones", || self.objects[object].name.clone());
        }
    }

    pub fn add_pod(&mut self, owner: usize, lifecycle: Lifecycle) {
        self.pods.push((owner, lifecycle));
    }

    /// Makes the trace reach `time`.
    pub fn cover(&mut self, time: i64) {
        self.span = Some(self.span.map_or((time, time), |(start, end)| (start.min(time), end.max(time))));
    }

    pub fn finish(mut self, notes: &mut Notes) -> Result<Trace, String> {
        let (start, end) = self.span.ok_or("there is no row of data")?;
        let mut builder = TraceBuilder::default();
        builder.advance(start)?;
        let namespaces = kubernetes_names(self.objects.iter().map(|object| &object.namespace), notes);
        let names = kubernetes_names(self.objects.iter().map(|object| &object.name), notes);
        for object in &mut self.objects {
            (object.namespace, object.name) = (namespaces[&object.namespace].clone(), names[&object.name].clone());
        }
        // By name, so that the order of the rows does not show in the trace.
        let mut by_name: Vec<usize> = (0..self.objects.len()).collect();
        by_name.sort_by_key(|&number| {
            (&self.objects[number].namespace, &self.objects[number].name, self.objects[number].kind)
        });
        let mut ranks = vec![0; by_name.len()];
        by_name.into_iter().enumerate().for_each(|(rank, number)| ranks[number] = rank);
        self.facts.sort_by_key(|dated| (dated.time, ranks[dated.object], dated.nanoseconds, dated.fact));
        for facts in self.facts.chunk_by(|a, b| (a.time, a.object) == (b.time, b.object)) {
            let (time, object) = (facts[0].time, &mut self.objects[facts[0].object]);
            builder.advance(time)?;
            if let Some(what) = contradiction(facts) {
                notes.count(what, || format!("{} at {time}", object.name));
            }
            facts.iter().for_each(|dated| object.take(dated.fact));
            object.apply(&mut builder)?;
        }
        builder.advance(end)?;
        for (owner, lifecycle) in self.pods {
            self.objects[owner]
                .applied
                .iter()
                .try_for_each(|(owner, _)| builder.add_lifecycle(*owner, 0, lifecycle))?;
        }
        builder.finish()
    }
}

/// What to say if the facts of one object in one second give something two values.
fn contradiction(facts: &[Dated]) -> Option<&'static str> {
    let has_two_values = |facts: &[Dated]| {
        let mut seen = HashMap::new();
        facts.iter().any(|dated| match dated.fact {
            Fact::Replicas(count) => *seen.entry(None).or_insert(count.into()) != i64::from(count),
            Fact::Request(container, resource, amount) => {
                *seen.entry(Some((container, resource))).or_insert(amount) != amount
            }
            Fact::Exists | Fact::Deleted => false,
        })
    };
    if facts.len() == 1 || !has_two_values(facts) {
        None
    } else if !facts.chunk_by(|a, b| a.nanoseconds == b.nanoseconds).any(has_two_values) {
        Some("seconds have several values for one workload, of which the latest counts")
    } else if is_night_of_clock_change(facts[0].time) {
        Some("times have two values for one workload, as at a clock change that repeats an hour, and the higher counts")
    } else {
        Some("times have two values for one workload, of which the higher counts")
    }
}

/// An object with one container, and no requests.
pub fn made_up_object(kind: Kind, namespace: &str, name: &str) -> Value {
    Object::new(kind, namespace, name).manifest()
}

impl Object {
    fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self {
            kind,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            containers: Vec::new(),
            replicas: 1,
            requests: Vec::new(),
            exists: false,
            applied: None,
        }
    }

    fn take(&mut self, fact: Fact) {
        self.exists = fact != Fact::Deleted;
        match fact {
            Fact::Replicas(replicas) => self.replicas = replicas,
            Fact::Request(container, resource, amount) => self.requests[container][resource] = amount,
            Fact::Exists | Fact::Deleted => {}
        }
    }

    fn apply(&mut self, builder: &mut TraceBuilder) -> Result<(), String> {
        let unset = |requests: &Requests| requests.0.map(|amount| amount == ABSENT);
        match &mut self.applied {
            Some((object, _)) if !self.exists => builder.set(*object, None),
            Some((object, spec))
                if self.requests.iter().zip(&spec.requests).all(|(new, old)| unset(new) == unset(old)) =>
            {
                spec.replicas = self.replicas;
                spec.requests.iter_mut().zip(&self.requests).for_each(|(old, new)| *old = *new);
                builder.set(*object, Some(spec.clone()));
            }
            _ if self.exists => self.applied = Some(builder.apply(self.manifest())?),
            _ => {}
        }
        Ok(())
    }

    fn manifest(&self) -> Value {
        let container = |(name, requests): (&str, &Requests)| {
            let set = Resource::ALL
                .into_iter()
                .zip(["cpu", "memory", "nvidia.com/gpu"])
                .filter(|(resource, _)| requests[*resource] != ABSENT);
            let requests: serde_json::Map<_, _> =
                set.map(|(resource, key)| (key.to_owned(), json!(resource.spell(requests[resource])))).collect();
            json!({ "name": name, "image": "pause", "resources": if requests.is_empty() { json!({}) } else { json!({ "requests": requests }) } })
        };
        let mut containers: Vec<Value> =
            self.containers.iter().map(String::as_str).zip(&self.requests).map(container).collect();
        if containers.is_empty() {
            containers.push(container((MAIN_CONTAINER, &Requests::NONE)));
        }
        let run_once = json!({ "containers": containers, "restartPolicy": "Never" });
        let labels = json!({ if self.kind == Kind::StatefulSet { "set" } else { "app" }: self.name });
        let template = json!({ "metadata": { "labels": labels }, "spec": { "containers": containers } });
        let scaled = json!({ "replicas": self.replicas, "selector": { "matchLabels": labels }, "template": template });
        let (api_version, kind, spec) = match self.kind {
            Kind::Deployment => ("apps/v1", "Deployment", scaled),
            Kind::StatefulSet => ("apps/v1", "StatefulSet", scaled),
            Kind::Job(pods) => (
                "batch/v1",
                "Job",
                json!({ "parallelism": pods, "completions": pods, "template": { "spec": run_once } }),
            ),
            Kind::Pod => ("v1", "Pod", run_once),
        };
        json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": self.name, "namespace": self.namespace }, "spec": spec })
    }
}
