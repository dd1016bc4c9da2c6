use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{ArrivalModel, ArrivalStream, Arrivals, Result};

/// Jobs, CronJobs and bare Pods do what they did in the input.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replay {}

skx_core::register!(ArrivalModel, Replay);

#[typetag::serde(name = "replay")]
impl ArrivalModel for Replay {
    fn fit(&self, _: &ArrivalStream) -> Result<Option<Box<dyn Arrivals>>> {
        Ok(None)
    }
}
