use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::command::ExternalCommand;

/// What makes a variant's samples, with every default filled in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Generator {
    Config(Value),
    Resampler(Value),
    Command(ExternalCommand),
    /// It gives scores, and no samples.
    Study {
        study: Value,
        settings: Value,
    },
}

impl Generator {
    pub fn makes_samples(&self) -> bool {
        !matches!(self, Self::Study { .. })
    }
}
