use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Amounts, BestScore, ClusterNode, Placement, PlacementTask, Placer, Resource, Result};

/// The node whose free room is most like the pod in shape: the greatest cosine between the two.
///
/// `skx plugin show` prints this comment, and those of any options that you add as fields.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {}

skx_core::register!(Placement, Plugin);

#[typetag::serde(name = "example-placement")]
impl Placement for Plugin {
    fn start(&self, _: &PlacementTask) -> Result<Box<dyn Placer>> {
        // To see the whole cluster at once, implement `Placer` in place of this.
        Ok(BestScore::placer(|pod: Amounts, node: &ClusterNode, _gpu| {
            let shares = |part: Amounts| Resource::ALL.map(|of| part[of] as f64 / node.capacity()[of].max(1) as f64);
            let dot = |a: Amounts, b: Amounts| shares(a).into_iter().zip(shares(b)).map(|(a, b)| a * b).sum::<f64>();
            dot(pod, node.free()) / dot(node.free(), node.free()).sqrt()
        }))
    }
}
