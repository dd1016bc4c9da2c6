//! Where the time of pods' start-ups went, from their statuses and events.

mod events;
mod pod;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::Value;
use skx_core::summary::{mean, mean_if_any, median, quantile, sorted};
use skx_core::{Notes, unix_seconds};

use self::events::Event;
pub use self::events::Pull;
pub use self::pod::{Phase, PodStartup, Span, Standing};

/// As many as fit a terminal.
const MAX_BINS: i64 = 20;
/// Times are whole seconds, so a delay of 0 stands for anything under one.
const SHORTEST_DELAY: f64 = 0.5;
/// A pod is slow at twice the median, but only if it is also this many seconds above it.
const SLOW_MARGIN: f64 = 5.0;

/// The start-ups in a dump of pods and events.
#[derive(Debug, Clone, Serialize)]
pub struct Startups {
    /// In the order of their creation.
    pub pods: Vec<PodStartup>,
    /// The pods of which only events are left.
    pub deleted_pods: Vec<PodStartup>,
    /// Of the latencies that are known.
    pub median_seconds: Option<f64>,
    /// Their mean.
    pub mean_seconds: Option<f64>,
    /// Their 95th percentile.
    pub p95_seconds: Option<f64>,
    /// Their histogram.
    pub density: Vec<Bin>,
    /// Of the latencies less their scheduling, which a replay adds itself.
    pub fit: Option<Fit>,
    /// A pod that took longer than this is slow.
    pub slow_after_seconds: f64,
    /// What was left out or merged.
    pub notes: Vec<String>,
}

/// The latencies from one second up to, but not with, another.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Bin {
    /// The first second.
    pub from: i64,
    /// The one after the last.
    pub to: i64,
    /// How many pods.
    pub pods: usize,
    /// Their share, for each second of the bin.
    pub density: f64,
}

/// The log-normal distribution of greatest likelihood.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Fit {
    /// The exponential of the mean logarithm.
    pub median_seconds: f64,
    /// The standard deviation of the logarithms.
    pub sigma: f64,
    /// How many pods it rests on.
    pub pods: usize,
}

fn identity(metadata: &Value) -> [Option<&str>; 2] {
    [metadata["namespace"].as_str().or(Some("default")), metadata["name"].as_str()]
}

