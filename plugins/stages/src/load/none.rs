use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{
    DemandRecord, Demands, Error, Load, LoadModel, Loads, ObjectId, Observations, Result, Scenario, Seed, WalkStart,
};

/// No workload follows a load, so the chain walks the replicas of all.
///
/// Their peaks may then cancel out in the total, so it refuses a scenario that changes the load.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoLoad {}

skx_core::register!(LoadModel, NoLoad);

#[typetag::serde(name = "none")]
impl LoadModel for NoLoad {
    fn fit(&self, _: &Observations, scenario: &Scenario) -> Result<Box<dyn Loads>> {
        if scenario.changes_load() {
            let cause = "it has `load = \"none\"`, which also comes with other `stats`. Use the default configuration, or set `load = \"shared\"`";
            return Err(Error::input("this configuration cannot follow a load", cause));
        }
        Ok(Box::new(Self {}))
    }
}

impl Loads for NoLoad {
    fn list(&self) -> Vec<Load> {
        Vec::new()
    }

    fn recorded(&self, _: ObjectId) -> Vec<DemandRecord> {
        Vec::new()
    }

    fn draw(&self, _: &WalkStart, _: Seed) -> Box<dyn Demands> {
        Box::new(Self {})
    }
}

impl Demands for NoLoad {
    fn advance(&mut self, _: i64, _: &mut [f64]) -> i64 {
        i64::MAX
    }
}
