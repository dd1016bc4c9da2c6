//! A workload's requests, from those of its pods.

use std::collections::{BTreeMap, BTreeSet};

use skx_core::{Notes, Resource};

use super::reply::Series;

/// What each container of a pod asks for.
pub type Template<'a> = BTreeMap<(&'a str, Resource), i64>;

/// The samples of one pod's requests.
#[derive(Default)]
pub struct Pod<'a>(BTreeMap<(&'a str, Resource), BTreeMap<i64, i64>>);

impl<'a> Pod<'a> {
    pub fn add(&mut self, container: &'a str, resource: Resource, series: &Series, notes: &mut Notes) {
        let scale = if resource == Resource::Memory { 1.0 } else { 1000.0 };
        for &(time, value) in &series.samples {
            let amount = (value * scale).round() as i64;
            let known = self.0.entry((container, resource)).or_default().entry(time).or_insert(amount);
            if *known != amount {
                notes.count("samples give one container two requests at once, and the higher counts", || {
                    series.describe()
                });
                *known = amount.max(*known);
            }
        }
    }

    fn times(&self) -> impl Iterator<Item = i64> {
        self.0.values().flat_map(BTreeMap::keys).copied()
    }

    /// The replies for two resources may be of different steps, so each request reaches over the pod's whole life.
    fn template_at(&self, time: i64) -> Template<'a> {
        let latest = |samples: &BTreeMap<i64, i64>| {
            samples.range(..=time).next_back().or(samples.first_key_value()).map(|(_, amount)| *amount)
        };
        self.0.iter().filter_map(|(key, samples)| Some((*key, latest(samples)?))).collect()
    }

    fn times_of_resizes(&self) -> impl Iterator<Item = i64> {
        let pairs = self.0.values().flat_map(|samples| samples.iter().zip(samples.iter().skip(1)));
        pairs.filter(|(before, after)| before.1 != after.1).map(|(_, after)| *after.0)
    }
}

/// The template that most live pods have, from each time at which that changes. Among equals the newest pod's counts.
pub fn templates<'a>(name: &str, pods: &[&Pod<'a>], notes: &mut Notes) -> Vec<(i64, Template<'a>)> {
    let lives: Vec<_> = pods.iter().filter_map(|pod| Some((pod.times().min()?, pod.times().max()?, *pod))).collect();
    let sampled: BTreeSet<i64> = pods.iter().flat_map(|pod| pod.times()).collect();
    let mut moments = BTreeSet::new();
    for (first, last, pod) in &lives {
        moments.extend(pod.times_of_resizes().chain([*first]).chain(sampled.range(last + 1..).next().copied()));
    }
    let (mut chosen, mut is_mixed) = (Vec::new(), false);
    for time in moments {
        // For each template: its pods, and the life of the newest.
        let mut votes = BTreeMap::<Template<'a>, (usize, (i64, i64))>::new();
        for &(first, last, pod) in lives.iter().filter(|(first, last, _)| (*first..=*last).contains(&time)) {
            let vote = votes.entry(pod.template_at(time)).or_default();
            *vote = (vote.0 + 1, vote.1.max((first, last)));
        }
        is_mixed |= votes.len() > 1;
        chosen.extend(votes.into_iter().max_by_key(|(_, vote)| *vote).map(|(template, _)| (time, template)));
    }
    if is_mixed {
        notes.count("workloads have pods with different requests at once, and get those of most pods", || {
            name.to_owned()
        });
    }
    chosen.dedup_by(|later, earlier| later.1 == earlier.1);
    chosen
}
