//! Reads cAdvisor's CPU counters, or their rates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use skx_core::Result;

use super::counters::{Counter, Counters, Subject};
use crate::input::each_file;
use crate::prometheus::{
    Series, Step, cluster_prefix, drop_held_samples, names_a_rate, read_series, sort_series, steps,
};

const COUNTERS: [(&str, Counter); 5] = [
    ("container_cpu_usage_seconds_total", Counter::CpuSeconds),
    ("container_cpu_cfs_periods_total", Counter::Periods),
    ("container_cpu_cfs_throttled_periods_total", Counter::ThrottledPeriods),
    ("container_cpu_cfs_throttled_seconds_total", Counter::ThrottledSeconds),
    ("container_pressure_io_waiting_seconds_total", Counter::IoWaitSeconds),
];
const QUOTA: &str = "container_spec_cpu_quota";
const PERIOD: &str = "container_spec_cpu_period";

pub(super) fn read(files: &[PathBuf], counters: &mut Counters) -> Result<()> {
    let (Counters { accounts, notes }, mut all) = (counters, Vec::new());
    each_file(files, |file, input| read_series(file, input, notes).map(|own| all.extend(own)))?;
    sort_series(&mut all);
    let shows_life = |series: &Series| {
        matches!(counter_of(series), Some(Counter::CpuSeconds | Counter::Periods)) && !names_a_rate(name_of(series))
    };
    drop_held_samples(&mut all, shows_life, notes);
    // In the order of their ends, so that the latest quota is the one that stays.
    all.sort_by_key(|series| series.last_seen);
    let (subject_of, mut rises) = (subjects(&all), BTreeMap::<(Subject, Counter, i64), Step>::new());
    for series in &all {
        if series.name().is_none() {
            let note = "series have no name, so their file's name must hold the metric's whole name, and the word `rate` if they are rates";
            notes.count(note, || series.file.clone());
        }
        let (text, subject) = (name_of(series), subject_of(series));
        let account = accounts.entry(subject.clone()).or_default();
        let latest_micros = series.samples.last().map(|sample| sample.1 / 1e6).filter(|seconds| *seconds > 0.0);
        let is_setting = !series.is_sandbox() && COUNTERS.iter().all(|(name, _)| !text.contains(name));
        match counter_of(series).filter(|_| !series.is_sandbox()) {
            Some(counter) => {
                for step in steps(series, !names_a_rate(text), notes) {
                    let known = rises.entry((subject.clone(), counter, step.end)).or_insert(step);
                    if known.rate != step.rate {
                        notes.count("steps of one cgroup are in two series that differ, and the higher counts", || {
                            series.describe()
                        });
                        *known = if step.rate > known.rate { step } else { *known };
                    }
                }
            }
            None if is_setting && text.contains(QUOTA) && !text.contains(PERIOD) => {
                account.quota_seconds = latest_micros
            }
            None if is_setting && text.contains(PERIOD) && !text.contains(QUOTA) => {
                account.period_seconds = latest_micros
            }
            None => {
                notes.count("series are not one of a container's CPU counters, and are not used", || series.describe())
            }
        }
    }
    for ((subject, counter, _), step) in rises {
        accounts.entry(subject).or_default().add(counter, step.rate * step.seconds, step.seconds);
    }
    Ok(())
}

/// A reply that has lost its name can be saved under it, such as `rate_container_cpu_usage_seconds_total.json`.
fn name_of(series: &Series) -> &str {
    series.name().or(series.file.rsplit(['/', '\\']).next()).unwrap_or_default()
}

fn counter_of(series: &Series) -> Option<Counter> {
    let mut named = COUNTERS.into_iter().filter(|(name, _)| name_of(series).contains(name));
    named.next().filter(|_| named.next().is_none()).map(|(_, counter)| counter)
}

/// Gives what a series is of. A cgroup outside any pod is named after its node too, if there are several.
fn subjects(all: &[Series]) -> impl Fn(&Series) -> Subject {
    fn node(series: &Series) -> Option<&str> {
        series.label("node").or(series.label("instance")).filter(|_| series.own_label("pod").is_none())
    }

    let (cluster, nodes) = (cluster_prefix(all), all.iter().filter_map(node).collect::<BTreeSet<_>>());
    move |series| {
        let namespace = series.own_label("namespace").map(|namespace| format!("{namespace}/")).unwrap_or_default();
        let pod = series.own_label("pod").map(|pod| format!("{}{namespace}{pod}", cluster(series)));
        let container = series.own_label("container");
        let cgroup = match (&pod, container) {
            (Some(pod), Some(container)) => format!("{pod}/{container}"),
            (Some(pod), None) => pod.clone(),
            (None, _) => {
                let node = node(series).filter(|_| nodes.len() > 1).map(|node| format!("{node}:")).unwrap_or_default();
                format!("{}{node}{namespace}{}", cluster(series), container.or(series.label("id")).unwrap_or("all"))
            }
        };
        Subject { cgroup, thread: None, pod, is_whole_pod: container.is_none() }
    }
}
