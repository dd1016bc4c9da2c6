use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Autoscaler, Controller, ControllerSeeds, Controllers, Origin, Result, ScaledWorkload, WalkStart};

use super::empirical::Empirical;
use super::hpa::HorizontalPodAutoscaler;

/// `hpa` for a workload whose load a scenario changes, and `empirical` for any other.
///
/// At the recorded load, a workload's own steps are the best guide to what it does. They say little about a load that
/// the recording never had, and there Kubernetes' algorithm takes over.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Auto {}

skx_core::register!(Autoscaler, Auto);

#[typetag::serde(name = "auto")]
impl Autoscaler for Auto {
    fn fit(&self, workloads: &[ScaledWorkload], origin: Origin) -> Result<Box<dyn Controllers>> {
        let needs_empirical = workloads.iter().any(|workload| !workload.changes_load);
        Ok(Box::new(Chosen {
            hpa: HorizontalPodAutoscaler::default().fit(workloads, origin)?,
            empirical: Empirical::default().fit(if needs_empirical { workloads } else { &[] }, origin)?,
            changes_load: workloads.iter().map(|workload| workload.changes_load).collect(),
        }))
    }
}

struct Chosen {
    hpa: Box<dyn Controllers>,
    empirical: Box<dyn Controllers>,
    changes_load: Vec<bool>,
}

impl Chosen {
    fn of(&self, workload: usize) -> &dyn Controllers {
        if self.changes_load[workload] { &*self.hpa } else { &*self.empirical }
    }
}

impl Controllers for Chosen {
    fn describe(&self, workload: usize) -> String {
        self.of(workload).describe(workload)
    }

    fn start(&self, workload: usize, start: &WalkStart, seeds: ControllerSeeds) -> Box<dyn Controller + '_> {
        self.of(workload).start(workload, start, seeds)
    }
}
