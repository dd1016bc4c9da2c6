//! Reads cAdvisor's CPU counters, or their rates.

use std::collections::HashSet;
use std::path::PathBuf;

use skx_core::Result;

use super::counters::{Counter, Counters, Subject};
use crate::input::each_file;
use crate::prometheus::{Series, each_series, names_a_rate};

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
    // A step that two files, or two scrapes of one kubelet, both have must count once.
    let mut seen = HashSet::new();
    each_file(files, |file, input| {
        each_series(input, |series| {
            let samples = series.samples("samples are NaN, and are left out", &mut counters.notes)?;
            let text = series.label("__name__").or(series.query.as_deref()).or(by_file_name(file)).unwrap_or_default();
            if series.label("__name__").is_none() && series.query.is_none() {
                let note = "series have no name, so their file's name must hold the metric's whole name, and the word `rate` if they are rates";
                counters.notes.count(note, || file.to_owned());
            }
            let named: Vec<_> = COUNTERS.into_iter().filter(|(name, _)| text.contains(name)).collect();
            let subject = subject_of(&series);
            let account = counters.accounts.entry(subject.clone()).or_default();
            let latest_micros = samples.last().map(|sample| sample.1 / 1e6).filter(|seconds| *seconds > 0.0);
            match named[..] {
                [(_, counter)] if !series.is_sandbox() => {
                    let steps = series.steps(&samples, !names_a_rate(text), &mut counters.notes);
                    for step in steps.into_iter().filter(|step| seen.insert((subject.clone(), counter as u8, step.end)))
                    {
                        account.add(counter, step.rate * step.seconds, step.seconds);
                    }
                }
                [] if text.contains(QUOTA) && !text.contains(PERIOD) => account.quota_seconds = latest_micros,
                [] if text.contains(PERIOD) && !text.contains(QUOTA) => account.period_seconds = latest_micros,
                _ => counters
                    .notes
                    .count("series are not one of a container's CPU counters, and are not used", || series.describe()),
            }
            Ok(())
        })
    })
}

/// A reply that has lost its name can be saved under it, such as `rate_container_cpu_usage_seconds_total.json`.
fn by_file_name(file: &str) -> Option<&str> {
    file.rsplit(['/', '\\']).next()
}

fn subject_of(series: &Series) -> Subject {
    let pod = series
        .own_label("pod")
        .map(|pod| series.own_label("namespace").map_or(pod.to_owned(), |namespace| format!("{namespace}/{pod}")));
    let container = series.own_label("container");
    let cgroup = match (&pod, container) {
        (Some(pod), Some(container)) => format!("{pod}/{container}"),
        _ => pod.as_deref().or(container).or(series.label("id")).unwrap_or("all").to_owned(),
    };
    Subject { cgroup, thread: None, pod, is_whole_pod: container.is_none() }
}
