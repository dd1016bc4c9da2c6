//! Turns the lives of instances into Deployments whose replicas are the instances alive.

use std::collections::BTreeMap;

use skx_core::{Notes, Requests, Resource};

use super::NAMESPACE;
use crate::timeline::{Fact, Kind, MAIN_CONTAINER, Timeline};

/// One instance's requests: CPU, memory and GPU.
type Size = [i64; 3];

/// For each workload and time, each size of the instances that start (1) or end (-1) then.
#[derive(Default)]
pub struct Population(BTreeMap<String, BTreeMap<i64, Vec<(Size, i64)>>>);

/// The requests of all instances, summed over time.
#[derive(Default)]
struct Totals {
    recorded: [f64; 3],
    written: [f64; 3],
}

impl Population {
    pub fn add(&mut self, workload: String, requests: Requests, start: i64, end: Option<i64>) {
        let events = self.0.entry(workload).or_default();
        events.entry(start).or_default().push((requests.0, 1));
        if let Some(end) = end {
            events.entry(end).or_default().push((requests.0, -1));
        }
    }

    /// One template must serve all of a workload's instances, so it has the size that is commonest so far. That, and
    /// that a workload begins with its first instance, keeps what comes later out of any prefix of the trace.
    pub fn finish(self, timeline: &mut Timeline, notes: &mut Notes) {
        let last = self.0.values().filter_map(|events| events.keys().last().copied()).max().unwrap_or(0);
        let (mut totals, mut mixed) = (Totals::default(), 0);
        for (name, events) in self.0 {
            let object = timeline.object(Kind::Deployment, NAMESPACE, &name, notes);
            timeline.cover(0);
            let (mut started, mut template, mut replicas) = (BTreeMap::<Size, usize>::new(), None, 0);
            for (time, instances) in events {
                let (before, old_template) = (replicas, template);
                for &(size, step) in &instances {
                    *started.entry(size).or_default() += usize::from(step > 0);
                    add_over_time(&mut totals.recorded, size, step, last - time);
                    replicas += step;
                }
                // A new size comes with a change of replicas, so that it makes no event of its own.
                if replicas != before || template.is_none() {
                    let commonest = started.iter().max_by_key(|(size, count)| (**count, template == Some(**size)));
                    template = commonest.map(|(size, _)| *size);
                }
                let Some(size) = template else { continue };
                if template != old_template {
                    let container = timeline.container(object, MAIN_CONTAINER);
                    for resource in Resource::ALL {
                        timeline.add(time, object, Fact::Request(container, resource, size[resource as usize]));
                    }
                }
                timeline.add(time, object, Fact::Replicas(replicas as u32));
                add_over_time(&mut totals.written, old_template.unwrap_or(size), -before, last - time);
                add_over_time(&mut totals.written, size, replicas, last - time);
            }
            mixed += usize::from(started.len() > 1);
        }
        if mixed > 0 {
            let Totals { recorded, written } = totals;
            let [cpu, memory, gpu] = [0, 1, 2]
                .map(|resource| 100.0 * (written[resource] - recorded[resource]) / recorded[resource].max(1.0));
            notes.add(format!(
                "{mixed} workloads mix sizes of request and get their commonest so far, which changes the total over \
                 time by {cpu:+.2}% for CPU, {memory:+.2}% for memory and {gpu:+.2}% for GPUs"
            ));
        }
    }
}

fn add_over_time(total: &mut [f64; 3], size: Size, instances: i64, seconds: i64) {
    for (total, request) in total.iter_mut().zip(size) {
        *total += request.max(0) as f64 * instances as f64 * seconds as f64;
    }
}
