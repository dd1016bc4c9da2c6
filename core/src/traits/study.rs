use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::metric::{Goal, Score};
use crate::cluster::{NodeSpec, UsageSeries};
use crate::error::Result;
use crate::random::Seed;
use crate::registry::{Mistake, PluginKind};
use crate::trace::Trace;

/// What an experiment does with a data set, in place of cutting it and scoring continuations.
///
/// # Laws
/// - The data, the settings and the seed fix the scores, and every trial gives the same names.
#[typetag::serde(tag = "type")]
pub trait Study: Send + Sync {
    /// Checks what a variant sets.
    fn set_up(&self, settings: Value) -> Result<StudySetup, Vec<Mistake>>;

    /// One trial, with the [`StudySetup::settings`] of a variant.
    fn run(&self, data: &StudyData, settings: &Value, seed: Seed) -> Result<Vec<Score>>;

    /// As [`Metric::goal`](crate::Metric::goal).
    fn goal(&self, _score: &str) -> Option<Goal> {
        None
    }
}

/// A variant of a [`Study`], checked.
#[derive(Debug, Clone)]
pub struct StudySetup {
    /// With every default filled in.
    pub settings: Value,
    /// The kind and name of each plugin in them.
    pub plugins: Vec<(PluginKind, &'static str)>,
}

impl StudySetup {
    /// With these settings, and the plugins in them.
    pub fn new(settings: Value, plugins: Vec<(PluginKind, &'static str)>) -> Self {
        Self { settings, plugins }
    }
}

/// One recording of a data set. It has what the data set's `source` and `nodes` gave.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct StudyData {
    /// The whole trace.
    pub trace: Option<Trace>,
    /// What containers used.
    pub usage: Vec<UsageSeries>,
    /// The cluster.
    pub nodes: Vec<NodeSpec>,
}
