mod controller;
mod hazards;
mod history;
mod luck;
mod situation;
mod ticks;

use std::collections::BTreeMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    Autoscaler, Controller, ControllerSeeds, Controllers, Hpa, NonNegative, Origin, Result, ScaledWorkload, Seed,
    StepSeries, WalkStart,
};

use self::controller::EmpiricalController;
use self::hazards::Hazards;
use self::history::{History, start_of};
use self::luck::{Luck, Step, replay, shared_luck};
use self::ticks::{Ticks, next_tick};
use crate::scale_down::ScaleDownWaits;

/// How much luck a load's followers share is measured on this many of them, in replays of about this many steps.
const COMPARED_FOLLOWERS: usize = 16;
const COMPARED_STEPS: usize = 1000;

/// Scales each workload as it was seen to: with its own steps, at the rates that it had in a like situation.
///
/// At each sampling step, the odds of a step up and of a step down are a product of factors: for how far the replicas
/// are from the demand, for how the demand is moving, for their number, for the time of day, and for the last step's direction and age. Each
/// factor is fitted to all workloads, and then to each one's own steps as far as those bear out. The size is that of one
/// of its own recorded steps at a like shortfall. It stays about as near to its demand as it did in the input. The
/// followers of one load step in the same second as often as they did there.
///
/// Reference: a discrete-time hazard model (Allison, 1982, doi:10.2307/270718).
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Empirical {
    /// In the continuation of a single run: how many times a moment's weight halves from the end back to the start.
    recency: NonNegative,
}

impl Default for Empirical {
    fn default() -> Self {
        Self { recency: NonNegative(2.0) }
    }
}

skx_core::register!(Autoscaler, Empirical);

#[typetag::serde(name = "empirical")]
impl Autoscaler for Empirical {
    fn fit(&self, workloads: &[ScaledWorkload], origin: Origin) -> Result<Box<dyn Controllers>> {
        let ticks = Ticks::of(workloads);
        let history = |own: &ScaledWorkload| {
            let is_continued = origin == Origin::LastState && own.records.len() == 1;
            History::of(own, &ticks, if is_continued { self.recency.0 } else { 0.0 })
        };
        let mut histories: Vec<History> = workloads.par_iter().map(history).collect();
        let mut fitted = Fitted {
            hazards: Hazards::fit(histories.iter_mut().map(|history| std::mem::take(&mut history.exposures)).collect()),
            histories,
            hpas: workloads.iter().map(|own| own.hpas.clone()).collect(),
            shared_luck: vec![0.0; workloads.len()],
            waits: ScaleDownWaits::of_workloads(workloads),
        };
        let mut followers = BTreeMap::<_, Vec<usize>>::new();
        (0..workloads.len()).for_each(|own| followers.entry(workloads[own].load).or_default().push(own));
        for (_, followers) in followers.iter().filter(|(load, _)| load.is_some() && ticks.phases.is_some()) {
            let shared = fitted.luck_shared_by(followers, workloads);
            followers.iter().for_each(|own| fitted.shared_luck[*own] = shared);
        }
        Ok(Box::new(fitted))
    }
}

struct Fitted {
    hazards: Hazards,
    /// By workload.
    histories: Vec<History>,
    hpas: Vec<Vec<StepSeries<Option<Hpa>>>>,
    shared_luck: Vec<f64>,
    waits: ScaleDownWaits,
}

impl Fitted {
    fn controller(
        &self,
        workload: usize,
        start: &WalkStart,
        seeds: ControllerSeeds,
        shared_luck: f64,
    ) -> EmpiricalController<'_> {
        let history = &self.histories[workload];
        EmpiricalController {
            history,
            odds: self.hazards.of(workload),
            hpa: self.hpas[workload].get(start.trace),
            shortest_wait: self.waits.of(workload),
            memory: history.memory_at(start),
            first_tick: next_tick(start.time + 1, history.phases[start.trace], history.units.tick),
            seen: None,
            luck: Luck::new(seeds, shared_luck),
            stream: seeds.own.stream(),
        }
    }

    fn luck_shared_by(&self, followers: &[usize], workloads: &[ScaledWorkload]) -> f64 {
        let compared = followers.iter().step_by(followers.len().div_ceil(COMPARED_FOLLOWERS));
        let records = || {
            compared
                .clone()
                .flat_map(|&own| workloads[own].records.iter().enumerate().map(move |(run, record)| (own, run, record)))
        };
        let real: Vec<Step> = records()
            .flat_map(|(_, run, record)| record.replicas.steps().map(move |(time, size)| (run, time, size > 0)))
            .collect();
        shared_luck(&real, |shared| {
            let mut steps = Vec::new();
            for round in 0..COMPARED_STEPS.div_ceil(real.len()) {
                for (workload, run, record) in records() {
                    let (of_load, time) = (Seed(round as u64).derive("run", run), start_of(record));
                    let start = WalkStart { trace: run, origin: Origin::FirstState, time, end: record.end, lead_in: 0 };
                    let seeds = ControllerSeeds { own: of_load.derive("workload", workload), of_load };
                    let mut controller = self.controller(workload, &start, seeds, shared);
                    steps.extend(replay(&mut controller, record, of_load.0 as usize, time));
                }
            }
            steps
        })
    }
}

impl Controllers for Fitted {
    fn describe(&self, _: usize) -> String {
        "steps like the recorded ones".to_owned()
    }

    fn start(&self, workload: usize, start: &WalkStart, seeds: ControllerSeeds) -> Box<dyn Controller + '_> {
        Box::new(self.controller(workload, start, seeds, self.shared_luck[workload]))
    }
}
