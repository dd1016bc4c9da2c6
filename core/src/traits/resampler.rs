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

    /// One continuation, for a resampler that learns from other whole runs as well. skx always calls this one.
    fn continuation_given(&self, prefix: &Trace, _prior: &[Trace], seconds: i64, seed: Seed) -> Result<Trace> {
        self.continuation(prefix, seconds, seed)
    }

    /// Whether it is of no use without other runs. `skx check` and `skx score` then leave it out where there are none.
    fn needs_prior(&self) -> bool {
        false
    }
}
