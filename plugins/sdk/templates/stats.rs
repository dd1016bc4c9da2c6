use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{NonNegative, Observations, Result, Scope, Statistics, StatsExtractor, Transition};

/// Weights an edge by how often the input took it.
///
/// `skx plugin show` prints this comment, and those of the options.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Plugin {
    /// Added to the count of every edge.
    prior: NonNegative,
}

impl Default for Plugin {
    fn default() -> Self {
        Self { prior: NonNegative(0.5) }
    }
}

skx_core::register!(StatsExtractor, Plugin);

#[typetag::serde(name = "example-stats")]
impl StatsExtractor for Plugin {
    fn extract(&self, observed: &Observations) -> Result<Box<dyn Statistics>> {
        let steps = |scope: &Scope| scope.paths.iter().map(|path| path.steps.len()).sum::<usize>();
        let mean_wait = |scope: &Scope| observed.duration().max(1) as f64 / (steps(scope) as f64 + 0.1);
        Ok(Box::new(Counts { prior: self.prior.0, mean_waits: observed.scopes.iter().map(mean_wait).collect() }))
    }
}

struct Counts {
    prior: f64,
    mean_waits: Vec<f64>,
}

impl Statistics for Counts {
    fn weight(&self, _scope: &Scope, transition: &Transition<'_>) -> f64 {
        self.prior + f64::from(transition.times_seen)
    }

    fn mean_wait(&self, scope: &Scope, _transition: &Transition<'_>) -> f64 {
        self.mean_waits[scope.index]
    }
}
