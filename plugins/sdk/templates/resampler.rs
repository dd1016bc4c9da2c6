use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Resampler, Result, Seed, Trace};

/// Holds the cluster as the prefix left it.
///
/// `skx plugin show` prints this comment, and those of the options.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {}

skx_core::register!(Resampler, Plugin);

#[typetag::serde(name = "example-resampler")]
impl Resampler for Plugin {
    // To add changes, make the trace with a `TraceBuilder`, and draw from `seed.stream()`.
    fn continuation(&self, prefix: &Trace, seconds: i64, _seed: Seed) -> Result<Trace> {
        prefix.window(prefix.end(), prefix.end() + seconds)
    }
}
