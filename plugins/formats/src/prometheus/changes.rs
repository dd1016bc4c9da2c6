//! The `prometheus` format: saved `query_range` replies of kube-state-metrics' replicas, requests and owners.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use skx_core::{ABSENT, Error, Notes, Resource, Result};

use super::owners::{Evidence, Owners, Workload};
use super::replicas::merged;
use super::reply::{LOOKBACK_SECONDS, Series, read_series, sort_series};
use super::requests::{Pod, Template, templates};
use crate::input::each_file;
use crate::timeline::{Fact, Kind, Timeline};

const REPLICAS: [(&str, &str, Kind); 2] = [
    ("kube_deployment_spec_replicas", "deployment", Kind::Deployment),
    ("kube_statefulset_replicas", "statefulset", Kind::StatefulSet),
];
const REQUESTS: &str = "kube_pod_container_resource_requests";

#[derive(Default)]
struct Sorted<'a> {
    replicas: BTreeMap<Workload<'a>, Vec<&'a Series>>,
    /// By namespace and name.
    pods: BTreeMap<(&'a str, &'a str), Pod<'a>>,
    owners: Owners<'a>,
}

pub fn read(paths: &[PathBuf], timeline: &mut Timeline, notes: &mut Notes) -> Result<()> {
    let mut all = Vec::new();
    each_file(paths, |file, input| read_series(file, input, notes).map(|own| all.extend(own)))?;
    sort_series(&mut all);
    let mut sorted = Sorted::default();
    all.iter().for_each(|series| sorted.add(series, notes));
    let samples = sorted.replicas.values().flatten().filter_map(|series| series.samples.last());
    let Some(end) = samples.map(|(time, _)| *time).max() else {
        return Err(Error::input(
            paths[0].display(),
            format!("there is no sample of {} or {}", REPLICAS[0].0, REPLICAS[1].0),
        ));
    };
    let pods = sorted.pods_by_workload(notes);
    for (workload @ &(kind, namespace, name), series) in &sorted.replicas {
        let replicas = merged(name, series, notes)?;
        let (Some(&first), Some(&last)) = (replicas.keys().next(), replicas.keys().next_back()) else {
            notes.count("workloads have no sample, and are left out", || name.to_owned());
            continue;
        };
        let object = timeline.object(kind, namespace, name);
        replicas.iter().for_each(|(&time, &count)| timeline.add(time, object, Fact::Replicas(count)));
        let templates = templates(name, pods.get(workload).map_or(&[], Vec::as_slice), notes);
        add_requests(timeline, object, templates, first, last);
        let step = replicas.keys().zip(replicas.keys().skip(1)).map(|(a, b)| b - a).min().unwrap_or(LOOKBACK_SECONDS);
        let last_seen = series.iter().map(|own| own.last_seen).fold(last, i64::max);
        if end - last_seen > LOOKBACK_SECONDS.max(3 * step) {
            timeline.add(last_seen + step, object, Fact::Deleted);
        }
    }
    Ok(())
}

impl<'a> Sorted<'a> {
    fn add(&mut self, series: &'a Series, notes: &mut Notes) {
        let workload = REPLICAS
            .iter()
            .filter(|(name, ..)| series.may_be(name))
            .find_map(|(_, label, kind)| Some((*kind, series.namespace(), series.label(label)?)));
        let resource = series.label("resource").filter(|_| series.may_be(REQUESTS)).and_then(|name| match name {
            "cpu" => Some(Resource::Cpu),
            "memory" => Some(Resource::Memory),
            other => other.ends_with("_gpu").then_some(Resource::Gpu),
        });
        if let (Some(resource), Some(pod), Some(container)) =
            (resource, series.own_label("pod"), series.own_label("container"))
        {
            self.pods.entry((series.namespace(), pod)).or_default().add(container, resource, series, notes);
        } else if let Some(workload) = workload {
            self.replicas.entry(workload).or_default().push(series);
        } else if !self.owners.add(series) {
            notes.count("series are not replicas, requests or owners, and are not used", || series.describe());
        }
    }

    /// A pod with only a likely name counts if its workload has no pod that is surely its own.
    fn pods_by_workload(&self, notes: &mut Notes) -> BTreeMap<Workload<'a>, Vec<&Pod<'a>>> {
        let workloads = self.replicas.keys().copied().collect();
        let found: Vec<_> =
            self.pods.keys().map(|(namespace, name)| self.owners.find(namespace, name, &workloads)).collect();
        let sure: BTreeSet<_> =
            found.iter().flatten().filter(|(_, evidence)| *evidence == Evidence::Strong).map(|(own, _)| *own).collect();
        let mut by_workload = BTreeMap::<_, Vec<_>>::new();
        for (((_, name), pod), owner) in self.pods.iter().zip(found) {
            match owner {
                Some((workload, Evidence::Strong)) => by_workload.entry(workload).or_default().push(pod),
                Some((workload, Evidence::Weak)) if !sure.contains(&workload) => {
                    let what = "pods are taken for a Deployment's by the start of their names alone; kube_pod_owner would tell";
                    notes.count(what, || name.to_string());
                    by_workload.entry(workload).or_default().push(pod);
                }
                _ => notes.count("pods belong to no workload with replicas, and are left out", || name.to_string()),
            }
        }
        by_workload
    }
}

/// The first template is what the workload had from its start, at `first`.
fn add_requests(timeline: &mut Timeline, object: usize, templates: Vec<(i64, Template<'_>)>, first: i64, last: i64) {
    let all: BTreeSet<_> = templates.iter().flat_map(|(_, template)| template.keys().copied()).collect();
    let times =
        templates.iter().enumerate().map(|(index, (time, _))| if index == 0 { first } else { first.max(*time) });
    let latest: BTreeMap<i64, _> = times.zip(&templates).filter(|(time, _)| *time <= last).collect();
    for (time, (_, template)) in latest {
        for key @ &(container, resource) in &all {
            let container = timeline.container(object, container);
            timeline.add(
                time,
                object,
                Fact::Request(container, resource, template.get(key).copied().unwrap_or(ABSENT)),
            );
        }
    }
}
