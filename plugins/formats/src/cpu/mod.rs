//! The CPU counters of cgroups, pods and threads: from a cgroup v2 tree, or from Prometheus.

mod cgroup_tree;
mod prometheus;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use skx_core::{Error, Result};

use crate::notes::Notes;

/// What one pod, cgroup or thread did while it was watched. What was not measured is `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CpuUse {
    /// A pod's name or uid, a cgroup's path or container, or a thread's name and id.
    pub name: String,
    /// The pod that it belongs to.
    pub pod: Option<String>,
    /// The cgroup of a thread.
    pub cgroup: Option<String>,
    /// The mean.
    pub cores: Option<f64>,
    /// The most between two samples.
    pub peak_cores: Option<f64>,
    /// Its quota over its period.
    pub limit_cores: Option<f64>,
    /// The period of its quota.
    pub period_seconds: Option<f64>,
    /// The share of the periods with work in which it was throttled.
    pub throttled_share: Option<f64>,
    /// Throttled periods in each second.
    pub throttled_periods_per_second: Option<f64>,
    /// Seconds of throttling in each second, summed over cores.
    pub throttled_seconds_per_second: Option<f64>,
    /// The share of the time in which some of its tasks waited for I/O.
    pub io_pressure: Option<f64>,
}

/// Each list has the busiest first.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct CpuReport {
    /// A pod's throttling is that of its most throttled cgroup.
    pub pods: Vec<CpuUse>,
    /// Each with its children's use.
    pub cgroups: Vec<CpuUse>,
    /// Only a tree that is sampled live has them.
    pub threads: Vec<CpuUse>,
    /// Everything that was skipped or assumed.
    pub notes: Vec<String>,
}

impl CpuReport {
    /// Samples a live cgroup v2 tree every `interval`, for `duration`.
    pub fn sample(tree: &std::path::Path, duration: Duration, interval: Duration) -> Result<Self> {
        let mut counters = Counters::default();
        cgroup_tree::sample(tree, duration, interval, &mut counters)?;
        counters.finish(tree.to_owned())
    }

    /// Reads copies of a tree that were made `interval` apart.
    pub fn of_copies(copies: &[PathBuf], interval: Duration) -> Result<Self> {
        let mut counters = Counters::default();
        cgroup_tree::read_copies(copies, interval, &mut counters)?;
        counters.finish(copies.first().cloned().unwrap_or_default())
    }

