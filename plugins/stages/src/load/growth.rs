//! How a demand grows beyond the load that was recorded.

/// Real demand bends: it goes as the load to a power, whose standard deviation around 1 is taken to be this.
const BEND: f64 = 0.1;

/// What stands for a `factor` on the load in a sample with this `doubt`. The further it is from 1, the more they differ.
pub fn bent(factor: f64, doubt: f64) -> f64 {
    factor.powf(1.0 + BEND * doubt)
}
