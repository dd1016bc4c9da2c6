//! cAdvisor's series of what containers used.

use std::collections::{BTreeMap, BTreeSet};

use skx_core::{Notes, UsageSample, UsageSeries};

use super::rates::{drop_held_samples, steps};
use super::reply::{Series, cluster_prefix, names_a_rate, sort_series};

/// What a series measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Measured {
    Cpu,
    Memory,
}

const NAMES: [(&str, Measured); 2] =
    [("container_cpu_usage_seconds_total", Measured::Cpu), ("container_memory_working_set_bytes", Measured::Memory)];
/// No container uses this many cores, or this few bytes.
const CORES_OR_BYTES: f64 = 1e5;

/// By image, since a container keeps its name when its image is changed in place.
type Container = BTreeMap<(Measured, Option<String>), Vec<UsageSample>>;
/// By pod and then by container. The series of a whole pod have an empty name.
type Pods = BTreeMap<String, BTreeMap<String, Container>>;

/// The usage in the series of all replies.
pub fn of_series(mut all: Vec<Series>, notes: &mut Notes) -> Vec<UsageSeries> {
    sort_series(&mut all);
    let is_counter = |series: &Series| identify(series, &mut Notes::default()) == Some((Measured::Cpu, true));
    drop_held_samples(&mut all, is_counter, notes);
    let (name_of_pod, mut pods) = (pod_names(&all), Pods::new());
    // cAdvisor gives only an id to the cgroups that hold pods or system services.
    let has_names = all.iter().any(|series| !has_only_an_id(series));
    let ids: BTreeSet<&str> = all.iter().filter_map(|series| series.label("id")).collect();
    let is_parent = |id: &str| {
        let inside = format!("{}/", id.trim_end_matches('/'));
        ids.range(inside.as_str()..).find(|other| **other != id).is_some_and(|other| other.starts_with(&inside))
    };
    for series in &all {
        let is_no_container = has_only_an_id(series) && series.label("id").is_some_and(|id| has_names || is_parent(id));
        let Some((measured, is_counter)) = identify(series, notes).filter(|_| !series.is_sandbox() && !is_no_container)
        else {
            notes.count("series are no container's CPU or memory, and are not used", || series.describe());
            continue;
        };
        let container = series.own_label("container").unwrap_or_default().to_owned();
        let own = pods.entry(name_of_pod(series)).or_default().entry(container).or_default();
        let list = own.entry((measured, series.label("image").map(str::to_owned))).or_default();
        list.extend(
            steps(series, is_counter, notes).into_iter().map(|step| UsageSample { time: step.end, value: step.rate }),
        );
    }
    by_container(pods, notes)
}

fn has_only_an_id(series: &Series) -> bool {
    ["pod", "container", "name", "image"].iter().all(|label| series.own_label(label).is_none())
}

/// Gives the name of a series' pod, after its namespace if another has a pod of that name too.
fn pod_names(all: &[Series]) -> impl Fn(&Series) -> String {
    fn plain(series: &Series) -> &str {
        let labels = [series.own_label("pod"), series.label("name"), series.label("id"), series.label("image")];
        labels.into_iter().flatten().next().unwrap_or("unnamed")
    }

    let (cluster, mut namespaces) = (cluster_prefix(all), BTreeMap::<&str, BTreeSet<&str>>::new());
    all.iter().for_each(|series| namespaces.entry(plain(series)).or_default().extend(series.own_label("namespace")));
    move |series| match series.own_label("namespace").filter(|_| namespaces[plain(series)].len() > 1) {
        Some(namespace) => format!("{}{namespace}/{}", cluster(series), plain(series)),
        None => format!("{}{}", cluster(series), plain(series)),
    }
}

fn by_container(pods: Pods, notes: &mut Notes) -> Vec<UsageSeries> {
    let mut all = Vec::new();
    for (pod, mut containers) in pods {
        let whole = if containers.len() > 1 { containers.remove("") } else { None };
        let is_alone = containers.len() == 1;
        for ((measured, _), samples) in whole.into_iter().flatten() {
            let lacks = |own: &&mut Container| own.keys().all(|(known, _)| *known != measured);
            match containers.values_mut().find(lacks) {
                Some(only) if is_alone => _ = only.insert((measured, None), samples),
                _ => notes
                    .count("series are totals of a pod whose containers are given, and are not used", || pod.clone()),
            }
        }
        for (name, container) in containers {
            let name = if name.is_empty() { pod.clone() } else { format!("{pod}/{name}") };
            let first_image = container.keys().find_map(|(_, image)| image.clone());
            let mut by_image = BTreeMap::new();
            for ((measured, image), samples) in container {
                let image = image.or(first_image.clone());
                let series = by_image.entry(image.clone()).or_insert_with(|| UsageSeries::new(&name, image));
                if measured == Measured::Cpu { &mut series.cpu } else { &mut series.memory }.extend(samples);
            }
            all.extend(by_image.into_values());
        }
    }
    all
}

/// What a series measures, and whether it is a counter. `rate` and `sum` drop the name, and then the saved query or
/// the values must tell.
fn identify(series: &Series, notes: &mut Notes) -> Option<(Measured, bool)> {
    let samples = &series.samples;
    if let Some(text) = series.name() {
        // A recording rule keeps the name inside its own, which ends in `rate` or the like.
        let (_, measured) = NAMES.into_iter().find(|(name, _)| text.contains(name))?;
        return Some((measured, measured == Measured::Cpu && !names_a_rate(text)));
    }
    let rises = samples.windows(2).filter(|pair| pair[0].1 < pair[1].1).count();
    let falls = samples.windows(2).filter(|pair| pair[0].1 > pair[1].1).count();
    let is_steep = samples.windows(2).any(|pair| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0) as f64 > 1e3);
    let is_counter = rises >= 10 && falls * 20 <= rises && !is_steep;
    let (guess, note) = match samples.iter().any(|sample| sample.1 > CORES_OR_BYTES) {
        _ if is_counter => {
            ((Measured::Cpu, true), "series have no name, and are taken as CPU seconds since they keep rising")
        }
        true => ((Measured::Memory, false), "series have no name, and are taken as bytes of memory by their size"),
        false => ((Measured::Cpu, false), "series have no name, and are taken as cores by their size"),
    };
    notes.count(note, || series.describe());
    Some(guess)
}
