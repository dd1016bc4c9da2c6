//! Demand as an HPA saw it: utilization times replicas, over the target.
//!
//! A recorded utilization may be of other containers than the HPA's, or be read at other moments. So each workload's
//! demand gets one factor, with which Kubernetes' rule best reproduces its recorded replicas.

use std::ops::ControlFlow;

use rayon::prelude::*;
use serde::Serialize;
use skx_core::calendar::HOUR;
use skx_core::summary::median;
use skx_core::{DemandRecord, Hpa, Measure, Measurement, ObjectId, Observations, Result, Scoping, StepSeries, Trace};

use crate::autoscaler::follow;
use crate::runs::Run;

/// The factors that are tried go from a half to two, in steps of this ratio.
const FACTOR_STEP: f64 = 1.04;
/// Only about so many of a workload's latest readings are replayed, which bounds the cost.
const MAX_READINGS: usize = 1500;
/// For this long, a utilization may still be that of the pods before a change: metrics are up to a minute old, and
/// new pods take about as long to have any.
const STALE_SECONDS: i64 = 120;
/// What it costs to double or halve the usual factor, as a share of the replicas that are wrong.
const STRAYING: f64 = 0.03;

/// One workload whose utilization and target each input trace has.
pub struct Measured {
    /// By run. Empty where a prior run lacks it.
    pub demand: Vec<StepSeries<f64>>,
    pub measurement: Measurement,
    /// The usual seconds between two readings.
    pub period: i64,
    pub reproduction: Reproduction,
}

/// How well Kubernetes' rule, given a workload's recorded utilization, gives its recorded replicas.
#[derive(Debug, Clone, Serialize)]
pub struct Reproduction {
    /// Its namespace and name.
    pub workload: String,
    /// What its utilization is multiplied by.
    pub factor: f64,
    /// The share of the time for which the replicas are just right.
    pub exact: f64,
    /// Their mean error, as a share of their mean.
    pub error: f64,
}

impl Measured {
    pub fn record(&self, run: usize, replicas: StepSeries<i64>, end: i64) -> DemandRecord {
        DemandRecord { replicas, demand: self.demand[run].clone(), end, measurement: Some(self.measurement) }
    }
}

/// For each workload of these runs that has a utilization and a target.
pub fn reproductions(traces: Vec<Trace>) -> Result<Vec<Reproduction>> {
    if traces.iter().all(|trace| trace.gauges().is_empty()) {
        return Ok(Vec::new());
    }
    let observed = Observations::new(traces, Scoping::Workload)?;
    Ok(measure(&observed, &Run::inputs(&observed)).into_iter().flatten().map(|own| own.reproduction).collect())
}

