use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    DemandRecord, Demands, Load, LoadModel, Loads, Measure, ObjectId, Observations, Result, Scenario, Seconds, Seed,
    Stream, WalkStart,
};

/// All workloads need what they needed at one recorded moment, and after a while at another, drawn at random.
///
/// `skx plugin show` prints this comment, and those of the options.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {
    /// For how long each moment holds.
    holds: Seconds,
}

impl Default for Plugin {
    fn default() -> Self {
        Self { holds: Seconds(300) }
    }
}

skx_core::register!(LoadModel, Plugin);

#[typetag::serde(name = "example-load")]
impl LoadModel for Plugin {
    fn fit(&self, observed: &Observations, _: &Scenario) -> Result<Box<dyn Loads>> {
        let mut records = BTreeMap::<ObjectId, Vec<DemandRecord>>::new();
        for trace in &observed.traces {
            let replicas = trace.histories(Measure::Replicas);
            for (workload, _) in observed.catalog.workloads() {
                let record = DemandRecord::of_replicas(replicas[workload.index()].clone(), trace.end());
                records.entry(workload).or_default().push(record);
            }
        }
        let spans = observed.traces.iter().map(|trace| (trace.start(), trace.duration())).collect();
        Ok(Box::new(Moments { records, spans, holds: self.holds.0 }))
    }
}

struct Moments {
    records: BTreeMap<ObjectId, Vec<DemandRecord>>,
    /// By input trace, its start and its length.
    spans: Vec<(i64, i64)>,
    holds: i64,
}

impl Loads for Moments {
    // The chain walks any workload that is left out here.
    fn list(&self) -> Vec<Load> {
        let followers = self.records.keys().copied().collect();
        vec![Load {
            description: "a load of recorded moments".to_owned(),
            followers,
            is_traffic: false,
            probability: 1.0,
        }]
    }

    fn recorded(&self, follower: ObjectId) -> Vec<DemandRecord> {
        self.records[&follower].clone()
    }

    fn draw(&self, start: &WalkStart, seed: Seed) -> Box<dyn Demands + '_> {
        Box::new(Sample { moments: self, trace: start.trace, random: seed.stream() })
    }
}

struct Sample<'a> {
    moments: &'a Moments,
    trace: usize,
    random: Stream,
}

impl Demands for Sample<'_> {
    fn advance(&mut self, time: i64, demands: &mut [f64]) -> i64 {
        let (start, duration) = self.moments.spans[self.trace];
        let moment = start + self.random.below(duration as usize + 1) as i64;
        for (demand, records) in demands.iter_mut().zip(self.moments.records.values()) {
            *demand = records[self.trace].demand.at(moment).unwrap_or(0.0);
        }
        time + self.moments.holds
    }
}
