//! The Jobs and bare Pods of a trace, as a list, and the figures that describe them.

use std::collections::BTreeMap;

use serde::Serialize;
use skx_core::calendar::HOUR;
use skx_core::summary::{quantile, sorted};
use skx_core::{Measure, ObjectId, Trace};

const HOURS: usize = 24;
/// A trace under two days has too few hours for a variance, and is cut into this many bins.
const MIN_BINS: i64 = 48;

/// One Job or bare Pod. Times count from the trace's start, at which those of its opening begin.
pub struct Arrival {
    pub start: i64,
    /// The end of the span, if it still ran then.
    pub end: i64,
    pub pods: i64,
    /// The CPU, memory and GPU of all its pods.
    pub size: [i64; 3],
}

pub struct ArrivalLog {
    all: Vec<Arrival>,
    start: i64,
    pub span: i64,
}

impl ArrivalLog {
    /// Of the first `span` seconds.
    pub fn of(trace: &Trace, span: i64) -> Self {
        let (catalog, mut all) = (trace.catalog(), Vec::<Arrival>::new());
        let mut running: BTreeMap<ObjectId, usize> = BTreeMap::new();
        let is_job = |object| catalog.key(object).is_job_or_pod();
        for change in
            trace.changes().iter().filter(|change| change.time - trace.start() <= span && is_job(change.object))
        {
            let now = change.time - trace.start();
            match (&change.to, running.get(&change.object)) {
                (None, Some(&index)) => {
                    all[index].end = all[index].end.min(now);
                    running.remove(&change.object);
                }
                (Some(spec), None) => {
                    let count = |field: &str| catalog.manifest(spec.manifest).body()["spec"][field].as_i64();
                    let pods = count("parallelism").unwrap_or(1).min(count("completions").unwrap_or(i64::MAX)).max(0);
                    let size =
                        [Measure::Cpu, Measure::Memory, Measure::Gpu].map(|of| spec.measure(of).saturating_mul(pods));
                    let end =
                        last_pod_end(trace, change.object).map_or(span, |end| (end - trace.start()).clamp(now, span));
                    running.insert(change.object, all.len());
                    all.push(Arrival { start: now, end, pods, size });
                }
                _ => {}
            }
        }
        Self { all, start: trace.start(), span }
    }

    /// Those that arrive after the opening.
    pub fn arrivals(&self) -> impl Iterator<Item = &Arrival> {
        self.all.iter().filter(|arrival| arrival.start > 0)
    }

    pub fn count(&self) -> usize {
        self.arrivals().count()
    }

    /// The mean count in each hour of a day that begins `offset` seconds before the trace. `None` under a day.
    pub fn by_hour(&self, offset: i64) -> Option<[f64; HOURS]> {
        let hour = |time: i64| ((time + offset) / HOUR) as usize % HOURS;
        let (mut counts, mut minutes) = ([0.0; HOURS], [0.0; HOURS]);
        self.arrivals().for_each(|arrival| counts[hour(arrival.start)] += 1.0);
        (0..self.span % (HOURS as i64 * HOUR)).step_by(60).for_each(|time| minutes[hour(time)] += 1.0);
        let days = self.span / (HOURS as i64 * HOUR);
        (days > 0).then(|| std::array::from_fn(|hour| counts[hour] / (days as f64 + minutes[hour] / 60.0)))
    }

    /// The arrivals of the busiest three hours of the day in a row, over those of the quietest three, if that has any.
    pub fn daily_swing(&self) -> Option<f64> {
        let hours = self.by_hour(self.start.rem_euclid(HOUR))?;
        let threes = sorted((0..HOURS).map(|first| (first..first + 3).map(|hour| hours[hour % HOURS]).sum()));
        (threes[0] > 0.0).then(|| threes[HOURS - 1] / threes[0])
    }

    fn bin_seconds(&self) -> i64 {
        (self.span / MIN_BINS).clamp(1, HOUR)
    }

