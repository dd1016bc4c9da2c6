//! The chance that decides whether a workload steps at a tick, and how much of it the followers of a load share.
//!
//! A demand misses the quickest moves of the real load, which make several workloads step at once. So at some ticks all
//! followers get the same random number. That leaves each one's own odds as they are.

use std::collections::BTreeSet;

use skx_core::{Controller, ControllerSeeds, DemandRecord, Reading, Seed};

pub struct Luck {
    own: Seed,
    common: Seed,
    /// The share of ticks at which the number is the common one, and what picks those.
    shared: f64,
    sharing: Seed,
}

impl Luck {
    pub fn new(ControllerSeeds { own, of_load }: ControllerSeeds, shared: f64) -> Self {
        Self { own: own.derive("luck", 0), common: of_load.derive("common", 0), shared, sharing: of_load }
    }

    /// Uniform in [0, 1).
    #[inline]
    pub fn at(&self, time: i64) -> f64 {
        let is_common = self.shared > 0.0 && self.sharing.uniform_at(time) < self.shared;
        if is_common { self.common } else { self.own }.uniform_at(time)
    }
}

/// A step of some workload: its run, its time, and whether it went up.
pub type Step = (usize, i64, bool);

/// The share of ticks at which followers must have the same luck, to step together as often as they really did. It lies
/// between what `replayed` gives for none and for all.
pub fn shared_luck(real: &[Step], replayed: impl Fn(f64) -> Vec<Step>) -> f64 {
    let joined = |steps: &[Step]| 1.0 - BTreeSet::from_iter(steps).len().max(1) as f64 / steps.len().max(1) as f64;
    if joined(real) == 0.0 {
        return 0.0;
    }
    let [apart, as_one] = [0.0, 1.0].map(|shared| joined(&replayed(shared)));
    if as_one > apart { ((joined(real) - apart) / (as_one - apart)).clamp(0.0, 1.0) } else { 0.0 }
}

/// The steps that a controller makes of a recorded demand, from `start` on.
pub fn replay(controller: &mut dyn Controller, record: &DemandRecord, run: usize, start: i64) -> Vec<Step> {
    let (mut time, mut replicas, mut steps) = (start, record.replicas.at(start).unwrap_or(0), Vec::new());
    while let Some(demand) = record.demand.at(time).filter(|_| time <= record.end) {
        let decision = controller.sync(Reading { time, demand, replicas, min: 1, max: i32::MAX.into() });
        steps.extend((decision.replicas != replicas).then_some((run, time, decision.replicas > replicas)));
        let next_demand = record.demand.next_change(time).unwrap_or(i64::MAX);
        (time, replicas) = (next_demand.min(decision.next_sync.unwrap_or(i64::MAX)), decision.replicas);
    }
    steps
}
