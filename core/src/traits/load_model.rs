use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::Observations;
use crate::random::Seed;
use crate::scenario::Scenario;
use crate::step_series::StepSeries;
use crate::trace::ObjectId;
use crate::traits::WalkStart;

/// Finds the loads that drive workloads, and draws each such workload's **demand**: the replicas that it needs, before
/// they are rounded up. An [`Autoscaler`](crate::Autoscaler) turns that into replicas. The chain walks the others.
#[typetag::serde(tag = "type")]
pub trait LoadModel: Send + Sync {
    /// Learns once, for all samples. skx multiplies the demand by the scenario's factors, so a model needs `scenario`
    /// only to follow its measured traffic. It is empty if there is none.
    fn fit(&self, observed: &Observations, scenario: &Scenario) -> Result<Box<dyn Loads>>;
}

/// What a [`LoadModel`] learned.
///
/// # Laws
/// - Each follower is a workload of the input, and is listed once.
/// - A demand is finite and not negative.
/// - The seed fixes every draw.
pub trait Loads: Send + Sync {
    /// The loads that it found.
    fn list(&self) -> Vec<Load>;

    /// What a follower needed and had: one record for each input trace, in their order, and then any for other runs.
    fn recorded(&self, follower: ObjectId) -> Vec<DemandRecord>;

    /// The demands of one sample.
    fn draw(&self, start: &WalkStart, seed: Seed) -> Box<dyn Demands + '_>;

    /// How it chose among several models, if it did.
    fn backtest(&self) -> Option<Backtest> {
        None
    }
}

/// What forecasts from inside the input showed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Backtest {
    /// Each model's name, and the share of the samples that it won.
    pub shares: Vec<(String, f64)>,
    /// Where there are several runs, the share of the samples that go by their own run alone.
    pub alone: Option<f64>,
    /// What the slow differences between samples are multiplied by.
    pub width: f64,
}

/// The demands of one sample, which are drawn as they are needed.
pub trait Demands {
    /// Writes each follower's demand from `time` on, in the order of [`Loads::list`], and gives the later time until
    /// which those hold. The first call is at the start of the walk, and each other at the time that the last one gave.
    fn advance(&mut self, time: i64, demands: &mut [f64]) -> i64;

    /// What a `demand` becomes under `factor` times the load. `follower` is its place among the demands, if it has one.
    /// `doubt` is for a model that is unsure of that: it is 0 in the first sample, and spread over all samples as a
    /// standard normal number is.
    fn under_load(&self, _follower: Option<usize>, demand: f64, factor: f64, _doubt: f64) -> f64 {
        demand * factor
    }
}

/// One load.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Load {
    /// What it is, for the user, such as "a load with a daily cycle".
    pub description: String,
    /// The workloads that it drives.
    pub followers: Vec<ObjectId>,
    /// Whether it is a scenario's measured traffic, and not a load like the recorded one.
    pub is_traffic: bool,
    /// The share of samples that have it: 1, or less if it may be a coincidence. In the others the chain walks its
    /// followers.
    pub probability: f64,
}

/// One workload in one recorded run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DemandRecord {
    /// Its replicas, which are 0 while it does not exist. Empty if the run never has it.
    pub replicas: StepSeries<i64>,
    /// What it needed.
    pub demand: StepSeries<f64>,
    /// When the run ended.
    pub end: i64,
    /// `None` if the demand is inferred from the replicas.
    pub measurement: Option<Measurement>,
}

/// How a demand was worked out from utilization.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The demand is in pods that run at this percent of a request of so many millicores, which is 0 if unknown.
    pub target: f64,
    /// See `target`.
    pub cpu: i64,
}

impl DemandRecord {
    /// By how much replicas exceed their demand on average, since they are rounded up.
    pub const ROUNDING: f64 = 0.5;

    /// The record of a workload whose replicas are all that is known of its demand.
    pub fn of_replicas(replicas: StepSeries<i64>, end: i64) -> Self {
        let demand = replicas.points().iter().map(|&(time, count)| (time, (count as f64 - Self::ROUNDING).max(0.0)));
        Self { demand: demand.collect(), replicas, end, measurement: None }
    }
}
