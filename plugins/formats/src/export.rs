//! A trace as a table: how many pods each workload, Job and bare Pod has from each time on.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use skx_core::{Change, Error, Hpa, Measure, ObjectId, Resource, Result, Seconds, Spec, StepSeries, Trace, no_formula};

/// How the first line of an export begins.
pub const EXPORT_HEADER: &str = "trace,time,namespace,workload,kind,replicas,cpu,memory,gpu";
/// The rest of it. These cells are empty where a trace does not have them.
const LATER_COLUMNS: [&str; 5] = ["utilization", "target", "min_replicas", "max_replicas", "demand"];
/// A table with a value at every step has this many rows for one trace at most: about 7 GB.
const MAX_ROWS: i64 = 100_000_000;

/// What one object is from one time on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PodCount {
    /// Unix seconds.
    pub time: i64,
    /// A workload, a Job or a bare Pod.
    pub object: ObjectId,
    /// 0 once it has ended or is deleted.
    pub replicas: u32,
    /// One pod's request of each [`Resource`], if any container has one.
    pub requests: [Option<i64>; 3],
}

/// The opening, and each later change of replicas or requests, in time order.
pub fn pod_counts(trace: &Trace) -> Vec<PodCount> {
    let mut histories: BTreeMap<ObjectId, Vec<&Change>> = BTreeMap::new();
    trace.changes().iter().for_each(|change| histories.entry(change.object).or_default().push(change));
    let mut counts = Vec::new();
    for (object, history) in histories {
        if trace.catalog().key(object).is_workload() {
            add_workload(&history, &mut counts);
        } else if trace.catalog().key(object).is_job_or_pod() {
            add_runs(trace, &history, &mut counts);
        }
    }
    counts.sort_by_key(|count| count.time);
    counts
}

fn requests_of(spec: &Spec) -> [Option<i64>; 3] {
    let is_set = |resource: Resource| spec.requests.iter().any(|own| own[resource] >= 0);
    Resource::ALL.map(|resource| is_set(resource).then(|| spec.measure(Measure::from(resource))))
}

fn add_workload(history: &[&Change], counts: &mut Vec<PodCount>) {
    let mut last: Option<(u32, [Option<i64>; 3])> = None;
    for &&Change { time, object, ref to } in history {
        let deleted = || (0, last.map(|(_, requests)| requests).unwrap_or_default());
        let (replicas, requests) = to.as_ref().map_or_else(deleted, |spec| (spec.replicas, requests_of(spec)));
        if last.replace((replicas, requests)) != Some((replicas, requests)) {
            counts.push(PodCount { time, object, replicas, requests });
        }
    }
}

/// A Job or Pod runs from its creation until its last pod ends or it is deleted.
fn add_runs(trace: &Trace, history: &[&Change], counts: &mut Vec<PodCount>) {
    let object = history[0].object;
    let pods: Vec<_> = trace.lifecycles().get(&object).into_iter().flat_map(|all| all.values().flatten()).collect();
    for life in history.split_inclusive(|change| change.to.is_none()) {
        let (created, Some(spec)) = (life[0].time, &life[0].to) else { continue };
        let deleted = life.last().filter(|last| last.to.is_none()).map(|last| last.time);
        let own = pods.iter().filter(|pod| pod.start >= created && deleted.is_none_or(|deleted| pod.start <= deleted));
        let finished = own.map(|pod| pod.end.unwrap_or(i64::MAX)).max();
        let end = finished.into_iter().chain(deleted).min().filter(|end| *end <= trace.end());
        if created == trace.start() && end == Some(created) {
            continue;
        }
        let job = &trace.catalog().manifest(spec.manifest).body()["spec"];
        let at_once = job["parallelism"].as_u64().unwrap_or(1).min(job["completions"].as_u64().unwrap_or(u64::MAX));
        let count = PodCount {
            time: created,
            object,
            replicas: at_once.min(i32::MAX as u64) as u32,
            requests: requests_of(spec),
        };
        counts.push(count);
        counts.extend(end.map(|time| PodCount { time, replicas: 0, ..count }));
    }
}

/// Writes traces as one table.
pub struct Export<W: Write> {
    writer: csv::Writer<W>,
    step: Option<Seconds>,
    /// Those of the trace that is being written.
    hpas: BTreeMap<ObjectId, StepSeries<Option<Hpa>>>,
    /// The rows so far.
    pub rows: u64,
    /// The kinds that make pods, and have no rows.
    pub left_out: BTreeSet<String>,
}

