//! The swings of a measured demand around what its load explains. An HPA follows their peaks, so they add replicas.

use skx_core::summary::mean;

/// A factor with a mean of 1, whose logarithm is a first-order autoregression.
#[derive(Debug, Clone, Copy, Default)]
pub struct Swings {
    /// The standard deviation of that logarithm, and the seconds over which it forgets.
    size: f64,
    memory: f64,
}

impl Swings {
    /// From each run's pairs of a demand and what was expected of it, `step` seconds apart.
    pub fn fit(runs: &[Vec<(f64, f64)>], step: i64) -> Self {
        let errors = |run: &Vec<(f64, f64)>| Vec::from_iter(run.iter().map(|(real, expected)| real - expected));
        let errors: Vec<Vec<f64>> = runs.iter().map(errors).collect();
        let square = mean(errors.iter().flatten().map(|error| error * error));
        let kept = mean(errors.iter().flat_map(|run| run.windows(2)).map(|pair| pair[0] * pair[1])) / square;
        let size = (square / mean(runs.iter().flatten().map(|(_, expected)| expected * expected))).ln_1p().sqrt();
        if size.is_finite() && kept.is_finite() {
            Self { size, memory: -step as f64 / kept.clamp(1e-3, 0.999).ln() }
        } else {
            Self::default()
        }
    }

    /// The same under so many `times` the traffic. What a reading `step` seconds later has forgotten is the noise of
    /// counting requests, whose share shrinks with the root of their number.
    pub fn under(self, times: f64, step: i64) -> Self {
        let kept = self.kept_after(step);
        Self { size: self.size * (kept + (1.0 - kept) / times).sqrt(), ..self }
    }

    /// The share of a swing that is left after some seconds.
    pub fn kept_after(&self, seconds: i64) -> f64 {
        (-seconds as f64 / self.memory).exp()
    }

    /// Moves `state` on until the share `kept` of it is left, and gives the factor. It and the `surprise` are standard normal.
    pub fn next(&self, state: &mut f64, kept: f64, surprise: f64) -> f64 {
        if self.size == 0.0 {
            return 1.0;
        }
        *state = kept * *state + (1.0 - kept * kept).sqrt() * surprise;
        (self.size * *state - self.size * self.size / 2.0).exp()
    }
}
