//! A scenario, matched with the objects of the input. It is the same for all samples.

use indexmap::IndexSet;

use super::agreement;
use super::calibration::{Calibration, Recorded};
use crate::error::{Error, Result, catching};
use crate::model::{Observations, Origin};
use crate::scenario::{LoadCurve, Response, Scenario, WorkloadRule};
use crate::settings::{ArrivalMode, Config};
use crate::summary::mean;
use crate::trace::{AutoscalerHistory, ObjectId, ObjectKey};
use crate::traits::{Statistics, WalkStart};

/// What the scenario and the recording say of one workload.
pub struct WorkloadPlan {
    pub response: Response,
    pub rule: WorkloadRule,
    /// By input trace.
    pub autoscalers: Vec<AutoscalerHistory>,
    /// If the scenario has a traffic, and it followed the recorded one.
    pub calibration: Option<Calibration>,
}

impl WorkloadPlan {
    pub fn is_held(&self) -> bool {
        self.rule.hold == Some(true)
    }
}

/// The load of the objects that have one list of events.
pub struct Curves {
    /// What the scenario multiplies it by.
    pub factor: LoadCurve,
    /// That, times the scenario's traffic if there is one.
    pub traffic: LoadCurve,
}

pub struct WhatIf {
    scenario: Scenario,
    /// The different lists of events that objects have, and by object of the input the place of its own.
    event_lists: IndexSet<Vec<usize>>,
    pub list_of: Vec<usize>,
    /// By object of the input.
    pub workloads: Vec<Option<WorkloadPlan>>,
    /// The mean of the recorded traffic, and its highest value if that is known. Both are 1 without a traffic.
    recorded_traffic: (f64, f64),
}

impl WhatIf {
    pub fn new(
        scenario: &Scenario,
        observed: &Observations,
        config: &Config,
        statistics: &dyn Statistics,
    ) -> Result<Self> {
        let keys = || observed.catalog.objects().map(|(_, key)| key);
        if let Some(mistake) = scenario.mistakes(keys()).first() {
            return Err(Error::input(format!("the scenario's `{}`", mistake.path.join(".")), &mistake.cause));
        }
        let responses = responses(scenario, observed, config, statistics)?;
        let traffic = scenario.traffic.as_ref();
        traffic.iter().try_for_each(|traffic| agreement::check(traffic, &observed.traces))?;
        let recorded = traffic.map(|traffic| Recorded::new(&traffic.recorded, &observed.traces)).transpose()?;
        let autoscalers: Vec<_> = observed.traces.iter().map(|trace| trace.autoscalers()).collect();
        let plan = |((object, key), response): ((ObjectId, &ObjectKey), Response)| {
            key.is_workload().then(|| WorkloadPlan {
                response,
                rule: scenario.rule(key),
                autoscalers: autoscalers.iter().map(|all| all.get(&object).cloned().unwrap_or_default()).collect(),
                calibration: recorded
                    .as_ref()
                    .filter(|_| response.scales)
                    .and_then(|all| Calibration::fit(all, object, response.scale_down_wait)),
            })
        };
        let mut event_lists = IndexSet::new();
        Ok(Self {
            scenario: scenario.clone(),
            list_of: keys().map(|key| event_lists.insert_full(scenario.events_on(key)).0).collect(),
            event_lists,
            workloads: observed.catalog.objects().zip(responses).map(plan).collect(),
            recorded_traffic: recorded.as_ref().map_or((1.0, 1.0), |all| (all.mean, all.highest.unwrap_or(all.mean))),
        })
    }

    /// For each list of events, the factor on the load.
    fn factors(&self, start: &WalkStart) -> impl Iterator<Item = LoadCurve> {
        self.event_lists.iter().map(|events| self.scenario.curve_of(events, start.time, start.end))
    }

    pub fn has_traffic(&self) -> bool {
        self.scenario.traffic.is_some()
    }

    /// For each list of events, its curves.
    pub fn curves(&self, start: &WalkStart) -> Vec<Curves> {
        let traffic = self.scenario.traffic.as_ref().map_or(&[][..], |traffic| &traffic.values);
        self.factors(start).map(|factor| Curves { traffic: factor.clone().times(traffic), factor }).collect()
    }