    /// Reads saved `query_range` replies of cAdvisor's series.
    pub fn of_replies(files: &[PathBuf]) -> Result<Self> {
        let mut counters = Counters::default();
        prometheus::read(files, &mut counters)?;
        counters.finish(files.first().cloned().unwrap_or_default())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Counter {
    CpuSeconds,
    Periods,
    ThrottledPeriods,
    ThrottledSeconds,
    IoWaitSeconds,
}

/// How much a counter rose in how many seconds, and its steepest step.
#[derive(Debug, Clone, Copy, Default)]
struct Rise {
    amount: f64,
    seconds: f64,
    peak: f64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Subject {
    cgroup: String,
    thread: Option<String>,
    pod: Option<String>,
    /// Whether the cgroup is the pod's own, which holds its containers'.
    is_whole_pod: bool,
}

#[derive(Debug, Default)]
struct Account {
    rises: [Rise; 5],
    quota_seconds: Option<f64>,
    period_seconds: Option<f64>,
}

impl Account {
    fn add(&mut self, counter: Counter, amount: f64, seconds: f64) {
        let rise = &mut self.rises[counter as usize];
        *rise = Rise {
            amount: rise.amount + amount,
            seconds: rise.seconds + seconds,
            peak: rise.peak.max(amount / seconds),
        };
    }

    fn rate(&self, counter: Counter) -> Option<f64> {
        Some(self.rises[counter as usize]).filter(|rise| rise.seconds > 0.0).map(|rise| rise.amount / rise.seconds)
    }

    fn to_use(&self, subject: &Subject) -> CpuUse {
        let (cores, throttled) = (self.rate(Counter::CpuSeconds), self.rate(Counter::ThrottledPeriods));
        CpuUse {
            name: subject.thread.clone().unwrap_or(subject.cgroup.clone()),
            pod: subject.pod.clone(),
            cgroup: subject.thread.as_ref().map(|_| subject.cgroup.clone()),
            cores,
            peak_cores: cores.map(|_| self.rises[Counter::CpuSeconds as usize].peak),
            limit_cores: self.quota_seconds.map(|quota| quota / self.period_seconds.unwrap_or(USUAL_PERIOD_SECONDS)),
            period_seconds: self.period_seconds,
            throttled_share: throttled
                .zip(self.rate(Counter::Periods))
                .map(|(part, all)| if all > 0.0 { (part / all).min(1.0) } else { 0.0 }),
            throttled_periods_per_second: throttled,
            throttled_seconds_per_second: self.rate(Counter::ThrottledSeconds),
            io_pressure: self.rate(Counter::IoWaitSeconds),
        }
    }
}

/// The period that Kubernetes gives a quota.
pub const USUAL_PERIOD_SECONDS: f64 = 0.1;

#[derive(Default)]
struct Counters {
    accounts: BTreeMap<Subject, Account>,
    notes: Notes,
}

impl Counters {
    fn finish(self, first_file: PathBuf) -> Result<CpuReport> {
        let mut report = CpuReport { notes: self.notes.into_lines(), ..CpuReport::default() };
        let mut by_pod = BTreeMap::<&String, Vec<(bool, CpuUse)>>::new();
        for (subject, account) in
            self.accounts.iter().filter(|(_, account)| account.rises.iter().any(|rise| rise.seconds > 0.0))
        {
            let found = account.to_use(subject);
            if let (Some(pod), None) = (&subject.pod, &subject.thread) {
                by_pod.entry(pod).or_default().push((subject.is_whole_pod, found.clone()));
            }
            if subject.thread.is_some() { &mut report.threads } else { &mut report.cgroups }.push(found);
        }
        if report.cgroups.is_empty() {
            let causes = ["there are no two samples of any CPU counter".to_owned()].into_iter().chain(report.notes);
            return Err(Error::input(first_file.display(), causes.collect::<Vec<_>>().join("; ")));
        }
        report.pods = by_pod.into_iter().map(|(pod, cgroups)| of_pod(pod, &cgroups)).collect();
        for list in [&mut report.pods, &mut report.cgroups, &mut report.threads] {
            list.sort_by(|a, b| b.cores.unwrap_or(0.0).total_cmp(&a.cores.unwrap_or(0.0)));
        }
        Ok(report)
    }
}

/// The figures of the pod's own cgroup, or else of its containers together. Limits bind each container, and the pod's own
/// counters do not show that.
fn of_pod(name: &str, cgroups: &[(bool, CpuUse)]) -> CpuUse {
    let whole = cgroups.iter().find(|(is_whole, _)| *is_whole).map(|(_, own)| own);
    let parts = || cgroups.iter().filter(|(is_whole, _)| !is_whole).map(|(_, own)| own);
    let most = |figure: fn(&CpuUse) -> Option<f64>| cgroups.iter().filter_map(|(_, own)| figure(own)).reduce(f64::max);
    let only = whole.or(parts().next().filter(|_| parts().count() == 1));
    CpuUse {
        name: name.to_owned(),
        pod: Some(name.to_owned()),
        cgroup: None,
        cores: whole.and_then(|own| own.cores).or(parts().filter_map(|own| own.cores).reduce(|a, b| a + b)),
        peak_cores: only.and_then(|own| own.peak_cores),
        limit_cores: only.and_then(|own| own.limit_cores),
        period_seconds: only.and_then(|own| own.period_seconds),
        throttled_share: most(|own| own.throttled_share),
        throttled_periods_per_second: most(|own| own.throttled_periods_per_second),
        throttled_seconds_per_second: most(|own| own.throttled_seconds_per_second),
        io_pressure: most(|own| own.io_pressure),
    }
}
