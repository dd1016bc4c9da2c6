mod controller;
mod hazards;
mod history;
mod situation;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::summary::sampling_step;
use skx_core::{
    Autoscaler, Controller, Controllers, Hpa, NonNegative, Origin, Result, ScaledWorkload, Seed, StepSeries, WalkStart,
};

use self::controller::EmpiricalController;
use self::hazards::Hazards;
use self::history::History;
use crate::scale_down::ScaleDownWaits;

/// Scales each workload as it was seen to: with its own steps, at the rates that it had in a like situation.
///
/// At each sampling step, the odds of a step up and of a step down are a product of factors: for how far the replicas
/// are from the demand, for how the demand is moving, for their number, for the time of day, and for the last step's direction and age. Each factor is fitted
/// to all workloads, and then to each one's own steps as far as those bear out. The size is that of one of its own
/// recorded steps at a like shortfall. It stays about as near to its demand as it did in the input.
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
        let replicas = workloads.iter().map(|own| own.records.iter().map(|record| &record.replicas));
        let changes = replicas.clone().flatten().map(|own| own.points().get(1..).unwrap_or_default());
        let tick = sampling_step(changes.flat_map(|own| own.windows(2).map(|pair| pair[1].0 - pair[0].0)));
        let history = |own: &ScaledWorkload| {
            let is_continued = origin == Origin::LastState && own.records.len() == 1;
            History::of(own, tick, if is_continued { self.recency.0 } else { 0.0 })
        };
        let histories: Vec<History> = workloads.par_iter().map(history).collect();
        let hazards = Hazards::fit(histories.iter().map(|history| &history.exposures[..]));
        let hpas = workloads.iter().map(|own| own.hpas.clone()).collect();
        Ok(Box::new(Fitted { hazards, histories, hpas, waits: ScaleDownWaits::new(replicas) }))
    }
}

struct Fitted {
    hazards: Hazards,
    /// By workload.
    histories: Vec<History>,
    hpas: Vec<Vec<StepSeries<Option<Hpa>>>>,
    waits: ScaleDownWaits,
}

impl Controllers for Fitted {
    fn describe(&self, _: usize) -> String {
        "steps like the recorded ones".to_owned()
    }

    fn start(&self, workload: usize, start: &WalkStart, seed: Seed) -> Box<dyn Controller + '_> {
        let (history, hpa) = (&self.histories[workload], &self.hpas[workload][start.trace]);
        Box::new(EmpiricalController::new(
            history,
            self.hazards.of(workload),
            hpa,
            self.waits.of(workload),
            start,
            seed.stream(),
        ))
    }
}
