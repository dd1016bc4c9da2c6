//! A load strays further from its cycles at their peaks than in their troughs.

use skx_core::summary::mean;

use super::series::GridSeries;

/// Even the deepest trough keeps this share of the usual swings.
const LEAST: f64 = 0.25;

/// The size of the swings around a `level`, as a line in the value of the cycles. Its mean is 1.
pub struct Spread {
    level: f64,
    usual_cycles: f64,
    slope: f64,
}

impl Spread {
    /// Gives swings of one size to `left`, which is what the cycles leave of the `recorded` runs.
    pub fn take(recorded: &[GridSeries], left: &mut [GridSeries]) -> Self {
        let runs = || recorded.iter().zip(&*left);
        let pairs = || {
            runs().flat_map(|(all, left)| all.values.iter().zip(&left.values)).map(|(all, left)| (all - left, *left))
        };
        let (usual_cycles, level) = (mean(pairs().map(|pair| pair.0)), mean(pairs().map(|pair| pair.1)));
        let sizes = || pairs().map(|(cycles, left)| (cycles - usual_cycles, (left - level).abs()));
        let variance = mean(sizes().map(|(cycles, _)| cycles * cycles));
        let slope = mean(sizes().map(|(cycles, size)| cycles * size))
            / (variance * mean(sizes().map(|pair| pair.1))).max(1e-12);
        // Swings grow with the load at most in proportion to it.
        let spread = Self { level, usual_cycles, slope: slope.min(1.0 / (level + usual_cycles).max(1e-12)).max(0.0) };
        for (all, left) in recorded.iter().zip(left).filter(|_| spread.slope > 0.0) {
            for (all, left) in all.values.iter().zip(&mut left.values) {
                *left = level + (*left - level) / spread.size(all - *left);
            }
        }
        spread
    }

    /// What `left` comes to when the cycles are at this value.
    pub fn at(&self, cycles: f64, left: f64) -> f64 {
        left + (left - self.level) * (self.size(cycles) - 1.0)
    }

    fn size(&self, cycles: f64) -> f64 {
        (1.0 + self.slope * (cycles - self.usual_cycles)).max(LEAST)
    }
}
