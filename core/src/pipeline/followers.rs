//! Decides where each workload's replicas come from, and fits the load model and the autoscaler.

use std::sync::Arc;

use super::censoring::{check_loosened_bounds, sits_at_a_bound};
use super::what_if::WhatIf;
use crate::error::{Error, Result, catching};
use crate::model::Observations;
use crate::settings::Config;
use crate::step_series::StepSeries;
use crate::trace::{Hpa, Measure, ObjectId, Trace};
use crate::traits::{Controllers, DemandRecord, Load, Loads, Measurement, ScaledWorkload};

/// What is the same for one workload in all samples.
#[derive(Default)]
pub(super) struct WorkloadPlan {
    /// Its place among the followers of the loads, and the share of samples in which it follows. In the others the
    /// chain walks its replicas.
    pub follower: Option<usize>,
    pub probability: f64,
    /// Its load's place among the loads.
    pub load: Option<usize>,
    /// Its place among the workloads of the autoscaler.
    pub controller: Option<usize>,
    pub follows_traffic: bool,
    /// Whether it scaled in the input, or its measured demand can say when it would.
    pub has_scaled: bool,
    pub measurement: Option<Measurement>,
    /// Whether it sat at a bound of its HPA, where nothing shows its demand.
    pub is_censored: bool,
    /// Whether a scenario changes its load, or its HPA.
    pub is_changed: bool,
    /// Whether it went to 0 replicas once it had started.
    pub sleeps: bool,
    /// By input trace: its HPA, and its replicas where walks begin, or its first ones if it has had none by then.
    pub hpas: Vec<StepSeries<Option<Hpa>>>,
    pub replicas: Vec<i64>,
    /// By input trace, its HPA's target where walks begin.
    pub targets: Vec<Option<f64>>,
}

impl WorkloadPlan {
    fn always_follows(&self) -> bool {
        self.probability >= 1.0
    }
}

pub(super) struct Followers {
    pub loads: Box<dyn Loads>,
    pub listed: Vec<Load>,
    pub controllers: Box<dyn Controllers>,
    /// By object of the input.
    pub plans: Vec<WorkloadPlan>,
}