/// By object of the input.
pub fn measure(observed: &Observations, runs: &[Run<'_>]) -> Vec<Option<Measured>> {
    let mut all: Vec<Vec<Option<Readings>>> = observed.catalog.objects().map(|_| Vec::new()).collect();
    for run in runs {
        all.iter_mut().for_each(|own| own.push(None));
        for (workload, readings) in Readings::of_run(run) {
            all[workload.index()].pop();
            all[workload.index()].push(Some(readings));
        }
    }
    let is_known = |own: &&Vec<Option<Readings>>| own[..observed.traces.len()].iter().all(Option::is_some);
    let tried: Vec<_> = all.par_iter().map(|own| Some(own).filter(is_known).map(|own| try_factors(own))).collect();
    // One that never scaled allows any factor that is low enough, so it takes that of the others.
    let has_scaled = |workload: usize| runs.iter().any(|run| run.replicas[workload].has_scaled());
    let shown = tried.iter().enumerate().filter(|(workload, _)| has_scaled(*workload));
    let usual = median(shown.filter_map(|(_, own)| Some(best(own.as_ref()?, 1.0).factor))).unwrap_or(1.0);
    let measured = |((workload, key), own): ((ObjectId, &skx_core::ObjectKey), &Vec<Option<Readings>>)| {
        let reproduction =
            Reproduction { workload: key.namespaced_name(), ..best(tried[workload.index()].as_ref()?, usual).clone() };
        let first = own[0].as_ref()?;
        let measurement = Measurement { target: first.hpa.target()?, cpu: first.cpu };
        let demand = |readings: &Option<Readings>| {
            readings.iter().flat_map(|own| own.demand(reproduction.factor, measurement)).collect()
        };
        Some(Measured { demand: own.iter().map(demand).collect(), measurement, period: first.period, reproduction })
    };
    observed.catalog.objects().zip(&all).map(measured).collect()
}

/// One workload in one run.
struct Readings {
    list: Vec<Reading>,
    /// Its last HPA with a target, and its last request.
    hpa: Hpa,
    cpu: i64,
    period: i64,
    end: i64,
}

#[derive(Clone, Copy)]
struct Reading {
    time: i64,
    replicas: i64,
    /// The percents of a request that all its pods used, that request, and the target.
    used: f64,
    cpu: i64,
    target: f64,
}

impl Readings {
    /// Each after the input's workload that it is of.
    fn of_run(run: &Run<'_>) -> Vec<(ObjectId, Self)> {
        let trace = run.trace();
        if trace.gauges().is_empty() {
            return Vec::new();
        }
        let (hpas, requests) = (trace.hpas(), trace.histories(Measure::Cpu));
        let of = |(own, gauge): (&ObjectId, &skx_core::Gauge)| {
            let (workload, hpas) = (run.namesakes[own.index()]?, hpas.get(own)?);
            let targets: StepSeries<f64> =
                hpas.points().iter().filter_map(|(time, hpa)| Some((*time, hpa.as_ref()?.target()?))).collect();
            let hpa = hpas.points().iter().rev().flat_map(|(_, hpa)| hpa).find(|hpa| hpa.target().is_some())?.clone();
            let points = utilizations(&gauge.utilization, run.of(workload), &requests[own.index()], trace.end());
            let reading = |&(time, utilization): &(i64, f64)| {
                let (replicas, cpu) = (run.of(workload).at(time)?, requests[own.index()].at(time)?);
                Some(Reading { time, replicas, used: utilization * replicas as f64, cpu, target: targets.at(time)? })
            };
            let list: Vec<Reading> = points.iter().filter_map(reading).collect();
            let period = median(list.windows(2).map(|pair| (pair[1].time - pair[0].time) as f64))
                .unwrap_or(trace.duration() as f64);
            let cpu = list.iter().rev().map(|own| own.cpu).find(|cpu| *cpu > 0).unwrap_or(0);
            (!gauge.utilization.points().is_empty())
                .then_some((workload, Self { list, hpa, cpu, period: (period as i64).max(1), end: trace.end() }))
        };
        trace.gauges().iter().filter_map(of).collect()
    }

    fn demand(&self, factor: f64, stated_at: Measurement) -> impl Iterator<Item = (i64, f64)> {
        self.list.iter().map(move |own| {
            let by_size = if own.cpu > 0 && stated_at.cpu > 0 { own.cpu as f64 / stated_at.cpu as f64 } else { 1.0 };
            (own.time, factor * by_size * own.used / stated_at.target)
        })
    }

    /// The latest readings, each with the seconds that it holds for. One that holds for long comes again, so that the
    /// rule is judged after it has acted too, and after it has waited out its window.
    fn replayed(&self, most: usize) -> Vec<(Reading, f64)> {
        let latest = &self.list[self.list.len().saturating_sub(most)..];
        let window = self.hpa.scale_down_window().unwrap_or(Hpa::SCALE_DOWN_WINDOW);
        let (tick, mut all) = (self.tick(), Vec::new());
        for (own, next) in latest.iter().zip(latest.iter().skip(1).map(|next| next.time).chain([self.end])) {
            let again =
                [tick, window + 2 * tick].map(|later| own.time + later).into_iter().filter(|time| time + tick <= next);
            let times = Vec::from_iter([own.time].into_iter().chain(again).chain([next]));
            all.extend(times.windows(2).map(|pair| (Reading { time: pair[0], ..*own }, (pair[1] - pair[0]) as f64)));
        }
        all
    }

    fn tick(&self) -> i64 {
        self.period.min(60)
    }
}

/// Each reading of a utilization that may show a new demand. One holds for the pods that it was read with.
///
/// A trace keeps a utilization only when it changes. So one that still stands a poll after the pods have changed was
/// read again, and holds for the new ones too.
fn utilizations(
    read: &StepSeries<f64>,
    replicas: &StepSeries<i64>,
    requests: &StepSeries<i64>,
    end: i64,
) -> Vec<(i64, f64)> {
    let gaps = read.points().windows(2).map(|pair| pair[1].0 - pair[0].0);
    let poll = gaps.min().unwrap_or(0).clamp(STALE_SECONDS, HOUR);
    let again = |(time, _): (i64, i64)| {
        let until = read.next_change(time - 1).unwrap_or(end);
        Some((time, *read.get(time).filter(|_| until - time >= poll)?))
    };
    let mut all = Vec::from_iter(replicas.steps().chain(requests.steps()).filter_map(again));
    all.sort_by_key(|(time, _)| *time);
    all.dedup();
    // With no pods, nothing is used.
    let stops = replicas.points().iter().filter(|(_, count)| *count == 0).map(|(time, _)| (*time, 0.0));
    all.extend(read.points().iter().copied().chain(stops));
    all.sort_by_key(|(time, _)| *time);
    all
}

/// Each run, with its [`Readings::replayed`].
type Replayed<'a> = Vec<(&'a Readings, Vec<(Reading, f64)>)>;

/// The factors that may be the [`best`] for some usual one, the lowest first.
fn try_factors(runs: &[Option<Readings>]) -> Vec<Reproduction> {
    let replayed =
        Vec::from_iter(runs.iter().flatten().map(|own| (own, own.replayed(MAX_READINGS.div_ceil(runs.len())))));
    let mut tried: Vec<Reproduction> = Vec::new();
    for factor in factors() {
        // With a larger error than another's loss, it loses to that one whatever the usual factor is.
        let most_error = tried.iter().map(|other| other.loss(factor)).fold(f64::INFINITY, f64::min);
        tried.extend(reproduce(&replayed, factor, most_error + 1e-9));
    }
    tried.sort_by(|a, b| a.factor.total_cmp(&b.factor));
    tried
}

