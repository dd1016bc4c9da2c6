use serde::{Deserialize, Serialize};

use crate::calendar::Timezone;
use crate::error::Result;
use crate::model::Origin;
use crate::random::Seed;
use crate::step_series::StepSeries;
use crate::trace::Hpa;
use crate::traits::{DemandRecord, WalkStart};

/// Turns each workload's demand into replicas.
///
/// It scales the workloads that follow a [load](crate::LoadModel), and any other whose load or settings a scenario
/// changes. A workload that never scaled in the input is given to it only if its demand was measured.
#[typetag::serde(tag = "type")]
pub trait Autoscaler: Send + Sync {
    /// Learns once, for all samples, which will begin at `origin`.
    fn fit(&self, workloads: &[ScaledWorkload], origin: Origin) -> Result<Box<dyn Controllers>>;
}

/// What is known of a workload that an [`Autoscaler`] is to scale.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ScaledWorkload {
    /// One for each input trace, in their order, and then any for other runs.
    pub records: Vec<DemandRecord>,
    /// By input trace, its HorizontalPodAutoscaler. Empty if the trace has none.
    pub hpas: Vec<StepSeries<Option<Hpa>>>,
    /// Whether a scenario takes its demand or its settings away from the recorded ones.
    pub changes_load: bool,
    /// The scenario's stabilization window for a scale-down, in seconds.
    pub scale_down_window: Option<i64>,
    /// Its load's place in [`Loads::list`](crate::Loads::list), if it follows one.
    pub load: Option<usize>,
    /// The clock that its hours keep.
    pub timezone: Timezone,
}

impl ScaledWorkload {
    /// Whether it ever went to 0 replicas once it had started, as under KEDA.
    pub fn sleeps(&self) -> bool {
        self.records.iter().any(|record| record.replicas.sleeps())
    }
}

/// Where a [`Controller`] gets its random numbers.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ControllerSeeds {
    /// No other has this one.
    pub own: Seed,
    /// All followers of its load have this one, within a sample.
    pub of_load: Seed,
}

/// What an [`Autoscaler`] learned. A workload is known by its place among those that it was given.
pub trait Controllers: Send + Sync {
    /// What scales a workload, in a few words for the user.
    fn describe(&self, workload: usize) -> String;

    /// The controller of a workload in one sample.
    fn start(&self, workload: usize, start: &WalkStart, seeds: ControllerSeeds) -> Box<dyn Controller + '_>;
}

/// Scales one workload in one sample.
///
/// # Laws
/// - It asks to be called again only at a later time.
/// - The seeds and the readings so far fix each decision.
pub trait Controller {
    /// Is called at the start, at the time that it last asked for, and whenever the reading may have changed.
    fn sync(&mut self, reading: Reading) -> Decision;
}

/// What a [`Controller`] sees.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Unix seconds.
    pub time: i64,
    /// The replicas that the workload needs now, before they are rounded up.
    pub demand: f64,
    /// Those that it has.
    pub replicas: i64,
    /// The fewest that it may have while it runs, by the scenario or its HPA. skx holds a decision to these bounds.
    pub min: i64,
    /// The most.
    pub max: i64,
}

impl Reading {
    /// The whole replicas that meet a demand. A margin keeps 3 x 1/3 from being rounded up to 2.
    pub fn replicas_for(demand: f64) -> i64 {
        (demand - 1e-9).ceil() as i64
    }
}

/// What a [`Controller`] does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// The replicas from now on. 0 puts the workload to sleep.
    pub replicas: i64,
    /// When to call it again if nothing changes before then.
    pub next_sync: Option<i64>,
}
