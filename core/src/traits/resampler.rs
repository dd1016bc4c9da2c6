use crate::error::Result;
use crate::random::Seed;
use crate::trace::Trace;

/// A baseline: continues a trace directly, with no graph, so that experiments can set generators against it.
///
/// # Laws
/// - The result starts at the prefix's end, in its last state, and lasts `seconds`.
/// - The seed fixes it.
#[typetag::serde(tag = "type")]
pub trait Resampler: Send + Sync {
    /// One continuation.
    fn continuation(&self, prefix: &Trace, seconds: i64, seed: Seed) -> Result<Trace>;
}