impl<W: Write> Export<W> {
    /// Writes the header. With a `step` each workload has a row at every step, and without one a row at each change.
    pub fn new(out: W, step: Option<Seconds>) -> Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(EXPORT_HEADER.split(',').chain(LATER_COLUMNS)).map_err(failed)?;
        Ok(Self { writer, step, hpas: BTreeMap::new(), rows: 0, left_out: BTreeSet::new() })
    }

    /// Writes the rows of one trace, which have `name` in the column `trace`.
    pub fn add(&mut self, name: &str, trace: &Trace) -> Result<()> {
        let (catalog, counts) = (trace.catalog(), pod_counts(trace));
        self.hpas = trace.hpas();
        let others = catalog.objects().filter(|(_, key)| !key.is_workload() && !key.is_job_or_pod());
        self.left_out
            .extend(others.filter(|(_, key)| !catalog.template_paths(key).is_empty()).map(|(_, key)| key.kind.clone()));
        match self.step {
            Some(step) => self.add_steps(name, trace, &counts, step)?,
            None => {
                let counts = self.with_readings(trace, counts);
                // The table must show when the trace starts and ends, even if nothing changes then.
                let first = counts.first().filter(|first| first.time > trace.start());
                let first = first.map(|first| PodCount { time: trace.start(), replicas: 0, ..*first });
                let last = counts.last().filter(|last| last.time < trace.end());
                let last = last.map(|last| PodCount { time: trace.end(), ..*last });
                first.iter().chain(&counts).chain(&last).try_for_each(|count| self.write(name, trace, count))?;
            }
        }
        self.writer.flush().map_err(failed)
    }

    /// Repeats a workload's row wherever only its utilization, its demand or its HPA changes.
    fn with_readings(&self, trace: &Trace, mut counts: Vec<PodCount>) -> Vec<PodCount> {
        let mut by_object: BTreeMap<ObjectId, StepSeries<PodCount>> = BTreeMap::new();
        counts.iter().for_each(|count| by_object.entry(count.object).or_default().push(count.time, *count));
        for (object, rows) in &by_object {
            let gauge = trace.gauges().get(object).into_iter().flat_map(|own| [&own.utilization, &own.demand]);
            let hpas = self.hpas.get(object).into_iter().flat_map(StepSeries::points).map(|(time, _)| *time);
            let times: BTreeSet<i64> = gauge.flat_map(StepSeries::points).map(|(time, _)| *time).chain(hpas).collect();
            let repeated =
                |time: i64| rows.get(time).filter(|row| row.time < time).map(|row| PodCount { time, ..*row });
            counts.extend(times.into_iter().filter_map(repeated));
        }
        counts.sort_by_key(|count| count.time);
        counts
    }

    fn add_steps(&mut self, name: &str, trace: &Trace, counts: &[PodCount], step: Seconds) -> Result<()> {
        let catalog = trace.catalog();
        if (trace.duration() / step.0).saturating_mul(catalog.workloads().count().max(1) as i64) > MAX_ROWS {
            return Err(Error::Limit(format!("{name} would have over {MAX_ROWS} rows; choose a longer --step")));
        }
        let mut current: BTreeMap<ObjectId, PodCount> = BTreeMap::new();
        for count in counts.iter().filter(|count| catalog.key(count.object).is_workload()) {
            current.entry(count.object).or_insert(PodCount { replicas: 0, ..*count });
        }
        let mut counts = counts.iter().peekable();
        for time in (trace.start()..=trace.end()).step_by(step.0 as usize) {
            let shown: BTreeSet<ObjectId> = current.keys().copied().collect();
            while let Some(count) = counts.next_if(|count| count.time <= time) {
                current.insert(count.object, *count);
            }
            // A Job has rows while it runs, and one more when it has ended.
            current.retain(|object, count| count.replicas > 0 || shown.contains(object));
            current.values().try_for_each(|count| self.write(name, trace, &PodCount { time, ..*count }))?;
            current.retain(|object, count| count.replicas > 0 || catalog.key(*object).is_workload());
        }
        Ok(())
    }

    fn write(&mut self, name: &str, trace: &Trace, count: &PodCount) -> Result<()> {
        let key = trace.catalog().key(count.object);
        let text = |text: &str| no_formula(text.to_owned());
        let whole_units = |thousandths: Option<i64>| {
            thousandths.map(|amount| amount as f64 / 1000.0).map(|amount| amount.to_string())
        };
        let [cpu, memory, gpu] = count.requests;
        self.rows += 1;
        let cells = [
            text(name),
            count.time.to_string(),
            text(&key.namespace),
            text(&key.name),
            key.kind.clone(),
            count.replicas.to_string(),
            whole_units(cpu).unwrap_or_default(),
            memory.map(|bytes| bytes.to_string()).unwrap_or_default(),
            whole_units(gpu).unwrap_or_default(),
        ];
        let hpa = self.hpas.get(&count.object).and_then(|hpas| hpas.get(count.time)?.as_ref());
        let gauge = trace.gauges().get(&count.object);
        let later = [
            gauge.and_then(|own| own.utilization.get(count.time).copied()),
            hpa.and_then(Hpa::target),
            hpa.map(|hpa| hpa.min as f64),
            hpa.map(|hpa| hpa.max).filter(|max| *max < i32::MAX.into()).map(|max| max as f64),
            gauge.and_then(|own| own.demand.get(count.time).copied()),
        ];
        let later = later.map(|value| value.map(|value| value.to_string()).unwrap_or_default());
        self.writer.write_record(cells.iter().chain(&later)).map_err(failed)
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Input(error.to_string())
}
