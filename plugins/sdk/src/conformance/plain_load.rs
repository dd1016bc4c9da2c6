//! The least that a load model, an autoscaler and an arrival model can be.

use serde::{Deserialize, Serialize};
use skx_core::*;

use super::plain::Plain;

/// The demands that its followers have in turn: small and large moves, an exact count, none, and far too much.
const DEMANDS: [f64; 8] = [1.5, 1.6, 30.0, 29.0, 0.0, 0.01, 1e7, 2.0];

#[derive(Serialize, Deserialize)]
pub struct PlainLoad {
    /// Whether all workloads follow it, or none.
    pub has_followers: bool,
}

#[typetag::serde(name = "conformance suite")]
impl LoadModel for PlainLoad {
    fn fit(&self, observed: &Observations, _: &Scenario) -> Result<Box<dyn Loads>> {
        let followers = observed.catalog.workloads().map(|(workload, _)| workload).filter(|_| self.has_followers);
        Ok(Box::new(Awkward { followers: followers.collect(), traces: observed.traces.clone() }))
    }
}

struct Awkward {
    followers: Vec<ObjectId>,
    traces: Vec<Trace>,
}

impl Loads for Awkward {
    fn list(&self) -> Vec<Load> {
        vec![Load {
            description: "awkward demands".to_owned(),
            followers: self.followers.clone(),
            is_traffic: false,
            probability: 1.0,
        }]
    }

    fn recorded(&self, follower: ObjectId) -> Vec<DemandRecord> {
        let replicas = |trace: &Trace| trace.histories(Measure::Replicas).swap_remove(follower.index());
        self.traces.iter().map(|trace| DemandRecord::of_replicas(replicas(trace), trace.end())).collect()
    }

    fn draw(&self, _: &WalkStart, _: Seed) -> Box<dyn Demands> {
        Box::new(Plain {})
    }
}

impl Demands for Plain {
    fn advance(&mut self, time: i64, demands: &mut [f64]) -> i64 {
        let turn = time.div_euclid(400);
        demands.fill(DEMANDS[turn.rem_euclid(DEMANDS.len() as i64) as usize]);
        (turn + 1) * 400
    }
}

#[typetag::serde(name = "conformance suite")]
impl Autoscaler for Plain {
    fn fit(&self, _: &[ScaledWorkload], _: Origin) -> Result<Box<dyn Controllers>> {
        Ok(Box::new(Self {}))
    }
}

impl Controllers for Plain {
    fn describe(&self, _: usize) -> String {
        "rounding up".to_owned()
    }

    fn start(&self, _: usize, _: &WalkStart, _: ControllerSeeds) -> Box<dyn Controller> {
        Box::new(Self {})
    }
}

impl Controller for Plain {
    fn sync(&mut self, reading: Reading) -> Decision {
        Decision { replicas: reading.demand.ceil() as i64, next_sync: None }
    }
}

#[typetag::serde(name = "conformance suite")]
impl ArrivalModel for Plain {
    fn fit(&self, _: &ArrivalStream) -> Result<Option<Box<dyn Arrivals>>> {
        Ok(None)
    }
}