impl Followers {
    pub fn fit(input: &Observations, config: &Config, what_if: &WhatIf) -> Result<Self> {
        input.traces.iter().try_for_each(Trace::check_hpas)?;
        let (scenario, fault) = (what_if.scenario(), |cause: &str| Error::plugin(config.load.typetag_name(), cause));
        let loads = config.load.fit(input, scenario)?;
        let listed = catching(|| Ok(loads.list()))?;
        if scenario.traffic.is_some() && !listed.iter().any(|load| load.is_traffic) {
            return Err(fault("it cannot follow a scenario's `traffic`; use the default load model"));
        }
        let mut plans: Vec<WorkloadPlan> = input.catalog.objects().map(|_| WorkloadPlan::default()).collect();
        let followers =
            listed.iter().enumerate().flat_map(|(load, own)| own.followers.iter().map(move |own| (*own, load)));
        for (place, (workload, load)) in followers.enumerate() {
            let plan = plans.get_mut(workload.index()).filter(|_| input.catalog.key(workload).is_workload());
            let plan = plan.filter(|plan| plan.follower.is_none());
            let plan =
                plan.ok_or_else(|| fault("each follower must be a workload of the input, and be listed once"))?;
            (plan.follower, plan.load) = (Some(place), Some(load));
            (plan.follows_traffic, plan.probability) = (listed[load].is_traffic, listed[load].probability);
        }

        let histories: Vec<_> = input.traces.iter().map(|trace| trace.histories(Measure::Replicas)).collect();
        let (mut hpas, mut scaled): (Vec<_>, _) = (input.traces.iter().map(Trace::hpas).collect(), Vec::new());
        for (workload, _) in input.catalog.workloads() {
            let plan = &mut plans[workload.index()];
            let own = || input.traces.iter().zip(histories.iter().map(|all| &all[workload.index()]));
            let records = match plan.follower {
                Some(_) => catching(|| Ok(loads.recorded(workload)))?,
                None => {
                    own().map(|(trace, replicas)| DemandRecord::of_replicas(replicas.clone(), trace.end())).collect()
                }
            };
            if records.len() < input.traces.len() {
                return Err(fault("it must have a follower's record for each input trace"));
            }
            plan.measurement = records[0].measurement;
            plan.has_scaled = plan.measurement.is_some() || records.iter().any(|record| record.replicas.has_scaled());
            plan.sleeps = records.iter().any(|record| record.replicas.sleeps());
            plan.hpas = hpas.iter_mut().map(|all| all.remove(&workload).unwrap_or_default()).collect();
            let from_origin = |(trace, replicas): (&Trace, &StepSeries<i64>)| {
                let time = replicas.late_start().max(input.origin.time(trace));
                replicas.at(time).unwrap_or(0)
            };
            plan.replicas = own().map(from_origin).collect();
            let target = |(trace, hpas): (&Trace, &StepSeries<Option<Hpa>>)| {
                let later = hpas.after(input.origin.time(trace)).iter().map(|(_, hpa)| hpa);
                hpas.get(input.origin.time(trace)).into_iter().chain(later).find_map(|hpa| hpa.as_ref()?.target())
            };
            plan.targets = input.traces.iter().zip(&plan.hpas).map(target).collect();
            let rule = what_if.rule(workload);
            let has_new_target = rule.target.is_some() && plan.targets.iter().any(Option::is_some);
            let changes_load = what_if.multiplies(workload)
                || plan.follows_traffic
                || has_new_target
                || rule.scale_down_window.is_some();
            plan.is_changed = changes_load || (plan.measurement.is_some() && rule.is_set());
            if plan.has_scaled && plan.measurement.is_none() {
                plan.is_censored = records.iter().zip(&plan.hpas).any(|(record, hpas)| sits_at_a_bound(record, hpas));
                if !changes_load {
                    check_loosened_bounds(input.catalog.key(workload), &records[0], rule)?;
                }
            }
            if plan.has_scaled && (plan.follower.is_some() || changes_load) {
                plan.controller = Some(scaled.len());
                scaled.push(ScaledWorkload {
                    records,
                    hpas: plan.hpas.clone(),
                    changes_load: plan.is_changed,
                    scale_down_window: rule.scale_down_window,
                    load: plan.load,
                    timezone: input.timezone().clone(),
                });
            }
        }
        drop(histories);
        Ok(Self { controllers: config.autoscaler.fit(&scaled, input.origin)?, loads, listed, plans })
    }

    pub fn count(&self) -> usize {
        self.listed.iter().map(|load| load.followers.len()).sum()
    }

    /// The input as the chain sees it: a follower has one replica from its start on. So the chain still learns when it
    /// comes and goes, its rollouts and its requests, and needs no state for each number of replicas.
    pub fn hide_replicas(&self, input: &Arc<Observations>) -> Result<Arc<Observations>> {
        if !self.plans.iter().any(WorkloadPlan::always_follows) {
            return Ok(input.clone());
        }
        let workloads = input.catalog.workloads().map(|(workload, _)| workload);
        let hide = |observed: &Observations, hidden: Vec<ObjectId>| {
            let traces = observed.traces.iter().map(|trace| with_one_replica(trace, &hidden)).collect();
            let members = observed.scopes.iter().map(|scope| scope.members.iter().map(|own| own.object).collect());
            let all = Observations::in_groups(traces, &members.collect::<Vec<_>>())?;
            Ok::<_, Error>(Observations { origin: observed.origin, followers: hidden, ..all })
        };
        let mut hidden = hide(input, workloads.filter(|own| self.plans[own.index()].always_follows()).collect())?;
        if let Some(prior) = &input.prior {
            let namesakes = input.catalog.namesakes(&prior.catalog);
            let is_follower = |own: &ObjectId| {
                namesakes[own.index()].is_some_and(|workload| self.plans[workload.index()].always_follows())
            };
            let followers = prior.catalog.workloads().map(|(workload, _)| workload).filter(is_follower);
            hidden.prior = Some(Box::new(hide(prior, followers.collect())?));
        }
        Ok(Arc::new(hidden))
    }
}

fn with_one_replica(trace: &Trace, followers: &[ObjectId]) -> Trace {
    let (histories, mut starts) = (trace.histories(Measure::Replicas), vec![None; trace.catalog().objects().len()]);
    for workload in followers.iter().map(|own| own.index()) {
        starts[workload] = Some(histories[workload].late_start());
    }
    trace.with_replicas(|change| starts[change.object.index()].map(|start| u32::from(change.time >= start)))
}
