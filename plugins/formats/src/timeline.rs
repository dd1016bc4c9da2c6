//! Builds a trace from facts about workloads that come in any order and have no manifests of their own.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use skx_core::{ABSENT, Lifecycle, Notes, ObjectId, Requests, Resource, Spec, Trace, TraceBuilder};

/// The longest name that every kind, and SimKube's prefixed namespace, can have.
const MAX_NAME: usize = 52;
pub const MAIN_CONTAINER: &str = "main";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Deployment,
    StatefulSet,
    /// With this many pods.
    Job(u32),
    Pod,
}

/// What becomes true of an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fact {
    /// It exists, as it last was.
    Exists,
    Replicas(u32),
    /// Of the container with this number.
    Request(usize, Resource, i64),
    Deleted,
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

/// Gives each distinct text a distinct name that Kubernetes accepts.
#[derive(Default)]
struct Names {
    given: HashMap<String, String>,
    taken: HashSet<String>,
}

impl Names {
    fn of(&mut self, text: &str, notes: &mut Notes) -> String {
        let Self { given, taken } = self;
        let fresh = || {
            let lower = text.to_lowercase();
            let stem: String =
                lower.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(MAX_NAME).collect();
            let stem = Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("unnamed");
            let numbered =
                (2..).map(|number| format!("{}-{number}", stem[..stem.len().min(MAX_NAME - 8)].trim_end_matches('-')));
            let name =
                std::iter::once(stem.to_owned()).chain(numbered).find(|name| !taken.contains(name)).unwrap_or_default();
            if name != stem {
                notes.count("names that Kubernetes would spell alike are numbered and kept apart", || {
                    format!("`{text}` as `{name}`")
                });
            } else if name != text {
                notes.count("names are respelled for Kubernetes", || format!("`{text}` as `{name}`"));
            }
            taken.insert(name.clone());
            name
        };
        given.entry(text.to_owned()).or_insert_with(fresh).clone()
    }
}

#[derive(Default)]
pub struct Timeline {
    objects: Vec<Object>,
    numbers: HashMap<(Kind, String, String), usize>,
    namespaces: Names,
    names: Names,
    facts: Vec<(i64, usize, Fact)>,
    pods: Vec<(usize, Lifecycle)>,
    span: Option<(i64, i64)>,
}

impl Timeline {
    /// The number of the object with this kind and name.
    pub fn object(&mut self, kind: Kind, namespace: &str, name: &str, notes: &mut Notes) -> usize {
        *self.numbers.entry((kind, namespace.to_owned(), name.to_owned())).or_insert_with(|| {
            let (namespace, name) = (self.namespaces.of(namespace, notes), self.names.of(name, notes));
            self.objects.push(Object {
                kind,
                namespace,
                name,
                containers: Vec::new(),
                replicas: 1,
                requests: Vec::new(),
                exists: false,
                applied: None,
            });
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

    /// Any fact but a deletion also makes the object exist. Of two at one time, the later added counts.
    pub fn add(&mut self, time: i64, object: usize, fact: Fact) {
        self.cover(time);
        self.facts.push((time, object, fact));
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
        for (_, object, fact) in &self.facts {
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
        // By name, so that the order of the rows does not show in the trace.
        let mut by_name: Vec<usize> = (0..self.objects.len()).collect();
        by_name.sort_by_key(|&number| (&self.objects[number].namespace, &self.objects[number].name));
        let mut ranks = vec![0; by_name.len()];
        by_name.into_iter().enumerate().for_each(|(rank, number)| ranks[number] = rank);
        self.facts.sort_by_key(|&(time, object, _)| (time, ranks[object]));
        for facts in self.facts.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (time, object) = (facts[0].0, &mut self.objects[facts[0].1]);
            builder.advance(time)?;
            if contradict(facts) {
                notes.count("times have two values for one workload, of which the later in the file counts", || {
                    format!("{} at {time}", object.name)
                });
            }
            facts.iter().for_each(|(_, _, fact)| object.take(*fact));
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

fn contradict(facts: &[(i64, usize, Fact)]) -> bool {
    let mut seen = HashMap::new();
    facts.iter().any(|(_, _, fact)| match *fact {
        Fact::Replicas(count) => *seen.entry(None).or_insert(count.into()) != i64::from(count),
        Fact::Request(container, resource, amount) => {
            *seen.entry(Some((container, resource))).or_insert(amount) != amount
        }
        Fact::Exists | Fact::Deleted => false,
    })
}

impl Object {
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
