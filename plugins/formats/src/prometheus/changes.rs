//! The `prometheus` format: saved `query_range` replies of kube-state-metrics' replicas and requests.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use skx_core::{ABSENT, Error, Notes, Resource, Result, Trace};

use super::reply::{Series, each_series};
use crate::input::each_file;
use crate::timeline::{Fact, Kind, Timeline};

/// Prometheus's own limit: a series with no sample for this long is gone.
const STALE_SECONDS: i64 = 300;
const REPLICAS: [(&str, &str, Kind); 2] = [
    ("kube_deployment_spec_replicas", "deployment", Kind::Deployment),
    ("kube_statefulset_replicas", "statefulset", Kind::StatefulSet),
];
const REQUESTS: &str = "kube_pod_container_resource_requests";

/// One container's request in one pod.
struct PodRequest {
    namespace: String,
    pod: String,
    container: String,
    resource: Resource,
    samples: Vec<(i64, f64)>,
}

#[derive(Default)]
struct Collected {
    replicas: BTreeMap<usize, BTreeMap<i64, u32>>,
    /// The time of each workload's last sample, even if that is NaN.
    last_seen: HashMap<usize, i64>,
    owners: HashMap<(Kind, String, String), usize>,
    requests: Vec<PodRequest>,
}

pub fn read(paths: &[PathBuf], timeline: &mut Timeline, notes: &mut Notes) -> Result<()> {
    let mut collected = Collected::default();
    each_file(paths, |_, input| each_series(input, |series| collected.add(&series, timeline, notes)))?;
    let Some(end) = collected.replicas.values().filter_map(|samples| samples.keys().last().copied()).max() else {
        return Err(Error::input(
            paths[0].display(),
            format!("there is no sample of {} or {}", REPLICAS[0].0, REPLICAS[1].0),
        ));
    };
    collected.add_requests(timeline, notes);
    for (&object, samples) in &collected.replicas {
        samples.iter().for_each(|(&time, &count)| timeline.add(time, object, Fact::Replicas(count)));
        let step = samples.keys().zip(samples.keys().skip(1)).map(|(a, b)| b - a).min().unwrap_or(STALE_SECONDS);
        if let Some(last) = collected.last_seen.get(&object).filter(|last| end - **last > STALE_SECONDS.max(3 * step)) {
            timeline.add(last + step, object, Fact::Deleted);
        }
    }
    Ok(())
}

impl Collected {
    fn add(&mut self, series: &Series, timeline: &mut Timeline, notes: &mut Notes) -> Result<(), String> {
        let describe = || series.describe();
        let samples = series.samples("samples are NaN, and leave their value as it was", notes)?;
        let workload = REPLICAS
            .iter()
            .filter(|(name, ..)| series.may_be(name))
            .find_map(|(_, label, kind)| Some((*kind, series.label(label)?)));
        let resource = if series.may_be(REQUESTS) { series.label("resource") } else { None };
        let resource = resource.and_then(|resource| match resource {
            "cpu" => Some(Resource::Cpu),
            "memory" => Some(Resource::Memory),
            other => other.ends_with("_gpu").then_some(Resource::Gpu),
        });
        let own = |label: &str| series.own_label(label).map(str::to_owned);
        if let Some((kind, name)) = workload {
            let object = timeline.object(kind, series.namespace(), name, notes);
            self.owners.insert((kind, series.namespace().to_owned(), name.to_owned()), object);
            let last = self.last_seen.entry(object).or_default();
            *last = series.values.iter().fold(*last, |last, (time, _)| last.max(*time as i64).min(Trace::MAX_TIME));
            for (time, value) in samples {
                if value.fract() != 0.0 || value > f64::from(i32::MAX) {
                    return Err(format!("the sample {value} at {time} is not a whole number of replicas"));
                }
                if let Some(other) = self
                    .replicas
                    .entry(object)
                    .or_default()
                    .insert(time, value as u32)
                    .filter(|other| *other != value as u32)
                {
                    return Err(format!(
                        "{name} has both {other} and {value} replicas at {time}; if the series are of several clusters, query one"
                    ));
                }
            }
        } else if let (Some(resource), Some(pod), Some(container)) = (resource, own("pod"), own("container")) {
            self.requests.push(PodRequest {
                namespace: series.namespace().to_owned(),
                pod,
                container,
                resource,
                samples,
            });
        } else {
            notes.count("series are neither replicas nor requests, and are not used", describe);
        }
        Ok(())
    }

    /// A pod is called WORKLOAD-ORDINAL or WORKLOAD-HASH-SUFFIX.
    fn owner(&self, request: &PodRequest) -> Option<usize> {
        let find =
            |kind: Kind, name: &str| self.owners.get(&(kind, request.namespace.clone(), name.to_owned())).copied();
        let (stem, last) = request.pod.rsplit_once('-')?;
        last.parse::<u32>()
            .ok()
            .and_then(|_| find(Kind::StatefulSet, stem))
            .or_else(|| find(Kind::Deployment, stem.rsplit_once('-')?.0))
    }

    fn add_requests(&self, timeline: &mut Timeline, notes: &mut Notes) {
        let mut by_owner: BTreeMap<usize, Vec<&PodRequest>> = BTreeMap::new();
        for request in self.requests.iter().filter(|request| !request.samples.is_empty()) {
            match self.owner(request).filter(|object| self.replicas.contains_key(object)) {
                Some(object) => by_owner.entry(object).or_default().push(request),
                None => notes.count("series of requests belong to no workload with replicas, and are not used", || {
                    request.pod.clone()
                }),
            }
        }
        for (object, mut requests) in by_owner {
            requests.sort_by_key(|request| request.span().0);
            let times = || self.replicas[&object].keys().copied();
            add_own_requests(
                timeline,
                object,
                &requests,
                times().next().unwrap_or(0),
                times().next_back().unwrap_or(0),
            );
        }
    }
}

impl PodRequest {
    fn span(&self) -> (i64, i64) {
        self.samples.iter().fold((i64::MAX, 0), |(first, last), (time, _)| (first.min(*time), last.max(*time)))
    }
}

/// During a rollout old and new pods overlap, so a request takes effect when a pod first shows it, and ends when a pod
/// that is newer than all that have it appears. The first pods show what the workload had from its start.
fn add_own_requests(timeline: &mut Timeline, object: usize, requests: &[&PodRequest], first: i64, last: i64) {
    let mut newest = BTreeMap::new();
    for request in requests {
        let container = timeline.container(object, &request.container);
        let scale = if request.resource == Resource::Memory { 1.0 } else { 1000.0 };
        for run in request.samples.chunk_by(|a, b| a.1 == b.1) {
            let time = if run[0].0 == requests[0].span().0 { first } else { run[0].0.clamp(first, last) };
            timeline.add(time, object, Fact::Request(container, request.resource, (run[0].1 * scale).round() as i64));
        }
        newest.insert((container, request.resource), request);
    }
    for ((container, resource), request) in newest {
        if let Some(successor) =
            requests.iter().find(|other| other.pod != request.pod && other.span().0 > request.span().0)
        {
            timeline.add(successor.span().0.clamp(first, last), object, Fact::Request(container, resource, ABSENT));
        }
    }
}
