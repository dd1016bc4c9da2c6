//! How a demand grows beyond the load that was recorded.

/// Real demand bends: it goes as the load to a power near 1. These are its standard deviations below and above that.
/// In the recordings at hand, requests get cheaper under load far more often than dearer.
const BENDS: [f64; 2] = [0.1, 0.02];

/// What stands for a `factor` on the load in a sample with this `doubt`. The further it is from 1, the more they differ.
pub fn bent(factor: f64, doubt: f64) -> f64 {
    factor.powf(1.0 + BENDS[usize::from(doubt > 0.0)] * doubt)
}
