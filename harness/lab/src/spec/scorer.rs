//! One entry of an experiment's `metrics`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skx_core::{Goal, Metric, Mistake, SettingsReader, build_plugin};

use super::command::{ExternalCommand, Home};

/// Begins the names of the numbers that stages report, so that none can pass for a metric's score.
pub(crate) const STAGE_PREFIX: &str = "stage.";

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Scorer {
    Plugin(Box<dyn Metric>),
    Command(CommandMetric),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "command")]
pub(crate) struct CommandMetric {
    #[serde(flatten)]
    pub command: ExternalCommand,
    /// Which values are good, for the scores that say.
    pub goals: BTreeMap<String, Goal>,
}

impl Scorer {
    /// As the user wrote it.
    pub fn read(entry: &Value, home: Home<'_>) -> Result<Self, Vec<Mistake>> {
        // A library may have a metric called `command`, and that has no such key.
        if entry["type"] != "command" || (entry["command"].is_null() && Self::plugin(entry).is_ok()) {
            return Self::plugin(entry);
        }
        let mut reader = SettingsReader::new(entry.clone());
        reader.require(&["command"]);
        reader.value::<String>("type");
        let (command, goals) = (ExternalCommand::read(&mut reader, home), reader.value("goals").unwrap_or_default());
        reader.finish(|| Some(Self::Command(CommandMetric { command: command?, goals })))
    }

    /// As it was serialized.
    pub fn restore(entry: &Value) -> Result<Self, Vec<Mistake>> {
        match CommandMetric::deserialize(entry) {
            Ok(metric) if entry["type"] == "command" => Ok(Self::Command(metric)),
            _ => Self::plugin(entry),
        }
    }

    fn plugin(entry: &Value) -> Result<Self, Vec<Mistake>> {
        build_plugin(entry).map(Self::Plugin)
    }

    pub fn plugin_name(&self) -> Option<&'static str> {
        match self {
            Self::Plugin(metric) => Some(metric.typetag_name()),
            Self::Command(_) => None,
        }
    }
}