/// The likeliest first.
fn factors() -> impl Iterator<Item = f64> {
    let steps = 2f64.log(FACTOR_STEP).round() as i32;
    [0].into_iter().chain((1..=steps).flat_map(|step| [step, -step])).map(|step| FACTOR_STEP.powi(step))
}

/// `None` as soon as the error is known to be over `most_error`.
fn reproduce(replayed: &Replayed<'_>, factor: f64, most_error: f64) -> Option<Reproduction> {
    let all = || replayed.iter().flat_map(|(_, readings)| readings);
    let seconds = all().map(|(_, seconds)| seconds).sum::<f64>().max(1.0);
    let usual = (all().map(|(own, seconds)| own.replicas as f64 * seconds).sum::<f64>() / seconds).max(1.0);
    let (mut wrong_replica_seconds, mut exact_seconds) = (0.0, 0.0);
    for (run, readings) in replayed {
        let demand = readings.iter().map(|(own, _)| (own.time, factor * own.used / own.target));
        let compare = |index: usize, made: i64| {
            let (Reading { replicas, .. }, holds) = readings[index];
            wrong_replica_seconds += (made - replicas).abs() as f64 * holds;
            exact_seconds += f64::from(made == replicas) * holds;
            let is_beaten = wrong_replica_seconds > most_error * seconds * usual;
            if is_beaten { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let opening = readings.first().map_or(0, |(own, _)| own.replicas);
        follow(&run.hpa, demand, opening, run.tick(), compare).continue_value()?;
    }
    let (exact, error) = (exact_seconds / seconds, wrong_replica_seconds / seconds / usual);
    Some(Reproduction { workload: String::new(), factor, exact, error })
}

impl Reproduction {
    fn loss(&self, usual_factor: f64) -> f64 {
        self.error + STRAYING * (self.factor / usual_factor).log2().abs()
    }
}

/// `tried` is not empty.
fn best(tried: &[Reproduction], usual: f64) -> &Reproduction {
    tried.iter().fold(&tried[0], |best, own| if own.loss(usual) < best.loss(usual) { own } else { best })
}

#[cfg(test)]
mod tests {
    use skx_core::Seed;

    use super::*;

    #[test]
    fn a_utilization_that_stands_holds_for_new_pods_and_one_that_is_stale_does_not() {
        let (replicas, requests) = (StepSeries::from_iter([(0, 2), (600, 4)]), StepSeries::from_iter([(0, 1000)]));
        let times = |read: &[(i64, f64)]| {
            let all = utilizations(&read.iter().copied().collect(), &replicas, &requests, 1000);
            Vec::from_iter(all.into_iter().map(|(time, _)| time))
        };
        assert_eq!(times(&[(0, 70.0)]), [0, 600]);
        assert_eq!(times(&[(0, 69.0), (300, 70.0), (900, 71.0)]), [0, 300, 600, 900]);
        assert_eq!(times(&[(570, 89.0), (585, 90.0), (645, 45.0)]), [570, 585, 645]);
        // The replicas changed between two polls.
        assert_eq!(times(&[(280, 89.0), (580, 90.0), (880, 45.0)]), [280, 580, 880]);
        // The recording ends before the next poll.
        let read = StepSeries::from_iter([(570, 89.0), (585, 90.0)]);
        assert_eq!(utilizations(&read, &replicas, &requests, 630), read.points());
    }

    #[test]
    fn the_best_factor_is_that_of_a_search_that_gives_none_up() {
        let (mut stream, mut given_up) = (Seed(1).stream(), 0);
        for _ in 0..50 {
            let (size, bias) = (20.0 * stream.uniform(), 0.4 + 2.0 * stream.uniform());
            let reading = |index: i64| {
                let demand = size * (1.0 + 0.5 * (index as f64 / 9.0).sin()) + stream.uniform();
                Reading {
                    time: 300 * index,
                    replicas: demand as i64 + 1,
                    used: 50.0 * bias * demand,
                    cpu: 0,
                    target: 50.0,
                }
            };
            let (list, hpa) = ((0..100).map(reading).collect(), Hpa::new(1, 25, Some(50)));
            let runs = [Some(Readings { list, hpa, cpu: 0, period: 300, end: 30_000 })];
            let replayed = Vec::from_iter(runs.iter().flatten().map(|own| (own, own.replayed(MAX_READINGS))));
            let all = Vec::from_iter(factors().filter_map(|factor| reproduce(&replayed, factor, f64::INFINITY)));
            let kept = try_factors(&runs);
            for usual in factors() {
                assert_eq!(best(&kept, usual).loss(usual), best(&all, usual).loss(usual));
            }
            given_up += all.len() - kept.len();
        }
        assert!(given_up > 500, "{given_up}");
    }
}