    /// The variance of the counts by bin over their mean: 1 for arrivals at random, and more for bursts.
    pub fn dispersion(&self) -> Option<f64> {
        let (bins, mut counts) = (self.span / self.bin_seconds(), BTreeMap::new());
        for bin in self.arrivals().map(|arrival| (arrival.start - 1) / self.bin_seconds()).filter(|bin| *bin < bins) {
            *counts.entry(bin).or_insert(0.0) += 1.0;
        }
        let (sum, squares): (f64, f64) = (counts.values().sum(), counts.values().map(|count| count * count).sum());
        (sum > 0.0).then(|| squares / sum - sum / bins as f64)
    }

    pub fn running_at(&self, time: f64) -> f64 {
        let runs = |job: &&Arrival| job.start as f64 <= time && (time < job.end as f64 || job.end == self.span);
        self.all.iter().filter(runs).map(|job| job.pods as f64).sum()
    }

    fn most_running(&self) -> i64 {
        let mut steps: Vec<_> = self.all.iter().flat_map(|job| [(job.start, job.pods), (job.end, -job.pods)]).collect();
        steps.sort_unstable();
        let (mut running, mut most) = (0i64, 0);
        for (_, step) in steps {
            running = running.saturating_add(step);
            most = most.max(running);
        }
        most
    }
}

/// When its last pod ended, if all did.
fn last_pod_end(trace: &Trace, object: ObjectId) -> Option<i64> {
    let ends: Option<Vec<i64>> = trace.lifecycles().get(&object)?.values().flatten().map(|pod| pod.end).collect();
    ends?.into_iter().max()
}

/// The Jobs and bare Pods that arrive in a trace.
#[derive(Debug, Serialize)]
pub struct ArrivalActivity {
    /// How many arrive after the opening.
    pub count: usize,
    /// Their mean number an hour.
    pub per_hour: f64,
    /// The same in each hour of the day, in UTC, if the trace lasts a day.
    pub by_hour: Option<[f64; HOURS]>,
    /// The arrivals of the busiest three hours of the day in a row, over those of the quietest three.
    pub daily_swing: Option<f64>,
    /// The variance of their counts over the mean: 1 for arrivals at random, and more for bursts.
    pub dispersion: Option<f64>,
    /// The length of the bins in which they are counted for that.
    pub bin_seconds: i64,
    /// The median, the 90th percentile and the most of `pods`, `cpu` in cores, `memory` in bytes, `gpu`, and
    /// `lifetime` in seconds. A lifetime ends with the trace at the latest.
    pub quantiles: BTreeMap<&'static str, [f64; 3]>,
    /// The mean number of their pods that run.
    pub mean_running: f64,
    /// The most that run at once.
    pub most_running: i64,
}

impl ArrivalActivity {
    /// `None` if nothing arrives.
    pub fn of(trace: &Trace) -> Option<Self> {
        let log = ArrivalLog::of(trace, trace.duration());
        log.arrivals().next()?;
        let quantiles = |value: &dyn Fn(&Arrival) -> f64| {
            let values = sorted(log.arrivals().map(value));
            [0.5, 0.9, 1.0].map(|share| quantile(&values, share))
        };
        let pod_seconds = log.all.iter().map(|job| job.pods as f64 * (job.end - job.start) as f64);
        Some(Self {
            count: log.count(),
            per_hour: log.count() as f64 * HOUR as f64 / log.span as f64,
            by_hour: log.by_hour(trace.start().rem_euclid(HOURS as i64 * HOUR)),
            daily_swing: log.daily_swing(),
            dispersion: log.dispersion(),
            bin_seconds: log.bin_seconds(),
            quantiles: BTreeMap::from([
                ("pods", quantiles(&|job| job.pods as f64)),
                ("cpu", quantiles(&|job| job.size[0] as f64 / 1000.0)),
                ("memory", quantiles(&|job| job.size[1] as f64)),
                ("gpu", quantiles(&|job| job.size[2] as f64 / 1000.0)),
                ("lifetime", quantiles(&|job| (job.end - job.start) as f64)),
            ]),
            mean_running: pod_seconds.sum::<f64>() / log.span as f64,
            most_running: log.most_running(),
        })
    }
}
