use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Chain, Contraction, Contractor, Result};

use super::exact::Elimination;

/// `exact`'s probabilities, but a removed state takes no time.
///
/// A walk that enters a removed state leaves it at once, so a path through such states is one event, after the wait of
/// its first step. Events then come about as often as before, and each changes more. Under `exact` they become rarer.
///
/// Reference: the vanishing markings of generalized stochastic Petri nets (Ajmone Marsan, Conte and Balbo, 1984,
/// doi:10.1145/190.191).
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Vanishing {}

skx_core::register!(Contractor, Vanishing);

#[typetag::serde(name = "vanishing")]
impl Contractor for Vanishing {
    fn start(&self, _chain: &Chain) -> Result<Box<dyn Contraction>> {
        Ok(Box::new(Elimination::instant()))
    }
}
