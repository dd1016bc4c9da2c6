//! A scenario's measured traffic, which takes the place of a drawn load for the workloads that went with it.

mod agreement;
mod calibration;
mod response;

use skx_core::{
    DemandRecord, Demands, Load, Loads, ObjectId, Observations, RecordedTraffic, Result, Seed, StepSeries, Stream,
    Traffic, WalkStart,
};

use self::calibration::Calibration;
use self::response::Response;
use crate::measured::Measured;
use crate::runs::{Run, stays_retired};
use crate::scale_down::ScaleDownWaits;

/// A workload's demand at each level of the traffic.
enum Curve {
    Inferred(Calibration),
    Measured(Response),
}

pub struct MeasuredTraffic {
    /// By seconds after the sample opens.
    values: StepSeries<f64>,
    followers: Vec<(ObjectId, Curve, Vec<DemandRecord>)>,
    /// The loads of the other workloads.
    others: Box<dyn Loads>,
}

impl MeasuredTraffic {
    /// `fit_others` is told which workloads follow the traffic.
    pub fn fit(
        observed: &Observations,
        traffic: &Traffic,
        demands: &[Option<Measured>],
        fit_others: impl FnOnce(&[ObjectId]) -> Box<dyn Loads>,
    ) -> Result<Self> {
        let runs = Run::inputs(observed);
        agreement::check(traffic, &runs)?;
        let measured: Vec<_> = runs.iter().map(|run| traffic.recorded.during(run.trace())).collect();
        let is_over_time = matches!(traffic.recorded, RecordedTraffic::Values(_));
        let (waits, mut followers) = (ScaleDownWaits::of_runs(&runs), Vec::new());
        for (workload, _) in observed.catalog.workloads() {
            let histories = || runs.iter().map(|run| run.of(workload));
            if stays_retired(observed, &runs, workload) {
                continue;
            }
            if let Some(own) = &demands[workload.index()] {
                let pairs = |run: usize| {
                    let Some((values, [first, .., last])) =
                        measured[run].as_ref().map(|(values, times)| (values, &times[..]))
                    else {
                        return Vec::new();
                    };
                    let pair = |time: i64| Some((values.at(time)?, *own.demand[run].get(time)?));
                    (*first..=*last).step_by(own.period as usize).filter_map(pair).collect()
                };
                let pairs: Vec<Vec<(f64, f64)>> = (0..runs.len()).map(pairs).collect();
                let record =
                    |(index, run): (usize, &Run<'_>)| own.record(index, run.of(workload).clone(), run.trace().end());
                let response = Response::fit(&pairs, own.period, is_over_time);
                followers.extend(response.map(|response| {
                    (workload, Curve::Measured(response), runs.iter().enumerate().map(record).collect())
                }));
                continue;
            }
            if !histories().any(StepSeries::has_scaled) {
                continue;
            }
            // An autoscaler goes by the highest traffic within its window.
            let (window, mut pairs) = (waits.of(workload.index()), Vec::new());
            for (replicas, (values, times)) in histories().zip(&measured).filter_map(|(a, b)| Some((a, b.as_ref()?))) {
                let (record, start) = (DemandRecord::of_replicas(replicas.clone(), 0), replicas.late_start());
                let pair = |time: &i64| {
                    Some((values.within(time - window, *time).fold(0.0, f64::max), record.demand.at(*time)?))
                };
                pairs.extend(times.iter().filter(|time| **time >= start).filter_map(pair));
            }
            if let Some(curve) = Calibration::fit(pairs, is_over_time) {
                let record = |run: &Run<'_>| DemandRecord::of_replicas(run.of(workload).clone(), run.trace().end());
                followers.push((workload, Curve::Inferred(curve), runs.iter().map(record).collect()));
            }
        }
        let taken: Vec<ObjectId> = followers.iter().map(|(workload, ..)| *workload).collect();
        Ok(Self { values: traffic.values.clone(), followers, others: fit_others(&taken) })
    }
}

impl Loads for MeasuredTraffic {
    fn list(&self) -> Vec<Load> {
        let followers = self.followers.iter().map(|(workload, ..)| *workload).collect();
        let own =
            Load { description: "the scenario's traffic".to_owned(), followers, is_traffic: true, probability: 1.0 };
        [vec![own], self.others.list()].concat()
    }

    fn recorded(&self, follower: ObjectId) -> Vec<DemandRecord> {
        match self.followers.binary_search_by_key(&follower, |(workload, ..)| *workload) {
            Ok(place) => self.followers[place].2.clone(),
            Err(_) => self.others.recorded(follower),
        }
    }

    fn draw(&self, start: &WalkStart, seed: Seed) -> Box<dyn Demands + '_> {
        Box::new(TrafficDemands {
            traffic: self,
            opens: start.time + start.lead_in,
            error: seed.derive("calibration", 0).stream().normal(),
            others: self.others.draw(start, seed),
            others_due: start.time,
            swings: (0..self.followers.len())
                .map(|place| (0.0, seed.derive("traffic swings", place).stream()))
                .collect(),
            last_time: start.time,
        })
    }

    fn backtest(&self) -> Option<skx_core::Backtest> {
        self.others.backtest().filter(|_| self.others.list().iter().any(|load| !load.followers.is_empty()))
    }
}

struct TrafficDemands<'a> {
    traffic: &'a MeasuredTraffic,
    opens: i64,
    /// How far this sample is off the curves, in standard deviations. Errors that were drawn for each workload would
    /// cancel out in the total.
    error: f64,
    others: Box<dyn Demands + 'a>,
    others_due: i64,
    /// By follower: where its swings were at the last time, and what draws them.
    swings: Vec<(f64, Stream)>,
    last_time: i64,
}

impl Demands for TrafficDemands<'_> {
    fn advance(&mut self, time: i64, demands: &mut [f64]) -> i64 {
        let MeasuredTraffic { values, followers, .. } = self.traffic;
        let ((own, others), since_opening) = (demands.split_at_mut(followers.len()), time - self.opens);
        let traffic = values.at(since_opening).unwrap_or(0.0);
        let (passed, mut due) = (time - std::mem::replace(&mut self.last_time, time), i64::MAX);
        for ((demand, (_, curve, _)), (state, stream)) in own.iter_mut().zip(followers).zip(&mut self.swings) {
            *demand = match curve {
                Curve::Inferred(curve) => curve.in_sample(traffic, self.error),
                Curve::Measured(response) => {
                    due = due.min(time + response.period - since_opening.rem_euclid(response.period));
                    let swings = response.swings_at(traffic);
                    response.in_sample(traffic, self.error)
                        * swings.next(state, swings.kept_after(passed), stream.normal())
                }
            };
        }
        if time >= self.others_due {
            self.others_due = self.others.advance(time, others);
        }
        values.next_change(since_opening).map_or(i64::MAX, |offset| self.opens + offset).min(self.others_due).min(due)
    }

    fn under_load(&self, follower: Option<usize>, demand: f64, factor: f64, doubt: f64) -> f64 {
        let among_others = follower.and_then(|place| place.checked_sub(self.traffic.followers.len()));
        self.others.under_load(among_others, demand, factor, doubt)
    }
}