    /// The highest load of any object in one sample, as a multiple of the recorded one.
    pub fn highest_factor(&self, start: &WalkStart) -> Result<f64> {
        let highest =
            self.curves(start).iter().map(|own| own.traffic.highest(start.time, start.end)).fold(0.0, f64::max);
        match highest / self.recorded_traffic.1 {
            factor if factor <= Scenario::MAX_FACTOR => Ok(factor),
            factor => Err(Error::Limit(format!(
                "the scenario takes the load to {factor:.3e} times the recorded one, and the limit is {}",
                Scenario::MAX_FACTOR
            ))),
        }
    }

    /// Arrivals keep their own time of day, so a traffic only sets their mean rate.
    pub fn arrival_rates(&self, start: &WalkStart) -> ArrivalRates<'_> {
        let traffic = self.scenario.traffic.as_ref();
        let traffic = traffic.map(|traffic| mean_over(start, &LoadCurve::flat(start.time).times(&traffic.values)));
        let usual = traffic.map_or(1.0, |traffic| traffic / self.recorded_traffic.0);
        ArrivalRates { curves: self.factors(start).collect(), list_of: &self.list_of, usual, start: *start }
    }
}

fn mean_over(sample: &WalkStart, curve: &LoadCurve) -> f64 {
    mean((0..1000).map(|part| curve.at(sample.time + (sample.end - sample.time) * part / 1000)))
}

/// By object of the input. A configuration that cannot follow the scenario is an error.
fn responses(
    scenario: &Scenario,
    observed: &Observations,
    config: &Config,
    statistics: &dyn Statistics,
) -> Result<Vec<Response>> {
    let (name, objects) = (config.stats.typetag_name(), observed.catalog.objects().len());
    let refuse = |cause: String| Err(Error::Input(format!("this configuration cannot follow a load: {cause}")));
    let has_arrivals = observed.catalog.objects().any(|(_, key)| key.is_job_or_pod());
    if scenario.changes_load() && has_arrivals && config.arrivals == ArrivalMode::Replay {
        return refuse("it has `arrivals = \"replay\"`, so Jobs and Pods come just as they did".to_owned());
    }
    match catching(|| Ok(statistics.responses(observed)))? {
        Some(responses) if responses.len() == objects && responses.iter().all(Response::is_lawful) => Ok(responses),
        Some(_) => Err(Error::plugin(name, "it did not give a valid response for each object")),
        None if scenario.changes_load() => refuse(format!(
            "its statistics, `{name}`, have none. Use the default configuration, or `context` with a `stats.load`"
        )),
        None => Ok(vec![Response::default(); objects]),
    }
}

/// How many times as often as in the recording the Jobs and Pods of one sample come.
pub struct ArrivalRates<'a> {
    curves: Vec<LoadCurve>,
    list_of: &'a [usize],
    usual: f64,
    start: WalkStart,
}

impl ArrivalRates<'_> {
    /// For arrivals like `object` of the input.
    pub fn at(&self, object: ObjectId, time: i64) -> f64 {
        self.usual * self.curves[self.list_of[object.index()]].at(time)
    }

    /// The same for those that are already running at the start. A continuation has just the recorded ones.
    pub fn at_start(&self, object: ObjectId) -> f64 {
        if self.start.origin == Origin::LastState { 1.0 } else { self.at(object, self.start.time) }
    }

    /// By object of the input, the mean over the sample.
    pub fn means(&self) -> Vec<f64> {
        let by_list: Vec<f64> = self.curves.iter().map(|curve| self.usual * mean_over(&self.start, curve)).collect();
        self.list_of.iter().map(|list| by_list[*list]).collect()
    }

    /// Whether they differ from time to time.
    pub fn varies(&self) -> bool {
        self.curves.iter().any(|curve| curve.next_change(self.start.time).is_some()) || self.curves.len() > 1
    }

    /// The highest rate of any of `objects`.
    pub fn highest(&self, objects: impl Iterator<Item = ObjectId>) -> f64 {
        let lists: IndexSet<usize> = objects.map(|object| self.list_of[object.index()]).collect();
        let highest = lists.into_iter().map(|list| self.curves[list].highest(self.start.time, self.start.end));
        self.usual * highest.fold(0.0, f64::max)
    }
}
