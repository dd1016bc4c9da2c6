use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Observations, Result, Scope, Statistics, StatsExtractor, Stream, Transition};

use super::waits::Waits;

/// Gives every edge out of a state the same probability.
///
/// This is what sk-gen does, and the control for other statistics. Waits are learned as in `frequency`, with one rate
/// for all scopes.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Uniform {}

skx_core::register!(StatsExtractor, Uniform);

#[typetag::serde(name = "uniform")]
impl StatsExtractor for Uniform {
    fn extract(&self, observed: &Observations) -> Result<Box<dyn Statistics>> {
        Ok(Box::new(EqualWeights(Waits::learn(observed, 0.0, true))))
    }
}

struct EqualWeights(Waits);

impl Statistics for EqualWeights {
    fn weight(&self, _scope: &Scope, _transition: &Transition<'_>) -> f64 {
        1.0
    }

    fn mean_wait(&self, scope: &Scope, _transition: &Transition<'_>) -> f64 {
        self.0.mean(scope)
    }

    fn draw_wait(&self, scope: &Scope, mean: f64, stream: &mut Stream) -> f64 {
        self.0.draw(scope, mean, stream)
    }
}
