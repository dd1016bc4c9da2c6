//! How long each scope waits between events, whatever the events are.

use skx_core::{Observations, Scope, Stream};

/// A scope's own waits count as much as the exponential distribution once it has this many.
const EXPONENTIAL_WEIGHT: usize = 2;

/// The mean and the shape of each scope's waits.
pub struct Waits {
    means: Vec<f64>,
    /// The recorded waits, scaled to a mean of 1.
    shapes: Vec<Vec<f64>>,
}

impl Waits {
    /// A scope's mean wait is the input's duration over its events. `unseen` events are added to each scope's own,
    /// and with `pooled` all scopes share the mean of their counts.
    pub fn learn(observed: &Observations, unseen: f64, pooled: bool) -> Self {
        let events = |scope: &Scope| scope.paths.iter().map(|path| path.steps.len()).sum::<usize>() as f64;
        let average = observed.scopes.iter().map(events).sum::<f64>() / observed.scopes.len() as f64;
        let duration = observed.duration().max(1) as f64;
        // An input with no change gives no rate, so nothing is expected to happen within any run.
        let mean = |events: f64| if average > 0.0 && events > 0.0 { duration / events } else { 1e18 };
        let shape = |scope: &Scope| {
            let waits: Vec<f64> = scope.paths.iter().flat_map(|path| path.waits()).map(|wait| wait as f64).collect();
            let mean = waits.iter().sum::<f64>() / waits.len() as f64;
            waits.into_iter().map(|wait| wait / mean).collect()
        };
        Self {
            means: observed
                .scopes
                .iter()
                .map(|scope| mean(if pooled { average } else { events(scope) + unseen }))
                .collect(),
            shapes: observed.scopes.iter().map(shape).collect(),
        }
    }

    pub fn mean(&self, scope: &Scope) -> f64 {
        self.means[scope.index]
    }

    /// One of the scope's recorded waits, scaled to `mean`; now and then, and always if it has none, an exponential.
    #[inline]
    pub fn draw(&self, scope: &Scope, mean: f64, stream: &mut Stream) -> f64 {
        let shape = &self.shapes[scope.index];
        mean * shape
            .get(stream.below(shape.len() + EXPONENTIAL_WEIGHT))
            .copied()
            .unwrap_or_else(|| stream.exponential())
    }
}
