use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Observations, Result, SteadyClock, Step, Walk, Walker, Walks};

use super::merge::walk_all;

/// Walks each scope on its own, by the edges' probabilities, with real waiting times.
///
/// A wait is drawn from the statistics with the edge's mean, and rounded to whole seconds, at least 1. A self-loop takes
/// time and emits nothing, and a state with no exit holds to the end. A continuation's first wait is conditioned on how
/// long the scope has been still. If the statistics keep a context, that draws the edge and the wait instead.
///
/// Reference: the sk-gen report, section 3.5, which has no times.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Markov {}

skx_core::register!(Walker, Markov);

#[typetag::serde(name = "markov")]
impl Walker for Markov {
    fn prepare(&self, _observed: &Observations) -> Result<Box<dyn Walks>> {
        Ok(Box::new(Self {}))
    }
}

impl Walks for Markov {
    fn walk(&self, walk: &Walk<'_>, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) -> Result<()> {
        walk_all(walk, SteadyClock, emit);
        Ok(())
    }
}
