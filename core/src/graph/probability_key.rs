//! A probability that can be the key of a heap.

/// Sorts as its probability does, which must not be negative.
///
/// The bits of such a float sort as the float does, so a comparison is one of integers. Witness searches spend most of
/// their time comparing these.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProbabilityKey(u64);

impl ProbabilityKey {
    /// The key of `probability`.
    #[inline]
    pub fn new(probability: f64) -> Self {
        Self(probability.to_bits())
    }

    /// The probability.
    #[inline]
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}