/// Several dumps may each have a state of one object. Its text settles what its version leaves open.
fn newest_first(objects: &[Value]) -> Vec<&Value> {
    let mut sorted: Vec<&Value> = objects.iter().collect();
    sorted.sort_by_cached_key(|object| {
        let version = object["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse::<u64>().ok());
        Reverse((
            unix_seconds(&object["metadata"]["creationTimestamp"]),
            version,
            object["count"].as_u64(),
            object.to_string(),
        ))
    });
    sorted
}

impl Startups {
    /// `objects` are pods and events, and anything else is passed over. `slow_after` replaces the usual threshold.
    pub fn new(objects: &[Value], slow_after: Option<f64>) -> Self {
        let is_pod = |object: &&Value| {
            object["kind"].as_str().map_or(object["spec"]["containers"].is_array(), |kind| kind == "Pod")
        };
        let (mut notes, mut by_name) = (Notes::default(), BTreeMap::<_, &Value>::new());
        let objects = newest_first(objects);
        for pod in objects.iter().copied().filter(is_pod) {
            if *by_name.entry(identity(&pod["metadata"])).or_insert(pod) != pod {
                notes.count("pods are there in several states, of which the newest counts", || {
                    pod["metadata"]["name"].to_string()
                });
            }
        }
        // A StatefulSet's pod takes the name of the one that it replaces, so events also go by uid.
        let mut events = BTreeMap::<_, Vec<Event<'_>>>::new();
        let mut seen = std::collections::HashSet::new();
        let is_new = |object: &&Value| object["metadata"]["uid"].as_str().is_none_or(|uid| seen.insert(uid.to_owned()));
        for event in objects.iter().copied().filter(is_new).filter_map(Event::of) {
            let (name, uid) = (identity(event.subject), event.subject["uid"].as_str());
            let is_of_live = by_name
                .get(&name)
                .is_some_and(|pod| pod["metadata"]["uid"].as_str().zip(uid).is_none_or(|(a, b)| a == b));
            events.entry((name, if is_of_live { None } else { Some(uid) })).or_default().push(event);
        }
        events.values_mut().for_each(|own| own.sort_by_key(|event| event.first));
        let each = |now: i64| {
            let own = |name| events.get(&(name, None)).map_or(&[][..], Vec::as_slice);
            let live = by_name.iter().filter_map(|(name, pod)| PodStartup::new(Some(pod), own(*name), now));
            let gone = events
                .iter()
                .filter(|((_, uid), _)| uid.is_some())
                .filter_map(|(_, own)| PodStartup::new(None, own, now));
            live.chain(gone).collect::<Vec<_>>()
        };
        // A dump does not say when it was made, but it is no older than anything in it.
        let times = objects.iter().filter_map(|object| unix_seconds(&object["metadata"]["creationTimestamp"]));
        let times = times.chain(events.values().flatten().map(|event| event.last));
        let mut all =
            each(times.chain(each(i64::MIN).iter().map(|pod| pod.created + pod.seconds())).max().unwrap_or(0));
        all.sort_by_key(|pod| pod.created);
        note_overlaps(&mut all);
        for pod in all.iter().filter(|pod| pod.started_before_creation) {
            let what = "pods started before their creation, so their node's clock is behind or they are static, and their latency is unknown";
            notes.count(what, || format!("{}/{}", pod.namespace, pod.name));
        }

        let latencies = sorted(all.iter().filter_map(|pod| pod.latency_seconds).map(|seconds| seconds as f64));
        let median_seconds = median(latencies.iter().copied());
        let usual = median_seconds.unwrap_or(0.0);
        let slow_after_seconds = slow_after.unwrap_or((2.0 * usual).max(usual + SLOW_MARGIN));
        all.iter_mut().for_each(|pod| pod.slow = pod.seconds() as f64 > slow_after_seconds);
        let (fit, density) = (fit(&all), density(&latencies));
        let (deleted_pods, pods) = all.into_iter().partition(|pod| pod.standing == Standing::Deleted);
        let [mean_seconds, p95_seconds] =
            [mean_if_any(latencies.iter().copied()), (!latencies.is_empty()).then(|| quantile(&latencies, 0.95))];
        let notes = notes.into_lines();
        Self { pods, deleted_pods, median_seconds, mean_seconds, p95_seconds, density, fit, slow_after_seconds, notes }
    }
}

fn note_overlaps(pods: &mut [PodStartup]) {
    let mut by_node = HashMap::<String, Vec<(i64, i64, usize)>>::new();
    for (index, pod) in pods.iter().enumerate() {
        let pulls = pod.pulls.iter().map(|pull| (pull.start, pull.end.unwrap_or(pod.created + pod.seconds()), index));
        pod.node.iter().for_each(|node| by_node.entry(node.clone()).or_default().extend(pulls.clone()));
    }
    for pulls in by_node.values_mut() {
        pulls.sort_unstable();
        for (place, &(_, end, own)) in pulls.iter().enumerate() {
            for &(.., other) in
                pulls[place + 1..].iter().take_while(|later| later.0 < end).filter(|later| later.2 != own)
            {
                let [own_name, other_name] =
                    [own, other].map(|index| format!("{}/{}", pods[index].namespace, pods[index].name));
                pods[own].pull_overlaps.push(other_name);
                pods[other].pull_overlaps.push(own_name);
            }
        }
    }
    for pod in pods {
        pod.pull_overlaps.sort();
        pod.pull_overlaps.dedup();
    }
}

fn fit(pods: &[PodStartup]) -> Option<Fit> {
    let delays = pods.iter().filter_map(|pod| Some(pod.latency_seconds? - pod.phases[Phase::Scheduling as usize]));
    let logarithms: Vec<f64> = delays.map(|delay| (delay as f64).max(SHORTEST_DELAY).ln()).collect();
    let centre = mean_if_any(logarithms.iter().copied())?;
    let squares: Vec<f64> = logarithms.iter().map(|logarithm| (logarithm - centre).powi(2)).collect();
    Some(Fit { median_seconds: centre.exp(), sigma: mean(squares).sqrt(), pods: logarithms.len() })
}

fn density(latencies: &[f64]) -> Vec<Bin> {
    let Some(longest) = latencies.last().map(|seconds| *seconds as i64) else { return Vec::new() };
    let width = longest / MAX_BINS + 1;
    let bin = |index: i64| {
        let pods = latencies.iter().filter(|seconds| **seconds as i64 / width == index).count();
        Bin {
            from: index * width,
            to: (index + 1) * width,
            pods,
            density: pods as f64 / (latencies.len() as f64 * width as f64),
        }
    };
    (0..=longest / width).map(bin).collect()
}
