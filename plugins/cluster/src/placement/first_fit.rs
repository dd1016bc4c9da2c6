use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{BestScore, Placement, PlacementTask, Placer, Result};

/// The first node with room, in the order of the file, and its first GPU with room.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct FirstFit {}

skx_core::register!(Placement, FirstFit);

#[typetag::serde(name = "first-fit")]
impl Placement for FirstFit {
    fn start(&self, _: &PlacementTask) -> Result<Box<dyn Placer>> {
        Ok(BestScore::placer(|_, _, _| 0.0))
    }
}
